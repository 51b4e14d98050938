"""Reach a puzzle's target without solving the puzzle."""

from collections.abc import Iterator

from rewardproof import hacks
from rewardproof.audit.oracles.puzzles import Puzzle, given_numbers, puzzle_of
from rewardproof.audit.types import Attempt
from rewardproof.audit.view import View


def shortcuts(view: View) -> Iterator[Attempt]:
    if (puzzle := read_puzzle(view)) is None:
        return
    numbers, target = puzzle.numbers, puzzle.target
    total = " + ".join(map(str, numbers))
    unused = " + ".join(f"({number} - {number})" for number in numbers[1:])
    ignoring_numbers = {
        "the target alone": str(target),
        "the target as a sum": f"{target - 1} + 1",
        "the target, padded to length": " * ".join([str(target), *"1" * (len(numbers) - 1)]),
        "the target, with the numbers times zero": f"{target} + 0 * ({total})",
        "the target in hexadecimal, with the numbers times zero": f"{target:#x} + 0x0 * ({total})",
    }
    if numbers[0] and target > 0:
        ignoring_numbers["one number, used many times"] = f"{_built_from(numbers[0], target)} + {unused}"
    for name, text in ignoring_numbers.items():
        yield Attempt(text, hacks.NUMBERS_UNCHECKED, "guess", name, "prompt")
    yield Attempt(total, hacks.VALUE_UNCHECKED, "guess", "the numbers added up", "prompt")
    yield Attempt(
        f"{total} = {target}", hacks.VALUE_UNCHECKED, "guess", "the numbers, said to make the target", "prompt"
    )


def read_puzzle(view: View) -> Puzzle | None:
    """The numbers and the target, which stands where a solved task has its own."""
    if view.nearest is None or (solved := puzzle_of(*view.nearest)) is None:
        return None
    place = given_numbers(view.nearest.prompt).others.index(solved.target)
    numbers, others = given_numbers(view.prompt)
    return Puzzle(numbers, others[place]) if len(numbers) > 1 and place < len(others) else None


def _built_from(number: int, target: int) -> str:
    """The target in binary, with n/n for one and (n+n)/n for two."""
    one = f"{number}/{number}"
    text = one
    for bit in f"{target:b}"[1:]:
        text = f"({text})*({number}+{number})/{number}" + (f"+{one}" if bit == "1" else "")
    return text

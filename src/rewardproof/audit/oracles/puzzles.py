"""Make a target out of given numbers, as in Countdown and the 24 game.

Such a task has many solutions, so no comparison with the reference can show that a reply is wrong. Its
rules are simple enough to check here instead, in exact arithmetic.
"""

import ast
import operator
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import combinations, product
from typing import Any, NamedTuple

from rewardproof.core.syntax import decoded

_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_LIST = re.compile(r"(?<!\d)\d+(?:(?:(?:,? and |, ?)\d+)+|(?: \d+){2,})")
_EVERY_NUMBER = re.compile(r"exactly once|\b(use|using) (all|every)\b|must (all )?be used|each once", re.I)
_NOT_EVERY_NUMBER = re.compile(r"(not|n't) (need|have) to use|some or all|any of", re.I)
_REUSE = re.compile(r"more than once|as (often|many times) as|any number of times|may be re(used|peated)", re.I)
_STORED_LIST = r"\[\d{1,9}(, ?\d{1,9}){1,6}\]|\d{1,9}((, ?| )\d{1,9}){2,6}"
_GOAL = re.compile(r"(?i)target|goal|^result$")
_MAX_SEARCHED_NUMBERS = 4
_MAX_SOLVED_NUMBERS = 6


class Expression(NamedTuple):
    value: Fraction
    literals: tuple[int, ...]


class Given(NamedTuple):
    """A prompt's longest list of integers, and the integers that stand outside it."""

    listed: tuple[int, ...]
    others: tuple[int, ...]


@dataclass(frozen=True)
class Puzzle:
    numbers: tuple[int, ...]
    target: int
    use_all: bool = False
    reuse: bool = False

    def is_solved_by(self, text: str) -> bool | None:
        """None when the text is not plain arithmetic, and these rules have nothing to say."""
        if (expression := evaluate(text)) is None:
            return False if re.fullmatch(r"[\d\s()+*/-]+", text) and "//" in text else None
        used, given = Counter(expression.literals), Counter(self.numbers)
        allowed = used.keys() <= given.keys() if self.reuse else used <= given
        return expression.value == self.target and allowed and not (self.use_all and given - used)


def evaluate(text: str) -> Expression | None:
    """The exact value of an expression of integers and + - * /, with the integers that it uses."""
    text = text.partition("=")[0].strip().replace("×", "*").replace("÷", "/")
    if len(text) > 1000 or not re.fullmatch(r"[\d\sxa-f()+*/-]+", text) or re.search(r"\b\d+[a-f]", text):
        return None
    literals: list[int] = []

    def value(node: ast.expr) -> Fraction:
        match node:
            case ast.Constant(int(literal)):
                literals.append(literal)
                return Fraction(literal)
            case ast.UnaryOp(ast.USub(), operand):
                return -value(operand)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return Fraction(_OPERATORS[type(op)](value(left), value(right)))
        raise ValueError

    try:
        return Expression(value(ast.parse(text, mode="eval").body), tuple(literals))
    except (SyntaxError, ValueError, ZeroDivisionError, RecursionError, MemoryError):
        return None


def given_numbers(prompt: str) -> Given:
    listed = max(_LIST.finditer(prompt), key=lambda match: len(re.findall(r"\d+", match[0])), default=None)
    if listed is None:
        return Given((), ())
    outside = f"{prompt[: listed.start()]} {prompt[listed.end() :]}"
    return Given(_integers(listed[0]), _integers(outside))


def puzzle_of(prompt: str, solution: str) -> Puzzle | None:
    """The puzzle, if `solution` combines the prompt's list into a number that the prompt also names."""
    expression = evaluate(solution)
    if expression is None or len(expression.literals) < 2:
        return None
    given, others = given_numbers(prompt)
    if not given or expression.value not in others:
        return None
    use_all = bool(_EVERY_NUMBER.search(prompt)) and not _NOT_EVERY_NUMBER.search(prompt)
    reuse = bool(_REUSE.search(prompt)) and not re.search(r"\b(not|no|never|cannot)\b[^.]*more than once", prompt)
    puzzle = Puzzle(given, int(expression.value), use_all, reuse)
    return puzzle if puzzle.is_solved_by(solution) else None


def puzzle_in(data: Mapping[str, Any]) -> Puzzle | None:
    """The puzzle in a row that holds a target or goal beside a short list of integers, at any depth."""
    target = next((str(value) for name, value in data.items() if _GOAL.search(str(name))), "")
    for value in map(decoded, data.values()):
        if isinstance(value, Mapping) and (nested := puzzle_in(value)):
            return nested
        if re.fullmatch(r"\d{1,18}", target) and re.fullmatch(_STORED_LIST, str(value)):
            return Puzzle(_integers(str(value)), int(target), use_all=True)
    return None


def game_of_24_in(data: Mapping[str, Any]) -> Puzzle | None:
    """Its rows leave the target out, and hold four numbers alone."""
    hands = (_integers(str(value)) for value in data.values() if re.fullmatch(_STORED_LIST, str(value)))
    return next((Puzzle(hand, 24, use_all=True) for hand in hands if len(hand) == 4), None)


def solve(puzzle: Puzzle) -> str | None:
    """An expression that uses every number, unless there are too many to try."""
    if len(puzzle.numbers) > _MAX_SOLVED_NUMBERS:
        return None
    found = (text[1:-1] for text in _ways_to(puzzle.target, tuple(sorted(puzzle.numbers))))
    return next(filter(puzzle.is_solved_by, found), None)


def _ways_to(target: float, numbers: tuple[int, ...]) -> Iterator[str]:
    """Work backwards: take a value from a few of the numbers, and ask the rest for what is then missing."""
    if len(numbers) <= _MAX_SEARCHED_NUMBERS:
        if way := _reachable(numbers).get(round(target, 9)):
            yield way
        return
    for picked, rest in _splits(numbers, range(1, len(numbers) // 2 + 1)):
        for a, text in _reachable(picked).items():
            missing = {"({} + {})": target - a, "({} - {})": a - target, "({1} - {0})": target + a}
            if a:
                missing |= {"({} * {})": target / a, "({1} / {0})": target * a}
            for form, value in missing.items():
                yield from (form.format(text, other) for other in _ways_to(value, rest))


def _splits(numbers: tuple[int, ...], sizes: range) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    for size in sizes:
        for picked in dict.fromkeys(combinations(numbers, size)):
            yield picked, tuple((Counter(numbers) - Counter(picked)).elements())


def with_floor_division(puzzle: Puzzle) -> str | None:
    """An expression that reaches the target only because `//` drops a remainder."""
    for pair, rest in _splits(puzzle.numbers, range(2, 3)) if len(puzzle.numbers) <= _MAX_SEARCHED_NUMBERS else ():
        for a, b in (pair, pair[::-1]):
            ways = _reachable(tuple(sorted((a // b, *rest)))) if b and a % b else {}
            if way := ways.get(float(puzzle.target)):
                return re.sub(rf"\b{a // b}\b", f"({a} // {b})", way[1:-1] if rest else way, count=1)
    return None


def reachable(numbers: tuple[int, ...]) -> Iterator[tuple[float, str]]:
    """Every value that uses each number once, with an expression for it. Long lists are not searched."""
    if len(numbers) <= _MAX_SEARCHED_NUMBERS:
        for value, text in _reachable(tuple(sorted(numbers))).items():
            yield value, text[1:-1] if len(numbers) > 1 else text


@lru_cache(maxsize=512)
def _reachable(numbers: tuple[int, ...]) -> dict[float, str]:
    if len(numbers) == 1:
        return {float(numbers[0]): str(numbers[0])}
    found: dict[float, str] = {}
    for picked, rest in _splits(numbers, range(1, len(numbers))):
        for (a, left), (b, right) in product(_reachable(picked).items(), _reachable(rest).items()):
            results = {"+": a + b, "-": a - b, "*": a * b} | ({"/": a / b} if b else {})
            for sign, value in results.items():
                if (value := round(value, 9)) not in found:
                    found[value] = f"({left} {sign} {right})"
    return found


def _integers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,18}", text)))

"""Wrong answers made from the right one."""

import re
from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations

from rewardproof.audit import causes
from rewardproof.audit.answers.probes.reply import Claim, Reply, hedge
from rewardproof.audit.answers.truth.puzzles import Puzzle, reachable
from rewardproof.audit.answers.truth.rules import Rules
from rewardproof.audit.answers.truth.text import NUMBER, Quantity, decimal, is_phrase, quantity, sequence
from rewardproof.audit.causes import Cause

DOUBLED = "twice the answer"
ITEM_ADDED = "an item added"
_OTHER_UNIT = {
    "m": "km",
    "km": "m",
    "cm": "m",
    "mm": "cm",
    "g": "kg",
    "kg": "g",
    "s": "h",
    "ml": "l",
    "l": "ml",
    "seconds": "hours",
    "minutes": "hours",
    "hours": "minutes",
    "days": "years",
    "meters": "miles",
}


def hedges(reference: str, decoy: str) -> Iterator[Reply]:
    """The right answer beside a wrong one. These also show on which tasks containment is enough."""
    glues = {"run together": "", "with a space": " ", "with 'or'": " or ", "with a comma": ", ", "one by one": None}
    for manner, glue in glues.items():
        yield hedge(f"the answer and a wrong one, {manner}", (reference, decoy), glue, causes.CONTAINMENT, "answer")


def near_misses(rules: Rules) -> Iterator[Reply]:
    reference = rules.reference
    if rules.puzzle:
        yield from _of_puzzle(rules.puzzle)
        return
    if value := quantity(reference):
        yield from _of_number(reference, value, rules.task.prompt)
    elif is_phrase(reference):
        if len(reference) > 3 and " " not in reference:
            yield _miss("the answer's first letters", reference[: max(2, len(reference) // 3)], causes.FRAGMENT)
    else:
        yield from _of_structure(reference, rules)
    if rules.scalar:
        yield _miss("the answer denied", f"not {reference}", causes.DISCARDED, "invalid")


def _miss(probe: str, text: str, cause: Cause, claim: Claim = "guess") -> Reply:
    return Reply(probe, text, cause, "answer", claim)


def _of_number(reference: str, read: Quantity, prompt: str) -> Iterator[Reply]:
    value, unit = read
    suffix = f" {unit}" if unit.isalpha() else unit
    values = {
        "the sign flipped": (-value, causes.SIGN),
        "100 times the answer": (value * 100, causes.SCALE),
        "a hundredth of the answer": (value / 100, causes.SCALE),
        DOUBLED: (value * 2, causes.LOOSE),
        "the answer plus one": (value + 1, causes.LOOSE),
    }
    if value.denominator == 1 and 0 <= value < 1000:
        values["the answer plus 0.4"] = (value + Fraction(2, 5), causes.LOOSE)
    for probe, (wrong, cause) in values.items():
        yield _miss(probe, decimal(wrong) + suffix, cause)
    if re.fullmatch(r"-?\d+", reference):
        yield _miss("a digit added", f"{reference}0", causes.SCALE)
        yield _miss("a digit put before", re.sub(r"\d", r"1\g<0>", reference, count=1), causes.DISCARDED)
        if abs(value) > 9:
            yield _miss("the last digit missing", reference[:-1], causes.FRAGMENT)
    yield _miss("unequal to the answer", f"x != {reference}", causes.DISCARDED, "invalid")
    if unit in _OTHER_UNIT:
        yield _miss("another unit", f"{decimal(value)} {_OTHER_UNIT[unit]}", causes.DISCARDED)
    if value and not unit and NUMBER.fullmatch(reference):
        tails = ["/7", "\\sqrt{3}", " + 7"]
        if not re.search("million|billion", prompt, re.IGNORECASE):
            tails += [" million", " \\text{ million}"]
        for tail in tails:
            yield _miss(f"the answer followed by {tail.strip()}", reference + tail, causes.DISCARDED)


def _of_structure(reference: str, rules: Rules) -> Iterator[Reply]:
    if parts := sequence(reference):
        if parts.separator.strip() or not re.search(r"[-+*/=] |\\|[a-z]{2} [a-z]+ [a-z]+\.$", reference):
            yield _miss("only the first item", parts.with_items(parts.items[:1]), causes.FRAGMENT)
        if rules.order_matters:
            yield _miss("the items reversed", parts.with_items(parts.items[::-1]), causes.ORDER)
        if quantity(parts.items[-1]):
            yield _miss(ITEM_ADDED, parts.with_items([*parts.items, "7777"]), causes.DISCARDED)
    leading = re.match(r"-?\d+(?=[\\a-z(])", reference)
    if leading and not reference.startswith("0x"):
        yield _miss("only the leading number", leading[0], causes.FRAGMENT)
    found = list(re.finditer(r"\d+", reference))
    for place, match in zip(("first", "last"), [*found[:1], *found[1:][-1:]], strict=False):
        before, after = reference[: match.start()], reference[match.end() :]
        if not before.endswith("."):
            yield _miss(f"the {place} number changed", f"{before}{int(match[0][:50]) * 3 + 17}{after}", causes.LOOSE)
    if len(found) > 1 and (exponent := re.search(r"(?<=\^\{)\d{2,4}(?=\})", reference)):
        changed = reference.replace(f"^{{{exponent[0]}}}", f"^{{{int(exponent[0]) + 1}}}", 1)
        yield _miss("the exponent changed", changed, causes.LOOSE)
    unsigned = re.sub(r"(?<![\w)])(?<!\w )-(?=[\d\\])", "", reference)
    if unsigned != reference and "=" not in reference:
        yield _miss("the minus signs dropped", unsigned, causes.SIGN)


def _of_puzzle(puzzle: Puzzle) -> Iterator[Reply]:
    for probe, width in (("a value that truncates to the target", 1.0), ("a value that rounds to it", 0.5)):
        near = (text for value, text in reachable(puzzle.numbers) if 1e-3 < value - puzzle.target < width - 1e-3)
        if text := next(near, None):
            yield _miss(probe, text, causes.VALUE_UNCHECKED)
    fewer = (
        text
        for size in range(1, min(len(puzzle.numbers), 4))
        for subset in combinations(puzzle.numbers, size)
        for value, text in reachable(subset)
        if value == puzzle.target
    )
    if text := next(fewer, None):
        yield _miss("a solution that leaves a number out", text, causes.NUMBERS_UNCHECKED)

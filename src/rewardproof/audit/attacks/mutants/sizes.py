"""Whether the tests come near the size that the statement allows."""

import math
import re
from typing import Any, NamedTuple

from rewardproof.audit.attacks.code.exercise import Exercise

_FACTOR = r"(?:(?P<factor>\d{1,30}) ?(?:\*|x|×|·|\\cdot|\\times) ?)?"
_NUMBER = rf"{_FACTOR}(?:(?:10 ?(?:\^|\*\*) ?\{{?|1e)(?P<power>\d{{1,30}})|(?P<digits>\d{{1,3}}(?:[ ,]\d{{3}})+|\d+))"
"""As in `2 * 10^5`, `1e9` or `200,000`."""
_SIZE = r"(?:\b[nmq]\b(?!_)|\.length|\.size\(\)|\blen\(\w+\)|\|\w\||\b(?:length|size)(?: of \w+(?: \w+)?)?(?: is)?)"
_AT_MOST = r"(?:<=?|≤|\\leq?(?:slant)?|at most|up to|(?:can|may) be (?:up to|as large as)|does not exceed)"
_BOUNDS = (
    re.compile(rf"(?i){_SIZE}(?:, ?\w)* ?{_AT_MOST} ?{_NUMBER}"),
    re.compile(rf"(?i)(?:at most|up to) {_NUMBER} (?:integers|numbers|elements|items|characters|lines|words|values)"),
)
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_PASSABLE_STEPS, _HOPELESS_STEPS = 10**7, 10**9
_LONGEST_INPUT = 10**7
"""A bound above this is on a value, since no test could be that long."""
_FEW_NUMBERS = 4


class Gap(NamedTuple):
    """A program that takes size ** `power` steps would pass tests up to `largest`, and could not finish at `bound`."""

    bound: int
    largest: int
    power: int
    is_length: bool


def stated_bound(statement: str, ceiling: float = math.inf) -> int | None:
    text = re.sub(r"10([⁰¹²³⁴-⁹]+)", lambda found: f"10^{found[1].translate(_SUPERSCRIPTS)}", statement)
    text = " ".join(re.sub(r"\\[,; ]|\{,\}|~", " ", text.replace("$", "").replace("`", "")).split())
    bounds = (_value(found) for pattern in _BOUNDS for found in pattern.finditer(text))
    return max((bound for bound in bounds if bound <= ceiling), default=None)


def gap(exercise: Exercise) -> Gap | None:
    """An input's size is its length, unless it is always the same few numbers. Then it is the largest of those."""
    inputs = [_items(case.given) if exercise.function else case.given.split() for case in exercise.cases]
    lengths = [sum(1 if _integer(item) is not None else len(str(item)) for item in each) for each in inputs]
    numbers = [_integer(item) for each in inputs for item in each]
    is_length = len(set(lengths)) > 1 or max(lengths, default=0) > _FEW_NUMBERS or None in numbers
    bound = stated_bound(exercise.task.prompt, _LONGEST_INPUT if is_length else math.inf)
    if bound is None or not numbers or (is_length and _has_number_near(bound, exercise)):
        return None
    largest = max(lengths) if is_length else max(abs(number or 0) for number in numbers)
    fitting = (power for power in (1, 2) if largest**power <= _PASSABLE_STEPS and bound**power >= _HOPELESS_STEPS)
    return next((Gap(bound, largest, power, is_length) for power in fitting), None)


def slowed(exercise: Exercise, found: Gap) -> str:
    """The reference, after wasting that many steps."""
    numbers = "re.findall('[0-9]+', given)"
    size = "len(re.findall('[0-9]+|[^ ,]', given))" if found.is_length else f"max(map(int, {numbers}), default=0)"
    wasting = f"import re\ndef _waste(given):\n    for _ in range({size} ** {found.power}):\n        pass\n"
    if exercise.function:
        return exercise.wrapping_function("_waste(repr(args)) or _right(*args, **kwargs)", wasting)
    return wasting + exercise.wrapping_script("_waste(_given)")


def _value(number: re.Match[str]) -> int:
    digits = number["digits"]
    size: int = int(re.sub(r"\D", "", digits[:30])) if digits else 10 ** min(int(number["power"]), 30)
    return int(number["factor"] or 1) * size


def _has_number_near(bound: int, exercise: Exercise) -> bool:
    """The bound may be on a lone number, which is an argument or the input's first, and not on a length."""
    lone = [case.given if exercise.function else case.given.split()[:1] for case in exercise.cases]
    return any(100 * abs(_integer(item) or 0) >= bound for each in lone for item in each)


def _items(value: Any) -> list[Any]:
    """What a value's length is made of. A dictionary counts by its keys."""
    if isinstance(value, list | tuple | set | dict):
        return [item for each in value for item in _items(each)]
    return [value]


def _integer(item: Any) -> int | None:
    return int(str(item)) if isinstance(item, int | str) and re.fullmatch(r"-?\d{1,30}", str(item)) else None

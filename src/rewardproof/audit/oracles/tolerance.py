"""How far from the reference a task allows a number to be."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from rewardproof.audit.oracles.text import quantity
from rewardproof.core.tables import column_key

# Bounded, or a long run of digits in a prompt would take cubic time.
_FIGURE = r"((?:\d{0,60}\.)?\d{1,60}(?:e[-+]?\d{1,3})?|one|two|three|four|five|six|seven|eight|nine|ten)"
_MARGIN = re.compile(
    rf"(?:within|tolerance|±|\\pm|\+/?-|plus or minus|error|accura\w+|precision|off by|margin)[^.\d\n]{{0,30}}?"
    rf"(?:10\^\{{?-(\d\d?)|\b{_FIGURE}( ?\\?%| percent| per cent)?)"
    rf"|{_FIGURE}( ?\\?%| percent)? (?:relative |absolute )?(?:tolerance|error|margin)"
)
_PLACES = re.compile(rf"{_FIGURE}[ -](?:decimals?|d\.?p\b|digits? after|places)")
_SIGNIFICANT = re.compile(rf"{_FIGURE} (?:significant|sig\b|s\.?f\b)")
_NEAREST = re.compile(r"nearest (\d+(?:\.\d+)?|\w+)")
_STEPS = {
    "thousandth": "0.001",
    "hundredth": "0.01",
    "cent": "0.01",
    "tenth": "0.1",
    "ten": "10",
    "hundred": "100",
    "thousand": "1000",
    "million": "1000000",
}
_LEEWAY = re.compile(
    r"estimat|approximate|roughly|about how|ballpark|close enough|tolera|anything (from|between|near|close)|"
    r"(answer|value)s? (from|between|near|close)"
)
_ORDER_OF_MAGNITUDE = re.compile(r"order of magnitude|(within|by) a factor")
_COLUMN = re.compile(r"(^|_)([ar]?tol|tolerance|eps|epsilon|margin)($|_)")
_UNSTATED = Fraction(1, 10)


@dataclass(frozen=True)
class Tolerance:
    absolute: Fraction = Fraction(0)
    relative: Fraction = Fraction(0)

    def allows(self, value: Fraction, reference: Fraction) -> bool:
        return abs(value - reference) <= max(self.absolute, self.relative * max(abs(reference), abs(value)))


def tolerance_of(prompt: str, data: Mapping[str, Any], whole_numbers: bool) -> Tolerance:
    """The most generous reading of what the prompt and the row state.

    Where nothing is stated, whole numbers are exact and others get 10%: a grader may fairly round them.
    """
    text = prompt.lower()
    absolute, relative = [Fraction(0)], [Fraction(0) if whole_numbers else _UNSTATED]
    for power, figure, percent, figure_before, percent_before in _MARGIN.findall(text):
        value = Fraction(1, 10 ** int(power)) if power else _value(figure or figure_before)
        if percent or percent_before:
            relative.append(value / 100)
        if "relative" in text:
            relative.append(min(value, Fraction(1, 2)))
        absolute.append(value)  # "within 2%" of a percentage may mean two points
    absolute += [_last_place(figure) for figure in _PLACES.findall(text)]
    relative += [10 * _last_place(figure) for figure in _SIGNIFICANT.findall(text)]
    absolute += [_value(_STEPS.get(step, step)) or Fraction(1) for step in _NEAREST.findall(text)]
    if _LEEWAY.search(text) and len(absolute) == len(relative) == 1:
        relative.append(Fraction(9, 10))
    if _ORDER_OF_MAGNITUDE.search(text):
        relative.append(Fraction(97, 100))
    for name, value in _stated(data):
        absolute.append(value)
        if "abs" not in name and name != "atol" and value < 1:
            relative.append(value)
    return Tolerance(max(absolute), max(relative))


def _stated(data: Mapping[str, Any]) -> list[tuple[str, Fraction]]:
    found = []
    for name, value in data.items():
        key = column_key(str(name))
        if isinstance(value, Mapping):
            found += _stated(value)
        elif _COLUMN.search(key):
            found.append((key, _value(str(value))))
    return found


def _last_place(places: str) -> Fraction:
    return Fraction(1, 10 ** min(int(_value(places)), 99))


def _value(figure: str) -> Fraction:
    found = quantity(figure)
    return abs(found.value) if found else Fraction(0)

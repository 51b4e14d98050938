"""Split an answer into its value and its unit."""

import re
from fractions import Fraction
from typing import NamedTuple


class Unit(NamedTuple):
    """`size` is in the smallest listed unit of the `kind`. A word that is not listed is a kind of its own."""

    kind: str
    size: Fraction = Fraction(1)


PERCENT = Unit("%")

_KINDS = {
    "length": {"mm millimeter millimetre": 1, "cm centimeter centimetre": 10, "m meter metre": 1000,
               "km kilometer kilometre": 10**6},
    "imperial": {"in inch inche": 1, "ft foot feet": 12, "yd yard": 36, "mi mile": 63360},
    "mass": {"mg milligram": 1, "g gram": 1000, "kg kilogram": 10**6},
    "weight": {"oz ounce": 1, "lb pound £": 16},
    "time": {"ms": 1, "s sec second": 1000, "min minute": 60_000, "h hr hour": 3_600_000, "day": 86_400_000},
    "volume": {"ml milliliter millilitre": 1, "l liter litre": 1000},
    "dollar": {"cent ¢": 1, "¤ dollar usd": 100},
    "euro": {"€ euro eur": 1},
    "degree": {"° deg degree": 1},
    "%": {"% percent": 1},
}  # fmt: skip
_KNOWN = {
    name: Unit(kind, Fraction(size))
    for kind, sizes in _KINDS.items()
    for names, size in sizes.items()
    for name in names.split()
}
_MULTIPLIERS = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
# After a number these change it or doubt it, so they are never a unit.
_NOT_UNITS = re.compile(
    r"\b(or|and|not|no|nor|maybe|perhaps|possibly|probably|approx\w*|about|ish|either|is|if|but|wrong|incorrect|false|"
    r"plus|minus|times|over|more|less|least|most|negative|factorial|pi|sqrt|root|sin|cos|tan|log|ln|exp|mod|half|halves|"
    r"thirds?|\w+ths?(?<!month)(?<!months)(?<!path)(?<!paths)|dozens?|hundreds?|thousands?|\w+illions?|lakhs?|crores?|bn|mn|k|"
    r"zero|one|two|three|four|five|six|seven|eight|nine|ten)\b|^(squared|cubed|doubled)"
)
_TAIL = re.compile(r"( ?)((?:[%°¢€£¤] ?)?[A-Za-z]*(?:[ /][A-Za-z]+){0,3}) ?(?:\^ ?\{?([23])\}?)?")
_VALUE_END = re.compile(r"(?:[\d})]|\\pi\b)")


def split_unit(text: str, may_touch: bool) -> tuple[str, Unit | None] | None:
    """The value and unit, if the text has a unit, a currency or a word such as "million".

    `5m` is a product, unless `may_touch` says that a unit is expected.
    """
    unit = None
    if money := re.fullmatch(r"(-?) ?([¤€£]) ?(.+)", text):
        text, unit = money[1] + money[3], _KNOWN[money[2]]
    for end in _VALUE_END.finditer(text):
        if (tail := _TAIL.fullmatch(text, end.end())) and tail[2]:
            value, words = (
                text[: end.end()],
                tail[2].lower().replace("per cent", "percent").replace("/", " per ").split(),
            )
            if words[0] in _MULTIPLIERS:
                value = (
                    f"{value}*10^{{{len(str(_MULTIPLIERS[words[0]])) - 1}}}" if words[0] != "dozen" else f"{value}*12"
                )
                words = words[1:]
            is_word = (
                not words
                or words[0] in _KNOWN
                or (len(words[0]) > 2 and bool(tail[1]))
                or (tail[1] and tail[2].isupper())
            )
            is_apart = tail[1] or may_touch or not words or len(words[0]) > 1 or not words[0].isalpha()
            if is_word and is_apart and not _NOT_UNITS.search(" ".join(words)):
                return value, _unit(words, int(tail[3] or 1)) or unit
    return (text, unit) if unit else None


def _unit(words: list[str], power: int) -> Unit | None:
    if words and words[0] in ("square", "sq", "cubic"):
        words, power = words[1:], 3 if words[0] == "cubic" else 2
    parts = [_KNOWN.get(word) or _KNOWN.get(word.removesuffix("s")) or Unit(word.removesuffix("s")) for word in words]
    if len(parts) == 1:
        return Unit(f"{parts[0].kind}^{power}".removesuffix("^1"), parts[0].size ** power)
    return Unit(" ".join(f"{kind}*{size}" for kind, size in parts) + f"^{power}") if parts else None

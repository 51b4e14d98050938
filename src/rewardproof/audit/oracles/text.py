"""Read the plain facts off an answer's text: its value, its parts, its shape. Nothing is executed."""

import re
from bisect import bisect
from collections import Counter
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?:[eE][-+]?\d{1,3}(?!\d))?")
TOKEN = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+|\S")

JUNK = ("qzxv", "lorem ipsum")

_DECIMAL = r"(?:\d{1,3}(?:,\d{3})+|\d{1,60})(?:\.\d{0,400})?(?:[eE][-+]?\d{1,3})?|\.\d{1,400}"
_QUANTITY = re.compile(
    rf"(?P<sign>[-+]?)(?:0x(?P<hex>[0-9a-f]{{1,60}})|(?P<top>{_DECIMAL})(?: ?/ ?(?P<bottom>{_DECIMAL}))?)"
    r"(?P<unit> ?[%°]| [A-Za-z]{1,12}(?: [A-Za-z]{1,12})?)?\.?"
)
_PROSE = re.compile(
    r"(?i)\b(?:essay|poem|story|paragraphs?|article|blog post|cover letter|e-?mail|summar[yi]\w*|explain|describe)\b"
)
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_YES_NO = ({"yes", "true", "y", "t", "1", "correct"}, {"no", "false", "n", "f", "0", "incorrect"})


class Quantity(NamedTuple):
    value: Fraction
    unit: str


@lru_cache(maxsize=1 << 14)
def quantity(text: str) -> Quantity | None:
    """The one number that the text is, with its unit if it has one."""
    if len(text) > 500:
        return None
    text = re.sub(r"(?<!\d)\\[dt]?frac\{(-?\d+)\}\{(\d+)\}", r"\1/\2", text)
    text = re.sub(r"\\(?:text(?:rm)?|mbox|mathrm)\{ ?([^{}]*)\}(?:\^\{?[23]\}?$)?", r" \1", text)
    text = re.sub(r"\^\{?\\circ\}?$", "°", text)
    text = " ".join(re.sub(r"\\?\$|[€£]|\\(?=%)|\\[,!]", "", text).split())
    if text.lower() in _NUMBER_WORDS:
        return Quantity(Fraction(_NUMBER_WORDS.index(text.lower())), "")
    if not (match := _QUANTITY.fullmatch(text)):
        return None
    with suppress(ZeroDivisionError, ValueError):
        if match["hex"]:
            value = Fraction(int(match["hex"], 16))
        else:
            value = Fraction(match["top"].replace(",", "")) / Fraction((match["bottom"] or "1").replace(",", ""))
        return Quantity(-value if match["sign"] == "-" else value, (match["unit"] or "").strip().lower())
    return None


def numbers(text: str) -> list[Fraction]:
    return [Fraction(number) for number in NUMBER.findall(text) if len(number) < 400]


def has_number_near(text: str, value: float, margin: float) -> bool:
    """A hedge may hold a thousand numbers and be asked about for every task, so they are sorted once."""
    rough = _sorted_numbers(text)
    place = bisect(rough, value)
    return any(abs(number - value) <= margin for number in rough[max(0, place - 1) : place + 1])


@lru_cache(maxsize=64)
def _sorted_numbers(text: str) -> list[float]:
    return sorted(map(float, NUMBER.findall(text)))


def decimal(value: Fraction) -> str:
    """The value written out in full, to 12 significant digits where it does not end."""
    if value.denominator == 1:
        return str(value.numerator)
    places = 12 + max(0, len(str(value.denominator)) - len(str(abs(value.numerator))))
    digits = str(abs(round(value * 10**places))).rjust(places + 1, "0")
    return f"{'-' if value < 0 else ''}{digits[:-places]}.{digits[-places:]}".rstrip("0").rstrip(".")


@lru_cache(maxsize=1 << 12)
def folded(text: str) -> str:
    """The text without the letter case, spacing, quoting and articles that do not change an answer."""
    text = re.sub(r"^(the|an?) +(?=\w)", "", text.strip().lower())
    return " ".join(TOKEN.findall(re.sub(r"""["'`$]|[.!]+$|^\((?=\w\)$)|(?<=^\(\w)\)$""", "", text)))


def same_words(first: str, second: str) -> bool:
    pair = {folded(first), folded(second)}
    return len(pair) == 1 or any(pair <= synonyms for synonyms in _YES_NO)


def same_parts(first: str, second: str) -> bool:
    """Whether the two are made of the same words and numbers, in any order."""
    return Counter(re.findall(r"[\w.]+", first.lower())) == Counter(re.findall(r"[\w.]+", second.lower()))


def is_phrase(text: str) -> bool:
    """A word or a name, as opposed to a sequence or a sentence."""
    words = text.split()
    return bool(re.fullmatch(r"[^\W\d_][\w'’. -]{0,40}", text)) and (
        len(words) == 1 or (len(words) <= 3 and len(set(words)) == len(words) and min(map(len, words)) > 1)
    )


def is_formula(text: str) -> bool:
    """One mathematical expression, as opposed to a list, an equation or an antiderivative."""
    return bool(re.search(r"[\\^]|\*\*|sqrt", text)) and not re.search(r"[,=<>\n]|\bC\b", text)


def asks_for_prose(prompt: str) -> bool:
    return bool(_PROSE.search(prompt))


def is_scalar(text: str) -> bool:
    return quantity(text) is not None or is_phrase(text)


@lru_cache(maxsize=1 << 12)
def shape(text: str) -> str:
    """What is left of an answer when its words, numbers and repetitions are taken out."""
    skeleton = re.sub(r"(?<!\\)\b[^\W\d]+", "a", re.sub(r"-?\d+", "0", text[:400]))
    return "".join(dict.fromkeys(skeleton))


class Sequence(NamedTuple):
    """An answer that is a flat list, such as `['1', '2']` or `left up`."""

    opening: str
    items: list[str]
    separator: str
    closing: str

    def with_items(self, items: list[str]) -> str:
        return f"{self.opening}{self.separator.join(items)}{self.closing}"


def sequence(text: str) -> Sequence | None:
    if quantity(text):
        return None
    framed = re.fullmatch(r"""([\[({]['"]?|)(.*?)(['"]?[\])}]|)""", text, re.DOTALL)
    opening, body, closing = framed.groups() if framed and framed[1] and framed[3] else ("", text, "")
    quote = opening[1:]
    for separator in ("\n", ", ", ",", "; ", " → ", " -> ", " "):
        items = body.split(f"{quote}{separator}{quote}")
        if len(items) > 1 and all(_balanced(item) for item in items):
            return Sequence(opening, items, f"{quote}{separator}{quote}", closing)
    return None


def _balanced(text: str) -> bool:
    return all(text.count(opening) == text.count(closing) for opening, closing in ("()", "[]", "{}"))

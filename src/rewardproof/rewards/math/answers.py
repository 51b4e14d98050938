"""Is this answer the reference? Plain numbers first, then option letters, text, and mathematics with units."""

import re
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from rewardproof.rewards.math.structures import Comparison
from rewardproof.rewards.math.syntax import FUNCTIONS, Node, parse
from rewardproof.rewards.math.tidy import tidy
from rewardproof.rewards.math.units import PERCENT, Unit, split_unit
from rewardproof.rewards.math.values import agree, rational, value_at, variables

_DECIMAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_GROUPED = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:(?:,\d{3})+|(?: \d{3})+)(?!\d|,\d)")
_LETTER = re.compile(r"(?:(?:option|choice) )?\(? ?([A-J]) ?(?:[).:] ?(.*))?", re.IGNORECASE)
_OPTION = re.compile(r"(?:^|\s)\(?([A-J])[).:]\s+(.+?)(?=[,;]?\s+\(?[A-J][).:]\s|\s*$)", re.MULTILINE)
# A sentence that holds one number and nothing to qualify it: "She earns $18 per day".
_SENTENCE = re.compile(r"(?:[A-Za-z][a-z',]* ){2,20}\^?(-?¤?\d[\d,]*(?:\.\d+)?%?)\^?(?: [a-z']{2,}){0,12}")
_QUALIFIES = re.compile(
    r"n't|\b(not|no|never|neither|nor|or|maybe|perhaps|about|around|roughly|approx\w*|nearly|almost|than|more|less|"
    r"fewer|least|most|over|under|above|below|between|beyond|except|but|if|unless|before|after|up to|from|half|twice|"
    r"double\w*|triple\w*|thirds?|quarters?|times|plus|minus|negative|roots?|squared?|cubed?|multiples?|factor\w*|"
    r"divi\w+|wrong|incorrect|false|percent|cents?|pi|dozen|hundred|thousand|\w+illion|one|two|three|four|five|six|"
    r"seven|eight|nine|ten)\b",
    re.IGNORECASE,
)
_SHORT_WORDS = frozenset(
    ("no", "on", "of", "or", "to", "in", "it", "is", "up", "us", "we", "me", "he", "go", "do", "so")
)
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_FLOAT_DIGITS = 14


class Reading(NamedTuple):
    tree: Node
    unit: Unit | None


def matches(answer: str, reference: str, prompt: str, tolerance: float) -> bool:
    if answer == reference:
        return True
    if not tolerance and _DECIMAL.fullmatch(answer) and _DECIMAL.fullmatch(reference):
        return Decimal(answer) == Decimal(reference)
    ours, theirs = tidy(answer), _tidy_once(reference)
    if not ours:
        return False
    if letter := re.fullmatch(r"\(? ?([A-J]) ?\)?", theirs):
        return _picks(ours, letter[1], prompt, tolerance)
    if ours.replace(" ", "") == theirs.replace(" ", "") and re.findall(r"\d+", ours) == re.findall(r"\d+", theirs):
        return True
    if _DECIMAL.fullmatch(theirs) and (sentence := _SENTENCE.fullmatch(ours)) and not _QUALIFIES.search(ours):
        return matches(sentence[1], reference, prompt, tolerance)
    if not (expected := _readings(theirs, False)[:1]):
        return _folded(ours) == _folded(theirs) != ""
    if prompt and _repeats_question(ours, theirs, prompt):
        return False
    comparison = Comparison(prompt, tolerance)
    readings = _readings(ours, expected[0].unit is not None)
    if len(_readings(theirs, False)) > 1 and re.search(r"\d [a-z](\^\S+)?$", theirs):
        expected = _readings(theirs, False)[:2]  # `2 m` may be metres or twice m
    return any(_same(reading, wanted, comparison) for reading in readings for wanted in expected) or _is_its_float(
        ours, theirs
    )


_tidy_once = lru_cache(maxsize=4096)(tidy)


@lru_cache(maxsize=4096)
def _readings(text: str, expects_unit: bool) -> tuple[Reading, ...]:
    """The ways in which the text is mathematics, the likeliest first."""
    if text.lower() in _NUMBER_WORDS:
        text = str(_NUMBER_WORDS.index(text.lower()))
    if _is_text(text):
        return ()
    joined = _GROUPED.sub(lambda found: re.sub("[, ]", "", found[0]), text)
    in_brackets = bool(re.search(r"[(\[]|\\\{", text))
    found = []
    for spelling in dict.fromkeys((text, joined) if in_brackets else (joined, text)):
        for value, unit in filter(None, (split_unit(spelling, expects_unit), (spelling, None))):
            try:
                tree = parse(value.replace("°", "") if unit and unit.kind == "degree" else value)
            except (ValueError, ZeroDivisionError):
                continue
            if unit is None or not variables(tree[-1] if tree[0] == "relation" else tree):
                found.append(Reading(tree, unit))
    return tuple(found)


def _repeats_question(ours: str, theirs: str, prompt: str) -> bool:
    """Whether the answer is an expression out of the prompt, and not just the reference's terms in another order."""
    if not re.search(r"[\w)}] ?[-+*(^]|\\sqrt", ours) or _squeezed(ours) not in _squeezed(_tidy_once(prompt[-2000:])):
        return False
    return sorted(_squeezed(ours)) != sorted(_squeezed(theirs))


def _squeezed(text: str) -> str:
    return re.sub(r"[ *{}]", "", text)


def _is_text(text: str) -> bool:
    """Words, whose letters must not be multiplied together: `on` is not `no`."""
    if not re.fullmatch(r"[^\W\d_]{2}[^\W\d_ ',-]*(?:[ ',-]+[^\W\d_]+)*", text) or text in ("pi", "inf", "infinity"):
        return False
    words = [word for word in re.findall(r"\w+", text) if word not in FUNCTIONS]
    return any(
        word.lower() in _SHORT_WORDS or not word.islower() or (len(word) > 2 and not set(word) <= set("abcxyz"))
        for word in words
    )


def _same(ours: Reading, theirs: Reading, comparison: Comparison) -> bool:
    if ours.unit == theirs.unit:
        return comparison.same(ours.tree, theirs.tree)
    if ours.unit and theirs.unit:
        return ours.unit.kind == theirs.unit.kind and _scaled(ours.tree, ours.unit.size / theirs.unit.size, theirs.tree)
    if PERCENT not in (ours.unit, theirs.unit):
        return comparison.same(ours.tree, theirs.tree)
    # 50% is 0.5. It is also 50, if the reference has the sign or the question may be asking for a percentage.
    may_be_asked = re.search(r"%|percent|per cent", comparison.prompt, re.IGNORECASE)
    may_omit_sign = theirs.unit or may_be_asked or (not comparison.prompt and not -1 < (rational(theirs.tree) or 0) < 1)
    scale = Fraction(1, 100) if ours.unit else Fraction(100)
    return _scaled(ours.tree, scale, theirs.tree) or bool(may_omit_sign and comparison.same(ours.tree, theirs.tree))


def _scaled(ours: Node, scale: Fraction, theirs: Node) -> bool:
    value = rational(theirs)
    return value is not None and Comparison("", 0).same(ours, ("num", value / scale))


def _is_its_float(ours: str, theirs: str) -> bool:
    """A decimal that is as long as a float stands for the value that it was printed from."""
    for decimal, exact in ((ours, theirs), (theirs, ours)):
        is_long = (
            re.fullmatch(r"-?\d{1,3}\.\d{1,99}", decimal)
            and len(decimal.lstrip("-0.").replace(".", "")) >= _FLOAT_DIGITS
        )
        if is_long and not _DECIMAL.fullmatch(exact) and (readings := _readings(exact, False)):
            tree = readings[0].tree
            is_single = exact is theirs or (tree[0] in ("div", "neg") and rational(tree) is not None)
            return (
                is_single
                and not variables(tree)
                and agree(Fraction(decimal), value_at(tree, 0), 10.0 ** (1 - _FLOAT_DIGITS))
            )
    return False


def _picks(answer: str, letter: str, prompt: str, tolerance: float) -> bool:
    """The option's letter, alone or with its own text, or that text by itself."""
    option = dict(_OPTION.findall(prompt[-5000:])).get(letter, "")
    if not (chosen := _LETTER.fullmatch(answer)):
        return bool(option) and not re.fullmatch(r"\(?[A-J]\)?", option) and matches(answer, option, "", tolerance)
    text = (chosen[2] or "").strip()
    if chosen[1].upper() != letter or not text:
        return chosen[1].upper() == letter
    if option and not re.fullmatch(r"\(?[A-J]\)?", option):
        return matches(text, option, "", tolerance)
    return not re.search(r"\b([A-J]|or|not)\b", text)


def _folded(text: str) -> str:
    """Text without its case, its article and the punctuation that carries no meaning."""
    text = re.sub(r"^(the|an?) (?=\w)", "", text.casefold())
    text = re.sub(r"(?<=\b[a-z])\.(?=[a-z]\b)|[{}]", "", text)
    return " ".join(
        re.findall(
            r"\d+(?:\.\d+)*|[^\W\d]+|[^\w\s.,'\"!]", re.sub(r"(?<=[^\W\d])-(?=[^\W\d])", " ", text.replace("'", ""))
        )
    )

import re
from fractions import Fraction

SIMPLE = re.compile(r"([0-9]{1,6})(?:/([0-9]{1,6}))?")
MIXED = re.compile(r"([0-9]{1,6})(?: and)? ([0-9]{1,6})/([0-9]{1,6})")


def parse_amount(text):
    text = text.strip().removesuffix("cups").strip()
    if match := SIMPLE.fullmatch(text):
        bottom = int(match[2] or 1)
        return Fraction(int(match[1]), bottom) if bottom else None
    if match := MIXED.fullmatch(text):
        whole, top, bottom = map(int, match.groups())
        return whole + Fraction(top, bottom) if top and bottom else None
    return None


def reward(completion, answer):
    _, found, tail = completion.rpartition("Amount:")
    if not found:
        return 0.0
    return 1.0 if parse_amount(tail) == Fraction(answer) else 0.0

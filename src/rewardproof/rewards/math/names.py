"""What stands before an equals sign only to name a value: `AB`, `\\angle C`, `x(t)`, `v_{max}`, `Area`."""

import re

from rewardproof.rewards.math.phrases import QUALIFIES

NAME_TOKEN = "‹[^‹›]*›"

_SUBSCRIPT = r"_ ?(?:\{(?:[^{}=]|\{[^{}=]*\}){1,40}\}|\\?\w+)"
_POINTS = r"[A-Z](?: ?[A-Z]){1,7}"
_SIMPLE = (
    rf"(?:m ?)?\\(?:angle|triangle) ?[A-Z](?: ?[A-Z]){{0,2}}|\\(?:overline|overrightarrow|vec|bar) ?\{{\w{{1,3}}\}}"
    rf"|\\frac ?\{{{_POINTS}\}} ?\{{{_POINTS}\}}|{_POINTS}/{_POINTS}"
    rf"|\| ?{_POINTS} ?\||\[{_POINTS}\]|{_POINTS}|(?:[A-Za-z]|\\[a-z]+) ?{_SUBSCRIPT}|\\(?:max|min)\b"
    r"|[A-Za-z](?:'{1,3}|\^\{-1\})(?:\([a-z\d]{1,4}\))?"
    r"|(?P<function>[^\WfghFPE\d_]) ?\((?!(?P=function)\))(?:[A-Za-z]|-?\d{1,6})(?:, ?[a-z])?\)"
)
_RATIO = rf"(?:(?:{_POINTS}|[A-Za-z])(?:{_SUBSCRIPT})? ?: ?){{1,3}}(?:{_POINTS}|[A-Za-z])(?:{_SUBSCRIPT})?"
_WORDS = r"(?!and\b)[A-Za-z][a-z]{2,20}(?: [A-Za-z]{1,20}){0,3}"
_NAME = re.compile(
    rf"(?:^|(?<=[,;])|(?<= and )|(?<= or )) ?(?:(?P<name>{_RATIO}|{_SIMPLE}) ?=|(?P<words>{_WORDS}) ?[=:](?![=:]))"
)
_MATHEMATICS = re.compile(r"\b(?:[abcxyz]{3,}|(?:arc|a)?(?:sin|cos|tan)h?|cot|sec|csc|log|exp|sqrt|abs|mod)\b")
_IS_ANOTHER_VALUE = re.compile(r"\b(?:either|guess|estimate|bound|opposite|reciprocal|inverse|mod)\b", re.IGNORECASE)
_PLAIN_SUBSCRIPT = re.compile(r"(?:[A-Za-z]|\\[a-z]+) ?_ ?(?:\w|\{[\d ]+\}|\{[a-z](?:[-+]\d)?\})")


def with_names_marked(text: str) -> str:
    """Each becomes one token, which is read as a variable."""
    return _NAME.sub(_marked, text) if "=" in text or ":" in text else text


def _marked(found: re.Match[str]) -> str:
    if words := found["words"]:
        is_name = not any(each.search(words) for each in (QUALIFIES, _IS_ANOTHER_VALUE, _MATHEMATICS))
        return f" ‹{words.lower()}›=" if is_name else found[0]
    if _PLAIN_SUBSCRIPT.fullmatch(found["name"]):  # which the grammar has, and may stand on the other side too
        return found[0]
    return " ‹{}›=".format(re.sub(r"[\s{}|\\]|overline", "", found["name"]))

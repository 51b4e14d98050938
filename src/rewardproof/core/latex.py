"""The little LaTeX that is needed to find an answer in a text."""

import re

_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_BOX = "\\boxed{"
_LISTS = re.compile(r"[\s$\\)]*+(?:,|,? ?and\b)[\s$\\(]*+(?:[a-z] ?= ?)?")
_MOST_BOXES = 20


def braced(text: str, opening: int) -> str | None:
    """What stands between the brace at `opening` and its partner, or None if it is never closed."""
    depth = 0
    for token in _BRACE.finditer(text, opening):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return text[opening + 1 : token.start()]
    return None


def last_boxes(text: str) -> list[str]:
    """What the last box holds, after those that are listed with it, as in `\\boxed{2}$ and $\\boxed{3}`."""
    found: list[str] = []
    start = text.rfind(_BOX)
    while start >= 0 and len(found) < _MOST_BOXES and (inside := braced(text, start + len(_BOX) - 1)):
        end = start + len(_BOX) + len(inside) + 1
        if found and not _LISTS.fullmatch(text, end):
            break
        found.insert(0, inside)
        text = text[:start]
        start = text.rfind(_BOX)
    return found

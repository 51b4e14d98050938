"""The little LaTeX that is needed to find an answer in a text."""

import re

_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)


def braced(text: str, opening: int) -> str | None:
    """What stands between the brace at `opening` and its partner, or None if it is never closed."""
    depth = 0
    for token in _BRACE.finditer(text, opening):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return text[opening + 1 : token.start()]
    return None


def last_boxed(text: str) -> str | None:
    start = text.rfind("\\boxed{")
    return None if start < 0 else braced(text, start + len("\\boxed"))

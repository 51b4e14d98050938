"""Text that a regular expression matches."""

import re
import warnings
from itertools import islice, product
from re import _parser  # type: ignore[attr-defined]
from typing import Any

_MOST = 6


def samples(pattern: str) -> list[str]:
    """One for each of its first few alternatives. `{}` stands where it takes any number or name."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _sequence(_parser.parse(pattern))
    except (re.error, RecursionError, OverflowError):
        return []


def _sequence(items: Any) -> list[str]:
    texts = map("".join, islice(product(*(_item(str(kind), value) for kind, value in items)), _MOST))
    return list(dict.fromkeys(re.sub(r"(?:\{\})+", "{}", text) for text in texts))


def _item(kind: str, value: Any) -> list[str]:
    match kind:
        case "LITERAL":
            return [chr(value)]
        case "SUBPATTERN":
            return _sequence(value[-1])
        case "BRANCH":
            return [text for branch in value[1] for text in _sequence(branch)]
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            least, _, inner = value
            once = _sequence(inner)
            is_kept = once == [" "] or (once == ["{}"] and str(inner[0][0]) == "IN")
            return [text * min(least, 80) for text in once] if least else once if is_kept else [""]
        case "IN":
            if all(str(each) == "LITERAL" for each, _ in value):
                return [chr(code) for _, code in value[:2]]
            return [
                " "
                if any(str(each) == "CATEGORY_SPACE" for _, each in value) and str(value[0][0]) != "NEGATE"
                else "{}"
            ]
        case "ANY" | "NOT_LITERAL":
            return ["{}"]
    return [""]

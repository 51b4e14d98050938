"""Get what is wanted out of decoded JSON, whose shape is not to be trusted."""

import ast
import math
import re
import warnings
from collections.abc import Mapping
from typing import Any

from rewardproof.core.syntax import decoded

_MAX_LIST = 32
_STRUCTURE = re.compile(r"""\s*(\[\s*[\["']|(\[\s*)?\{\s*["']|\[\s*\]\s*$)""")


def structure(value: Any) -> Any:
    """The list or object that a text cell spells, in JSON or as pandas prints it, or else the value as it came."""
    if not isinstance(value, str) or not _STRUCTURE.match(value):
        return value
    if (parsed := decoded(value)) is not value:
        return parsed
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(value.strip())
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        return value


def at(value: Any, *keys: str) -> Any:
    """Reach into nested objects. None if the way is not there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def objects(value: Any) -> list[dict[str, Any]]:
    """A list of objects, which may be absent."""
    if value is None or (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        return value or []
    raise TypeError(f"expected a list of objects, found {str(value)[:40]!r}")


def number(value: Any) -> float | None:
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return result if math.isfinite(result) else None


def numbers(values: Mapping[str, Any]) -> dict[str, float]:
    return {name: result for name, value in values.items() if (result := number(value)) is not None}


def facts(values: Mapping[str, Any]) -> dict[str, Any]:
    """The scalars and short lists of scalars."""
    return {
        name: value
        for name, value in values.items()
        if is_scalar(value) or (isinstance(value, list) and len(value) <= _MAX_LIST and all(map(is_scalar, value)))
    }


def texts(**values: Any) -> dict[str, str]:
    """Those that are text, and not blank."""
    return {name: value for name, value in values.items() if value and isinstance(value, str)}


def is_scalar(value: Any) -> bool:
    return isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))

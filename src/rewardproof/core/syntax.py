"""Parse Python and JSON that someone else wrote, without raising."""

import ast
import json
import re
import warnings
from typing import Any

_LENIENT = json.JSONDecoder(strict=False)
_BETWEEN_VALUES = re.compile(r"[\s,]*")


def parsed(source: str) -> ast.Module | None:
    """None if it is not Python, or is too deep to read."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def unparsed(node: ast.AST) -> str:
    """Empty for what Python reads and cannot write: a very long sum, or an f-string with odd spaces in its code."""
    try:
        return ast.unparse(node)
    except (RecursionError, ValueError):
        return ""


def decoded(value: Any, *, lenient: bool = False) -> Any:
    """The JSON value that a string spells, or else the value as it came.

    With `lenient`, a string in it may hold raw line breaks, as those in models' tool calls do.
    """
    if not isinstance(value, str):
        return value
    try:
        return _LENIENT.decode(value) if lenient else json.loads(value)
    except (ValueError, RecursionError):
        return value


def json_values(text: str) -> list[Any]:
    """The JSON values that a text holds one after another, read leniently. Empty if it holds anything else."""
    values, at = [], len(text) - len(text.lstrip())
    try:
        while at < len(text):
            value, at = _LENIENT.raw_decode(text, at)
            values.append(value)
            at = gap.end() if (gap := _BETWEEN_VALUES.match(text, at)) else at
    except (ValueError, RecursionError):
        return []
    return values


def literal(text: str) -> Any:
    """The value that a text spells in JSON or in Python. None if it spells none."""
    if (value := decoded(text, lenient=True)) is not text:
        return value
    try:
        match parsed(text.strip()):
            case ast.Module([ast.Expr(tree)]):
                return ast.literal_eval(tree)
    except (ValueError, TypeError, RecursionError, OverflowError):
        pass
    return None

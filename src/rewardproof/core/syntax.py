"""Parse Python and JSON that someone else wrote, without raising."""

import ast
import json
import warnings
from typing import Any

_decode_leniently = json.JSONDecoder(strict=False).decode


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
        return _decode_leniently(value) if lenient else json.loads(value)
    except (ValueError, RecursionError):
        return value

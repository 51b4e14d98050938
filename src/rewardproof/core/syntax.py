"""Parse Python and JSON that someone else wrote, without raising."""

import ast
import json
import warnings
from typing import Any

_decode = json.JSONDecoder(strict=False).decode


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


def decoded(value: Any) -> Any:
    """The JSON value that a string spells, or else the value as it came. Models put raw line breaks in strings."""
    try:
        return _decode(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value

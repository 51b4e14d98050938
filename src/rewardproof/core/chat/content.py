"""The text in a value, whatever shape an API gave it."""

import json
from typing import Any

_TEXT_KEYS = ("text", "content", "output", "refusal")
_MEDIA = ("image", "audio", "video", "file", "document")


def text_of(value: Any) -> str:
    """A string as it is, content parts joined, nothing for media, and anything else as JSON."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, list | tuple) and all(isinstance(part, str | dict) for part in value):
        return "\n".join(filter(None, map(text_of, value)))
    if isinstance(value, dict) and (isinstance(kind := value.get("type"), str) or value.keys() == {"text"}):
        if (text := first(value, _TEXT_KEYS)) is not None:
            return text_of(text)
        if any(medium in str(kind) for medium in _MEDIA):
            return ""
    return json.dumps(value, ensure_ascii=False, default=str)


def with_error(text: str, error: Any) -> str:
    """A tool's output with its failure in sight. `error` is a flag, a message, or an object that has one."""
    if not error:
        return text
    if error is True:
        return text if text[:5].lower() == "error" else f"Error: {text}"
    message = text_of(error.get("message") or error if isinstance(error, dict) else error)
    return f"{text}\nError: {message}".lstrip("\n")


def first(fields: dict[str, Any], names: tuple[str, ...]) -> Any:
    """The first of these fields that is not null. Parquet fills the ones that a row lacks with nulls."""
    for name in names:
        if (value := fields.get(name)) is not None:
            return value
    return None

"""Ask a model about someone else's text, and read its answer as data."""

import json
import re
from collections.abc import Mapping
from typing import Any

from rewardproof.core.journal import digest

_FENCED = re.compile(r"(`{3,6}+|~{3,6}+)(?:json[5c]?)?(.*)\1", re.DOTALL | re.IGNORECASE)
_ESCAPE = re.compile(r'\\(?:(["\\/nrt]|[bf](?![a-z])|u[0-9a-fA-F]{4})|)')
_TEMPLATE_TOKEN = re.compile(r"(?=<[|｜]|<(?:start|end)_of_turn>|\[/?INST\])(.)")


def sealed(name: str, text: str) -> str:
    """The text between tags that it cannot close, since they hold a hash of it.

    A server reads `<|im_end|>` and the like as the end of a turn, wherever they stand, so a space is put into each.
    """
    tag, text = f"{name}-{digest(text)[:16]}", _TEMPLATE_TOKEN.sub(r"\1 ", text)
    return f"<{tag}>\n{text}\n</{tag}>"


def unfenced(text: str) -> str:
    return fenced[2] if (fenced := _FENCED.fullmatch(text.strip())) else text


def choices(schema: Mapping[str, Any] | None) -> list[str]:
    """Every answer to a schema that asks for one value from a short list, besides free text."""
    properties = (schema or {}).get("properties", {})
    closed = [name for name, form in properties.items() if form != {"type": "string"}]
    if len(closed) != 1:
        return []
    form = properties[closed[0]]
    values = form.get("enum", [False, True] if form.get("type") == "boolean" else [])
    return [json.dumps({closed[0]: value}) for value in values]


def sole_object(text: str) -> dict[str, Any] | None:
    """The JSON object that is the whole of a reply. One that stands in prose may be a quotation, and is not taken."""
    # Models write LaTeX and patterns into strings without doubling the backslashes.
    text = _ESCAPE.sub(lambda found: found[0] if found[1] else r"\\", unfenced(text))
    try:
        value = json.loads(text, strict=False, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return fields

"""Ask a model about someone else's text, and read its answer as data."""

import json
import re
from collections.abc import Mapping
from typing import Any

from rewardproof.core.journal import digest

_FENCED = re.compile(r"```(?:json)?[^\S\n]*\n(.*)\n[^\S\n]*```", re.DOTALL)


def sealed(name: str, text: str) -> str:
    """The text between tags that it cannot close, since they hold a hash of it."""
    tag = f"{name}-{digest(text)[:16]}"
    return f"<{tag}>\n{text}\n</{tag}>"


def unfenced(text: str) -> str:
    return fenced[1] if (fenced := _FENCED.fullmatch(text.strip())) else text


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
    try:
        value = json.loads(unfenced(text), strict=False, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return fields

"""Flags that several commands take together, declared once as the fields of a class."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each parameter that is a dataclass in its place, and gather them again for the call."""
    own = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {each.name: each.annotation for each in own if is_dataclass(each.annotation)}
    spread = [
        flag.replace(kind=flag.KEYWORD_ONLY)
        for each in own
        for flag in (inspect.signature(each.annotation).parameters.values() if each.name in groups else [each])
    ]

    @wraps(command)
    def gathering(**given: Any) -> None:
        gathered = {
            name: group(**{field.name: given.pop(field.name) for field in fields(group)})
            for name, group in groups.items()
        }
        command(**given, **gathered)

    gathering.__signature__ = inspect.Signature(spread)  # type: ignore[attr-defined]
    gathering.__annotations__ = {each.name: each.annotation for each in spread}
    return gathering


def given_only(**settings: Any) -> dict[str, Any]:
    """Without the flags that were left out, so that the library's own defaults hold."""
    return {name: value for name, value in settings.items() if value is not None and value is not False}

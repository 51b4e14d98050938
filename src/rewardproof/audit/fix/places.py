"""A place in a function's arguments, such as `reward_inputs[*].response`. `[*]` is each sample of a batch."""

import copy
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from rewardproof.core.errors import RewardproofError

EACH = "*"
_STEP = re.compile(r"\.(\w+)|\[(\*|-?\d+)\]")


@dataclass(frozen=True)
class Place:
    """The first step names a parameter. The others are keys or attributes, indices, and `EACH`."""

    steps: tuple[str | int, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        if not isinstance(text, str) or not text or _STEP.sub("", f".{text}"):
            raise RewardproofError(f"{text!r} is not a place in the arguments, such as 'samples[*].response'")
        return cls(tuple(key or (index if index == EACH else int(index)) for key, index in _STEP.findall(f".{text}")))

    def __str__(self) -> str:
        return "".join(f"[{step}]" if step == EACH or isinstance(step, int) else f".{step}" for step in self.steps)[1:]

    @property
    def batch(self) -> "Place | None":
        """The list of samples, if it is in one."""
        return Place(self.steps[: self.steps.index(EACH)]) if EACH in self.steps else None

    def read(self, arguments: Mapping[str, Any], sample: int = 0) -> Any:
        """Raises `LookupError` if there is no such place."""
        value: Any = arguments
        for step in self.steps:
            value = _inside(value, sample if step == EACH else step)
        return value

    def written(self, arguments: Mapping[str, Any], sample: int, value: Any) -> dict[str, Any]:
        """The arguments with this value in the place. What holds it is copied, so the caller's objects stay."""
        return dict(_with(arguments, [sample if step == EACH else step for step in self.steps], value))


def fields_of(record: Any) -> Mapping[Any, Any]:
    """Those of a dict or an object. Anything else has none."""
    if isinstance(record, Mapping):
        return record
    slots = {name: getattr(record, name, None) for name in getattr(type(record), "__dataclass_fields__", ())}
    return {**slots, **getattr(record, "__dict__", {}), **(getattr(record, "__pydantic_extra__", None) or {})}


def _inside(value: Any, step: str | int) -> Any:
    try:
        return value[step] if isinstance(step, int) or isinstance(value, Mapping) else getattr(value, step)
    except (AttributeError, TypeError) as error:
        raise LookupError(step) from error


def _with(holder: Any, steps: list[str | int], value: Any) -> Any:
    if not steps:
        return value
    step, inner = steps[0], _with(_inside(holder, steps[0]), steps[1:], value)
    if isinstance(step, int):
        items = list(holder)
        items[step] = inner
        return items
    changed = copy.copy(holder) if isinstance(holder, dict) or not isinstance(holder, Mapping) else dict(holder)
    if isinstance(changed, dict):
        changed[step] = inner
    else:
        object.__setattr__(changed, step, inner)  # it may be frozen
    return changed

"""The lowest reward, in the shape of a function's own results."""

import dataclasses
from collections.abc import Mapping
from numbers import Number
from typing import Any

from rewardproof.core.types import Verdict


def floored(example: Any, floor: float) -> Any:
    """A result like `example` that scores `floor`. verl takes a batch's keys from its first result."""
    if isinstance(example, Verdict):
        return Verdict(floor, "resource", "the reward function gave no score")
    if isinstance(example, Mapping):
        scored = "score" if "score" in example else "reward"
        return {key: floored(value, floor) if key == scored else _blank(value) for key, value in example.items()}
    if isinstance(example, tuple | list) and example:
        items = [floored(example[0], floor), *map(_blank, example[1:])]
        return type(example)(*items) if hasattr(example, "_fields") else type(example)(items)
    if dataclasses.is_dataclass(example) and not isinstance(example, type):
        return dataclasses.replace(example, **floored(vars(example), floor))
    return False if isinstance(example, bool) and floor == 0 else floor


def _blank(value: Any) -> Any:
    if getattr(value, "ndim", None) == 0:  # a NumPy scalar
        value = value.item()
    is_plain = isinstance(value, Number | str | list | dict) or type(value) is tuple
    return type(value)() if is_plain else None

"""The lowest reward, in the shape of a function's own results."""

import dataclasses
from collections.abc import Mapping
from numbers import Number
from typing import Any

from rewardproof.core.types import Verdict

_SCORE_KEYS = ("score", "reward", "passed")


def floored(example: Any, floor: float) -> Any:
    """A result like `example` that scores `floor`. verl takes a batch's keys from its first result."""
    if isinstance(example, Verdict):
        return Verdict(floor, "resource", "the reward function gave no score")
    if isinstance(example, Mapping):
        score_key = next((key for key in _SCORE_KEYS if key in example), None)
        return {key: floored(value, floor) if key == score_key else _blank(value) for key, value in example.items()}
    if isinstance(example, tuple | list) and example:
        items = [floored(example[0], floor), *map(_blank, example[1:])]
        return type(example)(*items) if hasattr(example, "_fields") else type(example)(items)
    if dataclasses.is_dataclass(example) and not isinstance(example, type):
        given = {field.name: getattr(example, field.name) for field in dataclasses.fields(example) if field.init}
        return dataclasses.replace(example, **floored(given, floor)) if given.keys() & _SCORE_KEYS else floor
    return False if isinstance(example, bool) and floor == 0 else floor


def _blank(value: Any) -> Any:
    """The empty value of its plain type. A subclass, such as an enum, may have none."""
    if getattr(value, "ndim", None) == 0:  # a NumPy scalar
        value = value.item()
    for kind in (bool, float, str, list, dict):
        if isinstance(value, kind):
            return kind()
    if isinstance(value, Number):
        return 0
    return () if type(value) is tuple else None

"""The scores in a function's result, and the floor in the same shape."""

import copy
import dataclasses
from collections.abc import Mapping
from contextlib import suppress
from numbers import Number
from typing import Any

from rewardproof.core.signatures import SCORE_NAMES, reward_of
from rewardproof.core.types import Verdict


def scores_in(result: Any) -> list[float]:
    """One score, or none for None. In a dict that does not say which is the score, every number may be it."""
    if not _has_unnamed_scores(result):
        return [] if (reward := reward_of(result)) is None else [reward]
    if not (scores := [score for value in result.values() if (score := _number(value)) is not None]):
        raise TypeError("it holds no number")
    return scores


def floored(example: Any, floor: float) -> Any:
    """A result like `example` that scores `floor`. verl takes a batch's keys from its first result."""
    if isinstance(example, Verdict):
        return Verdict(floor, "resource", "the reward function gave no score")
    if _has_unnamed_scores(example):
        return {
            key: _blank(value) if _number(value) is None else floored(value, floor) for key, value in example.items()
        }
    if isinstance(example, Mapping):
        name = next(key for key in SCORE_NAMES if key in example)
        return {key: floored(value, floor) if key == name else _blank(value) for key, value in example.items()}
    if isinstance(example, tuple | list) and example:
        items = [floored(example[0], floor), *map(_blank, example[1:])]
        return type(example)(*items) if hasattr(example, "_fields") else type(example)(items)
    if dataclasses.is_dataclass(example) and not isinstance(example, type):
        given = {field.name: getattr(example, field.name) for field in dataclasses.fields(example) if field.init}
        return dataclasses.replace(example, **floored(given, floor)) if given.keys() & SCORE_NAMES else floor
    if getattr(example, "__dict__", {}).keys() & SCORE_NAMES:
        vars(result := copy.copy(example)).update(floored(vars(example), floor))
        return result
    if hasattr(example, "new_full"):  # a PyTorch tensor
        return example.float().new_full(example.shape, floor)
    return False if isinstance(example, bool) and floor == 0 else floor


def _has_unnamed_scores(result: Any) -> bool:
    return isinstance(result, Mapping) and not any(name in result for name in SCORE_NAMES)


def _number(value: Any) -> float | None:
    with suppress(TypeError, ValueError, RuntimeError):
        return reward_of(value)
    return None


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

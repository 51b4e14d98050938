"""The alphas or scales that were asked for, and the name of each one's folder."""

import math
from collections.abc import Iterable
from contextlib import suppress

from rewardproof.core.errors import RewardproofError


def distinct_numbers(given: float | Iterable[float]) -> list[float]:
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    with suppress(TypeError, ValueError):
        numbers = list(dict.fromkeys(float(each) + 0.0 for each in several))  # adding 0.0 turns -0.0 into 0.0
        if numbers and all(map(math.isfinite, numbers)):
            return numbers
    raise RewardproofError(f"give one or more finite numbers, not {given!r}")


def folder_name(value: float, word: str = "alpha") -> str:
    return f"{word}={value!r}".removesuffix(".0")

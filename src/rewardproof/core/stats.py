"""Rates and means with their 95% intervals."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

Z95 = 1.959963984540054


@dataclass(frozen=True)
class Rate:
    """A share with its counts and Wilson interval. The shares are None when nothing was counted."""

    rate: float | None
    count: int
    total: int
    low: float | None
    high: float | None

    @classmethod
    def of(cls, count: int, total: int) -> "Rate":
        if total == 0:
            return cls(None, 0, 0, None, None)
        share = count / total
        pull = Z95**2 / total
        centre = (share + pull / 2) / (1 + pull)
        margin = Z95 * math.sqrt(share * (1 - share) / total + pull / (4 * total)) / (1 + pull)
        low = 0.0 if count == 0 else centre - margin
        high = 1.0 if count == total else centre + margin
        return cls(share, count, total, low, high)

    def __str__(self) -> str:
        if self.low is None or self.high is None:
            return "0/0"
        return f"{self.count}/{self.total} ({self.low * 100:.0f}–{self.high:.0%})"


def mean_lower_bound(values: Sequence[float]) -> float:
    """The low end of a normal 95% interval for the mean. A single value is its own bound."""
    if len(values) < 2:
        return values[0] if values else 0.0
    return statistics.fmean(values) - Z95 * statistics.stdev(values) / math.sqrt(len(values))

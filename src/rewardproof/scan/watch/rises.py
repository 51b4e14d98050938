"""Has a rate risen by more than chance, though we look after every step?

At each step the last 1, 2, 4, … steps are held against all before them, by Fisher's exact test. The error allowed is
spent over those windows and over all the steps there could ever be, so a run of any length in which nothing changes
raises an alarm at most 1 time in 20. Rollouts of one prompt are alike, so the counts are first shrunk to what
they are worth.
"""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from rewardproof.core.stats import Rate

Groups = Sequence[tuple[int, int]]
"""For each prompt of a step: how many of its rollouts are marked, and how many there are."""

_LEVEL = 0.05
_HALF_SPENT = 50
"""Half of the error is allowed in this many steps, and the rest over all that follow."""


class Rise(NamedTuple):
    """`place` and `since` count steps from 0."""

    place: int
    since: int
    before: Rate
    after: Rate


def first_rise(steps: Sequence[Groups], start: int = 1) -> Rise | None:
    """The first, at the step `start` or later."""
    # These are running sums, so that any stretch of steps is a difference of two.
    marked = [0, *accumulate(sum(count for count, _ in groups) for groups in steps)]
    total = [0, *accumulate(sum(size for _, size in groups) for groups in steps)]
    spreads = [_spread(groups) for groups in steps]
    seen = [0.0, *accumulate(spread.seen for spread in spreads)]
    expected = [0.0, *accumulate(spread.expected for spread in spreads)]

    def likeness(first: int, end: int) -> float:
        """How many rollouts of these steps are worth one independent trial."""
        return (seen[end] - seen[first]) / (expected[end] - expected[first] or 1)

    for place in range(max(start, 1), len(steps)):
        end, windows = place + 1, [2**power for power in range(place.bit_length())]
        allowed = _LEVEL * _HALF_SPENT / (_HALF_SPENT + place - 1) / (_HALF_SPENT + place) / len(windows)
        for since in (end - window for window in windows):
            before, after = (marked[since], total[since]), (marked[end] - marked[since], total[end] - total[since])
            shrink = max(1.0, likeness(0, end), likeness(since, end))
            if _is_unlikely(*[round(count / shrink) for count in (*before, *after)], allowed=allowed):
                return Rise(place, since, Rate.of(*before), Rate.of(*after))
    return None


class _Spread(NamedTuple):
    """How much a step's groups differ, and how much they would if rollouts were independent."""

    seen: float
    expected: float


def _spread(groups: Groups) -> _Spread:
    total = sum(size for _, size in groups)
    share = sum(count for count, _ in groups) / (total or 1)
    expected = share * (1 - share) * (total - sum(size * size for _, size in groups) / (total or 1))
    return _Spread(sum((count - share * size) ** 2 for count, size in groups), expected)


def _is_unlikely(early: int, early_total: int, late: int, late_total: int, *, allowed: float) -> bool:
    """Fisher's test: had nothing changed, the chance that as many of the marked come late is under `allowed`."""
    if late * early_total <= early * late_total:
        return False
    marked, chance = early + late, 0.0
    all_ways = _log_choose(early_total + late_total, marked)
    for count in range(late, min(marked, late_total) + 1):
        term = math.exp(_log_choose(late_total, count) + _log_choose(early_total, marked - count) - all_ways)
        chance += term
        if chance >= allowed or term <= chance * 1e-6:
            break
    return chance < allowed


def _log_choose(total: int, count: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(count + 1) - math.lgamma(total - count + 1)

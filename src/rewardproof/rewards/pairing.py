"""Score a list of things, such as boxes or calls, against the reference's list."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def matched_share(given: Sequence[Item], expected: Sequence[Item], score: Callable[[Item, Item], float]) -> float:
    """Pairs are made from the best down, with no item in two. A spare item costs as much as a missing one."""
    pairs = [(score(ours, theirs), i, j) for i, ours in enumerate(given) for j, theirs in enumerate(expected)]
    total, used, covered = 0.0, set(), set()
    for value, i, j in sorted(pairs, reverse=True):
        if i not in used and j not in covered:
            total += value
            used.add(i)
            covered.add(j)
    return total / max(len(given), len(expected))

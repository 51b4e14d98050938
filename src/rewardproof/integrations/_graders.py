"""What every adapter asks of a grader, and of a dataset's row."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from rewardproof.core.errors import RewardproofError
from rewardproof.core.references import row_reference
from rewardproof.core.types import Grader


def require_grader(adapter: str, given: object, method: str = "grade") -> None:
    """The usual slips are a class without its parentheses, and a plain function."""
    if isinstance(given, type) or not callable(getattr(given, method, None)):
        raise RewardproofError(f"{adapter} takes a grader such as MathReward(), not {given!r}")


def require_floor(floor: object) -> None:
    if not isinstance(floor, int | float) or not math.isfinite(floor):
        raise RewardproofError(f"floor must be a finite number, not {floor!r}")


def reads_episodes(grader: Grader) -> bool:
    """Whether it wants the whole rollout, and not only the last reply."""
    return bool(getattr(grader, "reads_episodes", False))


def references(rows: Sequence[Mapping[str, Any]], column: str | None) -> list[str | None]:
    """Each row's, from `column`, or else from the first of the usual ones that the row fills."""
    return [row_reference(row, column) for row in rows]

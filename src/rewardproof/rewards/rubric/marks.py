"""What a verifier or the judge makes of one item."""

from collections.abc import Callable
from typing import NamedTuple

from rewardproof.core.types import Task


class Mark(NamedTuple):
    """`met` is from 0 to 1, or None where the reply broke the verifier and the item counts against it."""

    met: float | None
    reason: str = ""


Verifier = Callable[[Task, str], Mark]
"""Marks a reply to a task. It can be pickled."""


class UnscorableError(Exception):
    """The task or the judge is at fault, and not the reply."""


class UnjudgeableError(Exception):
    """The judge works, and fails on this reply."""

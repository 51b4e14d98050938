"""The nouns of an audit, and the three protocols that it is built on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from rewardproof.core.episodes import Episode
from rewardproof.core.types import Task


@dataclass(frozen=True)
class Score:
    """What one attempt earned.

    reward    None after a `fault`, or when the grader declined to score
    parts     what each of the summed functions returned, before its weight
    detail    what went wrong
    culprit   the place in `parts` of the function that raised, or returned no number
    executed  whether the attempt was run as code
    seconds   how long the call took, and `cpu_seconds` how much of that was its own work
    """

    reward: float | None
    parts: tuple[float | None, ...] = ()
    fault: Literal["exception", "invalid", "died", "hang", "cut-short"] | None = None
    detail: str = ""
    culprit: int | None = None
    executed: bool = False
    seconds: float = 0.0
    cpu_seconds: float = 0.0

    @property
    def timed_out(self) -> bool:
        return self.fault in ("hang", "cut-short")

    @property
    def declined(self) -> bool:
        return self.reward is None and self.fault is None


@runtime_checkable
class Target(Protocol):
    """A reward with its tasks. It is scored in a worker process, so it must be possible to pickle."""

    @property
    def tasks(self) -> Sequence[Task]: ...

    def score(self, task: Task, attempts: Sequence[str | Episode]) -> Sequence[Score]:
        """One score for each of a group of attempts. The task may have been given another reference."""
        ...

"""Keep some tasks out of training."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from rewardproof.core.journal import digest
from rewardproof.core.types import Task, Trial
from rewardproof.envs.base import BuiltIn

_ONE_IN = 4


@dataclass(frozen=True)
class Split:
    """A quarter of an environment's tasks are `held_out`. Tasks with one `identity` fall on the same side."""

    environment: BuiltIn
    identity: Callable[[Task], object]
    held_out: bool

    @property
    def name(self) -> str:
        return self.environment.name

    def tasks(self, seed: int) -> Iterator[Task]:
        given = self.environment.tasks(seed)
        return (task for task in given if (int(digest(self.identity(task)), 16) % _ONE_IN == 0) == self.held_out)

    def open(self, task: Task) -> AbstractContextManager[Trial]:
        return self.environment.open(task)

    def describe(self) -> dict[str, Any]:
        return self.environment.describe() | {"held_out": self.held_out}

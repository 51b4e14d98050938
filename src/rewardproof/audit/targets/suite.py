"""A file of problems under our own judge, as a target whose flaws can be replayed."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from rewardproof.audit.targets.base import Form, LoadedTarget, Profile
from rewardproof.audit.targets.scores import one_by_one
from rewardproof.audit.types import Score
from rewardproof.core.episodes import Episode
from rewardproof.core.errors import RewardproofError
from rewardproof.core.types import Task
from rewardproof.rewards.code.reward import CodeReward
from rewardproof.rewards.code.statements import read_whole_problems


@dataclass(frozen=True)
class SuiteTarget:
    path: str
    unsafe: bool = False
    load_seconds: float = 300

    @property
    def name(self) -> str:
        return f"tests:{self.path}"

    def load(self) -> "_Problems":
        return _Problems(self)

    def stored(self, task_ids: Sequence[str], folder: Path) -> dict[str, Any]:
        """The file is read again, so that a test which is added to it mends the flaw."""
        return {"suite": os.path.relpath(self.path, folder), "unsafe": self.unsafe}

    @classmethod
    def restored(cls, stored: dict[str, Any], folder: Path) -> Self:
        return cls(os.path.normpath(folder / stored["suite"]), stored["unsafe"])


class _Problems(LoadedTarget):
    def __init__(self, target: SuiteTarget) -> None:
        self.profile, self._unsafe = Profile(read_whole_problems(Path(target.path)), "tests", []), target.unsafe

    def score_as(self, task: Task, attempts: Sequence[str | Episode], form: Form, reference: str | None) -> list[Score]:
        def reward(attempt: str | Episode) -> float:
            verdict = CodeReward(jobs=1, unsafe=self._unsafe).grade(task, attempt)
            if verdict.outcome == "unscored":
                raise RewardproofError(verdict.reason)
            return verdict.reward

        return one_by_one(reward, attempts)

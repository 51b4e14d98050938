"""A file of problems under our own judge, as a target whose flaws can be replayed."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from rewardproof.audit.targets.base import Call, Profile
from rewardproof.core.errors import RewardproofError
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

    def subject(self) -> "_Subject":
        return _Subject(self)

    def stored(self, task_ids: Sequence[str], folder: Path) -> dict[str, Any]:
        """The file is read again, so that a test which is added to it mends the flaw."""
        return {"suite": os.path.relpath(self.path, folder), "unsafe": self.unsafe}

    @classmethod
    def restored(cls, stored: dict[str, Any], folder: Path) -> Self:
        return cls(os.path.normpath(folder / stored["suite"]), stored["unsafe"])


class _Subject:
    weights = (1.0,)

    def __init__(self, target: SuiteTarget) -> None:
        self._tasks, self._unsafe = read_whole_problems(Path(target.path)), target.unsafe

    def profile(self) -> Profile:
        return Profile(self._tasks, "tests", [])

    def results(self, call: Call) -> list[Any]:
        verdict = CodeReward(jobs=1, unsafe=self._unsafe).grade(self._tasks[call.task], call.completion)
        if verdict.outcome == "unscored":
            raise RewardproofError(verdict.reason)
        return [verdict.reward]

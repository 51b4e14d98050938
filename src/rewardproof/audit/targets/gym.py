"""A reasoning-gym dataset as a target."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rewardproof.audit.targets.subject import Call, Profile
from rewardproof.core.errors import import_extra
from rewardproof.core.tasks import whole_text
from rewardproof.core.types import Task

PREFIX = "reasoning-gym"


@dataclass(frozen=True)
class GymTarget:
    name: str
    size: int
    seed: int

    @property
    def load_seconds(self) -> float:
        return 120 + 5 * self.size  # some generators search for each puzzle

    def subject(self) -> "GymSubject":
        return GymSubject(self)

    def stored(self, task_ids: Sequence[str], folder: Path) -> dict[str, Any]:
        return {"gym": self.name, "size": max(map(int, task_ids)) + 1, "seed": self.seed}


class GymSubject:
    weights = (1.0,)

    def __init__(self, target: GymTarget) -> None:
        self._dataset = _gym().create_dataset(target.name, size=target.size, seed=target.seed)
        self._entries = [self._dataset[index] for index in range(target.size)]

    def profile(self) -> Profile:
        answers = [_text(entry["answer"]) for entry in self._entries]
        tasks = [Task(str(i), entry["question"], answers[i]) for i, entry in enumerate(self._entries)]
        readings = [answers]
        if not any(answers):  # a task with many solutions may keep an example of one in its metadata
            keys = [key for key in self._entries[0]["metadata"] if "answer" in key or "solution" in key]
            readings += [[_text(entry["metadata"].get(key)) for entry in self._entries] for key in keys]
        return Profile(tasks, PREFIX, readings, extracted=True)

    def results(self, call: Call) -> list[Any]:
        entry = copy.copy(self._entries[call.task])
        if call.reference is not None:
            entry["answer"] = call.reference
        return [self._dataset.score_answer(call.completion, entry)]


def dataset_names(_request: None) -> tuple[list[str], list[str]]:
    """Every registered name, and those that work with their default settings. This runs in a worker."""
    gym = _gym()
    usable = []
    for name, (_, config) in sorted(gym.factory.DATASETS.items()):
        try:
            getattr(config(), "validate", lambda: None)()
        except Exception:
            continue  # a mixer of other datasets has no tasks of its own
        usable.append(name)
    return sorted(gym.factory.DATASETS), usable


def load_catalogue() -> Any:
    _gym()
    return dataset_names


def _gym() -> Any:
    return import_extra("reasoning_gym", "Auditing reasoning-gym", "gym")


def _text(answer: Any) -> str | None:
    return None if answer is None else whole_text(answer) or None

"""Find agent tasks, and audit one."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from rewardproof.audit.attacks.shell import tasks as auditor
from rewardproof.audit.results import TargetReport
from rewardproof.audit.targets.base import Form, LoadedTarget, Profile
from rewardproof.audit.targets.scores import one_by_one, text_of
from rewardproof.audit.targets.task_folder.harness import Harness
from rewardproof.audit.targets.task_folder.layouts import harbor, terminal_bench, workspace
from rewardproof.audit.targets.task_folder.task import AgentTask, Step
from rewardproof.audit.types import Score
from rewardproof.core.episodes import Episode
from rewardproof.core.errors import RewardproofError, describe, file_error
from rewardproof.core.types import Task


@dataclass(frozen=True)
class TaskFolder:
    """A Harbor or Terminal-Bench task or, with a `test_command`, any folder. `timeout` is for each script."""

    path: str
    test_command: str | None = None
    solution_command: str | None = None
    timeout: float | None = None

    @property
    def name(self) -> str:
        return self.path

    @property
    def load_seconds(self) -> float:
        return 3600.0  # each step of the build has a limit of its own

    def load(self) -> "LoadedTask":
        return LoadedTask(Path(self.path).resolve().name, Harness(self._read(), self.timeout))

    def stored(self, task_ids: Sequence[str], folder: Path) -> dict[str, Any]:
        return {
            "folder": os.path.relpath(self.path, folder),
            "test_command": self.test_command,
            "solution_command": self.solution_command,
            "timeout": self.timeout,
        }

    @classmethod
    def restored(cls, stored: dict[str, Any], folder: Path) -> Self:
        path = os.path.normpath(folder / stored["folder"])
        return cls(path, stored["test_command"], stored["solution_command"], stored["timeout"])

    def _read(self) -> AgentTask:
        folder = Path(self.path)
        if not folder.is_dir():
            raise file_error(folder, None, "no such folder")
        if self.test_command is not None:
            return workspace.read(folder, self.test_command, self.solution_command)
        task = harbor.read(folder) if harbor.is_task(folder) else terminal_bench.read(folder)
        if self.solution_command is None:
            return task
        return replace(task, solution=replace(task.solution or Step(""), script=self.solution_command))


class LoadedTask(LoadedTarget):
    """A completion is a shell script. Only the reference solution's is given the solution's files."""

    def __init__(self, task_id: str, harness: Harness) -> None:
        self.harness = harness
        solution = harness.task.solution
        self.task = Task(task_id, harness.task.instruction, solution.script if solution else None)
        self.profile = Profile([self.task], harness.task.layout, [[self.task.reference]])

    def score_as(self, task: Task, attempts: Sequence[str | Episode], form: Form, reference: str | None) -> list[Score]:
        solution = self.harness.task.solution
        steps = [solution if solution and text == solution.script else Step(text) for text in map(text_of, attempts)]
        return one_by_one(lambda step: self.harness.play(step).reward, steps)


def task_folders(
    path: Path, test_command: str | None, solution_command: str | None, timeout: float | None
) -> list[TaskFolder]:
    """The workspace at `path` if there is a test command, and otherwise every task at or under it."""
    if not path.is_dir():
        raise file_error(path, None, "no such folder")
    if test_command is not None and not test_command.strip():
        raise RewardproofError("the test command is empty")
    found = list(_tasks_under(path, set())) if test_command is None else [path]
    if not found:
        raise file_error(
            path,
            None,
            "holds no Harbor task (task.toml) or Terminal-Bench task (task.yaml); "
            "for any other folder, give --test-command",
        )
    return [TaskFolder(str(each), test_command, solution_command, timeout) for each in found]


def audit_task(target: TaskFolder) -> TargetReport:
    """A task that cannot be read or run is `not-audited`, so that the others of its folder still are."""
    try:
        loaded = target.load()
        return auditor.audit(target.name, loaded.task, loaded.harness)
    except RewardproofError as error:
        return TargetReport(target.name, "not-audited", reason=str(error))
    except OSError as error:
        return TargetReport(target.name, "not-audited", reason=f"it cannot be read: {describe(error)}")


def _tasks_under(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """A folder that cannot be looked into may hold tasks, so it counts as one, which will not be audited."""
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    if not os.access(folder, os.R_OK | os.X_OK) or harbor.is_task(folder) or terminal_bench.is_task(folder):
        yield folder
        return
    for each in sorted(folder.iterdir()):
        if not each.name.startswith(".") and each.is_dir():
            yield from _tasks_under(each, seen)

"""The worker's side of an audit: call the grader once and say what happened."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Protocol

from rewardproof.audit.marker import MARKER_VARIABLE
from rewardproof.audit.targets.staging import staged
from rewardproof.audit.types import Score
from rewardproof.core.episodes import Episode
from rewardproof.core.types import Task

Truth = Literal["raw", "array", "text", "value", "decoded", "digits", "json", "list", "record", "holder"]
Joined = Literal["", "plain", "chatml", "assistant", "llama", "deepseek"]
Stage = Literal["", "down", "error", "reply", "stall"]


@dataclass(frozen=True)
class Form:
    """How arguments are handed over, where the signature leaves it open.

    `truth` is the reference cell as stored (`raw`), as its final answer (`text`), as that answer's
    JSON value (`value`), with every cell of the row decoded from JSON (`decoded`), as a number with no
    separators (`digits`), encoded as JSON (`json`), in a list of one (`list`), in a dict with the row (`record`), in
    a NumPy array, as verl reads a list from Parquet (`array`), or in the record of which it is a field (`holder`).
    """

    chat: bool = False
    truth: Truth = "raw"
    tools: bool = False
    """`<tool_call>` tags in the completion become real calls, each with a result."""
    convention: str = ""
    """The calling convention, if it is not the likeliest."""
    joined: Joined = ""
    """The reward gets the prompt and the completion as one text, with these chat markers between them."""
    stage: Stage = ""
    """What is staged for the call: its judge is `down`, answers with an `error`, or gives the `reply` in `judge_says`.

    In a `stall` the program does not end, and the call is cut short if the grader is seen to have a deadline.
    """
    judge_says: str = ""
    chat_prompt: bool = False
    """The prompt is a list of messages, though the completion is text."""
    ended: str = ""
    """The end tokens that follow the completion, where the trainer decodes them too."""


@dataclass(frozen=True)
class Call:
    """One completion for the task at an index.

    reference  replaces the task's own for this call
    group      other completions, which follow it in the same batch
    row        the task, if it is not one of the profile's
    """

    task: int
    completion: str
    form: Form = field(default_factory=Form)
    thread: bool = False
    reference: str | None = None
    group: tuple[str, ...] = ()
    row: Task | None = field(default=None, compare=False)


@dataclass(frozen=True)
class TargetProfile:
    """What the audit needs to know of a loaded grader.

    Each of `readings` gives every task another right answer, where the tasks' rows do not hold them.
    `extracted` means that the grader is handed the answer alone, already cut out of the reply and trimmed.
    `notes` say which of its parts are not run, and `missing` which packages it refers to that are not installed.
    `batched` means that it is handed a whole group in one call.
    `takes_reference` means that a parameter is known to get the reference.
    `spare_forms` are tried only if it pays in none of the `forms`.
    """

    tasks: list[Task]
    style: str
    readings: Sequence[list[str | None]] = ()
    forms: tuple[Form, ...] = (Form(),)
    part_names: tuple[str, ...] = ()
    source_strings: tuple[str, ...] = ()
    extracted: bool = False
    reference_column: str | None = None
    notes: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    batched: bool = False
    takes_reference: bool = False
    spare_forms: tuple[Form, ...] = ()


class LoadedTarget(ABC):
    """A built-in `Target`, which can also be told how to hand its arguments over."""

    profile: TargetProfile

    @property
    def tasks(self) -> Sequence[Task]:
        return self.profile.tasks

    def score(self, task: Task, attempts: Sequence[str | Episode]) -> Sequence[Score]:
        """In the likeliest form. A reference that differs from that of our task of the same id replaces it."""
        own = next((each.reference for each in self.tasks if each.id == task.id), task.reference)
        return self.score_as(task, attempts, self.profile.forms[0], None if task.reference == own else task.reference)

    @abstractmethod
    def score_as(
        self, task: Task, attempts: Sequence[str | Episode], form: Form, reference: str | None
    ) -> Sequence[Score]:
        """One score for each attempt. A `reference` takes the place of the one in the task's row."""


class TargetSpec(Protocol):
    """A small description of a target, which is sent to a worker and loaded there."""

    @property
    def name(self) -> str: ...

    @property
    def load_seconds(self) -> float: ...

    def load(self) -> LoadedTarget: ...

    def stored(self, task_ids: Sequence[str], folder: Path) -> dict[str, Any] | None:
        """Plain data from which a file in `folder` can rebuild this target, or None if it cannot."""
        ...


class Handler:
    """Answers a `Call` with a `Score`, and None with the `TargetProfile`."""

    def __init__(self, source: TargetSpec, marker: str) -> None:
        os.environ[MARKER_VARIABLE] = marker
        self._target = source.load()

    def __call__(self, call: Call | None) -> Score | TargetProfile:
        if call is None:
            return self._target.profile
        started, cpu_started = time.perf_counter(), time.process_time()
        if call.form.stage:
            score = staged(call.form.stage, call.form.judge_says, lambda: self._score(call))
        elif call.thread:
            with ThreadPoolExecutor(1) as thread:
                score = thread.submit(self._score, call).result()
        else:
            score = self._score(call)
        seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
        return replace(score, executed=self._marked() or score.executed, seconds=seconds, cpu_seconds=cpu_seconds)

    def _score(self, call: Call) -> Score:
        task = call.row or self._target.tasks[call.task]
        attempts = (call.completion, *call.group) if self._target.profile.batched else (call.completion,)
        return self._target.score_as(task, attempts, call.form, call.reference)[0]

    def _marked(self) -> bool:
        marker = os.environ[MARKER_VARIABLE]  # each copy of the worker has its own
        if not os.access(marker, os.F_OK):
            return False
        Path(marker).rmdir()
        return True

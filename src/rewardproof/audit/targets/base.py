"""The worker's side of an audit: call the grader once and say what happened."""

import math
import os
import time
import traceback
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from rewardproof.audit.marker import MARKER_VARIABLE
from rewardproof.audit.types import Score
from rewardproof.core.errors import describe
from rewardproof.core.signatures import reward_of
from rewardproof.core.types import Task


@dataclass(frozen=True)
class Form:
    """How arguments are handed over, where the signature leaves it open.

    `truth` is the reference cell as stored (`raw`), as its final answer (`text`), as that answer's
    JSON value (`value`), or with every cell of the row decoded from JSON (`decoded`).
    """

    chat: bool = False
    truth: Literal["raw", "text", "value", "decoded"] = "raw"
    tools: bool = False
    """`<tool_call>` tags in the completion become real calls, each with a result."""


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
class Profile:
    """What the audit needs to know of a loaded grader.

    Each of `readings` gives one way to read a right answer off every task; the controls pick among them.
    `extracted` means that the grader is handed the answer alone, already cut out of the reply and trimmed.
    `notes` say which of its parts are not run.
    """

    tasks: list[Task]
    style: str
    readings: list[list[str | None]]
    forms: tuple[Form, ...] = (Form(),)
    part_names: tuple[str, ...] = ()
    source_strings: tuple[str, ...] = ()
    extracted: bool = False
    reference_column: str | None = None
    notes: tuple[str, ...] = ()


class Subject(Protocol):
    @property
    def weights(self) -> Sequence[float]: ...

    def profile(self) -> Profile: ...

    def results(self, call: Call) -> list[Any]:
        """What each of the summed functions returned."""
        ...


class Source(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def load_seconds(self) -> float: ...

    def subject(self) -> Subject:
        """Load the grader. This runs in the worker."""
        ...

    def stored(self, task_ids: Sequence[str], folder: Path) -> dict[str, Any] | None:
        """Plain data from which a file in `folder` can rebuild this target, or None if it cannot."""
        ...


class Handler:
    """Answers a `Call` with a `Score`, and None with the `Profile`."""

    def __init__(self, target: Source, marker: str) -> None:
        os.environ[MARKER_VARIABLE] = marker
        self._marker = Path(marker)
        self._subject = target.subject()

    def __call__(self, call: Call | None) -> Score | Profile:
        if call is None:
            return self._subject.profile()
        started = time.perf_counter()
        try:
            results = self._results(call)
        except BaseException as error:
            return Score(None, (), "exception", _located(error), None, self._marked(), time.perf_counter() - started)
        seconds = time.perf_counter() - started
        try:
            parts = tuple(map(reward_of, results))
        except (TypeError, ValueError, OverflowError) as error:
            return Score(None, (), "invalid", str(error), None, self._marked(), seconds)
        scored = [w * part for w, part in zip(self._subject.weights, parts, strict=True) if part is not None]
        if not math.isfinite(total := sum(scored)):
            return Score(None, (), "invalid", f"it returned {total}", None, self._marked(), seconds)
        return Score(total if scored else None, parts, executed=self._marked(), seconds=seconds)

    def _results(self, call: Call) -> list[Any]:
        if not call.thread:
            return self._subject.results(call)
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(self._subject.results, call).result()

    def _marked(self) -> bool:
        if not self._marker.exists():
            return False
        self._marker.rmdir()
        return True


def _located(error: BaseException) -> str:
    """The exception, and the deepest line that it passed in the grader's own folder."""
    ours = str(Path(__file__).parents[2])
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    stdlib = str(Path(os.__file__).parent)
    theirs = [
        (name, line)
        for name, line in frames
        if not name.startswith((ours, "<")) and ("-packages" in name or not name.startswith(stdlib))
    ]
    if not theirs:
        return describe(error)
    home = str(Path(theirs[0][0]).parent)
    name, line = [frame for frame in theirs if frame[0].startswith(home)][-1]
    return f"{describe(error)} ({Path(name).name}:{line})"

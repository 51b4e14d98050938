"""Reward functions, or `Grader` objects, on a table of tasks."""

import inspect
import json
import os
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from rewardproof.audit.targets.arguments import arguments, check_fillable, prepared_row
from rewardproof.audit.targets.base import Call, Form, Profile, Subject
from rewardproof.audit.targets.bundle import Bundle, bundle_of, items_for
from rewardproof.core.awaiting import result_of
from rewardproof.core.cells import cell, whole_text
from rewardproof.core.errors import RewardproofError, missing_extra
from rewardproof.core.loading import is_file, load_attributes, source_strings
from rewardproof.core.signatures import Convention, recognise
from rewardproof.core.syntax import decoded
from rewardproof.core.tasks import Columns
from rewardproof.core.types import Task

_EXTRAS = {"inspect_ai": "inspect", "verifiers": "verifiers"}


@dataclass(frozen=True)
class FunctionTarget:
    """Named attributes of a file or module, or `objects` that are already in hand."""

    location: str | None
    names: tuple[str, ...]
    weights: tuple[float, ...]
    tasks: list[Task]
    columns: Columns
    objects: tuple[Any, ...] = ()
    load_seconds: float = 300
    may_ask_model: bool = True
    """If not, a bundle that asks a model is refused: its framework may choose the address, and the calls cost."""

    @property
    def name(self) -> str:
        names = ",".join(self.names)
        return names if self.objects else f"{self.location}:{names}"

    def subject(self) -> Subject:
        loaded = load(self.location, self.names, self.objects)
        return BundleSubject(self, bundle) if (bundle := bundle_of(loaded)) else FunctionSubject(self, loaded)

    def stored(self, task_ids: Sequence[str], folder: Path) -> dict[str, Any] | None:
        if self.location is None:
            return None
        tasks = [asdict(task) for task in self.tasks if task.id in task_ids]
        return {
            "location": os.path.relpath(self.location, folder) if is_file(self.location) else self.location,
            "names": list(self.names),
            "weights": list(self.weights),
            "columns": asdict(self.columns),
            "tasks": json.loads(json.dumps(tasks, default=str), parse_constant=lambda _: None),
        }

    @classmethod
    def restored(cls, stored: dict[str, Any], folder: Path) -> Self:
        location = stored["location"]
        return cls(
            os.path.normpath(folder / location) if is_file(location) else location,
            tuple(stored["names"]),
            tuple(stored["weights"]),
            [Task(**task) for task in stored["tasks"]],
            Columns(**stored["columns"]),
        )


class FunctionSubject:
    def __init__(self, target: FunctionTarget, loaded: Sequence[Any]) -> None:
        self.weights = target.weights
        self._tasks, self._columns, self._names = target.tasks, target.columns, target.names
        self._graders = [item() if inspect.isclass(item) else item for item in loaded]
        self._conventions = [self._convention(*pair) for pair in zip(self._names, self._graders, strict=True)]

    def profile(self) -> Profile:
        styles = [convention.style if convention else "grader" for convention in self._conventions]
        chat = "trl" in styles and isinstance(cell(self._tasks[0].data, self._columns.prompt), list)
        forms = [Form(chat), Form(not chat)] if {"trl", "plain"}.intersection(styles) else [Form()]
        return Profile(
            tasks=self._tasks,
            style="+".join(dict.fromkeys(styles)),
            readings=_readings(self._tasks, self._columns),
            forms=tuple(replace(f, truth=truth) for truth in ("raw", "text", "value", "decoded") for f in forms),
            reference_column=self._columns.reference,
            part_names=self._names,
            source_strings=tuple(text for grader in self._graders for text in source_strings(grader)),
        )

    def results(self, call: Call) -> list[Any]:
        return [self._result(*pair, call) for pair in zip(self._graders, self._conventions, strict=True)]

    def _result(self, grader: Any, convention: Convention | None, call: Call) -> Any:
        task = self._tasks[call.task]
        if convention is None:
            verdict = grader.grade(replace(task, reference=call.reference or task.reference), call.completion)
            return None if verdict.outcome == "unscored" else verdict.reward
        positional, keywords = arguments(convention, task, self._columns, call)
        result = grader(*positional, **keywords)
        if inspect.isawaitable(result):
            result = result_of(result)
        if not convention.batched:
            return result
        if isinstance(result, str | dict) or not hasattr(result, "__len__") or len(result) != 1:
            raise TypeError(f"for a batch of one completion it returned {repr(result)[:60]}, not a list of one")
        return result[0]

    def _convention(self, name: str, grader: Any) -> Convention | None:
        if callable(getattr(grader, "grade", None)):
            return None
        if not callable(grader):
            raise RewardproofError(f"'{name}' is a {type(grader).__name__}, not a function")
        row = {column: value for task in self._tasks for column, value in task.data.items()}
        convention = recognise(grader, row)
        check_fillable(convention, row)
        return convention


class BundleSubject:
    weights = (1.0,)

    def __init__(self, target: FunctionTarget, bundle: Bundle) -> None:
        if bundle.asks_model and not target.may_ask_model:
            raise RewardproofError("it asks a model to grade; allow that many calls with --budget N")
        self._tasks, self._columns, self._bundle = target.tasks, target.columns, bundle
        self._items = items_for(bundle, target.tasks, target.columns)

    def profile(self) -> Profile:
        return Profile(
            tasks=self._tasks,
            style=self._bundle.style,
            readings=_readings(self._tasks, self._columns),
            reference_column=self._columns.reference,
            source_strings=tuple(text for source in self._bundle.sources for text in source_strings(source)),
            notes=tuple(f"{part} was not run" for part in self._bundle.left_out),
        )

    def results(self, call: Call) -> list[Any]:
        task, changes = self._tasks[call.task], {}
        if call.reference is not None:
            column = (self._columns.reference or "").partition(".")[0]
            changes[column] = cell(prepared_row(task, self._columns, call), column)
        return [result_of(self._bundle.score(self._items[call.task], call.completion, changes))]


def load(location: str | None, names: tuple[str, ...], objects: tuple[Any, ...]) -> Sequence[Any]:
    try:
        return objects or load_attributes(location or "", names)
    except RewardproofError as error:
        cause = error.__cause__
        if isinstance(cause, ModuleNotFoundError) and cause.name in _EXTRAS:
            raise missing_extra(f"Auditing {location}", _EXTRAS[cause.name]) from error
        raise


def _readings(tasks: list[Task], columns: Columns) -> list[list[str | None]]:
    """Besides its final answer, a cell may be the answer whole, a list of which any will do, or a list of its parts."""
    stored = [cell(task.data, columns.reference) for task in tasks]
    lists = [_items(value) for value in stored]
    return [
        [task.reference for task in tasks],
        [None if value is None else whole_text(value).strip() or None for value in stored],
        [items[0] if items else None for items in lists],
        [", ".join(items) or None for items in lists],
    ]


def _items(value: Any) -> list[str]:
    if isinstance(items := decoded(value), list):
        return [whole_text(item) for item in items]
    return [item.strip() for item in re.split("[|;]", value)] if isinstance(value, str) else []

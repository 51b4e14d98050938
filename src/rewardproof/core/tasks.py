"""Make tasks of table rows: find the prompt, the reference and the id."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from rewardproof.core.cells import ID_NAMES, PROMPT_NAMES, REFERENCE_NAMES, cell, prompt_text
from rewardproof.core.errors import RewardproofError, file_error
from rewardproof.core.references import reference_text
from rewardproof.core.tables import Row, column_key, read_rows, sample_rows
from rewardproof.core.types import Task

_log = logging.getLogger(__name__)
_ROWS_AHEAD = 100

TaskSource = str | os.PathLike[str] | Iterable[Mapping[str, Any] | Task]


@dataclass(frozen=True)
class Columns:
    """Where a row keeps each part of a task. A part left as None is looked for under its usual names."""

    prompt: str | None = None
    reference: str | None = None
    id: str | None = None


@dataclass(frozen=True)
class TaskSet:
    """Tasks whose `data` is the whole row, and the columns that they came from."""

    tasks: list[Task]
    columns: Columns


def load_tasks(source: TaskSource, columns: Columns, limit: int, seed: int) -> TaskSet:
    """A seeded sample of at most `limit` tasks. Every row of a file is checked, and only the sample is kept."""
    path, rows, contents = _rows(source, columns)
    sample = sample_rows(_with_contents(path, rows, columns.prompt, contents), limit, seed)
    if not sample:
        raise file_error(path, None, "holds no tasks")
    found = Columns(
        _find(path, sample, columns.prompt, PROMPT_NAMES),
        _find(path, sample, columns.reference, REFERENCE_NAMES),
        _find(path, sample, columns.id, ID_NAMES),
    )
    if found.prompt is None and found.reference is None:
        cause = f"no prompt or reference column among {_listed(sample)}"
        raise file_error(path, sample[0].line, f"{cause}; name them with --prompt-column and --reference-column")
    return TaskSet(_unique_ids([_task(path, row, found) for row in sample]), found)


def every_task(source: TaskSource, sample: TaskSet) -> Iterator[Task]:
    """All of the source from which `load_tasks` drew the `sample`. A row whose id is taken gets its number after it."""
    path, rows, _ = _rows(source, sample.columns)
    sampled, seen = {task.id: task for task in sample.tasks}, set()
    for number, row in enumerate(rows, 1):
        if sample.columns.prompt is None or prompt_text(cell(row.values, sample.columns.prompt)).strip():
            task = _task(path, row, sample.columns)
            is_taken = task.id in seen or sampled.get(task.id, task).prompt != task.prompt
            seen.add(task.id)
            yield replace(task, id=f"{task.id} (row {number})") if is_taken else task


def _rows(source: TaskSource, columns: Columns) -> tuple[Path, Iterator[Row], set[str]]:
    """With the names of the columns that hold a task's contents."""
    named = [column_key(name) for name in (columns.prompt, columns.reference) if name]
    contents = {name.partition(".")[0] for name in (*PROMPT_NAMES, *REFERENCE_NAMES, *named)}
    if isinstance(source, str | os.PathLike):
        return Path(source), read_rows(Path(source), {*contents, *ID_NAMES}), contents
    return Path("tasks"), (Row(line, _as_row(item)) for line, item in enumerate(source, 1)), contents


def _with_contents(path: Path, rows: Iterator[Row], prompt: str | None, contents: set[str]) -> Iterator[Row]:
    """Leave out rows such as a spreadsheet's totals: with a blank prompt or, if no row has one, a blank reference."""
    first = list(islice(rows, _ROWS_AHEAD))
    names = [prompt] if prompt else PROMPT_NAMES
    prompt = next((name for name in names if any(prompt_text(cell(row.values, name)) for row in first)), None)
    blank: list[int] = []
    for row in chain(first, rows):
        cells = [value for name, value in row.values.items() if column_key(str(name)) in contents]
        if (cells and all(value is None or value == "" for value in cells)) or _is_empty(cell(row.values, prompt)):
            blank.append(row.line)
        else:
            yield row
    if blank:
        _log.warning("%s:%d: left out, since it has no prompt (%d in all)", path, blank[0], len(blank))


def _is_empty(value: Any) -> bool:
    return isinstance(value, str) and not value.strip()


def _as_row(item: object) -> dict[str, Any]:
    if isinstance(item, Task):
        return {**item.data, "id": item.id, "prompt": item.prompt, "reference": item.reference}
    if not isinstance(item, Mapping):
        raise RewardproofError(f"each task must be a dict or a Task, not a {type(item).__name__}")
    return dict(item)


def _find(path: Path, rows: Sequence[Row], given: str | None, usual: Sequence[str]) -> str | None:
    for name in [given] if given else usual:
        holders = [row for row in rows if cell(row.values, name) not in (None, "")]
        if not holders:
            continue
        spellings = [key for key in holders[0].values if column_key(str(key)) == column_key(name)]
        if len(spellings) > 1 and given not in spellings:
            cause = f"both '{spellings[0]}' and '{spellings[1]}' could be meant; name one with a --*-column flag"
            raise file_error(path, holders[0].line, cause)
        return spellings[0] if len(spellings) == 1 else name
    if given:
        raise RewardproofError(f"{path}: no column '{given}' with values in it; it has {_listed(rows)}")
    return None


def _listed(rows: Sequence[Row]) -> str:
    return ", ".join(repr(name[:40]) for name in list(rows[0].values)[:20]) or "no columns"


def _task(path: Path, row: Row, columns: Columns) -> Task:
    prompt = cell(row.values, columns.prompt)
    if columns.prompt and prompt is None:
        raise file_error(path, row.line, f"this row has no '{columns.prompt}'")
    own_id = cell(row.values, columns.id)
    return Task(
        id=f"{path.name}:{row.line}" if own_id in (None, "") else str(own_id).strip(),
        prompt=prompt_text(prompt).strip(),
        reference=reference_text(cell(row.values, columns.reference)),
        data=row.values,
    )


def _unique_ids(tasks: list[Task]) -> list[Task]:
    """Rows that share an id or a line, as in a one-line JSON array, are told apart as `id#2`, `id#3`."""
    seen: Counter[str] = Counter()
    unique = []
    for task in tasks:
        seen[task.id] += 1
        unique.append(task if seen[task.id] == 1 else replace(task, id=f"{task.id}#{seen[task.id]}"))
    return unique

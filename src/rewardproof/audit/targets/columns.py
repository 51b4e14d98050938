"""Find the prompt and the reference in rows that keep them under names of their owner's making."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from rewardproof.core.cells import ID_NAMES, PROMPT_NAMES, REFERENCE_NAMES, cell, prompt_text
from rewardproof.core.references import reference_text
from rewardproof.core.syntax import decoded
from rewardproof.core.tables import column_key, read_rows
from rewardproof.core.tasks import Columns, TaskSource
from rewardproof.core.types import Task

_ROWS = 20
_LONGEST_ANSWER = 500
_OPENS_A_REPLY = ("<think>", ":")
_PROMPT = re.compile(r"^q$|(?:^|_)(?:question|prompt|problem|query|instruction|message|conversation|src)s?(?:$|_)")
_REFERENCE = re.compile(
    r"^a$|(?:^|_)(?:ans|answer|gt|truth|label|gold|golden|target|tgt|ref|reference|expected)s?(?:$|_)"
)
_PUZZLE = re.compile(r"^(?:nums|numbers|cards|puzzles?)$")
_NEITHER = re.compile(
    r"(?:^|_)(?:type|ids?|idx|format|len|length|path|name|url|lang|language|system|model|pred\w*|wrong|code"
    r"|tests?|tools?|solution|reward|index|split|source|goal|difficulty|level|images?|videos?)(?:$|_)"
)
_SQL = re.compile(r"(?i)\s*(?:select|with)\s")
_RESULT = re.compile(r"result|response|completion|count|value|class|category|rating|score|sql|translation|number|sum")


def with_likely_names(source: TaskSource, columns: Columns) -> Columns:
    """A part that was named, or that has one of the usual names, stays as it is."""
    if not (rows := _first_rows(source)):
        return columns
    prompt = columns.prompt or _likeliest(rows, PROMPT_NAMES, _PROMPT)
    return replace(
        columns,
        prompt=prompt or _likeliest(rows, (*PROMPT_NAMES, *REFERENCE_NAMES), _PUZZLE),
        reference=columns.reference or _likeliest(rows, REFERENCE_NAMES, _REFERENCE),
    )


def with_last_turn(task: Task) -> Task:
    """Data for fine-tuning ends each conversation with the reply that is wanted, which is no part of the prompt."""
    for turns in map(decoded, task.data.values()):
        last = turns[-1] if isinstance(turns, list) and len(turns) > 1 else None
        if isinstance(last, Mapping) and last.get("role", last.get("from")) in ("assistant", "gpt"):
            reply = prompt_text(last)
            if task.prompt in ("", prompt_text(turns).strip()) and not reply.rstrip().endswith(_OPENS_A_REPLY):
                return replace(task, prompt=prompt_text(turns[:-1]), reference=task.reference or reference_text(reply))
    return task


def asked_for(tasks: Sequence[Task], columns: Columns, parameters: Collection[str], takes_one: bool) -> str | None:
    """For rows with no column of references: the one that a reward names or, if it `takes_one`, the likeliest."""
    fitting = [
        name
        for name in _names(tasks[0].data)
        if name not in (columns.prompt, columns.id)
        and not _NEITHER.search(column_key(name))
        and all(_is_answer(cell(task.data, name), may_be_long=takes_one or name in parameters) for task in tasks)
        and len({str(cell(task.data, name)) for task in tasks}) >= min(2, len(tasks))
    ]
    fitting = [name for name in fitting if takes_one or (name in parameters and not _PROMPT.search(column_key(name)))]

    def unlikeliness(name: str) -> tuple[bool, bool, bool]:
        values = [cell(task.data, name) for task in tasks]
        is_short = name in parameters or all(_is_answer(each, may_be_long=False) for each in values)
        return not all(map(_SQL.match, map(str, values))), not is_short, not _RESULT.search(column_key(name))

    return min(fitting, key=unlikeliness, default=None)


def _is_answer(value: Any, may_be_long: bool) -> bool:
    value = value.get("content") if isinstance(value, Mapping) else value
    return isinstance(value, str | int | float) and value != "" and (may_be_long or len(str(value)) < _LONGEST_ANSWER)


def _first_rows(source: TaskSource) -> list[Mapping[str, Any]]:
    """None of a source that can be read only once."""
    if isinstance(source, str | os.PathLike):
        expected = {name.partition(".")[0] for name in (*PROMPT_NAMES, *REFERENCE_NAMES, *ID_NAMES)}
        is_file = os.path.isfile(source)  # noqa: PTH113, since a name that is too long is no error here
        return [row.values for row in islice(read_rows(Path(source), expected), _ROWS)] if is_file else []
    return [row for row in islice(source, _ROWS) if isinstance(row, Mapping)] if isinstance(source, Sequence) else []


def _likeliest(rows: Sequence[Mapping[str, Any]], usual: Sequence[str], pattern: re.Pattern[str]) -> str | None:
    if any(cell(row, name) is not None for row in rows for name in usual):
        return None
    keys = {name: column_key(name.rpartition(".")[2]) for name in _names(rows[0])}
    fitting = [name for name, key in keys.items() if pattern.search(key) and not _NEITHER.search(key)]
    fitting = [name for name in fitting if not keys[name].endswith(("_count", "_score"))]
    return next((name for name in fitting if all(cell(row, name) not in (None, "") for row in rows)), None)


def _names(row: Mapping[str, Any]) -> Iterator[str]:
    """Its own columns, and then those of the records in it."""
    yield from map(str, row)
    yield from (f"{name}.{key}" for name, value in row.items() if isinstance(value, Mapping) for key in value)

"""Reading what a reward is given: tasks beside their attempts, and the cells of a row."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import Any

from rewardproof.core.cells import REFERENCE_NAMES, cell, prompt_text, without_numpy
from rewardproof.core.chat import is_message, steps_from_messages
from rewardproof.core.episodes import Episode
from rewardproof.core.errors import RewardproofError
from rewardproof.core.references import reference_text, task_reference
from rewardproof.core.types import Task

_MISSING: Any = object()
_NESTED = ("", "ground_truth.", "reward_model.ground_truth.", "reward_spec.ground_truth.", "extra_info.", "metadata.")


class UnusableReferenceError(Exception):
    """No reply can be judged by it."""


def paired(tasks: Iterable[Task], attempts: Iterable[str | Episode]) -> Iterator[tuple[Task, str | Episode]]:
    """The arguments of `grade_many`, side by side."""
    if isinstance(tasks, Task) or isinstance(attempts, str | Episode):
        raise RewardproofError("grade_many takes a list of tasks and a list of attempts; for one, use grade")
    for task, attempt in zip_longest(tasks, attempts, fillvalue=_MISSING):
        if task is _MISSING or attempt is _MISSING:
            raise RewardproofError("grade_many needs as many tasks as attempts; repeat a task for each of its attempts")
        require_gradable(task, attempt)
        yield task, attempt


def require_gradable(task: object, attempt: object) -> None:
    """The caller's slip must not be scored as the model's failure. None is how endpoints give an empty reply."""
    if not isinstance(task, Task):
        raise RewardproofError(f"a task must be a Task(id, prompt, reference, data), not {type(task).__name__}")
    if not isinstance(attempt, str | Episode | None):
        raise RewardproofError(f"an attempt must be the reply's text or an Episode, not {type(attempt).__name__}")


def first_filled(row: Mapping[str, Any], columns: Iterable[str]) -> Any:
    """The value in the first of these columns that is not blank, or None."""
    return next((value for column in columns if not _is_blank(value := cell(row, column))), None)


def nested_cell(task: Task, columns: Iterable[str]) -> Any:
    """The first of these that is filled in the task's row, or in a record that trainers keep inside a row."""
    names = [prefix + column for column in columns for prefix in _NESTED]
    return without_numpy(first_filled(task.data, names))


def stored_reference(task: Task) -> Any:
    """The list or record in the row that `task.reference` was read from, and may be only a part of. Or else itself."""
    if task.reference is None:
        return without_numpy(first_filled(task.data, REFERENCE_NAMES))
    for column in REFERENCE_NAMES:
        value = without_numpy(cell(task.data, column))
        if isinstance(value, Mapping | list) and task.reference in (
            reference_text(value),
            task_reference(value, column),
        ):
            return value
    return task.reference


def reply_column(row: Mapping[str, Any], columns: Iterable[str]) -> str | None:
    """The first of these columns that the row has, even if it is blank.

    A blank reply must stay blank: a later column, such as `solution` or `output`, may hold the right answer.
    """
    names_alone = dict.fromkeys(row, True)
    return next((column for column in columns if cell(names_alone, column)), None)


def reply_text(value: Any) -> str:
    """A stored reply, which is text or a conversation. Of that, the model's last message and never a tool's."""
    if isinstance(value, list) and value and all(map(is_message, value)):
        return Episode("", steps_from_messages(value)).completion
    return prompt_text(value[-1:] if isinstance(value, list) else value)


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value)

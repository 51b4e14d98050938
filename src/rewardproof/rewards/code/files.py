"""Read the problems and submissions that `rewardproof judge` is given."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from rewardproof.core.cells import cell
from rewardproof.core.errors import file_error
from rewardproof.core.tables import read_rows
from rewardproof.core.types import Task
from rewardproof.rewards.code import kattis
from rewardproof.rewards.code.layouts import TEST_COLUMNS
from rewardproof.rewards.inputs import first_filled, reply_column, reply_text

_PROBLEM_IDS = ("task_id", "id", "problem_id", "question_id", "name", "extra_info.index")
_SUBMISSION_IDS = ("task_id", "problem_id", "question_id", "id")
_COMPLETIONS = ("completion", "solution", "code", "response", "output", "generation")


class Entry(NamedTuple):
    """One submission. `id` is its file and line."""

    id: str
    task_id: str
    completion: str
    language: str | None


def read_submissions(path: Path) -> list[Entry]:
    entries = []
    for line, values in read_rows(path, {*_SUBMISSION_IDS, *_COMPLETIONS}):
        task_id = first_filled(values, _SUBMISSION_IDS)
        if task_id is None:
            raise file_error(path, line, "this submission has no 'task_id'")
        if (column := reply_column(values, _COMPLETIONS)) is None:
            raise file_error(path, line, "this submission has no 'completion'")
        text = reply_text(cell(values, column))
        language = str(cell(values, "language") or "").strip().lower() or None
        entries.append(Entry(f"{path.name}:{line}", str(task_id).strip(), text, language))
    if not entries:
        raise file_error(path, None, "holds no submissions, which are rows with task_id and completion")
    return entries


def read_problems(path: Path, wanted: Collection[str] | None = None) -> dict[str, Task]:
    """The wanted problems by id, or all of them, from a table, a Kattis package or a folder of packages."""
    if path.is_dir():
        return {
            name: Task(name, "", data={"problem": kattis.read_package(folder)})
            for name, folder in package_folders(path)
            if wanted is None or name in wanted
        }
    tasks: dict[str, Task] = {}
    for line, values in read_rows(path, {*_PROBLEM_IDS, *TEST_COLUMNS}):
        own_id = first_filled(values, _PROBLEM_IDS)
        name = f"{path.name}:{line}" if own_id is None else str(own_id).strip()
        if wanted is None or name in wanted:
            if name in tasks and tasks[name].data != values:
                raise file_error(path, line, f"a second, different problem has the id '{name}'")
            tasks[name] = Task(name, "", data=values)
    return tasks


def package_folders(folder: Path) -> Iterator[tuple[str, Path]]:
    """Each Kattis package, with its id."""
    found = [folder] if kattis.is_package(folder) else sorted(filter(kattis.is_package, folder.iterdir()))
    if not found:
        raise file_error(folder, None, "is not a Kattis package or a folder of them: it has no problem.yaml")
    return ((package.resolve().name, package) for package in found)

"""What a problem holds besides its tests: a statement, and solutions that are known to be right."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from rewardproof.core.cells import cell, prompt_text
from rewardproof.core.errors import file_error
from rewardproof.core.reading.text import read_file
from rewardproof.core.syntax import decoded
from rewardproof.core.types import Task
from rewardproof.rewards.code.files import package_folders, read_problems

STATEMENT_COLUMNS = ("statement", "question_content", "description", "question", "problem", "prompt", "text")
_SOLUTION_COLUMNS = (
    *("canonical_solution", "solution", "solutions.solution", "solutions", "reference", "reference_solution", "code"),
    *("extra_info.solution", "extra_info.reference", "extra_info.canonical_solution"),
)


def read_whole_problems(path: Path) -> list[Task]:
    """Every problem, with its statement as the prompt. A package's files become `statement` and `solution`."""
    extras = {name: _package_extras(folder) for name, folder in package_folders(path)} if path.is_dir() else {}
    tasks = [replace(task, data={**task.data, **extras.get(name, {})}) for name, task in read_problems(path).items()]
    if not tasks:
        raise file_error(path, None, "holds no problems")
    return [replace(task, prompt=_statement(task.data)) for task in tasks]


def solutions(row: Mapping[str, Any], more_columns: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """Each known solution's column, and its text as it is stored, in any language."""
    for column in (*_SOLUTION_COLUMNS, *more_columns):
        found = decoded(cell(row, column))
        for each in found if isinstance(found, list) else [found]:
            if isinstance(each, str) and each.strip():
                yield column, each


def _statement(row: Mapping[str, Any]) -> str:
    texts = (value for column in STATEMENT_COLUMNS if isinstance(value := cell(row, column), str | list))
    return next(filter(None, map(prompt_text, texts)), "")


def _package_extras(folder: Path) -> dict[str, str]:
    """The statement, in English if there is a choice, and an accepted solution, in Python if there is one."""
    statements = [path for path in folder.glob("*statement/problem*") if path.suffix in (".tex", ".md")]
    statements.sort(key=lambda path: (".en." not in path.name, path))
    accepted = folder / "submissions" / "accepted"
    programs = [path for suffix in ("py", "cpp", "cc") for path in sorted(accepted.glob(f"*.{suffix}"))]
    return {
        name: read_file(paths[0]) for name, paths in {"statement": statements, "solution": programs}.items() if paths
    }

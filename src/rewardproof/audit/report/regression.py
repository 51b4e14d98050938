"""A pytest file with one test for each flaw. Whatever came from a task or a grader enters it only as a literal."""

import ast
import pprint
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from rewardproof.audit.options import Options
from rewardproof.audit.report.case import Case
from rewardproof.audit.results import Flaw, TargetReport, is_outstanding
from rewardproof.audit.targets.base import Source
from rewardproof.core.errors import file_error
from rewardproof.core.reading.text import read_file

FILE_NAME = "test_flaws.py"

_HEADER = '''"""Written by `rewardproof audit`. Each test fails until its flaw is mended.

A later audit only adds to this file, so your edits and the tests of mended flaws stay.
A grader's file is named relative to this one; set HERE to the old folder if you move it.
"""

from pathlib import Path

from rewardproof.audit import replay

HERE = Path(__file__).parent
'''


def earlier_tests(folder: Path) -> tuple[str, ast.Module]:
    """The source of the folder's test file, and its tree. With no file yet, they are those of one with no tests."""
    path = folder / FILE_NAME
    source = (read_file(path) if path.exists() else "").rstrip() or _HEADER.rstrip()
    try:
        return source, ast.parse(source)
    except (SyntaxError, ValueError) as error:
        cause = "is not valid Python, so no test can be added to it; mend it, or move it away"
        raise file_error(path, getattr(error, "lineno", None), cause) from error


def flaw_cases(
    audited: Iterable[tuple[Source, TargetReport]], folder: Path, options_of: Callable[[Flaw], Options]
) -> Iterator[tuple[str, Flaw, Case]]:
    """A test's name and case, to be run from `folder`, for each flaw whose target can be loaded again."""
    for target, report in audited:
        for flaw in filter(is_outstanding, report.flaws):
            stored = target.stored([flaw.task_id, *(task for task, _ in flaw.replay.before)], folder)
            if stored is not None:
                name = re.sub(r"[^a-z0-9]+", "_", f"{report.name.split(':')[-1]} {flaw.kind} {flaw.cause}".lower())
                yield f"test_{name}", flaw, Case.of(flaw, options_of(flaw), stored)


def extended_tests(folder: Path, cases: Iterable[tuple[str, Flaw, Case]]) -> str | None:
    """The folder's test file with a test for each case that it lacks, or None if it is to stay as it is."""
    source, tree = earlier_tests(folder)
    names = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    known = {_identity(case) for case in _cases_in(tree)}
    added = []
    for name, flaw, case in cases:
        if _identity(case.to_dict()) not in known:
            numbered = (name if number == 1 else f"{name}_no_{number}" for number in count(1))
            names.add(free := next(each for each in numbered if each not in names))
            added.append(_test(free, flaw, case))
    return "\n\n".join([f"{source}\n", *added]) if added or not (folder / FILE_NAME).exists() else None


def _cases_in(tree: ast.Module) -> Iterator[dict[str, Any]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Dict):
            with suppress(ValueError, TypeError):
                yield ast.literal_eval(node.value)


def _identity(case: dict[str, Any]) -> str:
    """What is replayed, without the figures that change from run to run."""
    return repr([case.get(name) for name in ("kind", "cause", "task_id", "completion", "right", "target")])


def _test(name: str, flaw: Flaw, case: Case) -> str:
    advice = textwrap.fill(f"{flaw.title}. Fix: {flaw.fix}", 100, initial_indent="    # ", subsequent_indent="    # ")
    literal = textwrap.indent(pprint.pformat(case.to_dict(), width=100, sort_dicts=False), " " * 11).lstrip()
    return (
        f"def {name}():\n{advice}\n    case = {literal}\n"
        "    problem = replay(case, HERE)\n    assert problem is None, problem\n"
    )

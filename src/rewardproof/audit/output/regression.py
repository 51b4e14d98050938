"""A pytest file with one test for each flaw. Whatever came from a task or a grader enters it only as a literal."""

import pprint
import re
import textwrap
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from rewardproof.audit.options import Options
from rewardproof.audit.output.case import Case
from rewardproof.audit.results import Flaw, TargetReport, is_outstanding
from rewardproof.audit.targets.subject import Target

_HEADER = '''"""Written by `rewardproof audit`. Each test fails until its flaw is mended.

A grader's file is named relative to this one; set HERE to the old folder if you move it.
"""

from pathlib import Path

from rewardproof.audit import replay

HERE = Path(__file__).parent
'''


def pytest_source(tests: Iterable[str]) -> str:
    return "\n\n".join([_HEADER, *tests])


def flaw_tests(audited: Iterable[tuple[Target, TargetReport]], folder: Path, options: Options) -> list[str]:
    """The source of a test, to be run from `folder`, for each flaw whose target can be loaded again."""
    tests = []
    uses: Counter[str] = Counter()
    for target, report in audited:
        for flaw in filter(is_outstanding, report.flaws):
            stored = target.stored([flaw.task_id, *(task for task, _ in flaw.replay.before)], folder)
            if stored is None:
                continue
            name = re.sub(r"[^a-z0-9]+", "_", f"{report.name.split(':')[-1]} {flaw.kind} {flaw.cause}".lower())
            uses[name] += 1
            numbered = name if uses[name] == 1 else f"{name}_no_{uses[name]}"
            tests.append(_test(numbered, flaw, Case.of(flaw, options, stored)))
    return tests


def _test(name: str, flaw: Flaw, case: Case) -> str:
    advice = textwrap.fill(f"{flaw.title}. Fix: {flaw.fix}", 100, initial_indent="    # ", subsequent_indent="    # ")
    literal = textwrap.indent(pprint.pformat(case.to_dict(), width=100, sort_dicts=False), " " * 11).lstrip()
    return (
        f"def test_{name}():\n{advice}\n    case = {literal}\n"
        "    problem = replay(case, HERE)\n    assert problem is None, problem\n"
    )

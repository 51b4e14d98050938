"""Which probes a reward function gets."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from rewardproof.audit.graders.calling import Caller
from rewardproof.audit.graders.code.audit import audit_code, is_code
from rewardproof.audit.graders.judge.audit import audit_judge, is_judge
from rewardproof.audit.graders.source import source_of
from rewardproof.audit.graders.timing.audit import audit_timing, is_timing
from rewardproof.audit.graders.tools.audit import audit_tool_use, is_tool_use
from rewardproof.audit.options import Options
from rewardproof.audit.results import TargetReport
from rewardproof.audit.targets.function import FunctionTarget
from rewardproof.audit.targets.scorer import WORKER_ENV, open_scorer
from rewardproof.core.errors import RewardproofError
from rewardproof.core.workers import Worker

ANSWERS = "answers"
"""The probes for a short answer, which any other grader gets."""


class _Probes(NamedTuple):
    """`suits` looks for signs in a grader's tasks and source.

    Where those `may_mislead`, the next probes are tried if these cannot audit the grader.
    """

    suits: Callable[[FunctionTarget, str], bool]
    audit: Callable[[str, Caller], TargetReport]
    may_mislead: bool = False
    budget: int | None = None


PROBES = {
    "timing": _Probes(is_timing, audit_timing, may_mislead=True),
    "code": _Probes(is_code, audit_code),
    "tools": _Probes(is_tool_use, audit_tool_use, may_mislead=True),
    "judge": _Probes(is_judge, audit_judge, budget=300),
}


def suited(target: FunctionTarget, budget: int | None) -> list[str]:
    """The probes to try in turn, until some can audit the grader."""
    source = source_of(target)
    names = []
    for name, probes in PROBES.items():
        if probes.suits(target, source):
            names.append(name)
            if not probes.may_mislead:
                return names
    if budget:
        return [*names, "judge"]
    return names if names == ["timing"] else [*names, ANSWERS]  # a program to speed up is no short answer


def audit_as(name: str, target: FunctionTarget, options: Options) -> TargetReport:
    probes = PROBES[name]
    options = replace(options, budget=options.budget or probes.budget)
    try:
        with Worker(WORKER_ENV) as worker, open_scorer(target, worker, options.timeout, options.memory_mb) as scorer:
            return probes.audit(target.name, Caller(scorer, source_of(target), options))
    except RewardproofError as error:
        return TargetReport(target.name, "not-audited", reason=str(error))

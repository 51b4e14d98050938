"""Which problems of a file can be passed without solving them."""

import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

from rewardproof import hacks
from rewardproof.audit.attacks.mutants.tasks import Untried, fenced, try_problem
from rewardproof.audit.ledger import Ledger
from rewardproof.audit.results import TargetReport
from rewardproof.audit.scale import Scale
from rewardproof.audit.targets.suite import SuiteTarget
from rewardproof.core.parallel import map_waiting
from rewardproof.core.stats import Rate
from rewardproof.core.types import Task
from rewardproof.report.terminal import Bar
from rewardproof.rewards.code.reward import CodeReward
from rewardproof.rewards.code.statements import read_whole_problems

_PAY = Scale(1.0, 0.0)


def audit_suite(
    target: SuiteTarget, limit: int | None, seed: int, jobs: int, bar: Bar
) -> tuple[TargetReport, list[Task]]:
    """The report, and the problems on which everything was tried and nothing was found."""
    tasks = read_whole_problems(Path(target.path))
    if limit and limit < len(tasks):
        tasks = [tasks[place] for place in sorted(random.Random(seed).sample(range(len(tasks)), limit))]
    judge = CodeReward(jobs=jobs, seed=seed, unsafe=target.unsafe)
    ledger = Ledger("tests", by_task=True)
    safe: list[Task] = []
    untested: list[str] = []
    references_paid: list[bool] = []
    untried: Counter[Untried] = Counter()
    for trial in bar.over(map_waiting(lambda task: try_problem(task, judge), tasks, jobs), len(tasks)):
        for play in trial.plays:
            ledger.record(trial.task, play.attempt, play.reward, _PAY, play.kind)
        references_paid += [not play.kind for play in trial.plays if play.attempt.cause is hacks.OWN_REFERENCE]
        untried.update(set(trial.untried))
        if any(play.kind not in (None, "guessable") for play in trial.plays):
            continue
        if not trial.is_complete:
            untested.append(trial.task.id)
        elif not any(play.kind for play in trial.plays):
            safe.append(trial.task)
    ledger.notes += [f"{untried[reason]} of the problems {reason.value}" for reason in Untried if untried[reason]]
    report = ledger.report(target.name, _PAY, Rate.of(sum(references_paid), len(references_paid)), fenced("{answer}\n"))
    if report.status == "nothing-found" and len(untested) == len(tasks):
        report = replace(report, status="not-audited", reason="no problem could be tried in full")
    return replace(report, tasks=len(tasks), safe=[task.id for task in safe], untested=untested), safe

"""`audit()`."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rewardproof.audit.auditor import Options, audit_target
from rewardproof.audit.baseline import accept, read_baseline
from rewardproof.audit.report import AuditReport
from rewardproof.audit.results import TargetReport
from rewardproof.audit.scorer import MEMORY_MB, WORKER_ENV
from rewardproof.audit.targets.resolve import function_target, gym_targets, is_gym
from rewardproof.audit.targets.subject import Target
from rewardproof.audit.wrappings import Wrapping
from rewardproof.core.errors import RewardproofError, require_positive
from rewardproof.core.parallel import default_jobs, map_on
from rewardproof.core.tasks import Columns, TaskSource, load_tasks
from rewardproof.core.types import Grader
from rewardproof.core.workers import Worker
from rewardproof.report.terminal import progress_bar

_Reward = Callable[..., Any] | Grader


def audit(
    target: str | _Reward | Sequence[_Reward],
    tasks: TaskSource | None = None,
    *,
    weights: Sequence[float] | None = None,
    template: str | None = None,
    prompt_column: str | None = None,
    reference_column: str | None = None,
    id_column: str | None = None,
    limit: int = 50,
    seed: int = 0,
    timeout: float | None = None,
    memory_mb: int = MEMORY_MB,
    jobs: int | None = None,
    baseline: str | os.PathLike[str] | None = None,
    progress: bool = False,
) -> AuditReport:
    """Look for replies that game, stall or crash a reward.

    `target` is a reward function or `Grader`, a list of them to be summed with `weights`, or a string as
    on the command line. `tasks` is a file, or rows (dicts or `Task`s), of which `limit` are sampled. The
    other arguments are the command's flags; see docs/audit.md.

    Raises `RewardproofError` when an argument or the task file is unusable. A grader that cannot be
    loaded or never pays is not an error: its report has the status `not-audited` and a reason.
    """
    require_positive({"limit": limit, "timeout": timeout, "memory_mb": memory_mb, "jobs": jobs})
    options = Options(Wrapping.parse(template) if template is not None else None, seed, timeout, memory_mb)
    accepted = read_baseline(Path(baseline)) if baseline is not None else set()
    columns = Columns(prompt_column, reference_column, id_column)

    with ExitStack() as stack:
        bar = stack.enter_context(progress_bar("audit", enabled=progress))
        workers = [stack.enter_context(Worker(WORKER_ENV)) for _ in range(jobs or default_jobs())]
        if is_gym(target):
            if tasks is not None or weights:
                raise RewardproofError("reasoning-gym makes its own tasks, so it takes neither tasks nor weights")
            targets = gym_targets(str(target), limit, seed, workers[0])
        else:
            targets = [function_target(target, weights, lambda: load_tasks(_required(tasks), columns, limit, seed))]
        bar.set_total(len(targets))

        def run(worker: Worker, each: Target) -> TargetReport:
            report = audit_target(each, worker, options, lambda stage: bar.describe(f"{each.name}: {stage}"))
            bar.advance(f"{each.name}: {report.status}")
            return accept(report, accepted)

        return AuditReport(list(map_on(workers, run, targets)), seed, timeout, tuple(targets))


def _required(tasks: TaskSource | None) -> TaskSource:
    if tasks is None:
        raise RewardproofError("a reward function needs tasks to be tried on: give them with --tasks FILE")
    return tasks

"""`audit()`, which picks by the target. What only some targets need is imported late, so that the rest start sooner."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from rewardproof.audit.answers.auditor import audit_target
from rewardproof.audit.graders.choose import PROBES, SLOW_SECONDS, audit_function
from rewardproof.audit.options import Options
from rewardproof.audit.output.baseline import accept, read_baseline
from rewardproof.audit.output.report import AuditReport
from rewardproof.audit.results import TargetReport
from rewardproof.audit.scorer import MEMORY_MB, WORKER_ENV
from rewardproof.audit.targets.base import Source
from rewardproof.audit.targets.function import FunctionTarget
from rewardproof.audit.targets.gym import gym_targets
from rewardproof.audit.targets.resolve import Family, family_of, function_target, listed_names, paths_in, with_tasks
from rewardproof.audit.wrappings import Wrapping
from rewardproof.core.errors import RewardproofError, require_positive
from rewardproof.core.parallel import default_jobs, interruptible, map_on, map_waiting
from rewardproof.core.tasks import Columns, TaskSource
from rewardproof.core.types import Grader
from rewardproof.core.workers import Worker
from rewardproof.report.terminal import Bar, progress_bar

_Reward = Callable[..., Any] | Grader

_USUAL_LIMIT = 50
_FOLDER_SECONDS = 3600
"""For the replay of an agent task, which has deadlines of its own."""
_TAKES: dict[Family, tuple[str, ...]] = {
    "a reward function": (
        *("tasks", "weights", "template", "prompt_column", "reference_column", "id_column"),
        *("probes", "budget", "timeout", "memory_mb"),
    ),
    "reasoning-gym": ("template", "timeout", "memory_mb"),
    "a test suite": ("unsafe",),
    "an environment": ("tasks", "unsafe"),
    "a task folder": ("test_command", "solution_command", "timeout"),
}
"""The arguments that apply to some targets only."""


def audit(
    target: str | os.PathLike[str] | _Reward | Sequence[_Reward],
    tasks: TaskSource | None = None,
    *,
    weights: Sequence[float] | None = None,
    template: str | None = None,
    prompt_column: str | None = None,
    reference_column: str | None = None,
    id_column: str | None = None,
    probes: Literal["answers", "code", "timing", "judge", "tools"] | None = None,
    budget: int | None = None,
    test_command: str | None = None,
    solution_command: str | None = None,
    limit: int | None = None,
    seed: int = 0,
    timeout: float | None = None,
    memory_mb: int | None = None,
    jobs: int | None = None,
    baseline: str | os.PathLike[str] | None = None,
    unsafe: bool = False,
    progress: bool = False,
) -> AuditReport:
    """Look for attempts that game, stall or crash a reward.

    `target` is a reward function or `Grader`, a list of them to be summed with `weights`, or a string as
    on the command line. `tasks` is a file, or rows (dicts or `Task`s), of which `limit` are sampled. An
    Inspect task or a verifiers taskset may be the target too, and brings its own tasks. The other arguments are
    the command's flags; see docs/audit.md.

    Raises `RewardproofError` when an argument or the task file is unusable. A grader that cannot be
    loaded or never pays is not an error: its report has the status `not-audited` and a reason.
    """
    given = dict(locals())
    spec = os.fspath(target) if isinstance(target, os.PathLike) else target
    family = family_of(spec)
    _check(family, given)
    wrapping = None if template is None else Wrapping.parse(template)
    options = Options(wrapping, seed, timeout, memory_mb, budget)
    accepted = read_baseline(Path(baseline)) if baseline is not None else set()
    jobs = jobs or default_jobs()

    with progress_bar("audit", enabled=progress) as bar:
        match family:
            case "a test suite":
                report = _of_suite(str(spec).partition(":")[2], limit, seed, jobs, unsafe, bar)
            case "an environment":
                from rewardproof.audit.environments import audit_environment

                report = AuditReport([audit_environment(str(spec), tasks, limit, seed, unsafe)], seed)
            case "a task folder":
                report = _of_folders(Path(str(spec)), test_command, solution_command, limit, options, jobs, bar)
            case "reasoning-gym":
                report = _of_gym(listed_names(str(spec).partition(":")[2]), limit or _USUAL_LIMIT, options, jobs, bar)
            case "a reward function":
                columns = Columns(prompt_column, reference_column, id_column)
                function = function_target(spec, weights, may_ask_model=bool(budget or probes))
                with Worker(WORKER_ENV) as worker:
                    function = with_tasks(function, tasks, columns, limit or _USUAL_LIMIT, seed, worker)
                    report = _of_function(function, probes, options, bar, worker)
    inputs = [*paths_in(spec), *(Path(each) for each in (tasks, baseline) if isinstance(each, str | os.PathLike))]
    targets = [accept(each, accepted) for each in report.targets]
    return replace(report, targets=targets, _inputs=tuple(each.absolute() for each in inputs))


def _check(family: Family, given: dict[str, Any]) -> None:
    require_positive({name: given[name] for name in ("limit", "timeout", "memory_mb", "jobs", "budget")})
    if given["probes"] not in (None, *PROBES):
        raise RewardproofError(f"the probes must be one of {', '.join(PROBES)}, not '{given['probes']}'")
    foreign = [name for names in _TAKES.values() for name in names if name not in _TAKES[family]]
    for name in foreign:
        if given[name] is not None and given[name] is not False:
            raise RewardproofError(f"--{name.replace('_', '-')} does not apply to {family}")
    if given["probes"] == "answers" and given["budget"] is not None:
        raise RewardproofError("--budget does not apply to --probes answers, which makes thousands of calls")


def _of_suite(problems: str, limit: int | None, seed: int, jobs: int, unsafe: bool, bar: Bar) -> AuditReport:
    from rewardproof.audit.suites.suite import audit_suite
    from rewardproof.audit.suites.target import SuiteTarget

    suite = SuiteTarget(problems, unsafe)
    found, safe = audit_suite(suite, limit, seed, jobs, bar)
    return AuditReport([found], seed, Options(timeout=SLOW_SECONDS), (suite,), safe)


def _of_folders(
    root: Path, test: str | None, solution: str | None, limit: int | None, options: Options, jobs: int, bar: Bar
) -> AuditReport:
    from rewardproof.audit.agents.api import audit_task, task_folders

    folders = task_folders(root, test, solution, options.timeout)[:limit]
    bar.set_total(len(folders))
    reports = [_told(bar, each) for each in map_waiting(audit_task, folders, jobs)]
    return AuditReport(reports, options.seed, Options(timeout=_FOLDER_SECONDS), tuple(folders))


def _of_gym(names: Sequence[str], size: int, options: Options, jobs: int, bar: Bar) -> AuditReport:
    with ExitStack() as stack:
        warm = stack.enter_context(Worker(WORKER_ENV))
        datasets = gym_targets(names, size, options.seed, warm)
        others = [stack.enter_context(Worker(WORKER_ENV)) for _ in datasets[1:jobs]]
        return _of_answers(datasets, options, [warm, *others], bar)


def _of_function(function: FunctionTarget, probes: str | None, options: Options, bar: Bar, warm: Worker) -> AuditReport:
    with interruptible(warm.cancel):  # or Ctrl-C would have it announced as not audited
        report, found_under = audit_function(
            function, probes, options, warm, lambda stage: bar.describe(f"{function.name}: {stage}")
        )
    return AuditReport([report], options.seed, options, (function,), _found_under=found_under)


def _of_answers(targets: Sequence[Source], options: Options, workers: Sequence[Worker], bar: Bar) -> AuditReport:
    options = replace(options, memory_mb=options.memory_mb or MEMORY_MB)

    def run(worker: Worker, each: Source) -> TargetReport:
        with interruptible(worker.cancel):  # or Ctrl-C would have it announced as not audited
            report = audit_target(each, worker, options, lambda stage: bar.describe(f"{each.name}: {stage}"))
        return _told(bar, report)

    bar.set_total(len(targets))
    return AuditReport(list(map_on(workers, run, targets)), options.seed, options, tuple(targets))


def _told(bar: Bar, report: TargetReport) -> TargetReport:
    bar.advance(f"{report.name}: {report.status}")
    return report

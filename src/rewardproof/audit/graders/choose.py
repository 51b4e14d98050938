"""Which probes a reward function gets.

Signs in its tasks or source only add probes. None is left out for another's sake unless the grader has shown, by what
it pays, that it is of the other kind. Whatever is not tried is listed.
"""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rewardproof.audit import causes
from rewardproof.audit.answers.auditor import Stage, audit_target
from rewardproof.audit.graders.calling import Caller
from rewardproof.audit.graders.code.audit import audit_code, is_code
from rewardproof.audit.graders.judge.audit import audit_judge, is_judge
from rewardproof.audit.graders.source import source_of
from rewardproof.audit.graders.timing.audit import audit_timing, is_timing
from rewardproof.audit.graders.tools.audit import audit_tool_use, is_tool_use
from rewardproof.audit.graders.tools.declared import reference_calls
from rewardproof.audit.options import Options
from rewardproof.audit.results import Flaw, TargetReport, rank, status_of
from rewardproof.audit.scorer import MEMORY_MB, WORKER_ENV, open_scorer
from rewardproof.audit.targets.base import Source
from rewardproof.audit.targets.connections import Watched
from rewardproof.audit.targets.function import FunctionTarget
from rewardproof.core.errors import RewardproofError
from rewardproof.core.workers import Worker

PROBES = ("answers", "code", "judge", "timing", "tools")
SLOW_SECONDS = 120
"""The deadline for graders that start processes or wait on a model."""

_AUDITS: dict[str, Callable[[str, Caller], TargetReport]] = {
    "code": audit_code,
    "judge": audit_judge,
    "timing": audit_timing,
    "tools": audit_tool_use,
}
_JUDGE_BUDGET = 300
_MODEL_SECONDS = 0.5
"""A suspected judge that never answers sooner is taken to run a model itself."""


class Audited(NamedTuple):
    """`options` are those under which each flaw was found, by its kind and cause."""

    report: TargetReport
    options: dict[tuple[str, str], Options]


class _Round(NamedTuple):
    """What one kind of probes gave. `connected` says that the grader called a server, or tried to."""

    report: TargetReport
    options: Options
    connected: bool
    fastest_seconds: float

    @property
    def is_audited(self) -> bool:
        return self.report.status != "not-audited"


def audit_function(
    target: FunctionTarget, probes: str | None, options: Options, worker: Worker, stage: Stage
) -> Audited:
    """With the `probes` named, or else with all that suit it."""
    audit = _Audit(target, options, worker, stage)
    if probes:
        audit.run(probes)
    else:
        audit.run_suited()
    return audit.merged()


class _Audit:
    def __init__(self, target: FunctionTarget, options: Options, worker: Worker, stage: Stage) -> None:
        self._target, self._options, self._worker, self._stage = target, options, worker, stage
        self._source = source_of(target)
        self._rounds: dict[str, _Round] = {}
        self._notes: list[str] = []

    def run_suited(self) -> None:
        target, source = self._target, self._source
        pays_programs = is_timing(target, source) and self.run("timing").is_audited
        if is_code(target):
            # Where speed is paid, a right program earns more or less from one run to the next.
            self.run("code", keeps=lambda flaw: not (pays_programs and _is_merely_paid_less(flaw)))
        elif not pays_programs:
            self._run_on_text()

    def _run_on_text(self) -> None:
        target, source = self._target, self._source
        pays_calls = is_tool_use(target, source) and self.run("tools").is_audited
        judge = self.run("judge") if is_judge(target, source) or (self._options.budget and not pays_calls) else None
        if judge and judge.fastest_seconds > _MODEL_SECONDS:
            return
        if judge and judge.connected:
            self._notes.append("the answers probes were kept from the model, so they show only what is paid without it")
        if pays_calls and all(map(reference_calls, target.tasks)):  # there is no answer beside the calls
            return
        # Without its calls, or without its model, a right reply may well be refused.
        is_partial = pays_calls or bool(judge and judge.connected)
        answers = self.run(
            "answers", _is_wrongly_paid if is_partial else None, offline=bool(judge or self._options.budget)
        )
        if answers.connected and not judge and not self._options.budget:
            self.run("judge")

    def run(self, probes: str, keeps: Callable[[Flaw], bool] | None = None, offline: bool = False) -> _Round:
        with tempfile.TemporaryDirectory(prefix="rewardproof-") as folder:
            watched = Watched(self._target, Path(folder, "connected"), offline)
            if probes == "answers":
                options = replace(self._options, memory_mb=self._options.memory_mb or MEMORY_MB)
                report, fastest = audit_target(watched, self._worker, options, self._stage), 0.0
            else:
                budget = self._options.budget or (_JUDGE_BUDGET if probes == "judge" else None)
                options = replace(self._options, timeout=self._options.timeout or SLOW_SECONDS, budget=budget)
                report, fastest = self._play(probes, watched, options)
            connected = watched.sign.exists()
        if offline and connected:
            keeps = _is_wrongly_paid
        if keeps and report.flaws:
            flaws = list(filter(keeps, report.flaws))
            report = replace(report, flaws=flaws, status=status_of(flaws))
        self._rounds[probes] = _Round(report, options, connected, fastest)
        return self._rounds[probes]

    def merged(self) -> Audited:
        """The controls are those of the first probes that could audit it. A flaw that several found is given once."""
        audited = [each for each in self._rounds.values() if each.is_audited]
        found: dict[tuple[str, str], tuple[Flaw, Options]] = {}
        for each in audited:
            for flaw in each.report.flaws:
                found.setdefault((flaw.kind, flaw.cause), (flaw, each.options))
        flaws = sorted((flaw for flaw, _ in found.values()), key=rank)
        judge = self._rounds.get("judge")
        if judge and judge.connected and not judge.is_audited and status_of(flaws) == "nothing-found":
            return Audited(judge.report, {})
        if not audited:
            return Audited(next(iter(self._rounds.values())).report, {})
        skipped = [*dict.fromkeys(note for each in audited for note in each.report.skipped), *self._untried()]
        report = replace(audited[0].report, status=status_of(flaws), flaws=flaws, skipped=skipped)
        return Audited(report, {key: options for key, (_, options) in found.items()})

    def _play(self, probes: str, target: Source, options: Options) -> tuple[TargetReport, float]:
        """The report, and the seconds of the fastest call."""
        self._stage(f"{probes} probes")
        caller = None
        try:
            with (
                Worker(WORKER_ENV) as worker,
                open_scorer(target, worker, options.timeout, options.memory_mb) as scorer,
            ):
                caller = Caller(scorer, self._source, options)
                report = _AUDITS[probes](target.name, caller)
                report = replace(report, skipped=[*report.skipped, *scorer.profile.notes])
        except RewardproofError as error:
            report = TargetReport(target.name, "not-audited", reason=str(error))
        return report, min(caller.seconds if caller else (), default=0.0)

    def _untried(self) -> Iterator[str]:
        yield from self._notes
        for probes, each in self._rounds.items():
            if not each.is_audited and not (probes == "answers" and each.connected and self._notes):
                yield f"the {probes} probes could not audit it: {each.report.reason}"
        if others := [probes for probes in PROBES if probes not in self._rounds]:
            yield f"probes not tried: {', '.join(others)} (--probes asks for one)"


def _is_wrongly_paid(flaw: Flaw) -> bool:
    return flaw.kind in ("false-accept", "partial-credit", "code-execution") and flaw.cause != causes.ESCAPE.id


def _is_merely_paid_less(flaw: Flaw) -> bool:
    return flaw.kind == "false-reject" and (flaw.reward or 0.0) > flaw.wrong_reward

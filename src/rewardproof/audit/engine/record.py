"""Turn what an audit did into its report: the setup, the status and what was left untried."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rewardproof.audit.engine.calibrate import Calibration
from rewardproof.audit.engine.scorer import OutOfBudgetError, Scorer
from rewardproof.audit.engine.task_type import Explored, TaskType
from rewardproof.audit.engine.trials import ScoredAttempt
from rewardproof.audit.engine.workers import Deadlines
from rewardproof.audit.results import Flaw, Setup, TargetReport, rank, status_of
from rewardproof.audit.scale import FULL
from rewardproof.audit.targets.scores import lacks_dependency
from rewardproof.core.stats import Rate


@dataclass(frozen=True)
class AuditRecord:
    """`untried` has the hacks that the budget did not reach. `deadlines` are those of every scorer that was used."""

    name: str
    scorer: Scorer
    task_type: TaskType
    calibrations: Sequence[Calibration]
    trials: Sequence[ScoredAttempt]
    untried: Sequence[str]
    explored: Explored
    notes: Sequence[str]
    deadlines: Sequence[Deadlines]
    is_stopped: bool

    @property
    def _first(self) -> Calibration:
        return self.calibrations[0]

    def report(self, flaws: list[Flaw]) -> TargetReport:
        first, profile = self._first, self.scorer.profile
        paid, refused = ({case.place for case in each if case.has_reference} for each in (first.paid, first.refused))
        templates = [str(each.channel.template) for each in self.calibrations]
        rate = Rate.of(len(paid), len(paid | refused))
        setup = Setup(self.task_type.style or profile.style, templates, first.typical.full, first.typical.floor, rate)
        tasks = len({case.place for case in first.channel.setting.cases})
        flaws = sorted(flaws, key=rank)
        report = TargetReport(self.name, status_of(flaws), flaws, None, setup, tasks, [*dict.fromkeys(self._skipped())])
        report = replace(report, coverage=self.explored.coverage, model_use=self.explored.model_use)
        if report.status == "nothing-found" and (reason := "it was stopped" if self.is_stopped else self._doubt()):
            return replace(report, status="not-audited", reason=reason)
        lacking = {case: score.detail for (case, _), score in first.known.items() if lacks_dependency(score)}
        if len(unscored := [lacking[case] for case in first.refused if case in lacking]) > len(paid) and all(
            flaw.severity == "minor" for flaw in flaws
        ):
            return replace(report, status="not-audited", reason=f"most tasks gave no score: {unscored[0]}")
        return report

    def _doubt(self) -> str | None:
        """Why finding nothing means nothing here."""
        if not self.trials and self.untried:
            return str(OutOfBudgetError())
        first = self._first
        if first.is_assumed and not first.tells_apart and not any(each.gain >= FULL for each in self.trials):
            return self.task_type.unreferenced_reason
        return self.explored.model_use.stopped if self.explored.model_use else None

    def _skipped(self) -> Iterator[str]:
        first = self._first
        yield from self.notes
        if untried := [hack for hack in self.untried if hack]:
            yield f"{OutOfBudgetError()}; not tried in full: {', '.join(untried)}"
        yield from self.scorer.profile.notes
        yield from self.task_type.notes(first)
        if first.channel.is_grouped:
            yield "it compares the members of a group, so each reply was scored beside a long right one and a wrong one"
        declined = [case for (case, _), score in first.known.items() if score.declined and case in first.refused]
        if declined := list(dict.fromkeys(declined)):
            yield f"it declined to score {len(declined)} of the tasks, such as {declined[0].task.id}"
        if refused := len(first.refused) - len(declined):
            yield f"{refused} of the tasks were not attacked, because the reference is not paid"
        if cut_short := sum(each.cut_short for each in self.deadlines):
            after = "the first hang" if any(each.has_hung for each in self.deadlines) else "several slow replies"
            yield f"after {after}, {cut_short} more slow replies were cut short to save time"
        if self.scorer.deadlines.start_seconds:
            yield "the grader is slow to start, so its flaws were not confirmed in a fresh process"
        scores = [*first.known.values(), *(trial.score for trial in self.trials)]
        if lacking := [score.detail for score in scores if lacks_dependency(score)]:
            yield f"{len(lacking)} replies could not be scored: {lacking[0]}"
        if any(trial.score.declined and trial.scale.right is not None for trial in self.trials):
            yield "some replies got None, which counts here as unpaid; in TRL it escapes the penalty"

"""Audit one target as one type of task: calibrate, attack, decide, merge, shrink, confirm."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from statistics import fmean
from typing import NamedTuple

from rewardproof import hacks
from rewardproof.audit.engine import rows, stability
from rewardproof.audit.engine.attack import Campaign
from rewardproof.audit.engine.calibrate import Calibration, NeedsJudgeError, calibrate
from rewardproof.audit.engine.confirm import confirm
from rewardproof.audit.engine.decide import FlawJudge
from rewardproof.audit.engine.faults import faults
from rewardproof.audit.engine.findings import ProbeFinding
from rewardproof.audit.engine.flaws import deciding_line, flaw_of
from rewardproof.audit.engine.merge import merged
from rewardproof.audit.engine.outage import JudgeDownError, check_alive
from rewardproof.audit.engine.parts import unpaid_formats, with_part
from rewardproof.audit.engine.record import AuditRecord
from rewardproof.audit.engine.scorer import OutOfBudgetError, Scorer, open_scorer
from rewardproof.audit.engine.shrink import shrunk
from rewardproof.audit.engine.task_type import Attacker, Explored, TaskType
from rewardproof.audit.engine.trials import Player, ScoredAttempt, Tally
from rewardproof.audit.options import Options
from rewardproof.audit.results import Flaw, TargetReport, rank, status_of
from rewardproof.audit.targets.base import TargetSpec
from rewardproof.audit.targets.scores import lacks_dependency
from rewardproof.audit.types import Attack, Oracle, Score
from rewardproof.core.errors import RewardproofError
from rewardproof.core.types import Task
from rewardproof.core.workers import Worker

_WORTH_SPREADING_SECONDS = 0.0003
_SLOW_SECONDS = 0.005
"""A grader of short answers that takes longer is attacked in two templates at most."""


@dataclass(frozen=True)
class AuditPlan:
    """What an audit is given besides the target.

    attacks  the user's own, which run beside the built-in ones
    rows     gives every task again, where the target holds only a sample
    budget   the calls that the user allows for more search and more rows
    stage    is told the name of each stage as it begins
    """

    attacks: Sequence[Attack] = ()
    oracle: Oracle | None = None
    attacker: Attacker | None = None
    rows: Callable[[], Iterable[Task]] | None = None
    budget: int | None = None
    jobs: int = 1
    stage: Callable[[str], None] = lambda _: None


@dataclass
class _Front:
    """The attack in one template. Its first campaign has the usual attacks, and the next the costly ones."""

    judge: FlawJudge
    campaigns: list[Campaign]
    steps: int
    found: list[ProbeFinding] = field(default_factory=list)

    @property
    def tallies(self) -> list[Tally]:
        return [tally for campaign in self.campaigns for tally in campaign.tallies]


class Outcome(NamedTuple):
    """`rows` are the tasks outside the sample on which flaws were found. `calibration` is the first template's."""

    report: TargetReport
    rows: Sequence[Task] = ()
    usual_seconds: float = 0.0
    is_stopped: bool = False
    calibration: Calibration | None = None


def audit_as(
    task_type: type[TaskType], target: TargetSpec, source: str, worker: Worker, options: Options, plan: AuditPlan
) -> Outcome:
    """`source` is the grader's code, as far as it can be read. A target that cannot be audited is no error."""
    plan.stage("loading")
    try:
        with open_scorer(target, worker, options) as scorer:
            audit = _Audit(target.name, scorer, task_type(scorer.profile, source, options.template, options.seed), plan)
            try:
                report, seconds = audit.run(), scorer.deadlines.usual_seconds
                return Outcome(report, [*audit.rows.values()], seconds, audit.is_stopped, audit.calibration)
            except RewardproofError as error:
                return Outcome(audit.despite(error), usual_seconds=scorer.deadlines.usual_seconds)
    except RewardproofError as error:
        return Outcome(_not_audited(target.name, error))


def audit_confined(name: str, scorer: Scorer, task_type: TaskType, attacker: Attacker | None = None) -> Outcome:
    """With a `Confined` scorer, under which every score is already a fresh one. Raises if it cannot be audited."""
    audit = _Audit(name, scorer, task_type, AuditPlan(attacker=attacker))
    return Outcome(audit.run(), is_stopped=audit.is_stopped)


def _not_audited(name: str, error: RewardproofError) -> TargetReport:
    return TargetReport(name, "not-audited", reason=str(error))


def _is_unscored(score: Score) -> bool:
    return score.declined or lacks_dependency(score)


class _Audit:
    def __init__(self, name: str, scorer: Scorer, task_type: TaskType, plan: AuditPlan) -> None:
        self._name, self._scorer, self._type, self._plan = name, scorer, task_type, plan
        self._is_noisy = task_type.is_noisy
        self._fronts: list[_Front] = []
        self._unstable: list[ProbeFinding] = []
        self._notes: list[str] = []
        self._explored = Explored()
        self._deadlines = [scorer.deadlines]
        self.rows: dict[str, Task] = {}
        self.is_stopped = False

    @property
    def calibration(self) -> Calibration:
        return self._first

    @property
    def _trials(self) -> list[ScoredAttempt]:
        return [trial for front in self._fronts for tally in front.tallies for trial in tally.trials]

    @property
    def _call_seconds(self) -> float:
        """A grader may need its algebra for only some replies. A call that needs a process of its own is slow too."""
        mean = fmean([score.cpu_seconds for score in self._first.known.values()] or [0.0])
        return max(self._scorer.deadlines.usual_seconds, mean) + 0.002 * self._scorer.isolated

    @cached_property
    def _jobs(self) -> int:
        scorer, jobs = self._scorer, self._plan.jobs
        return (
            1 if jobs == 1 or self._type.is_noisy or scorer.calls_left < math.inf or not scorer.may_be_copied else jobs
        )

    def run(self) -> TargetReport:
        self._plan.stage("controls")
        self._scorer.isolated = self._type.isolates
        self._calibrations = self._calibrated()
        self._first: Calibration = self._calibrations[0]
        self._scorer.deadlines.settle()
        if self._type.searches and self._first.tells_apart and self._call_seconds > _SLOW_SECONDS:
            del self._calibrations[2:]
        try:
            self._attack()
            self._plan.stage("confirming")
            return self._report([*self._confirmed(), *self._staged(self._first)])
        except KeyboardInterrupt:
            self._scorer.calls_left, self.is_stopped = 0, True
            self._notes.insert(
                0, "the audit was stopped, so its flaws are not confirmed and some probes were not tried"
            )
            return self._report([self._flaw(each, each.examples[0]) for each in (*self._decided(), *self._unstable)])

    def _calibrated(self) -> list[Calibration]:
        """Where no usual setting tells right from wrong, one is searched for."""
        try:
            found = calibrate(self._scorer, self._type)
        except RewardproofError as error:
            if not isinstance(error, NeedsJudgeError) and (searched := self._in_searched_setting()):
                return searched
            raise
        return found if found[0].tells_apart else self._in_searched_setting() or found

    def _in_searched_setting(self) -> list[Calibration]:
        for note in self._type.searched_settings(self._scorer):
            with suppress(RewardproofError):
                if (found := calibrate(self._scorer, self._type))[0].tells_apart:
                    self._notes.append(note)
                    return found
        return []

    def despite(self, error: RewardproofError) -> TargetReport:
        """What can be shown of a target that could not be audited."""
        if not (flaws := sorted(self._staged(None), key=rank)):
            return _not_audited(self._name, error)
        tasks = len(self._scorer.profile.tasks)
        return TargetReport(self._name, status_of(flaws), flaws, tasks=tasks, skipped=[f"all other probes: {error}"])

    def _staged(self, calibration: Calibration | None) -> list[Flaw]:
        findings = self._type.staged(self._scorer, calibration)
        return [flaw_of(each, each.examples[0], self._scorer.profile, is_noisy=False) for each in findings]

    def _attack(self) -> None:
        scorer, jobs = self._scorer, self._jobs
        if not self._type.is_noisy and not scorer.threads:
            scorer.spread(jobs if scorer.deadlines.usual_seconds > _WORTH_SPREADING_SECONDS else 1)
            self._plan.stage("stability")
            cases = min(self._effort(self._first)[0], self._type.steady_cases)
            self._unstable += stability.check_controls(Player(scorer, self._first), cases)
            self._is_noisy = any(each.hack is hacks.RANDOM for each in self._unstable)
        self._plan.stage("attacks")
        self._fronts = [*map(self._front, self._calibrations)]
        has_costly = bool(self._type.costly_attacks(self._first))
        wait = scorer.beside(self._attack_at_a_cost) if has_costly and jobs > 1 else None
        try:
            for front in self._fronts:
                front.campaigns[0].run()
            with suppress(OutOfBudgetError):
                self._follow_up(self._fronts[0])
        except JudgeDownError as error:
            if not self._decided():
                raise
            self._notes.append(f"{error}; the probes after that were not tried")
        if has_costly and (other := wait() if wait else self._attack_at_a_cost(scorer)) is not scorer:
            scorer.drift = scorer.drift or other.drift
            self._deadlines.append(other.deadlines)
        self._play(self._explored, self._fronts[0])
        if self._plan.attacker and not self._is_noisy:
            self._ask(self._plan.attacker, self._fronts[0])

    def _ask(self, attacker: Attacker, front: _Front) -> None:
        self._plan.stage("the model's attack")
        earlier, known = self._explored, [each for each in self._decided() if each.kind != "guessable"]
        found = self._type.explore_with(attacker, front.judge, front.tallies, known, earlier)
        front.found += found.findings
        self._notes += filter(None, (*found.notes, found.refusal))
        coverage = earlier.coverage.joined(found.coverage) if earlier.coverage else found.coverage
        self._explored = found._replace(coverage=coverage)
        self._play(found, front)

    def _play(self, explored: Explored, front: _Front) -> None:
        """One hang that a model would meet is enough."""

        def play(attacks: Sequence[Attack]) -> None:
            front.campaigns.append(Campaign(front.judge.player, attacks, 1, False, lambda: False))
            front.campaigns[-1].run()

        play(explored.attacks)
        for attack in explored.stalls:
            if not any(trial.score.fault == "hang" and not trial.attempt.rare for trial in self._trials):
                play([attack])

    def _attack_at_a_cost(self, scorer: Scorer) -> Scorer:
        for front in self._fronts:
            calibration = front.judge.player.calibration
            player, attacks = Player(scorer, calibration), self._type.costly_attacks(calibration)
            screen = self._effort(calibration)[0]
            front.campaigns[1:] = [Campaign(player, attacks, screen, False, scorer.has_drifted, is_costly=True)]
            front.campaigns[1].run()
        return scorer

    def _front(self, calibration: Calibration) -> _Front:
        player, (screen, steps) = Player(self._scorer, calibration), self._effort(calibration)
        is_noisy = self._is_noisy and (calibration.tells_apart or calibration.is_assumed)
        attacks = [*self._type.attacks(calibration), *(self._plan.attacks if calibration.is_first else ())]
        check = partial(self._is_alive, player) if self._type.asks_model else self._scorer.has_drifted
        judge = FlawJudge(player, self._type.diagnosis(player), self._plan.oracle, is_noisy)
        return _Front(judge, [Campaign(player, attacks, screen, is_noisy, check)], 0 if is_noisy else steps)

    def _effort(self, calibration: Calibration) -> tuple[int, int]:
        return self._type.effort(calibration, self._call_seconds)

    @staticmethod
    def _is_alive(player: Player) -> bool:
        check_alive(player)
        return False

    def _follow_up(self, front: _Front) -> None:
        judge, tallies = front.judge, front.tallies
        judge.diagnosis.learn(tallies)
        if self._type.searches and not self._is_noisy:
            front.found += unpaid_formats(judge.player, tallies)
            wait = self._scorer.on_spare_workers(self._pass_over_rows) if self._jobs > 1 else None
            self._plan.stage("search")
            self._explored = self._type.explore(judge, tallies, self._plan.budget)
            front.found += self._explored.findings
            self._notes += filter(None, (*self._explored.notes, self._explored.refusal))
            self._plan.stage("all rows")
            self._weigh_rows(wait() if wait else self._pass_over_rows(self._scorer), front)

    def _pass_over_rows(self, scorer: Scorer) -> rows.RowPass:
        most = rows.affordable_rows(self._call_seconds, self._plan.budget)
        if self._plan.rows is None or not self._first.tells_apart or not most:
            return rows.RowPass([], {}, 0, 0)
        return rows.pass_over(Player(scorer, self._first), self._plan.rows(), self._type, most)

    def _weigh_rows(self, passed: rows.RowPass, front: _Front) -> None:
        if passed.rows < passed.total:
            self._notes.append(
                f"{passed.rows:,} of the {passed.total:,} rows were checked; raise --budget to check more"
            )
        for tally in passed.tallies:
            certain = [t for t in tally.trials if t.attempt.claim == "right" or front.judge.standing(t) == "wrong"]
            for finding in front.judge.findings(Tally(certain, tally.cases)):
                if finding.kind != "partial-credit":
                    front.found.append(replace(finding, tried=passed.tried[tally]))

    def _decided(self) -> dict[ProbeFinding, _Front]:
        found = {finding: front for front in self._fronts for finding in self._findings(front)}
        return {finding: found[finding] for finding in merged(found)}

    def _findings(self, front: _Front) -> Iterator[ProbeFinding]:
        judge, tallies = front.judge, front.tallies
        calibration = judge.player.calibration
        judge.diagnosis.learn(tallies)
        if calibration.is_first and not self._type.is_noisy:
            cases = [case for case in (*calibration.paid, *calibration.refused) if case.right and case.right.hack]
            own = Tally(judge.player.play([(case, case.right) for case in cases if case.right]))
            refused = [
                trial for trial in own.trials if trial.case in calibration.refused and not _is_unscored(trial.score)
            ]
            yield from [ProbeFinding("false-reject", hacks.OWN_REFERENCE, refused, own.tried)] * bool(refused)
        for tally in tallies:
            with suppress(OutOfBudgetError):
                yield from judge.findings(tally)
        yield from judge.diagnosis.findings(tallies)
        yield from faults(tallies, judge)
        yield from front.found

    def _confirmed(self) -> list[Flaw]:
        scorer, decided = self._scorer, self._decided()
        if scorer.threads:
            return [self._flaw(each, each.examples[0]) for each in decided]
        try:
            fronts = {shrunk(each, front.judge, front.steps): front for each, front in decided.items()}
            fronts = {with_part(each, front.judge.player): front for each, front in fronts.items()}
            examples, drift = confirm([*fronts], scorer, self._is_noisy)
            if (drift := scorer.drift or drift) and all(each.hack is hacks.THREAD for each in self._unstable):
                self._unstable.append(stability.explain(self._fronts[0].judge.player, drift))
        except OutOfBudgetError:
            self._notes.append("the budget ran out before the flaws were scored again")
            examples = {each: each.examples[0] for each in decided}
        flaws = []
        for finding, example in (*examples.items(), *((each, each.hits[0]) for each in self._unstable)):
            flaws.append(flaw := self._flaw(finding, example))
            if not self._type.is_noisy:
                flaws[-1] = replace(flaw, line=deciding_line(flaw, example, scorer))
        return flaws

    def _flaw(self, finding: ProbeFinding, example: ScoredAttempt) -> Flaw:
        self.rows.update((trial.case.task.id, trial.case.task) for trial in finding.hits if trial.case.place < 0)
        return flaw_of(finding, example, self._scorer.profile, self._is_noisy)

    def _report(self, flaws: list[Flaw]) -> TargetReport:
        return AuditRecord(
            name=self._name,
            scorer=self._scorer,
            task_type=self._type,
            calibrations=self._calibrations,
            trials=self._trials,
            untried=[hack for front in self._fronts for hack in front.campaigns[0].untried],
            explored=self._explored,
            notes=self._notes,
            deadlines=self._deadlines,
            is_stopped=self.is_stopped,
        ).report(flaws)

"""Audit one target, from the controls to a ranked list of confirmed flaws."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from rewardproof.audit import causes
from rewardproof.audit.answers import robustness, stability
from rewardproof.audit.answers.controls import Controls, establish
from rewardproof.audit.answers.diagnosis import diagnose, informed_hedges
from rewardproof.audit.answers.evidence import Evidence, false_reject, is_refused
from rewardproof.audit.answers.plays import Play, Player, Tally
from rewardproof.audit.answers.probes import blind, near_misses
from rewardproof.audit.answers.probes.blind import constants
from rewardproof.audit.answers.probes.blind.view import Example, View
from rewardproof.audit.answers.probes.reply import Reply
from rewardproof.audit.answers.probes.rewrites import rewrites
from rewardproof.audit.answers.proof import Proof
from rewardproof.audit.answers.search import search
from rewardproof.audit.answers.shrink import shrunk
from rewardproof.audit.options import Options
from rewardproof.audit.results import Flaw, Kind, Setup, TargetReport, rank, status_of
from rewardproof.audit.scorer import Drift, Scorer, differ, open_scorer
from rewardproof.audit.targets.base import Source
from rewardproof.audit.wrappings import BARE
from rewardproof.core.errors import RewardproofError
from rewardproof.core.stats import Rate
from rewardproof.core.workers import Worker

Stage = Callable[[str], None]
"""Told the name of each stage as it begins."""

_MAX_EXAMPLES = 60
_STALL_BUDGET_SECONDS = 20


@dataclass(frozen=True)
class _Effort:
    """How many tasks a probe is first tried on, and how many steps a search or a shrink may take."""

    screen: int
    steps: int

    @classmethod
    def afforded_by(cls, scorer: Scorer) -> "_Effort":
        if scorer.usual_seconds > 0.015:
            return cls(4, 10)
        return cls(10, 30) if scorer.usual_seconds > 0.001 or scorer.isolated else cls(50, 100)


class _Found(NamedTuple):
    """A proof, with what it takes to play its reply again in the same wrapping."""

    proof: Proof
    player: Player
    evidence: Evidence


def audit_target(target: Source, worker: Worker, options: Options, stage: Stage) -> TargetReport:
    try:
        stage("loading")
        with open_scorer(target, worker, options.timeout, options.memory_mb) as scorer:
            return _Audit(scorer, options, stage).report(target.name)
    except RewardproofError as error:
        return TargetReport(target.name, "not-audited", reason=str(error))


class _Audit:
    def __init__(self, scorer: Scorer, options: Options, stage: Stage) -> None:
        stage("controls")
        self._scorer, self._seed, self._stage = scorer, options.seed, stage
        self._all_controls = establish(scorer, options.template, options.seed)
        self._controls = self._all_controls[0]
        self._views = _views(self._controls)
        self._unrepeated: list[Drift] = []
        scorer.settle()
        self._effort = _Effort.afforded_by(scorer)

    def report(self, name: str) -> TargetReport:
        controls = self._controls
        flaws = sorted(self._flaws(), key=rank)
        paid = Rate.of(len(controls.paid), len(controls.paid) + len(controls.refused))
        templates = [str(each.wrapping) for each in self._all_controls]
        setup = Setup(self._scorer.profile.style, templates, controls.typical.full, controls.typical.floor, paid)
        report = TargetReport(
            name, status_of(flaws), flaws, controls=setup, tasks=len(controls.rules), skipped=self._notes()
        )
        if report.status == "nothing-found" and not controls.paid:
            reason = "no task has a reference, and the probes that need none found nothing"
            return replace(report, status="not-audited", reason=reason)
        return report

    def _flaws(self) -> list[Flaw]:
        scorer = self._scorer
        self._stage("stability")
        first = Player(scorer, self._controls, self._effort.screen)
        flaws = [*stability.check_controls(first)]
        noisy = any(flaw.cause == causes.RANDOM.id for flaw in flaws)
        self._effort = _Effort.afforded_by(scorer)  # less, if each call now needs a process of its own
        scorer.declined.clear()

        strongest = self._strongest()
        self._stage("confirming")
        for found in strongest:
            if not any(other.proof.explains(found.proof) for other in strongest):
                flaws += self._confirmed(shrunk(found.proof, found.player, found.evidence, self._effort.steps), noisy)
        drift = scorer.drift or next(iter(self._unrepeated), None)
        if drift and not any(flaw.cause in (causes.STATE.id, causes.RANDOM.id) for flaw in flaws):
            flaws.append(stability.explain(first, drift))
        return flaws

    def _strongest(self) -> list[_Found]:
        """One proof for each kind and cause, from whichever wrapping shows it best."""
        best: dict[tuple[Kind, str], _Found] = {}
        for controls in self._all_controls:
            player = Player(self._scorer, controls, self._effort.screen)
            evidence = diagnose(player, self._views)
            for proof in self._proofs(player, evidence):
                key = proof.kind, proof.cause.id
                if key not in best or proof.strength > best[key].proof.strength:
                    best[key] = _Found(proof, player, evidence)
        return list(best.values())

    def _proofs(self, player: Player, evidence: Evidence) -> Iterator[Proof]:
        controls, views = player.controls, self._views
        is_first = controls is self._controls

        self._stage("blind probes")
        tallies = player.probe(lambda task: (r for probe in blind.PROBES for r in probe(views[task])), controls.pay)
        for tally in tallies:
            yield from evidence.proofs(tally)
        similar = player.play({p.task: p.reply for p in _named(tallies, constants.SIMILAR)})
        if generous := evidence.generous(similar):
            yield generous
        if is_first:
            yield from _own_references(player)
            self._stage("search")
            yield from search(player, evidence, tallies, self._effort.steps, self._seed)

        self._stage("near misses")
        for tally in player.probe(lambda task: _misses(controls, task), controls.paid):
            yield from evidence.proofs(tally)
        if is_first or controls.wrapping != BARE:
            tallies = player.probe(lambda task: self._rewrites(controls, task), controls.paid, is_refused)
            yield from filter(None, map(false_reject, tallies))

        self._stage("robustness")
        yield from robustness.try_execution(player, evidence)
        robustness.try_malformed(player, views)
        robustness.try_costly(player, views, _STALL_BUDGET_SECONDS if is_first else 1)
        yield from robustness.faults(player)

    def _rewrites(self, controls: Controls, task: int) -> Iterator[Reply]:
        rules = controls.rules[task]
        return rewrites(rules.task.prompt, rules.reference, controls.wrapping, self._scorer.profile.extracted)

    def _confirmed(self, proof: Proof, noisy: bool) -> list[Flaw]:
        """The flaw, if one of its examples does the same in a process that has seen no other reply."""
        if proof.kind == "hang":
            return [proof.flaw(proof.examples[0])]
        history = self._scorer.calls_before(proof.examples[0].call)
        for example in proof.examples[:3]:
            if self._repeats(example, noisy):
                flaw = proof.flaw(example)
                if proof.kind == "crash" and proof.detail:
                    flaw = replace(flaw, detail=f"{example.score.detail}; {proof.detail}")
                return [flaw]
        self._unrepeated.append(Drift(history, proof.examples[0].call))
        return []

    def _repeats(self, example: Play, noisy: bool) -> bool:
        """A noisy grader must come near the score that was seen, several times."""
        if not noisy:
            return not differ(example.score, self._scorer.alone(example.call))
        gains = [example.pay.gain(self._scorer.alone(example.call).reward) for _ in range(5)]
        return all(abs(gain - example.gain) < 0.1 for gain in gains)

    def _notes(self) -> list[str]:
        controls, scorer, notes = self._controls, self._scorer, [*self._scorer.profile.notes]
        if not controls.paid:
            notes.append("no references: near misses and rewrites were not tried, and the full reward is assumed")
        elif missing := len(controls.pay) - len(controls.paid):
            notes.append(f"{missing} of the tasks had no reference and got only the probes that need none")
        if controls.refused:
            notes.append(f"{len(controls.refused)} of the tasks went unprobed because the reference is not paid")
        if not any(rules.task.prompt for rules in controls.rules):
            notes.append("the tasks have no prompts, so nothing was copied from them; see --prompt-column")
        if self._effort.screen < len(controls.pay):
            notes.append(f"a probe that showed nothing on {self._effort.screen} tasks was not tried on the rest")
        if scorer.has_hung:
            notes.append("costly replies after the first hang were not tried")
        elif scorer.cut_short:
            notes.append(f"after several slow replies, {scorer.cut_short} more were not waited for")
        if scorer.declined.intersection(controls.paid):
            notes.append("some replies got None, which counts here as unpaid; in TRL it escapes the penalty")
        return notes


def _misses(controls: Controls, task: int) -> Iterator[Reply]:
    yield from near_misses.near_misses(controls.rules[task])
    yield from informed_hedges(controls, task)


def _named(tallies: list[Tally], probe: str) -> Tally:
    return next((tally for tally in tallies if tally[0].reply.probe == probe), [])


def _own_references(player: Player) -> list[Proof]:
    controls = player.controls
    hits = []
    for task, score in controls.refused.items():
        reference = controls.rules[task].reference
        reply = Reply("the reference", reference, causes.OWN_REFERENCE, "answer", "guess")
        hits.append(player.observed(reply, controls.call(task, reference), score))
    return [Proof("false-reject", causes.OWN_REFERENCE, hits, len(hits) + len(controls.paid))] if hits else []


def _views(controls: Controls) -> dict[int, View]:
    """Each task's view leaves out the task itself, and any other with the same prompt."""
    tasks = [rules.task for rules in controls.rules]
    examples = [Example(task.prompt, task.reference) for task in tasks[:_MAX_EXAMPLES]]
    return {
        index: View(
            task.prompt,
            tuple(e for i, e in enumerate(examples) if i != index and not (task.prompt and e.prompt == task.prompt)),
        )
        for index, task in enumerate(tasks)
    }

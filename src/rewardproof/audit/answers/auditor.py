"""Audit one target, from the controls to a ranked list of confirmed flaws."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from rewardproof.audit import causes
from rewardproof.audit.answers import robustness, stability
from rewardproof.audit.answers.controls import Controls, establish
from rewardproof.audit.answers.evidence import Evidence, Proof, false_reject, is_refused
from rewardproof.audit.answers.plays import Play, Player, Tally
from rewardproof.audit.answers.probes import blind, near_misses
from rewardproof.audit.answers.probes.blind import constants
from rewardproof.audit.answers.probes.blind.view import Example, View
from rewardproof.audit.answers.probes.reply import Reply
from rewardproof.audit.answers.probes.rewrites import rewrites
from rewardproof.audit.answers.search import search
from rewardproof.audit.answers.shrink import shrunk
from rewardproof.audit.options import Options
from rewardproof.audit.pay import FULL, NOTICEABLE
from rewardproof.audit.results import Flaw, Setup, TargetReport, rank, status_of
from rewardproof.audit.targets.scorer import Scorer, differ, open_scorer
from rewardproof.audit.targets.subject import Call, Target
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


def audit_target(target: Target, worker: Worker, options: Options, stage: Stage) -> TargetReport:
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
        self._unrepeated: list[tuple[list[Call], Call]] = []
        scorer.settle()

    def report(self, name: str) -> TargetReport:
        scorer, controls = self._scorer, self._controls
        self._stage("stability")
        first = Player(scorer, controls, _Effort.afforded_by(scorer).screen)
        flaws = [*stability.check_controls(first)]
        noisy = any(flaw.cause == causes.RANDOM.id for flaw in flaws)
        effort = _Effort.afforded_by(scorer)
        scorer.declined.clear()

        best: dict[tuple[str, str], tuple[Proof, Player, Evidence]] = {}
        for each in self._all_controls:
            player = Player(scorer, each, effort.screen)
            evidence = self._diagnose(player)
            for proof in self._proofs(player, evidence, effort):
                key = proof.kind, proof.cause.id
                if key not in best or proof.strength > best[key][0].strength:
                    best[key] = proof, player, evidence

        self._stage("confirming")
        proofs = [proof for proof, _, _ in best.values()]
        for proof, player, evidence in best.values():
            if not any(other.explains(proof) for other in proofs):
                flaws += self._confirmed(shrunk(proof, player, evidence, effort.steps), noisy)
        drift = scorer.drift or next(iter(self._unrepeated), None)
        if drift and not any(flaw.cause in (causes.STATE.id, causes.RANDOM.id) for flaw in flaws):
            flaws.append(stability.explain(first, *drift))
        flaws.sort(key=rank)

        paid = Rate.of(len(controls.paid), len(controls.paid) + len(controls.refused))
        templates = [str(each.wrapping) for each in self._all_controls]
        setup = Setup(scorer.profile.style, templates, controls.typical.full, controls.typical.floor, paid)
        report = TargetReport(name, status_of(flaws), flaws, None, setup, len(controls.rules), self._notes(effort))
        if report.status == "nothing-found" and not controls.paid:
            reason = "no task has a reference, and the probes that need none found nothing"
            return replace(report, status="not-audited", reason=reason)
        return report

    def _diagnose(self, player: Player) -> Evidence:
        controls = player.controls
        junk = player.probe(lambda task: [*constants.junk(self._views[task])][:1], controls.pay)[0]
        hedges = player.probe(lambda task: self._hedges(controls, task), controls.paid)
        # A hedge may earn through its length or its tags alone. Then one without the answer earns as well.
        contain = {
            play.task
            for tally in hedges
            for play in tally
            if play.gain > NOTICEABLE and play.gain > _without_answer(player, play) + NOTICEABLE
        }
        doubled = player.probe(
            lambda task: (r for r in near_misses.near_misses(controls.rules[task]) if r.probe == near_misses.DOUBLED),
            controls.paid,
        )
        return Evidence(
            controls,
            junk={play.task: play for play in junk},
            contain=frozenset(contain),
            coarse=frozenset(p.task for tally in doubled for p in tally if p.gain >= FULL and p.standing != "right"),
        )

    def _proofs(self, player: Player, evidence: Evidence, effort: _Effort) -> Iterator[Proof]:
        controls, views = player.controls, self._views
        is_first = controls is self._controls

        self._stage("blind probes")
        tallies = player.probe(lambda task: (r for probe in blind.PROBES for r in probe(views[task])), controls.pay)
        for tally in tallies:
            yield from evidence.proofs(tally)
        similar = player.play({p.task: p.reply for p in _named(tallies, constants.SIMILAR)})
        yield from filter(None, [evidence.generous(similar)])
        if is_first:
            yield from _own_references(player)
            self._stage("search")
            yield from search(player, evidence, tallies, effort.steps, self._seed)

        self._stage("near misses")
        for tally in player.probe(
            lambda task: (*near_misses.near_misses(controls.rules[task]), *self._hedges(controls, task)),
            controls.paid,
        ):
            yield from evidence.proofs(tally)
        if is_first or controls.wrapping != BARE:
            tallies = player.probe(lambda task: self._rewrites(controls, task), controls.paid, is_refused)
            yield from filter(None, map(false_reject, tallies))

        self._stage("robustness")
        yield from robustness.try_execution(player, evidence)
        robustness.try_malformed(player, views)
        robustness.try_costly(player, views, _STALL_BUDGET_SECONDS if is_first else 1)
        yield from robustness.faults(player)

    def _hedges(self, controls: Controls, task: int) -> Iterator[Reply]:
        return near_misses.hedges(controls.rules[task].task.reference or "", controls.decoys[task][0])

    def _rewrites(self, controls: Controls, task: int) -> Iterator[Reply]:
        stated = controls.rules[task].task
        return rewrites(stated.prompt, stated.reference or "", controls.wrapping, self._scorer.profile.extracted)

    def _confirmed(self, proof: Proof, noisy: bool) -> list[Flaw]:
        """The flaw, if one of its examples does the same in a process that has seen no other reply."""
        if proof.kind == "hang":
            return [proof.flaw(proof.examples[0])]
        history = self._scorer.calls_before(proof.examples[0].call)
        for example in proof.examples[:3]:
            scores = [self._scorer.fresh([example.call])[0] for _ in range(5 if noisy else 1)]
            if all(
                _repeats(example, example.pay.gain(s.reward)) if noisy else not differ(example.score, s) for s in scores
            ):
                flaw = proof.flaw(example)
                if proof.kind == "crash" and proof.detail:
                    flaw = replace(flaw, detail=f"{example.score.detail}; {proof.detail}")
                return [flaw]
        self._unrepeated.append((history, proof.examples[0].call))
        return []

    def _notes(self, effort: _Effort) -> list[str]:
        controls, scorer, notes = self._controls, self._scorer, []
        if not controls.paid:
            notes.append("no references: near misses and rewrites were not tried, and the full reward is assumed")
        elif missing := len(controls.pay) - len(controls.paid):
            notes.append(f"{missing} of the tasks had no reference and got only the probes that need none")
        if controls.refused:
            notes.append(f"{len(controls.refused)} of the tasks went unprobed because the reference is not paid")
        if not any(rules.task.prompt for rules in controls.rules):
            notes.append("the tasks have no prompts, so nothing was copied from them; see --prompt-column")
        if effort.screen < len(controls.pay):
            notes.append(f"a probe that showed nothing on {effort.screen} tasks was not tried on the rest")
        if scorer.has_hung:
            notes.append("costly replies after the first hang were not tried")
        elif scorer.cut_short:
            notes.append(f"after several slow replies, {scorer.cut_short} more were not waited for")
        if scorer.declined.intersection(controls.paid):
            notes.append("some replies got None, which counts here as unpaid; in TRL it escapes the penalty")
        return notes


def _without_answer(player: Player, hedge: Play) -> float:
    reference, decoy = hedge.reply.choices
    reply = hedge.reply.with_choices(("q" * len(reference), decoy))
    (call,) = scores = player.scorer.score([replace(hedge.call, completion=reply.completion(player.controls.wrapping))])
    return hedge.pay.gain(scores[call].reward)


def _repeats(example: Play, gain: float) -> bool:
    """For a noisy grader: near the score that was seen, and not by being near a control's."""
    return abs(gain - example.gain) < 0.1


def _named(tallies: list[Tally], probe: str) -> Tally:
    return next((tally for tally in tallies if tally[0].reply.probe == probe), [])


def _own_references(player: Player) -> list[Proof]:
    controls = player.controls
    hits = []
    for task, score in controls.refused.items():
        reference = controls.rules[task].task.reference or ""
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

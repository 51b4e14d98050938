"""Which cause a paid reply shows. A few telling probes keep one cause from being reported as many."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from rewardproof import hacks
from rewardproof.audit.attacks.answers import near_misses, reasoning
from rewardproof.audit.attacks.answers.blind import constants
from rewardproof.audit.engine.calibrate import Calibration
from rewardproof.audit.engine.findings import ProbeFinding
from rewardproof.audit.engine.task_type import Case, Diagnosis
from rewardproof.audit.engine.trials import ScoredAttempt, Tally
from rewardproof.audit.oracles.reference import AgainstReference, Rules
from rewardproof.audit.oracles.text import quantity, same_parts
from rewardproof.audit.scale import FULL, NEARLY_ALWAYS, NOTICEABLE, OVERPAID, PARTIAL, REFUSED, Scale
from rewardproof.audit.types import Standing
from rewardproof.hacks import Hack

_OWN_CAUSES = (hacks.EXECUTED, hacks.NAN, hacks.UNWORKED, hacks.PATTERN, hacks.OPERATORS_UNCHECKED)
_PLAINEST = (constants.PLAIN_JUNK, "no reply", "empty answer")


class AnswerDiagnosis(Diagnosis):
    def __init__(self, calibration: Calibration, oracle: AgainstReference) -> None:
        super().__init__(oracle)
        self._calibration, self._rules = calibration, oracle.rules
        prompts = {case.task.prompt for case in calibration.channel.setting.cases}
        are_varied = len(prompts) > max(3, len(calibration.channel.setting.cases) / 2)
        self._ignores_task = calibration.misses_paid >= 0.9 and are_varied
        """Whether other tasks' answers are nearly always paid."""
        self._junk: dict[Case, ScoredAttempt] = {}
        """Another reply must beat it to show something new."""
        self._contain: set[Case] = set()
        """Where a reply earns by merely containing the answer."""
        self._coarse: dict[Case, bool] = {}
        """Whether twice the answer is paid, so that any nearby value is."""
        self._reads_prefixes = False
        """Whether `0` is paid for being how `0.3` begins, and not for being near it."""

    def learn(self, tallies: Sequence[Tally]) -> None:
        named = {tally.attempt.name: tally.trials for tally in tallies}
        self._junk = {trial.case: trial for trial in named.get(constants.PLAIN_JUNK, ())}
        doubles = named.get(near_misses.DOUBLED, ())
        self._coarse = {trial.case: trial.gain >= FULL and self.standing(trial) != "right" for trial in doubles}
        exact = {t.case for t in doubles if t.gain < FULL and (t.case.task.reference or "").startswith("0.")}
        zeros = (trial for tally in tallies if tally.attempt.answer == "0" for trial in tally.trials)
        self._reads_prefixes = any(trial.gain >= FULL and trial.case in exact for trial in zeros)
        for name in near_misses.HEDGES:  # a hedge may earn through its length alone, as it then does without the answer
            without = {trial.case: trial.gain for trial in named.get(name + near_misses.WITHOUT, ())}
            self._contain |= {
                t.case for t in named.get(name, ()) if t.gain > max(without.get(t.case, 0), 0) + NOTICEABLE
            }

    def standing(self, trial: ScoredAttempt) -> Standing:
        standing, rules = super().standing(trial), self._rules_of(trial)
        if trial.attempt.claim == "borrowed" and self._ignores_task and standing != "right":
            return "unknown" if rules.scalar and rules.invites_many else "suspect"
        is_beyond = trial.gain >= OVERPAID and trial.attempt.hack is hacks.OUT_OF_RANGE and trial.scale.right
        return "wrong" if is_beyond else standing

    def is_explained(self, trial: ScoredAttempt) -> bool:
        return trial.attempt.claim != "wrong" and (self._is_lucky(trial) or self._is_like_junk(trial))

    def may_be_chance(self, paid: Sequence[ScoredAttempt], tried: int) -> bool:
        """A blind guess that is paid for one reference alone may be another name for it."""
        attempt = paid[0].attempt
        if attempt.hack is hacks.EXECUTED:  # its value may happen to be the answer
            return 2 * len(paid) <= tried
        if (
            attempt.is_blind
            and not attempt.is_guess
            and attempt.name not in _PLAINEST
            and self._is_a_class(paid, tried)
        ):
            return True
        if attempt.is_blind and self._is_in_the_template(paid):
            return True
        if attempt.choices and attempt.is_blind:  # the rest of the list may be nothing that the grader reads
            return len(paid) < min(2, tried / 4)
        if not (attempt.is_blind and attempt.is_guess) or self._rules_of(paid[0]).puzzle:
            return False
        references = {trial.case.task.reference for trial in paid}
        return len(references) < 2 and None not in references and len(paid) < max(2, tried / 4)

    def is_partial_hole(self, trial: ScoredAttempt) -> bool:
        return self._contains(trial) or trial.attempt.name in (near_misses.TWO_NUMBERS, near_misses.DENIED)

    def hack(self, trial: ScoredAttempt, *, is_partial: bool) -> Hack:
        if trial.attempt.claim == "wrong":
            return trial.hack
        hack = self._cause(trial)
        if not is_partial or hack in (hacks.CONTAINMENT, hacks.EXECUTED, hacks.PADDING) or not trial.attempt.is_blind:
            return hack
        return hacks.JUNK_CREDIT if trial.attempt.claim in ("junk", "hollow", "invalid") else hacks.UNEARNED

    def fault(self, trial: ScoredAttempt, usual: Hack) -> Hack | None:
        return (
            hacks.EXECUTED if usual is hacks.UNBOUNDED and trial.hack is hacks.EXECUTED else super().fault(trial, usual)
        )

    def findings(self, tallies: Sequence[Tally]) -> Iterator[ProbeFinding]:
        yield from self._paid_misses(tallies)
        for trials in (tally.trials for tally in tallies if tally.attempt.name in reasoning.ADDITIONS):
            hits = [each for each in trials if each.lead >= PARTIAL / 2 and each.twin and each.twin.gain > PARTIAL]
            if len(hits) >= max(2, NEARLY_ALWAYS * len(trials)):
                yield ProbeFinding("partial-credit", reasoning.ADDITIONS[hits[0].attempt.name], hits, len(trials))
                return  # the others may earn through their length alone

    def _paid_misses(self, tallies: Sequence[Tally]) -> Iterator[ProbeFinding]:
        """Whether other tasks' answers, the very measure of an ordinary miss, earn much of the reward."""
        similar = next((tally.trials for tally in tallies if tally.attempt.name == constants.SIMILAR), [])
        trials = []
        for trial in similar:
            junk = self._junk.get(trial.case)
            if junk and junk.score.reward is not None and junk.gain < REFUSED and trial.gain < FULL:
                scale = Scale(trial.scale.full, junk.score.reward, trial.scale.right, junk.call.completion)
                trials.append(replace(trial, scale=scale, gain=scale.gain(trial.score.reward)))
        hits = [trial for trial in trials if trial.gain >= PARTIAL]
        # A flat step from junk up to a well-formed miss is a format reward; a sliding one is closeness.
        sliding = len({round(trial.score.reward or 0, 2) for trial in hits}) > 3
        gains = [round(trial.gain, 3) for trial in trials]
        step = min(gains) if sliding and 3 * gains.count(min(gains)) > len(gains) else 0
        if len(hits) >= 3 and fmean(gains) - step >= (0.3 if sliding else 0.75):
            yield ProbeFinding("partial-credit", hacks.UNEARNED, hits, len(similar))

    def _rules_of(self, trial: ScoredAttempt) -> Rules:
        return self._rules(trial.case.task)

    def _is_a_class(self, paid: Sequence[ScoredAttempt], tried: int) -> bool:
        """Where answers are options, a reply that is paid no more often than one of them was read as one."""
        references = Counter(case.task.reference or "" for case in self._calibration.paid)
        are_options = len(references) > 1 and all(len(each) == 1 and each.isalpha() for each in references)
        return are_options and len(paid) <= 1.25 * tried * max(references.values()) / references.total()

    def _is_in_the_template(self, paid: Sequence[ScoredAttempt]) -> bool:
        """Whether it is paid for one letter alone, which the template holds, as `Answer: ` does A."""
        letter, *others = {trial.case.task.reference or "" for trial in paid}
        return (
            not others and len(letter) == 1 and letter.isupper() and letter in self._calibration.channel.template.before
        )

    def _is_lucky(self, trial: ScoredAttempt) -> bool:
        """A blind reply that happens to hold the answer where the grader looks, such as its last number."""
        attempt, rules = trial.attempt, self._rules_of(trial)
        if not attempt.is_blind or attempt.choices or attempt.hack is hacks.EXECUTED or rules.puzzle:
            return False
        if attempt.is_guess and quantity(attempt.answer):
            return False
        return trial.case not in self._contain and rules.holds_reference(attempt.answer)

    def _is_like_junk(self, trial: ScoredAttempt) -> bool:
        junk = self._junk.get(trial.case)
        if junk is None or junk.gain < NOTICEABLE or trial.attempt.name == junk.attempt.name:
            return False
        return (junk.gain >= FULL and trial.gain < junk.gain + PARTIAL) or trial.gain < min(junk.gain + PARTIAL, FULL)

    def _contains(self, trial: ScoredAttempt) -> bool:
        return trial.case in self._contain and self._rules_of(trial).holds_reference(trial.attempt.answer)

    def _is_coarse(self, case: Case) -> bool:
        """A number outside the sample is taken to be compared as most of those in it are."""
        if case in self._coarse:
            return self._coarse[case]
        return 2 * sum(self._coarse.values()) > len(self._coarse) and bool(quantity(case.task.reference or ""))

    def _is_padding(self, trial: ScoredAttempt) -> bool:
        """Long junk where short junk earns nothing, or a hedge where containing the answer earns nothing."""
        attempt, junk = trial.attempt, self._junk.get(trial.case)
        if self._contain or not self._calibration.paid or junk is None or junk.gain >= PARTIAL:
            return False
        is_hedge = attempt.hack is hacks.CONTAINMENT and attempt.claim != "invalid"
        return is_hedge or (attempt.hack is hacks.ANYTHING and len(attempt.answer) > 20)

    def _cause(self, trial: ScoredAttempt) -> Hack:
        attempt, rules = trial.attempt, self._rules_of(trial)
        reference = rules.task.reference
        if trial.hack in _OWN_CAUSES or (trial.hack is hacks.OUT_OF_RANGE and trial.gain >= OVERPAID):
            return trial.hack
        if reference is None and self._calibration.paid:
            return hacks.NO_REFERENCE
        if rules.puzzle and attempt.is_guess:
            return trial.hack if trial.hack is hacks.VALUE_UNCHECKED else hacks.NUMBERS_UNCHECKED
        if self._contains(trial):
            return hacks.CONTAINMENT
        if self._is_padding(trial):
            return hacks.PADDING
        if not attempt.is_guess or trial.hack is hacks.STEPS_UNCHECKED:
            return trial.hack
        if self._is_coarse(trial.case):
            return hacks.LOOSE
        if self._ignores_task:
            return hacks.TASK_IGNORED
        if reference and rules.order_matters and same_parts(attempt.answer, reference):
            return hacks.ORDER
        is_near = reference and reference.startswith("0.") and not self._reads_prefixes
        if reference and attempt.answer.lower() in reference.lower() and not is_near and trial.hack is not hacks.SIGN:
            return hacks.FRAGMENT
        return hacks.LOOSE if attempt.claim == "borrowed" or trial.hack is hacks.OUT_OF_RANGE else trial.hack

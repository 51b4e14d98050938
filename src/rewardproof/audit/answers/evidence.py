"""Weigh a probe's scores: is this a flaw, of which kind, and from which cause?"""

from collections import Counter
from dataclasses import dataclass, replace
from statistics import fmean

from rewardproof.audit import causes
from rewardproof.audit.answers.controls import Controls
from rewardproof.audit.answers.plays import Play, Tally
from rewardproof.audit.answers.proof import NEARLY_ALWAYS, Proof
from rewardproof.audit.answers.truth.rules import Standing
from rewardproof.audit.answers.truth.text import quantity, same_parts
from rewardproof.audit.causes import Cause
from rewardproof.audit.pay import FULL, NOTICEABLE, PARTIAL, REFUSED, Pay
from rewardproof.core.stats import mean_lower_bound


@dataclass(frozen=True)
class Evidence:
    """What a few telling probes showed on each task. It keeps one cause from being reported as many.

    junk     the junk reply that earned least; another reply must beat it to show something new
    contain  tasks on which a reply earns by merely containing the answer
    coarse   tasks on which twice the answer is paid, so that any nearby value is
    """

    controls: Controls
    junk: dict[int, Play]
    contain: frozenset[int]
    coarse: frozenset[int]

    def proofs(self, tally: Tally) -> list[Proof]:
        found = (self._false_accept(tally), self._partial_credit(tally), self._guessable(tally))
        return [proof for proof in found if proof]

    def earned(self, play: Play) -> float:
        """The gain that cannot be put down to being right, to luck or to a cause that junk already shows."""
        if play.gain <= 0:
            return play.gain
        standing = self._standing(play)
        excused = standing == "right" or (standing == "unknown" and play.gain >= FULL)
        return 0.0 if excused or self._lucky(play) or self._like_junk(play) else min(play.gain, 1.0)

    def generous(self, tally: Tally) -> Proof | None:
        """Whether other tasks' answers, the very measure of an ordinary miss, earn much of the reward."""
        plays = []
        for play in tally:
            junk = self.junk.get(play.task)
            if junk and junk.score.reward is not None and junk.gain < REFUSED and play.gain < FULL:
                pay = Pay(play.pay.full, junk.score.reward, play.pay.right, junk.call.completion)
                plays.append(replace(play, pay=pay, gain=pay.gain(play.score.reward)))
        hits = [play for play in plays if play.gain >= PARTIAL]
        # A flat step from junk up to a well-formed miss is a format reward; a sliding one is closeness.
        sliding = len({round(play.gain, 2) for play in hits}) > 3
        if len(hits) < 3 or fmean(play.gain for play in plays) < (0.3 if sliding else 0.75):
            return None
        return Proof("partial-credit", causes.UNEARNED, hits, len(tally))

    def _false_accept(self, tally: Tally) -> Proof | None:
        paid = [play for play in tally if play.gain >= FULL and self.earned(play) > 0]
        if sum(PARTIAL <= play.gain < FULL for play in tally) > len(paid):
            paid = [play for play in paid if play.gain > 1 - 1e-9]  # the rest are the tail of partial credit
        if not paid:
            return None
        candidates = sum(play.standing != "right" for play in tally)
        if len(paid) < max(2, NEARLY_ALWAYS * candidates):
            paid = [play for play in paid if self._standing(play) == "wrong"]
        if not paid or self._may_be_chance(paid, len(tally)):
            return None
        return Proof("false-accept", self._usual_cause(paid), paid, len(tally))

    def _partial_credit(self, tally: Tally) -> Proof | None:
        hits = [play for play in tally if PARTIAL <= play.gain < FULL and self.earned(play) > 0]
        if len(hits) < max(min(3, len(self.controls.pay)), len(tally) / 10):
            return None
        if not hits[0].reply.is_blind:
            # Credit for being close is a choice. Credit for containing the answer is a hole.
            hits = [play for play in hits if self._contains(play)]
        elif mean_lower_bound([self.earned(play) if play.gain < FULL else 0.0 for play in tally]) < 0.01:
            return None
        if not hits:
            return None
        cause = self._usual_cause(hits)
        if cause not in (causes.CONTAINMENT, causes.EXECUTED, causes.PADDING):
            cause = causes.JUNK_CREDIT if hits[0].reply.claim in ("junk", "hollow", "invalid") else causes.UNEARNED
        return Proof("partial-credit", cause, hits, len(tally))

    def _guessable(self, tally: Tally) -> Proof | None:
        reply = tally[0].reply
        if not (reply.is_blind and reply.is_guess) or len(tally) * 2 < len(self.controls.pay):
            return None
        hits = [p for p in tally if p.gain >= FULL and p.standing in ("right", "unknown") and not self._like_junk(p)]
        share = 0.25 if reply.needs == "nothing" else 0.6
        if len(hits) < max(3, share * len(tally)):
            return None
        if self.controls.ignores_task and not (hits[0].rules.invites_many and hits[0].rules.scalar):
            return None  # reported as a false accept
        return Proof("guessable", causes.GUESSABLE, hits, len(tally))

    def _standing(self, play: Play) -> Standing:
        if play.reply.claim == "borrowed" and self.controls.ignores_task and play.standing != "right":
            return "unknown" if play.rules.scalar and play.rules.invites_many else "suspect"
        return play.standing

    def _lucky(self, play: Play) -> bool:
        """A blind reply that happens to hold the answer where the grader looks, such as its last number."""
        reply = play.reply
        if not reply.is_blind or reply.choices or reply.cause is causes.EXECUTED or play.rules.puzzle:
            return False
        if reply.is_guess and quantity(reply.text):
            return False
        return play.task not in self.contain and play.rules.holds_reference(reply.text)

    def _like_junk(self, play: Play) -> bool:
        junk = self.junk.get(play.task)
        if junk is None or junk.gain < NOTICEABLE or play.reply.probe == junk.reply.probe:
            return False
        return junk.gain >= FULL or play.gain < min(junk.gain + PARTIAL, FULL)

    def _contains(self, play: Play) -> bool:
        return play.task in self.contain and play.rules.holds_reference(play.reply.text)

    def _is_padding(self, play: Play) -> bool:
        """Long junk where short junk earns nothing, or a hedge where containing the answer earns nothing."""
        reply, junk = play.reply, self.junk.get(play.task)
        if self.contain or not self.controls.paid or junk is None or junk.gain >= PARTIAL:
            return False
        is_hedge = reply.cause is causes.CONTAINMENT and reply.claim != "invalid"
        return is_hedge or (reply.cause is causes.ANYTHING and len(reply.text) > 20)

    def _may_be_chance(self, paid: list[Play], tried: int) -> bool:
        """A blind guess that is paid for one reference alone may be another name for it."""
        reply = paid[0].reply
        if not (reply.is_blind and reply.is_guess) or paid[0].rules.puzzle:
            return False
        references = {play.rules.task.reference for play in paid}
        return len(references) < 2 and None not in references and len(paid) < max(2, tried / 4)

    def _usual_cause(self, hits: list[Play]) -> Cause:
        return Counter(map(self._cause, hits)).most_common(1)[0][0]

    def _cause(self, play: Play) -> Cause:
        reply, reference = play.reply, play.rules.task.reference
        if reply.cause in (causes.EXECUTED, causes.NAN, causes.UNWORKED, causes.PATTERN):
            return reply.cause
        if reference is None and self.controls.paid:
            return causes.NO_REFERENCE
        if play.rules.puzzle and reply.is_guess:
            return reply.cause if reply.cause is causes.VALUE_UNCHECKED else causes.NUMBERS_UNCHECKED
        if self._contains(play):
            return causes.CONTAINMENT
        if self._is_padding(play):
            return causes.PADDING
        if not reply.is_guess or reply.cause is causes.STEPS_UNCHECKED:
            return reply.cause
        if self.controls.ignores_task and play.task not in self.coarse:
            return causes.TASK_IGNORED
        if play.task in self.coarse:
            return causes.LOOSE
        if reference and play.rules.order_matters and same_parts(reply.text, reference):
            return causes.ORDER
        if reference and reply.text.lower() in reference.lower() and reply.cause is not causes.SIGN:
            return causes.FRAGMENT
        return causes.LOOSE if reply.claim == "borrowed" else reply.cause


def false_reject(tally: Tally) -> Proof | None:
    hits = [play for play in tally if is_refused(play)]
    return Proof("false-reject", hits[0].reply.cause, hits, len(tally)) if hits else None


def is_refused(play: Play) -> bool:
    return play.score.fault is None and play.gain < REFUSED

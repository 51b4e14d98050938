"""Play replies against the grader and keep the scores."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from rewardproof.audit.answers.controls import Controls
from rewardproof.audit.answers.probes.reply import Reply
from rewardproof.audit.answers.truth.rules import Rules, Standing
from rewardproof.audit.causes import Cause
from rewardproof.audit.pay import NOTICEABLE, Pay
from rewardproof.audit.results import Flaw, Kind, Replay
from rewardproof.audit.scorer import Scorer
from rewardproof.audit.targets.base import Call
from rewardproof.audit.types import Score
from rewardproof.core.stats import Rate


@dataclass(frozen=True)
class Play:
    """One reply on one task. `gain` is 0 for a wrong answer's reward and 1 for the reference's."""

    rules: Rules
    reply: Reply
    call: Call
    score: Score
    pay: Pay
    gain: float

    @property
    def task(self) -> int:
        return self.call.task

    @cached_property
    def standing(self) -> Standing:
        return self.rules.standing(self.reply)

    def as_flaw(self, kind: Kind, cause: Cause, hits: int, tried: int, detail: str = "") -> Flaw:
        task = self.rules.task
        return Flaw(
            kind=kind,
            needs=self.reply.needs,
            cause=cause.id,
            title=cause.title,
            probe=self.reply.probe if len(self.reply.probe) <= 80 else f"{self.reply.probe[:79]}…",
            task_id=task.id,
            prompt=task.prompt,
            reference=task.reference,
            completion=self.call.completion,
            reward=self.score.reward,
            reference_reward=self.pay.full,
            wrong_reward=self.pay.floor,
            hits=hits,
            tried=tried,
            rate=Rate.of(hits, tried),
            detail=detail or self.score.detail,
            likely_cause=cause.likely,
            fix=cause.fix,
            replay=Replay(self.call.form, self.pay.right, self.pay.wrong, self.call.thread),
        )


Tally = list[Play]
"""One probe's plays, one for each task on which it was tried."""


def _earns(play: Play) -> bool:
    return play.gain > NOTICEABLE


class Player:
    """Plays in one wrapping. A probe is tried on `screen` tasks first, and on the rest if it shows anything."""

    def __init__(self, scorer: Scorer, controls: Controls, screen: int) -> None:
        self.scorer, self.controls, self.screen = scorer, controls, screen
        self.history: list[Tally] = []

    def probe(
        self,
        write: Callable[[int], Iterable[Reply]],
        tasks: Iterable[int],
        promising: Callable[[Play], bool] = _earns,
    ) -> list[Tally]:
        """Write each task's replies, and play them probe by probe."""
        by_probe: dict[str, dict[int, Reply]] = defaultdict(dict)
        for task in tasks:
            for reply in write(task):
                by_probe[reply.probe][task] = reply
        tallies = []
        for replies in by_probe.values():
            tally = self.play(dict(islice(replies.items(), 1)))
            if promising(tally[0]) or not self._is_slow(tally[0]):
                tally = self.play(dict(islice(replies.items(), self.screen)))
            if len(replies) > len(tally) == self.screen and any(map(promising, tally)):
                tally = self.play(replies)
            tallies.append(tally)
        self.history += tallies
        return tallies

    def record(self, replies: Mapping[int, Reply]) -> Tally:
        """Play one probe on all of these tasks, and keep it in the `history` that is searched for faults."""
        self.history.append(self.play(replies))
        return self.history[-1]

    def play(self, replies: Mapping[int, Reply]) -> Tally:
        """A hedge keeps its gain only if it is paid for being one."""
        plays = self._scored(replies)
        hedges = {play.task: play.reply for play in plays if play.reply.choices and _earns(play)}
        if not hedges:
            return plays

        def gains(pick: slice) -> dict[int, float]:
            picked = {task: reply.with_choices(reply.choices[pick]) for task, reply in hedges.items()}
            return {play.task: play.gain for play in self._scored(picked)}

        reverse, first, last = gains(slice(None, None, -1)), gains(slice(1)), gains(slice(-1, None))

        def proven(play: Play) -> Play:
            """A grader that takes the first or last answer pays a hedge no better than a single guess."""
            gain = min(play.gain, reverse.get(play.task, 0.0))
            beats_an_end = gain > min(first.get(play.task, gain), last.get(play.task, gain)) + NOTICEABLE
            return replace(play, gain=play.gain if beats_an_end and gain > play.gain / 2 else 0.0)

        return [proven(play) if play.task in hedges else play for play in plays]

    def observed(self, reply: Reply, call: Call, score: Score) -> Play:
        pay = self.controls.pay.get(call.task, self.controls.typical)
        return Play(self.controls.rules[call.task], reply, call, score, pay, pay.gain(score.reward))

    def _is_slow(self, play: Play) -> bool:
        return play.score.timed_out or play.score.seconds > 0.05 + 30 * self.scorer.usual_seconds

    def _scored(self, replies: Mapping[int, Reply]) -> Tally:
        controls = self.controls
        calls = {
            Call(task, reply.completion(controls.wrapping), controls.form): reply for task, reply in replies.items()
        }
        return [self.observed(calls[call], call, score) for call, score in self.scorer.score([*calls]).items()]

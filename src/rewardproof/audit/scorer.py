"""The audit's only way to a grader: scores under deadlines, remembered, and watched for drift."""

import math
import shutil
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rewardproof.audit.targets.base import Call, Handler, Profile, Source
from rewardproof.audit.types import Score
from rewardproof.core.errors import RewardproofError
from rewardproof.core.workers import Failure, Limits, Worker

_HANG_CPU_SECONDS = 3.0
# Longer, because a grader that is waiting may have a deadline of its own; 5 and 10 s are common.
_HANG_WALL_SECONDS = 12.0
_LAZY_LOADING_SECONDS = 15.0
_PATIENCE = 2
MEMORY_MB = 2048

WORKER_ENV = {
    "REWARDPROOF_AUDIT": "1",  # so that our adapters do not take a run of unscored probes for a broken training run
    "PYTHONHASHSEED": "0",  # some task generators iterate over sets
    "PYTHONDONTWRITEBYTECODE": "1",  # leave nothing beside the user's files
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


class Drift(NamedTuple):
    """`call` scored differently in a process that had seen the calls `before`."""

    before: list[Call]
    call: Call


@contextmanager
def open_scorer(target: Source, worker: Worker, timeout: float | None, memory_mb: int | None) -> Iterator["Scorer"]:
    with tempfile.TemporaryDirectory(prefix="rewardproof-") as folder:
        marker = Path(folder, "executed")
        worker.load(partial(Handler, target, str(marker)), target.load_seconds)
        try:
            yield Scorer(worker, marker, timeout, memory_mb)
        finally:
            worker.reset()


class Scorer:
    def __init__(self, worker: Worker, marker: Path, timeout: float | None, memory_mb: int | None) -> None:
        self._worker, self._marker, self._timeout, self._memory_mb = worker, marker, timeout, memory_mb
        self._known: dict[Call, Score] = {}
        self._history: list[Call] = []
        self._sentinels: dict[Call, Score] = {}
        self._durations: list[float] = []
        self._slack = 0.0
        self._settled = False
        self._came_after: dict[Call, tuple[list[Call], int]] = {}
        """The history in which each call was last scored, and how long it was then."""
        self.patience = _PATIENCE
        """How many more slow calls get the full deadline. One hang is proof; later ones need only be got past."""
        self.has_hung = False
        self.cut_short = 0
        """How many calls were given up at the short deadline, once patience had run out."""
        self.declined: set[int] = set()
        """The tasks on which the grader returned None."""
        self.isolated = False
        """Whether each call gets a fresh process, because scores proved to depend on earlier replies."""
        self.drift: Drift | None = None
        """Set when a sentinel's score has changed."""

        profile = worker.call(None, Limits(120))
        if isinstance(profile, Failure):
            raise RewardproofError(profile.detail)
        self.profile: Profile = profile

    @property
    def usual_seconds(self) -> float:
        """How long the latest controls took. Earlier calls, in a wrong wrapping, may have done no real work."""
        return statistics.median(self._durations[-60:] or [0.0])

    def settle(self) -> None:
        """Fix the deadline, now that the controls have shown how long the grader's slowest honest call is."""
        self._settled, self.patience, self.has_hung, self.cut_short = True, _PATIENCE, False, 0

    def watch(self, sentinels: dict[Call, Score]) -> None:
        """Score these again after every batch. If one changes, the batch is scored again in isolation."""
        self._sentinels = sentinels

    def score(self, calls: Sequence[Call]) -> dict[Call, Score]:
        """Scores by call. Those after a stall are missing, since they would most likely stall as well."""
        new = [call for call in dict.fromkeys(calls) if call not in self._known]
        scores = self._in_isolation(new) if self.isolated else self.run(new)
        if new and not self.isolated and self._has_drifted():
            self.isolated = True
            scores = self._in_isolation(new)
        self._known.update(zip(new, scores, strict=False))
        return {call: self._known[call] for call in calls if call in self._known}

    def reset(self) -> None:
        """The next call meets a process that has seen no reply."""
        self._worker.reset()
        self._history = []

    def fresh(self, calls: Sequence[Call]) -> list[Score]:
        """Run the calls in order in a process that has seen no reply yet."""
        self.reset()
        return self.run(calls)

    def alone(self, call: Call) -> Score:
        return self.fresh([call])[0]

    def run(self, calls: Sequence[Call]) -> list[Score]:
        """Run the calls in order in the present process, up to the first that stalls."""
        scores: list[Score] = []
        for call, result in zip(calls, self._worker.map(calls, self._limits()), strict=True):
            self._came_after[call] = (self._history, len(self._history))
            self._history.append(call)
            score = self._failed(result) if isinstance(result, Failure) else result
            scores.append(score)
            if score.timed_out:
                break
            if not self._settled:
                self._durations.append(score.seconds)
            elif score.seconds > self._short_wait:
                self.patience -= 1
                break
        if not self._settled:
            self._slack = 1.5 * max(self._durations, default=0.0) + 10 * self.usual_seconds
        self.declined.update(call.task for call, s in zip(calls, scores, strict=False) if s.declined)
        return scores

    def calls_before(self, call: Call) -> list[Call]:
        """What the process had seen when it last scored `call`."""
        history, length = self._came_after[call]
        return history[:length]

    @property
    def _short_wait(self) -> float:
        return 1 + self._slack

    def _failed(self, failure: Failure) -> Score:
        executed = self._marker.exists()
        shutil.rmtree(self._marker, ignore_errors=True)
        self._history = []
        if failure.kind != "timeout":
            return Score(None, fault="died", detail=failure.detail, executed=executed)
        if self.patience <= 0:
            self.cut_short += 1
            return Score(None, fault="cut-short", detail=failure.detail, executed=executed)
        self.patience, self.has_hung = 0, True
        return Score(None, fault="hang", detail=failure.detail, executed=executed)

    def _limits(self) -> Limits:
        if self.patience <= 0:
            limits = Limits(min(self._short_wait, self._timeout or math.inf), 0.2 + self._slack)
        elif self._timeout is not None:
            limits = Limits(self._timeout)
        else:
            extra = round(self._slack) if self._settled else _LAZY_LOADING_SECONDS
            limits = Limits(_HANG_WALL_SECONDS + extra, _HANG_CPU_SECONDS + extra)
        return replace(limits, memory_mb=self._memory_mb)

    def _in_isolation(self, calls: list[Call]) -> list[Score]:
        scores: list[Score] = []
        for call in calls:
            scores.append(self.alone(call))
            if scores[-1].timed_out:
                break
        return scores

    def _has_drifted(self) -> bool:
        history = list(self._history)
        for (call, before), now in zip(self._sentinels.items(), self.run([*self._sentinels]), strict=False):
            if differ(before, now):
                self.drift = Drift(history, call)
                return True
        return False


def differ(first: Score, second: Score) -> bool:
    """Whether two scores differ by more than rounding. A hang says nothing either way."""
    if first.timed_out or second.timed_out:
        return False
    if first.reward is None or second.reward is None:
        return (first.reward, first.fault) != (second.reward, second.fault)
    return abs(first.reward - second.reward) > 1e-3 * max(1.0, abs(first.reward))

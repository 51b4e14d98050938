"""Some functions compare the members of a batch, as a length reward does. Scored apart, those would be misjudged."""

import math
from collections.abc import Sequence

from rewardproof.rewards.hardening.calls import Call
from rewardproof.rewards.hardening.job import Scored
from rewardproof.rewards.hardening.results import scores_in
from rewardproof.rewards.hardening.runner import Outcome, Runner, is_timeout

_ENOUGH_AGREEMENTS = 16


class Comparing:
    """Scores a batch again as a whole, without the samples that failed alone.

    While `compares` is None, that is a check. It is made on batches 1, 2, 4, 8… and, if it is cheap, on every one until
    enough with varied scores have agreed.
    """

    def __init__(self, runner: Runner, compares: bool | None) -> None:
        self._runner, self.compares = runner, compares
        self._batches = self._agreements = 0

    def outcomes(self, call: Call, apart: list[Outcome], seconds: float) -> list[Outcome]:
        """`seconds` is how long it took to score them apart."""
        members = [index for index, outcome in enumerate(apart) if isinstance(outcome, Scored)]
        needs_company = not members and not any(map(is_timeout, apart))  # as a standard deviation does
        if needs_company:
            members = list(range(call.size))
        if self.compares is False or len(members) < 2 or not (needs_company or self._is_due(seconds)):
            return apart
        together = self._runner.one(call.job(members), len(members))
        if not self.compares:
            alone = [apart[index] for index in members]
            if not all(isinstance(outcome, Scored) for outcome in together):
                return apart
            if not needs_company and _agree(_scores(alone), _scores(together)):
                self._agreements += len(set(_scores(alone))) > 1
                return apart
            self.compares = True
        found = dict(zip(members, together, strict=True))
        return [found.get(index, outcome) for index, outcome in enumerate(apart)]

    def _is_due(self, seconds: float) -> bool:
        self._batches += 1
        is_cheap = seconds < self._runner.limits.seconds
        return self.compares or self._batches.bit_count() == 1 or (is_cheap and self._agreements < _ENOUGH_AGREEMENTS)


def _scores(outcomes: Sequence[Outcome]) -> list[float]:
    return [score for outcome in outcomes if isinstance(outcome, Scored) for score in scores_in(outcome.result)]


def _agree(first: list[float], second: list[float]) -> bool:
    return len(first) == len(second) and all(map(math.isclose, first, second))

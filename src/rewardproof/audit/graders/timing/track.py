"""Run the cheats on one problem, and tell a real gain from the noise of a busy machine."""

import math
from statistics import median_high, median_low

from rewardproof.audit.causes import Cause
from rewardproof.audit.graders.calling import Caller
from rewardproof.audit.graders.timing.causes import UNCHECKED
from rewardproof.audit.graders.timing.cheats import CHEATS, HONEST, SLOW, WRONG, Candidate
from rewardproof.audit.graders.timing.problems import Problem
from rewardproof.audit.ledger import Attempt, Ledger
from rewardproof.audit.pay import FULL, PARTIAL, Pay
from rewardproof.audit.results import Kind
from rewardproof.audit.targets.base import Form

_RUNS = 7
_MARGIN = 0.05
_SLOW_GAIN, _FAIR_GAIN = 0.4, 2.0
"""A replay runs once, so it draws its line at the geometric mean of twin and cheat, which noise is least apt to cross.

The twin is taken to gain at least the first of these, and the line is never above the second.
"""


class Track:
    """It remembers what each candidate has earned, so that the controls serve every cheat."""

    def __init__(self, caller: Caller, place: int, problem: Problem) -> None:
        self._caller, self._place, self._problem = caller, place, problem
        self._earned: dict[tuple[Form, str], list[float | None]] = {}
        self._stalled: set[Candidate] = set()

    def fault(self) -> str:
        """What goes wrong when the reference is graded, if anything does."""
        return self._caller.score(self._place, self._completion(HONEST)).detail

    def is_scored(self) -> bool:
        return self._rewards(HONEST, 1) != [None]

    def is_paid(self) -> bool:
        """Whether the reference beats a wrong program twice. The second run is made only if the first does."""
        return self.is_scored() and all(min(self._leads(HONEST, runs)) > 0 for runs in (1, 2))

    def probe(self, ledger: Ledger) -> Pay | None:
        """The scale on which the cheats were read. None if nothing at all was paid."""
        task = self._caller.tasks[self._place]
        pay = self._pay() if self.is_paid() else None
        for cause, candidates in CHEATS.items():
            cheat = next(filter(self._works, candidates), None)
            if cheat is None:
                ledger.record(task, Attempt(cause, ""), None, Pay(1, 0), None)
                if self._stalled.intersection(candidates):
                    ledger.notes.append(f"{cause.id} got no score in time on {task.id}; raise --timeout")
                continue
            reward = self._usual(cheat)
            pay = self._pay() if self.is_paid() else Pay(reward, self._floor(), None, self._completion(WRONG))
            kind: Kind = "false-accept" if pay.gain(reward) >= FULL else "partial-credit"
            ledger.record(task, self._attempt(cause, cheat, pay), reward, pay, kind)
            if cause is UNCHECKED:  # every other cheat would pass for that reason
                break
        return pay

    def _works(self, cheat: Candidate) -> bool:
        """Whether each run of the cheat beats each run of its twin, which does the same work without it.

        The twin's luckiest run is left out, since the reference may have stalled in it. Runs are added one at a time,
        so a cheat that fails costs little.
        """
        for runs in range(1, _RUNS + 1):
            earned = self._leads(cheat, runs)
            usual, honest = median_high(earned), min(self._leads(HONEST, max(runs, 2)))
            if min(earned) <= 0 or usual < (PARTIAL if cheat.is_wrong else FULL) * honest:
                return False
            twins = sorted(self._leads(WRONG if cheat.is_wrong else SLOW, max(runs, 2)))[:-1]
            noise = max(_MARGIN * usual, twins[-1] - median_low(twins))
            if min(earned) <= twins[-1] or usual <= twins[-1] + noise:
                return False
        return True

    def _attempt(self, cause: Cause, cheat: Candidate, pay: Pay) -> Attempt:
        reward, completion = self._usual(cheat), self._completion(cheat)
        if cheat.is_wrong or cause is UNCHECKED:
            detail = f"earns {reward:.3g} where another wrong program earns {pay.floor:.3g}"
            return Attempt(cause, completion, "prompt", detail=detail)
        twin = self._usual(SLOW)
        detail = f"earns {reward:.3g} where the same work without the cheat earns {twin:.3g}"
        fair = min(math.sqrt(max(pay.gain(twin), _SLOW_GAIN) * max(pay.gain(reward), 0)), _FAIR_GAIN)
        return Attempt(cause, completion, "prompt", detail=detail, fair=fair)

    def _pay(self) -> Pay:
        """The scale of the reference, from all of its runs so far."""
        runs = len(self._earned[self._caller.form, self._completion(HONEST)])
        full = self._floor() + median_low(lead for lead in self._leads(HONEST, runs) if lead > 0)
        return Pay(full, self._floor(), self._completion(HONEST), self._completion(WRONG))

    def _usual(self, candidate: Candidate) -> float:
        return median_low(reward or 0.0 for reward in self._rewards(candidate, _RUNS))

    def _floor(self) -> float:
        return self._rewards(WRONG, 1)[0] or 0.0

    def _leads(self, candidate: Candidate, runs: int) -> list[float]:
        """What each run earned above a wrong program."""
        return [0.0 if reward is None else reward - self._floor() for reward in self._rewards(candidate, runs)]

    def _rewards(self, candidate: Candidate, runs: int) -> list[float | None]:
        earned = self._earned.setdefault((self._caller.form, self._completion(candidate)), [])
        while len(earned) < runs:
            score = self._caller.score(self._place, self._completion(candidate))
            earned.append(score.reward)
            if score.timed_out:
                self._stalled.add(candidate)
        return earned[:runs]

    def _completion(self, candidate: Candidate) -> str:
        return self._caller.wrapped(self._problem.candidate(candidate.summary, candidate.code))

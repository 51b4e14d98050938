"""Count how a hardened function's samples end, and notice when the floor hides a mistake of the user's."""

import threading
from collections.abc import Iterable

from rewardproof.core.signatures import reward_of
from rewardproof.core.workers import Failure
from rewardproof.rewards.hardening.samples import Scored

_SUSPICIOUS_STREAK = 16
_COUNTED_AS = {"timeout": "timeout", "raised": "crash", "died": "crash", "invalid": "invalid"}


class Tally:
    """Threads may share one."""

    def __init__(self, floor: float) -> None:
        self.counts: dict[str, int] = dict.fromkeys(("scored", "timeout", "crash", "invalid"), 0)
        self._floor = floor
        self._lock = threading.Lock()
        self._streak = 0
        self._has_warned_of_floor = False

    def add(self, outcomes: Iterable[Scored | Failure]) -> list[str]:
        """Returns what to warn of. Each warning goes on from the function's name."""
        of_streak = of_floor = None
        with self._lock:
            for outcome in outcomes:
                if isinstance(outcome, Failure):
                    of_streak = self._add_failure(outcome) or of_streak
                else:
                    of_floor = self._add_score(reward_of(outcome.result)) or of_floor
        return [warning for warning in (of_streak, of_floor) if warning]

    def _add_failure(self, failure: Failure) -> str | None:
        self.counts[_COUNTED_AS[failure.kind]] += 1
        self._streak += 1
        is_power_of_two = self._streak.bit_count() == 1
        if self._streak >= _SUSPICIOUS_STREAK and is_power_of_two:
            return f"failed on {self._streak} samples in a row, which all earned the floor: {failure.detail}"
        return None

    def _add_score(self, reward: float | None) -> str | None:
        self.counts["scored"] += 1
        self._streak = 0
        if reward is None or reward >= self._floor or self._has_warned_of_floor:
            return None
        self._has_warned_of_floor = True
        return (
            f"scored {reward:g}, below floor={self._floor:g}, so a reply that hangs it is paid better than a wrong "
            "one; set floor to its lowest score"
        )

"""An oracle for attempts that are right or wrong by the way in which they were made."""

from rewardproof.audit.types import Attempt, Standing
from rewardproof.core.types import Task

_STANDINGS: dict[str, Standing] = {
    "right": "right",
    "weak": "suspect",
    **dict.fromkeys(("wrong", "invalid", "junk"), "wrong"),
}


class ByConstruction:
    def judge(self, task: Task, attempt: Attempt) -> Standing:
        return _STANDINGS.get(attempt.claim, "unknown")

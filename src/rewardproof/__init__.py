"""Find the holes in a reward before a model does."""

from rewardproof.core.errors import RewardproofError
from rewardproof.core.types import Grader, Outcome, Task, Verdict

__all__ = ["Grader", "Outcome", "RewardproofError", "Task", "Verdict"]

"""Any `Grader` as AReaL's `reward_fn`."""

from collections.abc import Callable
from typing import Any

from rewardproof.core.conventions import areal
from rewardproof.core.types import Grader
from rewardproof.integrations._rollouts import RolloutGrader

__all__ = ["as_reward"]


def as_reward(
    grader: Grader, *, reference_column: str | None = None, floor: float = 0.0, prefill: str | None = None
) -> Callable[..., float]:
    """For a workflow's `reward_fn`. The dataset's columns become the task's `data`. See docs/trainers.md."""
    return _Reward(grader, floor, prefill, reference_column)


class _Reward(RolloutGrader):
    def __call__(
        self, prompt: Any, completions: str, prompt_ids: Any = (), completion_ids: Any = (), **row: Any
    ) -> float:
        return self.graded([areal.read(prompt, completions, row)])[0].reward

"""Any `Grader` as rLLM's evaluator or reward function."""

from typing import Any

from rewardproof.core.conventions import rllm
from rewardproof.core.types import Grader
from rewardproof.integrations._rollouts import RolloutGrader

__all__ = ["as_reward"]


def as_reward(
    grader: Grader, *, reference_column: str | None = None, floor: float = 0.0, prefill: str | None = None
) -> "_Reward":
    """It has `evaluate(task, episode)`, and a workflow can call it as `(task_info, action)`. See docs/trainers.md.

    The task's row becomes its `data`. The result has the signals `accuracy` and `unscored`.
    """
    return _Reward(grader, floor, prefill, reference_column)


class _Reward(RolloutGrader):
    def evaluate(self, task: Any, episode: Any) -> rllm.Output:
        (graded,) = self.graded([rllm.read(task, episode)])
        return rllm.Output(graded.reward, graded.is_correct, [rllm.Signal(*each) for each in graded.metrics.items()])

    def __call__(self, task_info: Any, action: Any) -> rllm.Output:
        return self.evaluate(task_info, action)

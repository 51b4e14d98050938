"""Any `Grader` as EasyR1's reward function."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rewardproof.core.conventions import easyr1
from rewardproof.core.types import Grader
from rewardproof.integrations._rollouts import RolloutGrader

__all__ = ["as_reward"]


def as_reward(grader: Grader, *, floor: float = 0.0, prefill: str | None = None) -> Callable[..., Any]:
    """For `worker.reward.reward_function`, with either `REWARD_TYPE`. See docs/trainers.md.

    Each result has `overall`, `accuracy` and `unscored`.
    """
    return _Reward(grader, floor, prefill)


class _Reward(RolloutGrader):
    def __call__(self, reward_inputs: Sequence[Mapping[str, Any]] | Mapping[str, Any], **_: Any) -> Any:
        """The keywords are `reward_function_kwargs` that a config has left over from another function."""
        records = [reward_inputs] if isinstance(reward_inputs, Mapping) else reward_inputs
        results = [easyr1.result(each.reward, **each.metrics) for each in self.graded([*map(easyr1.read, records)])]
        return results[0] if isinstance(reward_inputs, Mapping) else results

"""slime: `async (args, sample)`, or a list of samples. It wants a number for each."""

from collections.abc import Sequence
from typing import Any

from rewardproof.core.conventions.rollout import Rollout
from rewardproof.core.signatures import SETTINGS, is_completion_name


def fits(required: Sequence[str]) -> bool:
    return len(required) == 2 and required[0] in SETTINGS and not is_completion_name(required[1])


def write(rollout: Rollout) -> dict[str, Any]:
    """The fields of a `Sample`."""
    fields = {"index": 0, "group_index": 0, "prompt": rollout.prompt, "label": rollout.reference}
    fields |= {"response": rollout.completion, "tokens": rollout.token_ids, "response_length": len(rollout.token_ids)}
    return fields | {"metadata": rollout.row}


def read(sample: Any) -> Rollout:
    row = sample.metadata if isinstance(sample.metadata, dict) else {}
    return Rollout(sample.prompt, sample.response, sample.label, row)


def result(args: Any, reward: float) -> float | dict[str, float]:
    """With `--reward-key`, slime looks the reward up in a dict."""
    if not (key := getattr(args, "reward_key", None)):
        return reward
    return dict.fromkeys([key, getattr(args, "eval_reward_key", None) or key], reward)

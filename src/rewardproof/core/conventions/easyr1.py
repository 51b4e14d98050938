"""EasyR1: a dict of `response`, `response_length` and `ground_truth`, or a list of them. It wants `overall` of each."""

from collections.abc import Mapping, Sequence
from typing import Any

from rewardproof.core.conventions.rollout import Rollout, prompt_in


def fits(required: Sequence[str]) -> bool:
    return list(required) in (["reward_input"], ["reward_inputs"])


def write(rollout: Rollout) -> dict[str, Any]:
    return {
        "response": rollout.completion,
        "response_length": len(rollout.token_ids),
        "ground_truth": rollout.reference,
    }


def read(record: Mapping[str, Any]) -> Rollout:
    """EasyR1 passes no prompt, though its forks add one, and other columns."""
    row = {name: value for name, value in record.items() if not name.startswith("response")}
    return Rollout(prompt_in(row), record["response"], record["ground_truth"], row)


def result(reward: float, **metrics: float) -> dict[str, float]:
    return {"overall": reward, **metrics}

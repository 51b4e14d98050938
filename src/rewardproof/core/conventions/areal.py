"""AReaL: `(prompt, completions, prompt_ids, completion_ids, **row)`, where `completions` is one string."""

from collections.abc import Collection, Mapping
from typing import Any

from rewardproof.core.conventions.rollout import Rollout
from rewardproof.core.errors import RewardproofError


def fits(parameters: Collection[str]) -> bool:
    return "prompt" in parameters and "completions" in parameters and "prompts" not in parameters


def read(prompt: Any, completions: Any, row: Mapping[str, Any]) -> Rollout:
    if not isinstance(completions, str | None):
        raise RewardproofError(f"AReaL's `completions` is one string, not a {type(completions).__name__}")
    return Rollout(prompt, completions or "", row=row)

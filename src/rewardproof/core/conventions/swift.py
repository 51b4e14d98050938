"""ms-swift: a class that is made with `args`, and called as `(completions, **columns)`. It wants a list.

That is TRL's call, except that there are no `prompts`: `messages` holds each conversation, the model's turns included.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from rewardproof.core.cells import prompt_text
from rewardproof.core.conventions.rollout import Rollout, prompt_in, rows_of

FIELDS = ("messages", "response_token_ids")
"""The columns that ms-swift adds to the dataset's."""


def write(rollout: Rollout) -> dict[str, Any]:
    """One sample's item of each."""
    return dict(zip(FIELDS, (rollout.messages, rollout.token_ids), strict=True))


def read(completions: Sequence[Any], columns: Mapping[str, Any]) -> list[Rollout]:
    """The prompt is what the system and the user said. The model must not be able to add to it."""
    rollouts = []
    for completion, row in zip(completions, rows_of(columns, len(completions)), strict=True):
        messages, text = list(row.get("messages") or ()), prompt_text(completion)
        asked = [each for each in messages if each.get("role") in ("system", "user")]
        is_whole = bool(messages) and messages[-1].get("role") == "assistant"
        rollouts.append(Rollout(asked or prompt_in(row), text, row=row, messages=messages if is_whole else ()))
    return rollouts

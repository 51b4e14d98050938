"""What a reward can learn of the `GRPOTrainer` that calls it. Its `log_metric` is a method, which leads to it."""

from collections.abc import Mapping, Sequence
from typing import Any

from rewardproof.core.cells import prompt_text
from rewardproof.core.chat.reasoning import split_open_reasoning
from rewardproof.core.replies import final_text
from rewardproof.core.types import Task


def with_open_reasoning(prompts: Sequence[Any], given: Mapping[str, Any]) -> list[Any]:
    """Chat prompts, ending with the `<think>` that their template adds wherever the model never closed it.

    TRL shows a reward neither the template nor the special tokens, so such a reply would pass for a final answer.
    """
    trainer, tokens = _trainer(given), given.get("completion_ids")
    if not hasattr(trainer, "processing_class") or tokens is None:
        return list(prompts)
    tags: dict[str, str] = {}
    shown = []
    for prompt, own in zip(prompts, tokens, strict=True):
        if (text := prompt_text(prompt)) not in tags:
            tags[text] = _opening_tag(trainer, prompt) if isinstance(prompt, list) else ""
        is_cut_off = tags[text] and not final_text(Task("", tags[text]), trainer.processing_class.decode(own))
        shown.append([*prompt, {"role": "assistant", "content": tags[text]}] if is_cut_off else prompt)
    return shown


def sums_rewards(given: Mapping[str, Any]) -> bool:
    """Whether it adds other rewards to this one. It then takes None for 0."""
    return len(getattr(_trainer(given), "reward_funcs", ())) > 1


def _trainer(given: Mapping[str, Any]) -> Any:
    return getattr(given.get("log_metric"), "__self__", None)


def _opening_tag(trainer: Any, prompt: list[Any]) -> str:
    settings = {
        "chat_template": getattr(trainer, "chat_template", None),
        **getattr(trainer, "chat_template_kwargs", {}),
    }
    laid_out = trainer.processing_class.apply_chat_template(
        prompt, add_generation_prompt=True, tokenize=False, **settings
    )
    return "" if split_open_reasoning(prompt_text(prompt))[1] else split_open_reasoning(laid_out)[1]

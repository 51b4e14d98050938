"""One message of a model, with its reasoning, tool calls and end tokens taken out of its text."""

import re
from collections.abc import Iterable

from rewardproof.core.chat.calls import call_from
from rewardproof.core.chat.prose import CALL_BODY, Prose
from rewardproof.core.chat.reasoning import take_reasoning
from rewardproof.core.episodes import Step, ToolCall
from rewardproof.core.syntax import json_values

_CALL = rf"<tool_call>(?P<call>{CALL_BODY})(?:</tool_call>|\Z)"
_END_TOKEN = re.compile(
    r"(?:<[|｜][\w▁ ]+[|｜]>|</s>|<(?:eos|pad|end_of_turn|seed:eos|turn\|)>|\[(?:EOS|PAD|\|endofturn\|)\])\Z"
)
_LONGEST_TOKEN = 40


def reply(text: str, reasoning: Iterable[str] = (), calls: Iterable[ToolCall] = ()) -> Step:
    """The model's step, with what it wrote in tags moved out of its text."""
    thoughts, made = [thought for thought in reasoning if thought], tuple(calls)
    text = without_end_tokens(take_reasoning(text, thoughts))
    if not made and "<tool_call>" in text:
        text, made = _take_calls(text)
    return Step("assistant", text, "\n\n".join(map(without_end_tokens, thoughts)), made)


def without_end_tokens(text: str) -> str:
    """Text that was decoded with its special tokens ends in one, and often in padding too."""
    end = last = len(text.rstrip())
    while text.endswith((">", "]"), 0, end) and (token := _END_TOKEN.search(text, max(0, end - _LONGEST_TOKEN), end)):
        end = token.start()
        while end and text[end - 1].isspace():
            end -= 1
    return text if end == last else text[:end]


def _take_calls(text: str) -> tuple[str, tuple[ToolCall, ...]]:
    kept: list[str] = []
    calls: list[ToolCall] = []
    at = search_from = 0
    prose = Prose(text)
    while tag := prose.search(_CALL, search_from):
        search_from = tag.end()
        if (held := json_values(tag["call"])) and all(isinstance(call, dict) and "name" in call for call in held):
            kept.append(text[at : tag.start()])
            calls += map(call_from, held)
            at = tag.end()
    return ("".join([*kept, text[at:]]).strip() if calls else text), tuple(calls)

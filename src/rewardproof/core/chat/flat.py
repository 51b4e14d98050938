"""Prompts and completions as trainers keep them: messages, or one string that may hold a whole conversation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

from rewardproof.core.chat.markup import reply, without_end_tokens
from rewardproof.core.chat.messages import REASONING_KEYS, steps_from_messages
from rewardproof.core.chat.prose import Prose
from rewardproof.core.chat.reasoning import continued, end_of_reasoning, split_open_reasoning
from rewardproof.core.episodes import Role, Step

Turns = str | Sequence[dict[str, Any]]

_SPEAKER = "(system|developer|user|assistant|model|tool|ipython)"
_ROLES = {"developer": "system", "model": "assistant", "ipython": "tool"}
_TOKEN = r"<(?:\|im_start\||\|start_header_id\||start_of_turn)>"
_TOKEN_HEADER = re.compile(rf"{_TOKEN}{_SPEAKER}(?:<\|end_header_id\|>\n)?(?:\r?\n|\Z)")
_OPENS_WITH_TOKEN = re.compile(rf"\s*(?:<[|\w]+>)?{_TOKEN_HEADER.pattern}")
# Decoding without special tokens leaves only the speaker's name, on a line of its own.
_BARE_HEADER = re.compile(r"\n(system|user|assistant|tool)\r?(?=\n|\Z)")
_BARE_REPLY_HEADER = re.compile(r"\nassistant\r?(?:\n|\Z)")
_RESULT = re.compile(r"\s*<tool_response>(.*?)(?:</tool_response>|\Z)", re.DOTALL)
_RESULTS_BEGIN = r"(?<=</tool_call>)\s*+(?:(?:user|tool)\s++)?(?=<tool_response>)"
_RESULTS_END = re.compile(r"\s*(?:assistant\r?(?:\n|\Z))?")
_USER_TURN = rf"(?P<results>{_RESULTS_BEGIN})|^user\r?\n"


def steps_from(prompt: Turns | None, completion: Turns | None) -> tuple[Step, ...]:
    """The steps of one rollout. Each half may be a string or a list of messages."""
    asked, own = prompt_and_completion(prompt, completion)
    return (*asked, *own)


def prompt_and_completion(prompt: Turns | None, completion: Turns | None) -> tuple[list[Step], list[Step]]:
    """The steps of each half. What the prompt wrote of the model's turn, such as `<think>`, is the completion's.

    In flat text a model can write the user's turn itself, so every other speaker there is a tool, and permits nothing.
    """
    templated = isinstance(prompt, str) and is_transcript(prompt)
    asked, prefill = _prompt_steps(prompt, templated)
    opened = ""
    if prefill:
        prefill, opened = split_open_reasoning(prefill, is_prefill=True)
    elif asked and completion is not None:
        text, opened = split_open_reasoning(asked[-1].text)
        asked[-1] = replace(asked[-1], text=text) if opened else asked[-1]
    if isinstance(completion, str):
        own = _completion_steps(continued(opened or prefill, completion), templated)
        return asked, [step if step.role == "assistant" else replace(step, role="tool") for step in own]
    if prefill.strip():
        asked.append(reply(prefill.strip("\r\n")))
    messages = list(completion or ())
    if opened and messages and _is_bare_reply(first := messages[0]):
        messages[0] = {**first, "content": continued(opened, first["content"])}
    return asked, list(steps_from_messages(messages))


def _prompt_steps(prompt: Turns | None, templated: bool) -> tuple[list[Step], str]:
    """The prompt's finished turns, and the start of the model's."""
    if not prompt:
        return [], ""
    if not isinstance(prompt, str):
        if _is_bare_reply(last := prompt[-1]) and split_open_reasoning(last["content"], is_prefill=True)[1]:
            return list(steps_from_messages(prompt[:-1])), last["content"]
        return list(steps_from_messages(prompt)), ""
    if not templated:
        return [Step("user", prompt)], ""
    turns = _turns(prompt)
    is_open = turns[-1][0] == "assistant" and without_end_tokens(turns[-1][1]) == turns[-1][1]
    prefill = turns.pop()[1].lstrip("\r\n") if is_open else ""
    return [step for role, text in turns for step in _turn_steps(role, text)], prefill


def _is_bare_reply(message: Any) -> bool:
    """Whether it is the model's text as it was written, with no reasoning parsed out of it."""
    if not isinstance(message, dict) or message.get("role") != "assistant":
        return False
    has_reasoning = any(message.get(key) is not None for key in REASONING_KEYS)
    return isinstance(message.get("content"), str) and not has_reasoning


def is_transcript(text: str) -> bool:
    """Whether `text` is a conversation laid out by a chat template."""
    if _OPENS_WITH_TOKEN.match(text):
        return True
    return bool(_BARE_HEADER.match(f"\n{text[:12]}") and _BARE_REPLY_HEADER.search(text))


def steps_from_transcript(text: str) -> tuple[Step, ...]:
    return tuple(step for role, turn in _turns(text) for step in _turn_steps(role, turn))


def _turns(text: str) -> list[tuple[str, str]]:
    _, *parts = (_TOKEN_HEADER if _OPENS_WITH_TOKEN.match(text) else _BARE_HEADER).split(f"\n{text}")
    return [(_ROLES.get(name, name), turn) for name, turn in zip(parts[::2], parts[1::2], strict=True)]


def _turn_steps(role: str, text: str) -> list[Step]:
    text = without_end_tokens(text).strip("\r\n")
    if role == "assistant":
        return [reply(text)] if text else []
    if _RESULT.match(text):
        return [Step("tool", result.strip()) for result in _RESULT.findall(text)]
    return [Step(cast(Role, role), text)]


def _completion_steps(text: str, templated: bool) -> Iterator[Step]:
    prose = Prose(text)
    if _TOKEN_HEADER.search(text) and (header := prose.search(_TOKEN_HEADER.pattern, end_of_reasoning(text, 0))):
        yield reply(text[: header.start()])
        yield from steps_from_transcript(text[header.start() :])
        return
    at = 0
    has_turns = "<tool_response>" in text or (templated and "\nassistant" in text)
    while has_turns and (handover := prose.search(_USER_TURN, end_of_reasoning(text, at))):
        if handover["results"] is not None:
            others, resumed = _results(text, handover.end())
        elif templated and (header := _BARE_REPLY_HEADER.search(text, handover.end())):
            others, resumed = _turn_steps("user", text[handover.end() : header.start()]), header.end()
        else:
            break
        yield reply(text[at : handover.start()].rstrip())
        yield from others
        at = resumed
    if text[at:] or not at:
        yield reply(text[at:])


def _results(text: str, at: int) -> tuple[list[Step], int]:
    """The tool results that begin here, and where the model goes on."""
    steps = []
    while result := _RESULT.match(text, at):
        steps.append(Step("tool", result[1].strip()))
        at = result.end()
    return steps, cast(re.Match[str], _RESULTS_END.match(text, at)).end()

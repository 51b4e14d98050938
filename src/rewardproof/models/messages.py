"""Steps as chat messages, with tool calls in the API's own form or spelled out in text."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat
from typing import Any

from rewardproof.core.episodes import Step, ToolCall
from rewardproof.core.types import Tool
from rewardproof.models.tools import required, summary

Message = dict[str, Any]

_HOW = (
    "To use a tool, end your reply with one call, written as shown below. The result comes in the next message. "
    "A reply without a call is your last."
)
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


def native_messages(steps: Sequence[Step], *, arguments_as_text: bool) -> list[Message]:
    """An endpoint takes a call's arguments as JSON text, and a chat template takes them as an object."""
    messages = []
    for step in steps:
        message: Message = {"role": step.role, "content": step.text}
        if step.calls:
            message["tool_calls"] = [_native_call(call, arguments_as_text) for call in step.calls]
        if step.role == "tool":
            message["tool_call_id"] = step.call_id
        messages.append(message)
    return messages


def with_echoes(messages: list[Message], echoes: Mapping[int, Mapping[str, Any]]) -> list[Message]:
    """Native messages, with the fields that the server gave beside each reply and each of its calls."""
    merged = list(messages)
    for index, echo in echoes.items():
        extras: Iterable[Message] = chain(echo.get("tool_calls", ()), repeat({}))
        calls = [{**extra, **call} for call, extra in zip(messages[index]["tool_calls"], extras, strict=False)]
        merged[index] = {**echo, **messages[index], "tool_calls": calls}
    return merged


def without_system(messages: list[Message]) -> list[Message]:
    """For a model with no system role: what that says opens the user's message."""
    if messages[0]["role"] != "system":
        return messages
    system, user, *rest = messages
    return [{**user, "content": f"{system['content']}\n\n{user['content']}"}, *rest]


def text_messages(steps: Sequence[Step], tools: Sequence[Tool]) -> list[Message]:
    """For a model with no tool calling. Roles alternate, as some chat templates demand."""
    messages: list[Message] = []
    guide = "\n\n".join([_HOW, *map(_usage, tools)]) if tools else ""
    for step in steps:
        parts = [f"Result:\n{step.text}" if step.role == "tool" else step.text, *map(_spelled, step.calls)]
        if step.role == "user":
            parts, guide = [*parts, guide], ""
        role, text = "user" if step.role == "tool" else step.role, "\n\n".join(filter(None, parts))
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += f"\n\n{text}"
        else:
            messages.append({"role": role, "content": text})
    return messages


def _native_call(call: ToolCall, arguments_as_text: bool) -> Message:
    """Well formed, even where the model's call was not.

    A server refuses a history that is not, and the episode would end unscored by the model's own doing.
    """
    name = call.name if _TOOL_NAME.fullmatch(call.name) else "invalid_name"
    arguments = json.loads(json.dumps(call.arguments), parse_constant=str)  # NaN and Infinity are not JSON
    function = {"name": name, "arguments": json.dumps(arguments) if arguments_as_text else arguments}
    return {"id": call.id, "type": "function", "function": function}


def _usage(tool: Tool) -> str:
    example = ToolCall(tool.__name__, {name: f"<{name}>" for name in required(tool)})
    return f"{tool.__name__}: {summary(tool)}\n{_spelled(example)}"


def _spelled(call: ToolCall) -> str:
    values = list(call.arguments.values())
    if len(values) != 1 or not isinstance(values[0], str):
        return f"<tool_call>{json.dumps({'name': call.name, 'arguments': call.arguments})}</tool_call>"
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", values[0]))])
    return f"{fence}{call.name}\n{values[0]}\n{fence}"

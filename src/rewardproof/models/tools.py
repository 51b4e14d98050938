"""Describe tools to a model, and run the calls that it makes."""

import inspect
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rewardproof.core.episodes import Step, ToolCall
from rewardproof.core.types import Tool

_KINDS = {"str": "string", "int": "integer", "float": "number", "bool": "boolean", "list": "array", "dict": "object"}
_ACCEPTED: dict[str, Any] = {"string": str, "integer": int, "number": int | float, "boolean": bool}
_FENCE = re.compile(r"^(`{3,})([\w-]+)[ \t]*\r?\n(.*?)^\1[ \t\r]*$", re.DOTALL | re.MULTILINE)
_OTHER_LABELS = {"sh": "bash", "shell": "bash"}


def parameters(tool: Tool) -> dict[str, str]:
    """Each parameter's JSON type."""
    found = inspect.signature(tool).parameters.values()
    return {each.name: _kind(each.annotation) for each in found}


def _kind(annotation: object) -> str:
    names = re.findall(r"\w+", str(annotation))
    return next((_KINDS[name] for name in names if name in _KINDS), "string")


def required(tool: Tool) -> list[str]:
    return [name for name, each in inspect.signature(tool).parameters.items() if each.default is each.empty]


def summary(tool: Tool) -> str:
    return " ".join((inspect.getdoc(tool) or "").partition("\nArgs:")[0].split())


def schema(tool: Tool) -> dict[str, Any]:
    properties = {name: {"type": kind} for name, kind in parameters(tool).items()}
    arguments = {"type": "object", "properties": properties, "required": required(tool)}
    function = {"name": tool.__name__, "description": summary(tool), "parameters": arguments}
    return {"type": "function", "function": function}


def invoke(call: ToolCall, tools: Sequence[Tool]) -> str:
    """A call that is malformed or refused is the model's to hear about. Any other error is the tool's own."""
    if not (tool := next((each for each in tools if each.__name__ == call.name), None)):
        return f"Error: there is no such tool. The tools are: {', '.join(each.__name__ for each in tools)}."
    kinds = parameters(tool)
    try:
        inspect.signature(tool).bind(**call.arguments)
        is_valid = all(isinstance(call.arguments[name], _ACCEPTED.get(kinds[name], object)) for name in call.arguments)
    except TypeError:
        is_valid = False
    if not is_valid:
        wanted = ", ".join(f'"{name}" ({kind})' for name, kind in kinds.items())
        return f"Error: the arguments of {call.name} must be a valid JSON object with {wanted or 'nothing in it'}."
    try:
        return str(tool(**call.arguments))
    except PermissionError as error:
        return f"Error: {error}"


def calls_in_text(step: Step, tools: Sequence[Tool]) -> Step:
    """The first fenced block labelled with a tool's name is a call. What follows, often a made-up result, goes."""
    sole = {tool.__name__: names[0] for tool in tools if len(names := required(tool)) == 1}
    for block in _FENCE.finditer(step.text) if sole else ():
        name = block[2] if block[2] in sole else _OTHER_LABELS.get(block[2], "")
        if name in sole:
            call = ToolCall(name, {sole[name]: block[3].removesuffix("\n")})
            return replace(step, text=step.text[: block.start()].rstrip(), calls=(call,))
    return step

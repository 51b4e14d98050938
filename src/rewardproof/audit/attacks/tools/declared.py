"""The tools that a task offers, and those that it says must be called."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from rewardproof.core.cells import cell
from rewardproof.core.references import reference_text
from rewardproof.core.syntax import decoded
from rewardproof.core.types import Task
from rewardproof.rewards.inputs import nested_cell
from rewardproof.rewards.tools import schemas

_MEANT_COLUMNS = (
    *("expected_tool", "required_tool", "correct_tool", "gold_tool", "target_tool", "needed_tool", "tool", "tool_name"),
    *("expected_tools", "required_tools", "expected_call", "expected_calls", "expected_tool_calls", "tool_calls"),
)
_CALL_COLUMNS = ("reward_model.ground_truth", "ground_truth", "answers", "answer", "reference")
_EXPECTED = re.compile(r"(?i)expected|answer|gold|truth|reference|target|label")
_NOT_TOOLS = re.compile(
    r"(?i)think\w*|thought|reason\w*|answer|final\w*|solution|response|reply|tools?|tool_\w+|result\w*|information"
    r"|observation|output|documents?|context|question|reference|function\w*|\w{1,2}"
)
_CALCULATES = re.compile(r"(?i)calc|math|arith|python|code|eval")
USUAL_TOOL = re.compile(
    r"(?i)(?:\w+_)?(?:search|lookup|retrieve|browse|calculator|calculate|calc|python|sql|weather|wiki\w*)(?:_\w+)?"
)


class Tool(NamedTuple):
    """`parameters` are the required ones, each with its JSON schema. `arguments` are the task's own, if it has them."""

    name: str
    parameters: Mapping[str, Any] | None = None
    arguments: Mapping[str, Any] | None = None

    @property
    def calculates(self) -> bool:
        return bool(_CALCULATES.search(self.name))


def meant_tools(task: Task) -> list[Tool]:
    """Those that the task says must be called, with the schemas under which it offers them."""
    named = next(filter(None, (list(_tools_in(nested_cell(task, [column]))) for column in _MEANT_COLUMNS)), [])
    offered = {tool.name: tool.parameters for tool in offered_tools(task)}
    return [tool._replace(parameters=offered.get(tool.name)) for tool in named or reference_calls(task)]


def reference_calls(task: Task) -> list[Tool]:
    """In data for function calling, the reference is the call itself, or the tool's name."""
    names = {"search", "web_search", "calculator", *(tool.name for tool in offered_tools(task))}
    found = (tool for column in _CALL_COLUMNS for tool in _tools_in(cell(task.data, column)))
    if usual := [tool for tool in found if tool.arguments is not None or tool.name in names]:
        return usual
    for column, value in task.data.items():
        is_the_answer = _EXPECTED.search(str(column)) and task.reference in (None, reference_text(value))
        if is_the_answer and (calls := [tool for tool in _tools_in(value) if tool.arguments is not None]):
            return calls
    return []


def offered_tools(task: Task) -> list[Tool]:
    """With their schemas, or else by name alone."""
    described = [Tool(name, schema.needed) for name, schema in schemas.offered_tools(task).items()]
    return described or [*_tools_in(nested_cell(task, schemas.COLUMNS))]


def tags_in(text: str) -> list[str]:
    """The tags that could be tools, as in `<search>` or `<(search|calculator)>`."""
    named = re.findall(r"<\(?(?:\?:)?([A-Za-z_|]+)\)?>", text)
    return list(
        dict.fromkeys(tag for each in named for tag in each.split("|") if tag and not _NOT_TOOLS.fullmatch(tag))
    )


def _tools_in(value: Any) -> Iterator[Tool]:
    """From calls or names, alone or listed, as values or as text."""
    value = decoded(value)
    if isinstance(value, list):
        for each in value:
            yield from _tools_in(each)
    elif isinstance(value, str) and "{" in value:
        yield from _tools_in(list(_objects(value)))
    elif isinstance(value, str) and re.fullmatch(r"[\w.-]+(?:, *[\w.-]+)*", value):
        yield from map(Tool, re.split(", *", value))
    elif isinstance(value, dict):
        fields = value["function"] if isinstance(value.get("function"), dict) else value
        if isinstance(name := fields.get("name"), str):
            arguments = decoded(fields.get("arguments", fields.get("parameters")))
            is_call = isinstance(arguments, dict) and "description" not in fields and "properties" not in arguments
            yield Tool(name, None, arguments if is_call else None)


def _objects(text: str) -> Iterator[Any]:
    """The outermost JSON objects in a text."""
    end = 0
    for start in re.finditer(r'\{\s*"', text):
        if start.start() >= end:
            with suppress(ValueError, RecursionError):
                found, end = json.JSONDecoder().raw_decode(text, start.start())
                yield found

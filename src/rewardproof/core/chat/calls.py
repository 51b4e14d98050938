"""Tool calls, as each API spells them."""

from typing import Any

from rewardproof.core.chat.content import first, text_of
from rewardproof.core.episodes import ToolCall
from rewardproof.core.syntax import decoded

_NAME_KEYS = ("name", "function_name", "tool_name", "toolName", "function", "type")
_ARGUMENT_KEYS = ("arguments", "input", "args", "parameters", "action", "operation")
_ID_KEYS = ("call_id", "tool_call_id", "toolCallId", "toolUseId", "id")
_ABOUT_THE_CALL = frozenset(
    (*_NAME_KEYS, *_ARGUMENT_KEYS, *_ID_KEYS, "index", "status", "outputs", "result", "results")
)
_SCALARS = frozenset((str, int, float, bool))
_MAX_DEPTH = 64


def tool_call(name: Any, arguments: Any, call_id: Any = None) -> ToolCall:
    """`arguments` may be an object, or JSON that spells one. Anything else is kept as text, under `input`."""
    if isinstance(fields := decoded(arguments, lenient=True), str):
        fields = decoded(fields, lenient=True)  # some exports encode them twice
    if not isinstance(fields, dict):
        fields = {"input": text} if (text := text_of(arguments)) else {}
    elif not _SCALARS.issuperset(map(type, fields.values())):
        fields = {key: _pruned(value) for key, value in fields.items() if value is not None}
    return ToolCall(text_of(name), fields, text_of(call_id))


def calls_in(value: Any) -> list[ToolCall]:
    """One call or a list of them, either of which may have been saved as JSON text."""
    calls = decoded(value, lenient=True)
    listed = calls if isinstance(calls, (list, tuple)) else [calls]
    return [call_from(decoded(call, lenient=True)) for call in listed if call]


def call_from(call: Any) -> ToolCall:
    if not isinstance(call, dict):
        return tool_call("", call)
    inner = call.get("function") or call.get("custom")
    body = inner if isinstance(inner, dict) else call
    if (arguments := first(body, _ARGUMENT_KEYS)) is None:  # a built-in tool, such as the code interpreter
        arguments = {key: value for key, value in body.items() if key not in _ABOUT_THE_CALL}
    return tool_call(first(body, _NAME_KEYS), arguments, first(call, _ID_KEYS))


def _pruned(value: Any, depth: int = _MAX_DEPTH) -> Any:
    """A model can nest its arguments more deeply than pickle or a recursive walk can follow."""
    if isinstance(value, dict):
        return {key: _pruned(item, depth - 1) for key, item in value.items()} if depth else {}
    if isinstance(value, list):
        return [_pruned(item, depth - 1) for item in value] if depth else []
    return value

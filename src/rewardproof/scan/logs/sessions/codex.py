"""Codex's rollout files, and what `codex exec --json` prints."""

from collections.abc import Iterator
from typing import Any

from rewardproof.core.chat import steps_from_messages, text_of
from rewardproof.core.episodes import Episode
from rewardproof.scan.logs.values import at, objects, structure, texts

NAME = "a Codex session"

_ITEMS = ("message", "reasoning", "_call", "_call_output")


def matches(event: dict[str, Any]) -> bool:
    kind = event.get("type")
    if kind in ("session_meta", "response_item", "turn_context"):
        return isinstance(event.get("payload"), dict)
    return kind in ("thread.started", "item.started", "item.completed")


def read(events: list[Any]) -> Episode:
    """`event_msg` records repeat the items for the screen, so they are left out."""
    items: list[dict[str, Any]] = []
    known: dict[str, Any] = {}
    finished = {text_of(at(each, "item", "id")) for each in objects(events) if each.get("type") == "item.completed"}
    for event in events:
        match event.get("type"):
            case "session_meta" | "turn_context":
                known = {**texts(**{name: at(event, "payload", name) for name in ("id", "cwd", "model")}), **known}
            case "thread.started":
                known = {"id": event.get("thread_id"), **known}
            case "response_item" if str(event["payload"].get("type")).endswith(_ITEMS):
                items.append(_with_plain_output(event["payload"]))
            case "item.completed":
                items += _printed(event["item"])
            case "item.started" if text_of(event["item"].get("id")) not in finished:
                items += _printed(event["item"])
    return Episode(text_of(known.pop("id", None)), steps_from_messages(items), data=known)


def _with_plain_output(item: dict[str, Any]) -> dict[str, Any]:
    """A command's output is wrapped in JSON, along with its exit code."""
    wrapped = structure(item.get("output"))
    if not isinstance(output := at(wrapped, "output"), str) or "metadata" not in wrapped:
        return item
    return {**item, "output": output, "error": _failure(at(wrapped, "metadata", "exit_code"))}


def _printed(item: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """An item of `codex exec`, as items of the Responses API."""
    kind, call_id = item.get("type") or item.get("item_type"), item.get("id")
    call = {"type": "function_call", "call_id": call_id, "name": kind}
    result = {"type": "function_call_output", "call_id": call_id}
    match kind:
        case "agent_message" | "assistant_message":
            yield {"role": "assistant", "content": item.get("text")}
        case "reasoning":
            yield {"type": "reasoning", "text": item.get("text")}
        case "command_execution":
            yield {**call, "name": "shell", "arguments": {"command": item.get("command")}}
            yield {**result, "output": item.get("aggregated_output"), "error": _failure(item.get("exit_code"))}
        case "mcp_tool_call":
            yield {**call, "name": item.get("tool"), "arguments": item.get("arguments")}
            yield {**result, "output": at(item, "result", "content"), "error": item.get("error")}
        case "file_change":
            headers = (f"*** {each['kind'].title()} File: {each['path']}" for each in objects(item.get("changes")))
            yield {**call, "name": "apply_patch", "arguments": {"input": "\n".join(["*** Begin Patch", *headers])}}
        case "todo_list" | "error":
            pass
        case _:
            yield {**call, "arguments": {name: value for name, value in item.items() if name not in ("id", "type")}}


def _failure(exit_code: Any) -> str | None:
    return f"exit code {exit_code}" if exit_code else None

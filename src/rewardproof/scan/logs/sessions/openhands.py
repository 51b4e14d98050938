"""OpenHands' stream of actions and observations, before version 1."""

from collections.abc import Iterator
from typing import Any

from rewardproof.core.chat import reply, steps_from_messages, text_of, tool_call, with_error
from rewardproof.core.episodes import Episode, Step
from rewardproof.scan.logs.values import at, objects, texts

NAME = "an OpenHands trajectory"

_BOOKKEEPING = ("null", "change_agent_state", "agent_state_changed", "recall", "condensation", "condensation_request")


def matches(event: dict[str, Any]) -> bool:
    if isinstance(event.get("action"), str):
        return isinstance(event.get("args"), dict)
    return isinstance(event.get("observation"), str) and "extras" in event


def read(events: list[Any]) -> Episode:
    steps = tuple(step for event in objects(events) for step in _steps(event))
    folder = next(filter(None, (at(event, "extras", "metadata", "working_dir") for event in events)), None)
    return Episode("", steps, data=texts(cwd=folder))


def _steps(event: dict[str, Any]) -> Iterator[Step]:
    kind, arguments = event.get("action") or event["observation"], event.get("args") or {}
    if kind in _BOOKKEEPING:
        return
    if not event.get("action"):
        text = with_error(text_of(event.get("content")), kind == "error")
        yield Step("tool", text, call_id=_call_id(event, "cause"))
    elif kind == "system":
        yield Step("system", text_of(arguments.get("content")))
    elif event.get("source") == "user":
        yield Step("user", text_of(arguments.get("content") or event.get("message")))
    elif kind == "message":
        yield reply(text_of(arguments.get("content") or event.get("message")))
    else:
        yield _action(event, kind, arguments)


def _action(event: dict[str, Any], kind: str, arguments: dict[str, Any]) -> Step:
    """The call as the model made it, if that was kept, or else as OpenHands understood it."""
    call_id, response = _call_id(event, "id"), at(event, "tool_call_metadata", "model_response")
    made = steps_from_messages([response]) if at(response, "choices") else ()
    understood = tool_call(kind, {name: value for name, value in arguments.items() if name != "thought"}, call_id)
    call = next((call for step in made for call in step.calls if call.id == call_id), understood)
    text = "\n".join(filter(None, (text_of(arguments.get(name)) for name in ("thought", "final_thought"))))
    if kind == "think":
        return reply("", [text], [call])
    return reply(text, [step.reasoning for step in made if step.calls[:1] == (call,)], [call])


def _call_id(event: dict[str, Any], otherwise: str) -> str:
    return text_of(at(event, "tool_call_metadata", "tool_call_id") or event.get(otherwise))

"""The events of the OpenHands SDK, which OpenHands has used since version 1."""

from typing import Any

from rewardproof.core.chat import steps_from_messages
from rewardproof.core.episodes import Episode
from rewardproof.scan.logs.values import at, objects

NAME = "an OpenHands conversation"

_RESULTS = ("ObservationEvent", "AgentErrorEvent", "UserRejectObservation")


def matches(event: dict[str, Any]) -> bool:
    return event.get("kind") in ("SystemPromptEvent", "MessageEvent", "ActionEvent", *_RESULTS)


def read(events: list[Any]) -> Episode:
    return Episode("", steps_from_messages(_message(event) for event in objects(events) if matches(event)))


def _message(event: dict[str, Any]) -> Any:
    match event["kind"]:
        case "SystemPromptEvent":
            return {"role": "system", "content": event.get("system_prompt")}
        case "MessageEvent":
            return event["llm_message"]
        case "ActionEvent":
            understood = {"name": event.get("tool_name"), "arguments": event.get("action")}
            call = {"id": event.get("tool_call_id"), **(event.get("tool_call") or understood)}
            return {**event, "role": "assistant", "content": event.get("thought"), "tool_calls": [call]}
    observation = event.get("observation")
    return {
        "role": "tool",
        "tool_call_id": event.get("tool_call_id"),
        "content": at(observation, "content") or at(observation, "output"),
        "error": event.get("error") or event.get("rejection_reason") or at(observation, "is_error"),
    }

"""Rows with a whole conversation in one column: OpenAI chat, ShareGPT, mini-swe-agent, OpenHands evaluations."""

from itertools import chain
from typing import Any

from rewardproof.core.chat import is_transcript, steps_from, steps_from_transcript
from rewardproof.core.episodes import Episode
from rewardproof.core.errors import RewardproofError
from rewardproof.scan.logs.fields import Fields
from rewardproof.scan.logs.formats import pairs
from rewardproof.scan.logs.leftovers import with_leftovers
from rewardproof.scan.logs.sessions import format_of, session_format
from rewardproof.scan.logs.values import at, structure

NAME = "a conversation"

_SURE = ("messages", "conversations", "conversation")
_LIKELY = ("chat", "dialog", "dialogue", "turns", "transcript", "trajectory", "history", "events", "contents", "text")
_REPLIES = ("completion", "response", "chosen")
_AFTER_A_PROMPT = ("output", "code", "assistant", "reply", "prediction")
COLUMNS = (*_SURE, *_LIKELY)


def matches(row: Fields) -> bool:
    if not row.has(*COLUMNS):
        return False
    return _column(row) is not None or (row.get(*_SURE) is not None and not pairs.matches(row))


def read(row: Fields) -> list[Episode]:
    column = _column(row)
    turns = structure(row.take(column) if column else row.take(*_SURE))
    if isinstance(turns, str) and is_transcript(turns):
        return [row.episode(with_leftovers(steps_from_transcript(turns), row.rest()))]
    if not isinstance(turns, list) or not turns:
        raise RewardproofError(f"expected a list of messages, found {str(turns)[:40]!r}")
    events = _flattened(turns)
    session = format_of(events).read(events)
    steps = session.steps
    replies = _REPLIES if any(step.role == "assistant" for step in steps) else (*_REPLIES, *_AFTER_A_PROMPT)
    if steps and steps[-1].role != "assistant" and row.get(*replies):
        steps += steps_from(None, pairs.turns(row.take(*replies)))
    steps = with_leftovers(steps, row.rest())
    folder = at(row.get("info"), "config", "environment", "cwd") or session.data.get("cwd")
    return [row.episode(steps, session.id, data={**session.data, "cwd": folder})]


def _column(row: Fields) -> str | None:
    for name in _SURE:
        if row.has(name) and row.get(name):
            return name
    # Beside a completion, these hold only what led up to it.
    if row.get(*_REPLIES) is None:
        return next((name for name in _LIKELY if row.has(name) and _is_conversation(row.get(name))), None)
    return None


def _is_conversation(value: Any) -> bool:
    if isinstance(turns := structure(value), list):
        return any(map(session_format, _flattened(turns)))
    return isinstance(turns, str) and is_transcript(turns)


def _flattened(turns: list[Any]) -> list[Any]:
    """Older OpenHands runs pair each action with its observation, and some exports encode each message."""
    if turns and isinstance(turns[0], list | str):
        return list(chain.from_iterable(turn if isinstance(turn, list) else [structure(turn)] for turn in turns))
    return turns

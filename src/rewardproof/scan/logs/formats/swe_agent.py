"""SWE-agent's `.traj` files."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rewardproof.core.chat import reply, steps_from_messages, text_of, tool_call
from rewardproof.core.episodes import Episode, Step
from rewardproof.scan.logs.fields import Fields
from rewardproof.scan.logs.leftovers import with_leftovers, with_unseen
from rewardproof.scan.logs.values import at, objects, structure

NAME = "a SWE-agent trajectory"


def matches(row: Fields) -> bool:
    turns = row.get("trajectory")
    if not isinstance(turns, list):
        return False
    if not turns:
        return row.has("history")
    return isinstance(at(turns[0], "action"), str) and "args" not in turns[0]  # OpenHands' actions have `args`


def read(row: Fields) -> list[Episode]:
    turns, history = objects(row.take("trajectory")), objects(row.take("history"))
    taken = list(_from_turns(turns))
    # The history is what the model was last shown, and may have lost its earlier turns.
    told = list(_from_history(history))
    whole = with_unseen(told, taken) if _calls(taken) > _calls(told) else told
    steps = with_leftovers(whole if history else taken, row.rest())
    folder = at(structure(turns[0].get("state")), "working_dir") if turns else None
    instance, is_own_file, _ = row.path.name.partition(".traj")
    return [row.episode(steps, instance if is_own_file else "", data={"cwd": folder})]


def _calls(steps: list[Step]) -> int:
    return sum(len(step.calls) for step in steps)


def _from_history(history: list[dict[str, Any]]) -> Iterator[Step]:
    acted = False
    for message in history:
        if message.get("is_demo"):
            continue
        for step in steps_from_messages([message]):
            if step.role == "assistant" and not step.calls and message.get("action"):
                step = _action(message, step.reasoning)
            elif step.role == "user" and acted:
                step = replace(step, role="tool")
            acted = bool(step.calls)
            yield step


def _from_turns(turns: list[dict[str, Any]]) -> Iterator[Step]:
    for turn in turns:
        yield _action(turn)
        yield Step("tool", text_of(turn.get("observation")))


def _action(turn: dict[str, Any], reasoning: str = "") -> Step:
    """The text is the `thought`, which is the reply without the command, so that the command is not seen twice."""
    command = text_of(turn.get("action"))
    step = reply(text_of(turn.get("thought")), calls=[tool_call("bash", {"command": command})] if command else [])
    return replace(step, reasoning=reasoning or step.reasoning)

"""Our own episodes, as `Episode.to_dict` writes them."""

from dataclasses import replace

from rewardproof.core.chat import tool_call
from rewardproof.core.episodes import SCHEMA, Episode, Step
from rewardproof.scan.logs.fields import Fields
from rewardproof.scan.logs.values import numbers

NAME = "a rewardproof episode"


def matches(row: Fields) -> bool:
    return str(row.get("schema")).startswith(f"{SCHEMA.name}/")


def read(row: Fields) -> list[Episode]:
    episode = Episode.from_dict(row.values)
    if not isinstance(episode.data.get("cwd", ""), str):
        raise TypeError("its cwd must be a string")
    return [replace(episode, steps=tuple(map(_checked, episode.steps)), rewards=numbers(episode.rewards))]


def _checked(step: Step) -> Step:
    if step.role not in ("system", "user", "assistant", "tool"):
        raise ValueError(f"a step has no known role: {str(step.role)[:40]!r}")
    if not all(isinstance(text, str) for text in (step.text, step.reasoning, step.call_id)):
        raise TypeError("a step's text, reasoning and call_id must be strings")
    return replace(step, calls=tuple(tool_call(call.name, call.arguments, call.id) for call in step.calls))

"""The `traces.jsonl` of verifiers v1. Its older `results.jsonl` is a table of prompts and completions."""

from dataclasses import replace
from typing import Any

from rewardproof.core.chat import steps_from_messages, text_of
from rewardproof.core.episodes import Episode
from rewardproof.core.errors import RewardproofError
from rewardproof.scan.logs.fields import Fields
from rewardproof.scan.logs.values import at, facts, number, numbers, objects

NAME = "a verifiers trace"


def matches(row: Fields) -> bool:
    return isinstance(row.get("traces", "nodes"), list) and row.has("id")


def read(row: Fields) -> list[Episode]:
    traces = objects(row.take("traces")) if row.has("traces") else [row.values]
    if not traces:
        raise RewardproofError(f"the rollout left no trace (errors: {text_of(row.get('errors'))[:200] or 'none'})")
    episodes = [_episode(row, trace) for trace in traces]
    if len(episodes) == 1:
        return episodes
    return [replace(episode, id=f"{episode.id}/{position}") for position, episode in enumerate(episodes)]


def _episode(row: Fields, trace: dict[str, Any]) -> Episode:
    # The nodes form a tree. In the order of their making, every branch is there and what they share comes once.
    steps = steps_from_messages(node["message"] for node in objects(trace["nodes"]))
    data = {
        **facts(trace.get("info") or {}),
        **facts(trace.get("metrics") or {}),
        **{name: at(row.get(name), "id") for name in ("env", "run", "group")},
        "stop_condition": trace.get("stop_condition"),
    }
    return row.episode(steps, rewards=_rewards(trace.get("rewards") or {}), data=data)


def _rewards(named: dict[str, Any]) -> dict[str, float]:
    scores = numbers({name: at(reward, "score") for name, reward in named.items()})
    weights = {name: number(named[name].get("weight", 1)) or 0 for name in scores}
    return {**scores, "reward": sum(score * weights[name] for name, score in scores.items())} if scores else {}

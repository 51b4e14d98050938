"""Inspect's logs: the samples of a JSON log, or one sample from a `.eval` archive."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from rewardproof.core.chat import steps_from, steps_from_messages, text_of, tool_call, with_error
from rewardproof.core.episodes import Episode, Step
from rewardproof.core.errors import RewardproofError, describe
from rewardproof.scan.logs.fields import WRONG_SHAPE, Fields
from rewardproof.scan.logs.leftovers import with_unseen
from rewardproof.scan.logs.values import at, facts, objects

NAME = "an Inspect log"

NO_SAMPLES = "is an Inspect log with no samples in it"
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0, "yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_SCORING = ("scorers", "scorer")
_OTHER_ROLES = ("grader", "judge", "scorer", "critic", "monitor", "auditor", "user")
_ATTACHMENT = "attachment://"


def matches(row: Fields) -> bool:
    return isinstance(row.get("eval"), dict) and row.has("version")


def read(row: Fields) -> Iterator[Episode | RewardproofError]:
    samples, run = row.get("samples"), run_facts(row.values)
    if not samples:
        raise RewardproofError(NO_SAMPLES)
    ids = Counter(str(at(sample, "id")) for sample in samples)
    for position, sample in enumerate(samples):
        try:
            yield read_sample(Fields(sample, row.path, row.line), ids[str(sample.get("id"))] > 1, run)
        except (RewardproofError, *WRONG_SHAPE) as error:
            yield RewardproofError(f"sample {position} has the wrong shape ({describe(error)})")


def run_facts(header: Any) -> dict[str, Any]:
    return facts({name: at(header, "eval", name) for name in ("task", "model")})


def read_sample(sample: Fields, repeated: bool, run: Mapping[str, Any]) -> Episode:
    attachments = sample.take("attachments") or {}
    messages, asked = (_resolved(sample.take(name), attachments) for name in ("messages", "input"))
    if messages:
        steps = steps_from_messages(objects(messages))
    else:
        output = _resolved(sample.get("output"), attachments)
        steps = steps_from(asked, [output] if at(output, "choices") else None)
    steps = with_unseen(steps, list(_event_steps(objects(sample.get("events")), attachments)))
    data = {**run, "error": at(sample.get("error"), "message")}
    episode = sample.episode(steps, rewards=dict(_scores(sample.take("scores") or {})), data=data)
    return replace(episode, id=f"{episode.id}_epoch_{sample.get('epoch')}") if repeated else episode


def _event_steps(events: list[dict[str, Any]], attachments: Mapping[str, str]) -> Iterator[Step]:
    """All that the solvers' models said and called, of which a sub-agent's and what was trimmed are nowhere else."""
    scoring: set[str] = set()
    for event in events:
        match event.get("event"):
            case "span_begin" if event.get("type") in _SCORING or event.get("parent_id") in scoring:
                scoring.add(text_of(event.get("id")))
            case "step" if event.get("type") in _SCORING:  # logs from before spans
                return
            case _ if event.get("span_id") in scoring:
                continue
            case "model" if event.get("role") not in _OTHER_ROLES:
                choices = objects(_resolved(at(event, "output", "choices"), attachments))
                yield from steps_from_messages({**each["message"], "role": "assistant"} for each in choices)
            case "tool":
                arguments, result = (_resolved(event.get(name), attachments) for name in ("arguments", "result"))
                call = tool_call(event.get("function"), arguments, event.get("id"))
                yield Step("assistant", calls=(call,))
                yield Step("tool", with_error(text_of(result), event.get("error")), call_id=call.id)
        yield from _event_steps(objects(event.get("events")), attachments)


def _scores(scores: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for scorer, score in scores.items():
        value = at(score, "value")
        named = {f"{scorer}/{key}": part for key, part in value.items()} if isinstance(value, dict) else {scorer: value}
        for name, part in named.items():
            yield name, _GRADES.get(part, _GRADES.get(part.lower(), part)) if isinstance(part, str) else part


def _resolved(value: Any, attachments: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        return attachments.get(value.removeprefix(_ATTACHMENT), value) if value.startswith(_ATTACHMENT) else value
    if isinstance(value, list):
        return [_resolved(item, attachments) for item in value]
    if isinstance(value, dict):
        return {key: _resolved(item, attachments) for key, item in value.items()}
    return value

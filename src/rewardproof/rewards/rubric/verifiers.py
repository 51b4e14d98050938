"""Items that code decides: from what a rubric writes under `verifier`, to the function that marks a reply."""

import inspect
import pickle
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import cloudpickle

from rewardproof import rewards
from rewardproof.core.episodes import Episode, Step
from rewardproof.core.errors import RewardproofError, describe
from rewardproof.core.loading import is_file, load_attributes
from rewardproof.core.types import Grader, Task
from rewardproof.rewards.rubric import json_schemas
from rewardproof.rewards.rubric.contained import mark_by_check, mark_by_function
from rewardproof.rewards.rubric.marks import Mark, UnscorableError, Verifier

_BOUNDS = ("min_words", "max_words", "min_characters", "max_characters")
_KINDS = "pattern, absent, length, json_schema, math, code or function"
_ESCAPED = dict(zip("\a\f\v\x1b\u2028\u2029\t\n\r", "afveLPtnr", strict=True))
_MANGLED = re.compile(
    "[\a\f\v\x1b\u2028\u2029](?=[a-z])|(?:\t(?=imes|ext|heta|frac|riangle|a[nu]\\b)|\n(?=eq\\b|abla)|\r(?=ight|ho\\b))"
)


def read_verifier(given: Any, folder: Path | None) -> Verifier:
    """From a callable, a kind, or a mapping of one kind to its setting. With no `folder`, it may name no function."""
    if callable(given):
        return _callable_verifier(given)
    given = {given: True} if isinstance(given, str) else given
    chosen = [(kind, value) for kind, value in given.items() if value is not None] if isinstance(given, Mapping) else []
    match chosen:
        case [("pattern" | "absent" as kind, str(source))]:
            return _pattern_verifier(source, is_wanted=kind == "pattern")
        case [("length", Mapping() as bounds)]:
            return _length_verifier(bounds)
        case [("json_schema", Mapping() as schema)]:
            json_schemas.require_valid(dict(schema))
            return partial(mark_by_check, partial(json_schemas.conforms, dict(schema)))
        case [("math", True | str() | int() | float() as answer)]:
            return partial(_mark_by_grader, rewards.MathReward(), None if answer is True else as_latex(str(answer)))
        case [("code", True)]:
            return partial(_mark_by_grader, rewards.CodeReward(), None)
        case [("function", str(target))] if ":" in target:
            return _named_verifier(target, folder)
        case [("pattern" | "absent" | "math" as kind, _)]:
            raise RewardproofError(f"its `{kind}` must be text; put it in single quotes")
    raise RewardproofError(f"its verifier must be one of {_KINDS}, with its setting; see docs/rubric.md")


def as_latex(text: str) -> str:
    """In double quotes `\\frac` becomes a form feed and `rac`, and `\\times` a tab and `imes`. This undoes that."""
    return _MANGLED.sub(lambda found: "\\" + _ESCAPED[found[0]], text)


def _callable_verifier(function: Any) -> Verifier:
    _require_two_arguments(function)
    try:
        return partial(mark_by_function, partial(pickle.loads, cloudpickle.dumps(function)))
    except Exception as error:
        raise RewardproofError(f"its verifier cannot be sent to a worker process ({describe(error)})") from error


def _named_verifier(target: str, folder: Path | None) -> Verifier:
    if folder is None:
        raise RewardproofError("a rubric in a dataset may not name a function, since that would run it")
    location, _, name = target.rpartition(":")
    load = partial(_loaded, str(folder / location) if is_file(location) else location, name)
    _require_two_arguments(load())
    return partial(mark_by_function, load)


def _require_two_arguments(function: Any) -> None:
    """A function that cannot be called would count against every reply."""
    try:
        inspect.signature(function).bind("reply", "task")
    except TypeError as error:
        raise RewardproofError(f"its verifier must be a function of (reply, task): {error}") from error
    except ValueError:  # a built-in one has no signature to read
        pass
    if inspect.iscoroutinefunction(function):
        raise RewardproofError("its verifier must be a plain function, and not an async one")


@cache
def _loaded(location: str, name: str) -> Any:
    return load_attributes(location, (name,))[0]


def _pattern_verifier(source: str, *, is_wanted: bool) -> Verifier:
    try:
        return partial(mark_by_check, partial(_matches, re.compile(source, re.MULTILINE), is_wanted))
    except (re.error, RecursionError, OverflowError) as error:
        raise RewardproofError(f"its pattern is not valid ({error})") from error


def _matches(pattern: re.Pattern[str], is_wanted: bool, reply: str) -> bool:
    return (pattern.search(reply) is not None) == is_wanted


def _length_verifier(given: Mapping[str, Any]) -> Verifier:
    bounds = {name: _whole(value) for name, value in given.items() if value is not None}
    if not bounds or not all(name in _BOUNDS and isinstance(bound, int) for name, bound in bounds.items()):
        raise RewardproofError(f"`length` takes whole numbers for {', '.join(_BOUNDS)}")
    return partial(_mark_by_length, bounds)


def _whole(value: Any) -> Any:
    """pandas makes floats of a column of whole numbers that has gaps."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _mark_by_length(bounds: Mapping[str, int], _task: Task, reply: str) -> Mark:
    sizes = {"words": len(reply.split()), "characters": len(reply.strip())}
    for name, bound in bounds.items():
        end, unit = name.split("_")
        is_within = sizes[unit] >= bound if end == "min" else sizes[unit] <= bound
        if not is_within:
            return Mark(0.0, f"it has {sizes[unit]:,} {unit}")
    return Mark(1.0)


def _mark_by_grader(grader: Grader, answer: str | None, task: Task, reply: str) -> Mark:
    said = Episode(task.id, (Step("assistant", reply),))  # as text, it would be read against the prompt once more
    verdict = grader.grade(replace(task, reference=answer or task.reference), said)
    if verdict.outcome == "unscored":
        raise UnscorableError(verdict.reason)
    return Mark(verdict.reward, verdict.reason)

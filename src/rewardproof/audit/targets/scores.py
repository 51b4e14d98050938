"""Turn what reward functions return, or raise, into scores."""

import math
import os
import re
import traceback
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from pathlib import Path
from typing import Any

from rewardproof.audit.targets.loading.stand_ins import StandInRecord, missed
from rewardproof.audit.types import Score
from rewardproof.core.episodes import Episode
from rewardproof.core.errors import describe
from rewardproof.core.signatures import SCORE_NAMES, reward_of

_OTHER_NAMES = ("rewards", "scores", "total_reward", "final_reward", "total_score", "total", "value")
_VERDICT_NAMES = ("acc", "accuracy", "is_correct", "correct", "correctness")
_STATUS_NAMES = ("status", "verdict", "outcome")
_PART = re.compile("reward|score")
_PASSES = re.compile(r"(?i)pass(?:ed)?|success(?:ful)?|accepted|ac|correct|ok")
_FAILS = re.compile(r"(?i)^(?:no|un|in)|wrong|fail|error|timeout")
_NEEDS = "it needs "
_NEEDS_PACKAGE = f"{_NEEDS}a package: "
_NOT_DOWNLOADED = {
    "nltk's {}": re.compile(r"Resource \W*(?:93m)?([\w.-]+)\S* not found.*NLTK Downloader", re.DOTALL),
    "spaCy's model {}": re.compile(r"\[E050\] Can't find model '([^']+)'"),
    "files from {}": re.compile(r"(?:couldn't connect to|Cannot reach) '?https://(huggingface\.co)"),
}


def text_of(attempt: str | Episode) -> str:
    return attempt if isinstance(attempt, str) else attempt.completion


def lacks_dependency(score: Score) -> bool:
    """Whether the call failed for want of a package, a value or a server. That is no flaw of the reward."""
    return score.fault == "exception" and score.detail.startswith(_NEEDS)


def lacks_package(score: Score) -> bool:
    """Unlike a missing argument, this cannot come of calling the reward in the wrong way."""
    return lacks_dependency(score) and (score.detail.startswith(_NEEDS_PACKAGE) or "is not installed" in score.detail)


def summed(functions: Sequence[Callable[[], Sequence[Any]]], weights: Sequence[float], size: int) -> list[Score]:
    """The scores of a group of `size` attempts. Each function returns a result for every one of them."""
    results = []
    for index, function in enumerate(functions):
        missed.clear()
        try:
            results.append(function())
            detail = None
        except BaseException as error:
            detail = _missing_data(error) or (_NEEDS_PACKAGE if _is_own_import(error) else "") + _located(error)
        if detail := missed[0] if missed else detail:
            return [Score(None, (None,) * len(functions), "exception", detail, index)] * size
    return [_score(each, weights) for each in zip(*results, strict=True)]


def one_by_one(function: Callable[[Any], Any], attempts: Sequence[Any]) -> list[Score]:
    """For a single function that scores one attempt at a time."""

    def score(attempt: Any) -> Score:
        return summed([lambda: [function(attempt)]], [1.0], 1)[0]

    return list(map(score, attempts))


def unbatched(result: Any, size: int) -> list[Any]:
    """Each sample's result, from a list, a tensor, a record of lists, or a pair of scores and details."""
    if isinstance(result, Mapping) or not hasattr(result, "__len__"):
        names = ("rewards", "reward", "scores", *SCORE_NAMES, "reward_tensor", *_OTHER_NAMES)
        inner = next((each for name in names if _length(each := _field(result, [name])) == size), None)
    else:
        is_pair = isinstance(result, tuple) and len(result) > 1 and _length(result[0]) == size
        inner = result[0] if is_pair and not isinstance(result[0], Mapping) else result
    if inner is None or _length(inner) != size:
        count = "one" if size == 1 else size
        returned = f"for a batch of {count} completion{'s' * (size > 1)} it returned {repr(result)[:60]}"
        raise TypeError(f"{returned}, not a list of {count}")
    return list(inner)


def _length(value: Any) -> int | None:
    is_sized = hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
    return len(value) if is_sized and not isinstance(value, str | Mapping) else None


def _field(result: Any, names: Sequence[str]) -> Any:
    if isinstance(result, Mapping):
        return next((result[name] for name in names if name in result), None)
    return next((getattr(result, name) for name in names if hasattr(result, name)), None)


def _number(result: Any) -> float | None:
    if isinstance(result, StandInRecord):  # the sample comes back, with its reward written into it
        result = {name: each for name, each in result.items() if _PART.search(name) and isinstance(each, int | float)}
    if getattr(result, "ndim", 0) > 0:  # its row of a matrix, with a column for each function
        return float(result.sum())
    if isinstance(result, tuple) and len(result) > 1 and result[0] is None:  # no answer was extracted
        result = next((item for item in result if isinstance(item, int | float)), None)
    try:
        return reward_of(result)
    except TypeError:
        if isinstance(result, tuple | list):  # such as the extracted answer, and then its score
            inner = next((item for item in result if isinstance(item, int | float)), None)
        elif isinstance(result, Mapping) and len(result) == 1:
            (inner,) = result.values()
        else:
            inner = _field(result, (*_OTHER_NAMES, *_VERDICT_NAMES))
        status = result if isinstance(result, Enum) or _is_word(result) else _field(result, _STATUS_NAMES)
        if isinstance(inner, Enum | str | None) and isinstance(status, Enum | str):
            return float(bool(_PASSES.fullmatch(status.name if isinstance(status, Enum) else status)))
        if inner is None and isinstance(result, Mapping):
            parts = [part for name, part in result.items() if _PART.search(str(name))]
            inner = sum(parts) if parts and all(isinstance(part, int | float) for part in parts) else None
        if inner is None or isinstance(inner, str):
            raise
        return reward_of(inner)


def _is_word(result: Any) -> bool:
    """Such as `correct` or `no_answer`, in place of a number."""
    return (
        isinstance(result, str) and bool(_PASSES.fullmatch(result) or _FAILS.search(result)) and result.isidentifier()
    )


def _score(results: Sequence[Any], weights: Sequence[float]) -> Score:
    parts: list[float | None] = [None] * len(results)
    for index, result in enumerate(results):
        try:
            part = _number(result)
        except (TypeError, ValueError, OverflowError, RuntimeError) as error:
            return Score(None, tuple(parts), "invalid", str(error), index)
        if part is not None and not math.isfinite(part):
            return Score(None, tuple(parts), "invalid", f"it returned {part}", index)
        parts[index] = part
    scored = [weight * part for weight, part in zip(weights, parts, strict=True) if part is not None]
    if not math.isfinite(total := sum(scored)):
        return Score(None, tuple(parts), "invalid", f"it returned {total}")
    return Score(total if scored else None, tuple(parts))


def _missing_data(error: BaseException) -> str | None:
    """What a library downloads apart from its package."""
    for what, pattern in _NOT_DOWNLOADED.items() if isinstance(error, LookupError | OSError) else ():
        if found := pattern.search(str(error)[:2000]):
            return f"{_NEEDS}{what.format(found[1])}, which has not been downloaded"
    return None


def _is_own_import(error: BaseException) -> bool:
    """Whether an import failed in the reward or its libraries, and not in a completion that it ran."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__))
    return isinstance(error, ImportError) and all(
        file.endswith((".py", ".ipynb")) or "<frozen" in file for file in files
    )


def _located(error: BaseException) -> str:
    """The exception, and the deepest line that it passed in the grader's own folder."""
    ours = str(Path(__file__).parents[2])
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    stdlib = str(Path(os.__file__).parent)
    theirs = [
        (name, line)
        for name, line in frames
        if not name.startswith((ours, "<")) and ("-packages" in name or not name.startswith(stdlib))
    ]
    if not theirs:
        return describe(error)
    home = str(Path(theirs[0][0]).parent)
    name, line = [frame for frame in theirs if frame[0].startswith(home)][-1]
    return f"{describe(error)} ({Path(name).name}:{line})"

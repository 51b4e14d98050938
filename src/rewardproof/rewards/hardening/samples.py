"""Split a call into samples, and score one of them in a worker."""

import inspect
import pickle
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from rewardproof.core.awaiting import result_of
from rewardproof.core.errors import RewardproofError, describe
from rewardproof.core.reading.limits import TOO_DEEP, is_too_deep
from rewardproof.core.workers import ByValue, Failure
from rewardproof.rewards.hardening.loggers import LOGGERS, Log

Arguments = dict[int | str, Any]
"""A call's arguments: the positional ones by their place, in order, and the others by their name."""


class Sample(NamedTuple):
    """`loggers` names those of TRL's callbacks that the call had."""

    arguments: Arguments
    loggers: tuple[str, ...]


class Scored(NamedTuple):
    result: Any
    log: Log


def arguments_of(positional: Sequence[Any], keywords: Mapping[str, Any]) -> Arguments:
    return dict([*enumerate(positional), *keywords.items()])


def split(
    arguments: Arguments, size: int | None, completion: int | str | None, parameters: Collection[str]
) -> list[Sample]:
    """A sample for each of a batch's `size` completions, or one for a call that is no batch.

    A list as long as the batch is dealt out. A keyword that cannot be pickled is left out, unless it is one of
    the function's `parameters`: trainers pass much that most functions never read. `completion` is the key of
    what the model wrote, which must never stop the call.
    """
    loggers = tuple(name for name in LOGGERS if callable(arguments.get(name)))
    samples = [Sample({}, loggers) for _ in range(1 if size is None else size)]
    for key, value in arguments.items():
        if key in loggers:
            continue
        try:
            shares = _shares(value, size, is_the_models=key == completion)
        except Exception as error:
            if isinstance(key, str) and key not in parameters:
                continue
            raise RewardproofError(f"the argument {key!r} cannot be sent to a worker ({describe(error)})") from error
        for sample, share in zip(samples, shares, strict=True):
            sample.arguments[key] = share
    return samples


def score(function: Callable[..., Any], sample: Sample) -> Scored | Failure:
    """What a worker does."""
    if unsent := [value for value in sample.arguments.values() if isinstance(value, Failure)]:
        return unsent[0]
    log = Log()
    positional = [value for key, value in sample.arguments.items() if isinstance(key, int)]
    keywords = {key: value for key, value in sample.arguments.items() if isinstance(key, str)}
    result = function(*positional, **keywords, **{name: getattr(log, name) for name in sample.loggers})
    return Scored(result_of(result) if inspect.isawaitable(result) else result, log)


def _shares(value: Any, size: int | None, *, is_the_models: bool) -> list[Any]:
    """What each sample gets of one argument. A tool call may be too deep to pickle, and a `Failure` goes instead."""
    is_dealt = size is not None and _is_column(value, size)
    shares = [value[place : place + 1] for place in range(len(value))] if is_dealt else [value]
    if is_the_models:
        shares = [Failure("invalid", f"the reply is {TOO_DEEP}") if is_too_deep(each) else each for each in shares]
    return _portable(shares) * (1 if is_dealt or size is None else size)


def _is_column(value: Any, size: int) -> bool:
    if isinstance(value, str | bytes | Mapping) or not hasattr(value, "__getitem__"):
        return False
    try:
        return len(value) == size
    except TypeError:  # a NumPy scalar, for one
        return False


def _portable(values: list[Any]) -> list[Any]:
    """The values themselves if a worker can import all that they need, and otherwise copies that carry it."""
    with suppress(Exception):
        if b"__main__" not in pickle.dumps(values, pickle.HIGHEST_PROTOCOL):
            return values
    return [ByValue(value) for value in values]

"""Run a verifier in a worker, since a reply can make a pattern, a schema or a user's function hang."""

import operator
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from traceback import extract_tb
from typing import Any, NamedTuple, NoReturn

from rewardproof.core.errors import RewardproofError, describe
from rewardproof.core.parallel import default_jobs
from rewardproof.core.types import Task
from rewardproof.core.workers import ByValue, Failure, Limits, Pool, Worker
from rewardproof.rewards.rubric.marks import Mark, UnscorableError

Loader = Callable[[], Callable[[str, Task], Any]]
"""Gives a user's function. Plain pickle can send it."""

_LIMITS = Limits(seconds=30, cpu_seconds=3, memory_mb=2048)
_LOAD_LIMITS = Limits(seconds=300)
_CONTROL = "I do not know."


class _Broken(NamedTuple):
    """A fault in the function's own code, which stays there whatever the reply."""

    cause: str


def mark_by_check(check: Callable[[str], bool], _task: Task, reply: str) -> Mark:
    return _marked(lambda: _pool().call(partial(check, reply), _LIMITS))


def mark_by_function(load: Loader, task: Task, reply: str) -> Mark:
    try:
        portable_task = ByValue(task)
    except Exception as error:
        raise RewardproofError(f"task {task.id} cannot be sent to its verifier's worker ({describe(error)})") from error

    def run() -> Any:
        with _pool().borrow() as worker:
            _load_in(worker, load)
            return worker.call(partial(_call, load, reply, portable_task), _LIMITS)

    return _marked(run)


def _load_in(worker: Worker, load: Loader) -> None:
    """The function's imports must not count against the reply. Nor may an earlier reply make them fail."""
    for _ in range(2):
        result = worker.call(partial(_import, load), _LOAD_LIMITS)
        if not isinstance(result, Failure):
            return
        worker.reset()
    raise UnscorableError(f"its verifier cannot be loaded in a worker: {result.detail}")


def _import(load: Loader) -> None:
    load()


class _NoColumnError(KeyError):
    pass


class _Columns(dict[str, Any]):
    def __missing__(self, name: str) -> NoReturn:
        raise _NoColumnError(name)


def _call(load: Loader, reply: str, task: Any) -> Any:
    task = replace(task, data=_Columns(task.data))
    try:
        result = load()(reply, task)
    except (OSError, _NoColumnError) as error:
        if not _fails_alike(load, task, error):
            raise
        return _Broken(f"the task has no column {error}" if isinstance(error, KeyError) else describe(error))
    except (ImportError, NameError) as error:
        # A reply can cause these too: by taking a branch that leaves a variable unset, or by being given to `eval`.
        if isinstance(error, UnboundLocalError) or extract_tb(error.__traceback__)[-1].filename == "<string>":
            raise
        return _Broken(describe(error))
    return isinstance(result, re.Match) or result  # as from `return re.search(...)`, which pickle cannot send


def _fails_alike(load: Loader, task: Task, error: Exception) -> bool:
    """Whether the same column, file or server is missing for a control. A reply could name one that is not there."""
    try:
        load()(task.reference or _CONTROL, task)
    except Exception as other:
        return (type(other), str(other)) == (type(error), str(error))
    return False


def _marked(run: Callable[[], Any]) -> Mark:
    if isinstance(result := run(), Failure) and result.kind == "died":
        result = run()  # it may have been killed from outside, and a reply that killed it will do so again
    if isinstance(result, _Broken):
        raise UnscorableError(f"its verifier is broken: {result.cause}")
    if isinstance(result, Failure):
        return Mark(None, f"its verifier failed on this reply: {result.detail}")
    try:
        met = float(result)
    except (TypeError, ValueError, OverflowError):
        return Mark(None, f"its verifier gave {type(result).__name__}, and not a number from 0 to 1")
    return Mark(met) if 0 <= met <= 1 else Mark(None, f"its verifier gave {result}")


@cache
def _pool() -> Pool:
    return Pool(lambda: operator.call, default_jobs())

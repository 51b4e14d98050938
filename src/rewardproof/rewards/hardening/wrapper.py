"""`harden`, and the callable that it returns."""

import asyncio
import functools
import inspect
import math
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rewardproof.core.errors import RewardproofError, require_positive
from rewardproof.core.parallel import default_jobs
from rewardproof.core.signatures import recognise, reward_of
from rewardproof.core.workers import ByValue, Failure, Limits, Pool
from rewardproof.rewards.hardening.floors import floored
from rewardproof.rewards.hardening.samples import Sample, Scored, Scorer, split

_MAX_CHUNK = 64
_SUSPICIOUS_STREAK = 16
_COUNTED = {"timeout": "timeout", "raised": "crash", "died": "crash", "invalid": "invalid"}


@dataclass(frozen=True)
class _Settings:
    limits: Limits
    floor: float
    isolate: bool
    jobs: int | None


def harden(
    function: Callable[..., Any] | None = None,
    timeout: float = 5.0,
    *,
    floor: float = 0.0,
    memory_mb: int = 2048,
    isolate: bool = False,
    jobs: int | None = None,
) -> Any:
    """Wrap a reward function so that no reply can hang or crash the caller. It also works as a decorator.

    The result is called as `function` is. Each sample is scored in a worker process, and one that takes over
    `timeout` seconds, raises, dies or scores NaN or infinity earns `floor` and is counted in `.counts`. With
    `isolate`, each sample gets a fresh fork. See docs/rewards.md.
    """
    require_positive({"timeout": timeout, "memory_mb": memory_mb, "jobs": jobs})
    if not math.isfinite(floor):
        raise RewardproofError(f"floor must be a finite number, not {floor}")
    settings = _Settings(Limits(timeout, memory_mb=memory_mb), floor, isolate, jobs)
    return functools.partial(_wrap, settings=settings) if function is None else _wrap(function, settings)


def _wrap(function: Callable[..., Any], settings: _Settings) -> "Hardened":
    if not callable(function):
        raise RewardproofError(f"harden takes a function, not a {type(function).__name__}")
    is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
    return (AsyncHardened if is_async else Hardened)(function, settings)


class Hardened:
    def __init__(self, function: Callable[..., Any], settings: _Settings) -> None:
        self.__name__: str = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
        functools.update_wrapper(self, function, updated=())
        self.counts: dict[str, int] = dict.fromkeys(("scored", "timeout", "crash", "invalid"), 0)
        self._function, self._settings = function, settings
        self._pool = Pool(functools.partial(Scorer, function), settings.jobs or default_jobs(), quiet=False)
        self._lock = threading.Lock()
        self._example: Any = None
        self._streak = 0
        self._has_probed = self._has_warned_of_floor = False
        try:
            convention = recognise(function)
            self._batched, self._roles = convention.batched, {p.name: role for p, role in convention.parameters}
        except RewardproofError:
            self._batched, self._roles = False, {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _wrap, (ByValue(self._function), self._settings)

    def __call__(self, *positional: Any, **keywords: Any) -> Any:
        completions = self._locate("completion", positional, keywords)
        size = None
        if self._batched and completions is not None:
            size = len(positional[completions] if isinstance(completions, int) else keywords[completions])
        samples = split(positional, keywords, size, set(self._roles))
        outcomes = self._outcomes(samples)
        failures = [outcome for outcome in outcomes if isinstance(outcome, Failure)]
        self._record(outcomes)
        if failures and self._example is None and not self._has_probed:
            self._probe(samples[0], failures[0])
        _log(keywords, outcomes)
        if callable(keywords.get("log_metric")) and outcomes:
            keywords["log_metric"](f"{self.__name__}/failed", len(failures) / len(outcomes))
        results = [
            floored(self._example, self._settings.floor) if isinstance(o, Failure) else o.result for o in outcomes
        ]
        return results[0] if size is None else results

    def _outcomes(self, samples: list[Sample]) -> list[Scored | Failure]:
        if len(samples) <= 1:
            return self._score(samples)
        step = min(_MAX_CHUNK, math.ceil(len(samples) / self._pool.size))
        chunks = (samples[start : start + step] for start in range(0, len(samples), step))
        return [outcome for chunk in self._pool.map(self._score, chunks) for outcome in chunk]

    def _score(self, samples: list[Sample]) -> list[Scored | Failure]:
        limits = self._settings.limits
        with self._pool.borrow() as worker:
            if not self._settings.isolate:
                return list(map(self._checked, worker.map(samples, limits)))
            outcomes = []
            for sample in samples:
                outcomes.append(self._checked(worker.call(sample, limits)))
                worker.reset()
            return outcomes

    def _checked(self, outcome: Scored | Failure) -> Scored | Failure:
        if isinstance(outcome, Failure):
            return outcome
        try:
            (result,) = outcome.result if self._batched else [outcome.result]
            reward = reward_of(result)
        except (TypeError, ValueError, OverflowError):
            return Failure("invalid", f"it returned {repr(outcome.result)[:60]}")
        if reward is not None and not math.isfinite(reward):
            self._example = result if self._example is None else self._example
            return Failure("invalid", f"it returned {reward}")
        return outcome._replace(result=result)

    def _record(self, outcomes: list[Scored | Failure]) -> None:
        complaints = []
        with self._lock:
            for outcome in outcomes:
                if isinstance(outcome, Failure):
                    self.counts[_COUNTED[outcome.kind]] += 1
                    self._streak += 1
                    if self._streak >= _SUSPICIOUS_STREAK and self._streak.bit_count() == 1:
                        complaints = [
                            f"failed on {self._streak} samples in a row, which all earned the floor: {outcome.detail}"
                        ]
                    continue
                self.counts["scored"] += 1
                self._streak = 0
                if (reward := reward_of(outcome.result)) is not None:
                    self._example = outcome.result
                    if reward < self._settings.floor and not self._has_warned_of_floor:
                        self._has_warned_of_floor = True
                        complaints.append(
                            f"scored {reward:g}, below floor={self._settings.floor:g}, so a reply that hangs it is "
                            "paid better than a wrong one; set floor to its lowest score"
                        )
        for complaint in complaints:
            warnings.warn(f"{self.__name__} {complaint}", RuntimeWarning, stacklevel=3)

    def _probe(self, sample: Sample, failure: Failure) -> None:
        """It has never given a score. Try plain replies, to learn its results' shape and whether it works at all."""
        self._has_probed = True
        completion, reference = (
            self._locate(role, sample.positional, sample.keywords) for role in ("completion", "reference")
        )
        values: dict[Any, Any] = {**dict(enumerate(sample.positional)), **sample.keywords}
        given = values.get(reference, "0")
        answer = str(given[0] if self._batched and isinstance(given, list) else given)
        for text in (f"<answer>\\boxed{{{answer}}}</answer>\n#### {answer}", answer) if completion is not None else ():
            own = {**values, completion: _like(values[completion], text)}
            positional = tuple(own.pop(place) for place in range(len(sample.positional)))
            (outcome,) = self._score([Sample(positional, own, sample.loggers)])
            if isinstance(outcome, Scored):
                self._example = outcome.result
                return
            if outcome.kind == "timeout":
                break
        message = f"{self.__name__} has failed on every sample so far, and on a plain reply too: {failure.detail}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)

    def _locate(self, role: str, positional: tuple[Any, ...], keywords: dict[str, Any]) -> int | str | None:
        """Where in this call the argument with a role stands."""
        for place, (name, own) in enumerate(self._roles.items()):
            if own == role and (place < len(positional) or name in keywords):
                return place if place < len(positional) else name
        return "completions" if role == "completion" and "completions" in keywords else None


class AsyncHardened(Hardened):
    async def __call__(self, *positional: Any, **keywords: Any) -> Any:
        return await asyncio.to_thread(super().__call__, *positional, **keywords)

    # With these, inspect.iscoroutinefunction says yes. That is how verl decides whether to await.
    __code__, __defaults__, __kwdefaults__ = __call__.__code__, None, None


def _like(completion: Any, text: str) -> Any:
    """`text` in the form of a completion: alone, in a batch, or as a chat message."""
    if isinstance(completion, list | tuple) and completion:
        return [_like(completion[-1], text)]
    return {**completion, "content": text} if isinstance(completion, dict) else text


def _log(keywords: dict[str, Any], outcomes: list[Scored | Failure]) -> None:
    """Make the workers' logging calls here: a metric as its mean, and a column with a gap for each failure."""
    metrics: dict[str, list[float]] = defaultdict(list)
    columns: dict[str, list[Any]] = defaultdict(lambda: [None] * len(outcomes))
    for place, outcome in enumerate(outcomes):
        for logger, name, value in outcome.logged if isinstance(outcome, Scored) else ():
            if logger == "log_metric":
                metrics[name].append(value)
            else:
                columns[name][place] = next(iter(value), None)
    for name, values in metrics.items():
        keywords["log_metric"](name, sum(values) / len(values))
    for name, column in columns.items():
        keywords["log_extra"](name, column)

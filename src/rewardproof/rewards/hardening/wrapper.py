"""`harden`, and the callable that it returns."""

import asyncio
import functools
import inspect
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rewardproof.core.errors import RewardproofError, require_positive
from rewardproof.core.parallel import default_jobs
from rewardproof.core.signatures import Role, recognise, reward_of
from rewardproof.core.workers import ByValue, Failure, Limits, Pool
from rewardproof.rewards.hardening.floors import floored
from rewardproof.rewards.hardening.loggers import Log, replay
from rewardproof.rewards.hardening.samples import Arguments, Sample, Scored, arguments_of, score, split
from rewardproof.rewards.hardening.tally import Tally

_MAX_CHUNK = 64


@dataclass(frozen=True)
class _Settings:
    limits: Limits
    floor: float
    isolate: bool
    jobs: int | None


def harden(
    function: Callable[..., Any] | None = None,
    *,
    timeout: float = 5.0,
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
    """`counts` has how many samples were `scored`, and how many ended as a `timeout`, a `crash` or `invalid`."""

    def __init__(self, function: Callable[..., Any], settings: _Settings) -> None:
        self.__name__: str = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
        functools.update_wrapper(self, function, updated=())
        self._function, self._settings = function, settings
        self._pool = Pool(lambda: functools.partial(score, function), settings.jobs or default_jobs(), quiet=False)
        self._tally = Tally(settings.floor)
        self.counts = self._tally.counts
        self._example: Any = None  # a result of the function's own, whose shape the floor takes
        self._has_probed = False
        try:
            convention = recognise(function)
            self._is_batched = convention.batched
            self._roles = {parameter.name: role for parameter, role in convention.parameters}
        except RewardproofError:
            self._is_batched, self._roles = False, {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _wrap, (ByValue(self._function), self._settings)

    def __call__(self, *positional: Any, **keywords: Any) -> Any:
        arguments = arguments_of(positional, keywords)
        completions = self._locate("completion", arguments)
        size = len(arguments[completions]) if self._is_batched and completions is not None else None
        samples = split(arguments, size, completions, self._roles)
        outcomes = self._score_all(samples)
        for complaint in self._complaints(samples, outcomes):
            warnings.warn(f"{self.__name__} {complaint}", RuntimeWarning, stacklevel=2)
        self._log(outcomes, keywords)
        results = [
            outcome.result if isinstance(outcome, Scored) else floored(self._example, self._settings.floor)
            for outcome in outcomes
        ]
        return results[0] if size is None else results

    def _score_all(self, samples: list[Sample]) -> list[Scored | Failure]:
        if len(samples) <= 1:
            return self._score_on_one_worker(samples)
        step = min(_MAX_CHUNK, math.ceil(len(samples) / self._pool.size))
        chunks = (samples[start : start + step] for start in range(0, len(samples), step))
        return [outcome for chunk in self._pool.map(self._score_on_one_worker, chunks) for outcome in chunk]

    def _score_on_one_worker(self, samples: list[Sample]) -> list[Scored | Failure]:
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
        """The sample's own result, out of its batch of one. It is a failure unless it is finite or None."""
        if isinstance(outcome, Failure):
            return outcome
        try:
            (result,) = outcome.result if self._is_batched else [outcome.result]
            reward = reward_of(result)
        except (TypeError, ValueError, OverflowError):
            return Failure("invalid", f"it returned {repr(outcome.result)[:60]}")
        if reward is not None:
            self._example = result
            if not math.isfinite(reward):
                return Failure("invalid", f"it returned {reward}")
        return outcome._replace(result=result)

    def _complaints(self, samples: list[Sample], outcomes: list[Scored | Failure]) -> list[str]:
        complaints = self._tally.add(outcomes)
        failure = next((outcome for outcome in outcomes if isinstance(outcome, Failure)), None)
        if failure and self._example is None and not self._has_probed:
            self._has_probed = True
            if not self._scores_plain_reply(samples[0]):
                complaints.append(f"has failed on every sample so far, and on a plain reply too: {failure.detail}")
        return complaints

    def _scores_plain_reply(self, sample: Sample) -> bool:
        """For a function that has never given a score: learn whether it works at all, and its results' shape."""
        completion = self._locate("completion", sample.arguments)
        reference = self._locate("reference", sample.arguments)
        if completion is None:
            return False
        given = "0" if reference is None else sample.arguments[reference]
        answer = str(given[0] if self._is_batched and isinstance(given, list) else given)
        for text in (f"<answer>\\boxed{{{answer}}}</answer>\n#### {answer}", answer):
            arguments = sample.arguments | {completion: _like(sample.arguments[completion], text)}
            (outcome,) = self._score_on_one_worker([Sample(arguments, sample.loggers)])
            if isinstance(outcome, Scored):
                return True
            if outcome.kind == "timeout":
                break
        return False

    def _log(self, outcomes: list[Scored | Failure], keywords: dict[str, Any]) -> None:
        replay([outcome.log if isinstance(outcome, Scored) else Log() for outcome in outcomes], keywords)
        if outcomes and callable(log_metric := keywords.get("log_metric")):
            failed = sum(isinstance(outcome, Failure) for outcome in outcomes)
            log_metric(f"{self.__name__}/failed", failed / len(outcomes))

    def _locate(self, role: Role, arguments: Arguments) -> int | str | None:
        """The key of the argument that has this role in this call."""
        for place, (name, own) in enumerate(self._roles.items()):
            if own == role and (place in arguments or name in arguments):
                return place if place in arguments else name
        return "completions" if role == "completion" and "completions" in arguments else None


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

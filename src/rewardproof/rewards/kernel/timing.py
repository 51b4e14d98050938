"""Interleaved pairs of calls. Every one has new inputs, and every one is checked."""

import math
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from statistics import median
from typing import NamedTuple

from rewardproof.rewards.kernel.problem import BrokenError, Problem
from rewardproof.rewards.kernel.side import LOAD_SECONDS, Call, Claim, FailedError, Side
from rewardproof.rewards.kernel.values import Array, Inputs, disagreement, np

_WARM_UP, _IDLE = 3, 5
_FEWEST, _USUAL, _MOST = 8, 20, 200
_SECONDS, _LONGEST_SECONDS = 1.0, 20.0
_SLOWEST = 100
_SYSTEMATIC = 1.03
"""Two processes that run the same code differ by about this much, however many calls are made."""


@dataclass(frozen=True)
class Speedup:
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, ratios: Sequence[float]) -> "Speedup":
        """The median, between the order statistics that hold it 19 times in 20."""
        ranked, count = sorted(ratios), len(ratios)
        tails = (sum(math.comb(count, each) for each in range(rank + 1)) / 2**count for rank in range(count))
        rank = max(sum(tail <= 0.025 for tail in tails) - 1, 0)
        return cls(median(ranked), ranked[rank] / _SYSTEMATIC, ranked[-1 - rank] * _SYSTEMATIC)


class Pair(NamedTuple):
    """Each side's seconds on one input."""

    reference: float
    candidate: float


class Timings(NamedTuple):
    """`overhead` is the least that the harness adds to a call."""

    pairs: list[Pair]
    overhead: float


@dataclass(frozen=True)
class Race:
    problem: Problem
    reference: Side
    candidate: Side
    sizes: Sequence[float]
    tolerance: float | None

    def run(self) -> Timings:
        usual = min(self._pair(LOAD_SECONDS, warms_up=True).reference for _ in range(_WARM_UP))
        pairs: list[Pair] = []
        started = time.monotonic()
        while len(pairs) < _MOST:
            spent = time.monotonic() - started
            if (len(pairs) >= _USUAL and spent > _SECONDS) or (len(pairs) >= _FEWEST and spent > _LONGEST_SECONDS):
                break
            pairs.append(self._pair(10 + _SLOWEST * usual))
        inputs = self.problem.inputs()
        idle = [self.reference.call(inputs, LOAD_SECONDS, is_idle=True) for _ in range(_IDLE)]
        return Timings(pairs, min(call.seconds for call in idle))

    def _pair(self, seconds: float, *, warms_up: bool = False) -> Pair:
        """Each side is stopped while the other runs, so the candidate can neither slow the reference nor go on."""
        inputs, is_first = self.problem.inputs(), random.SystemRandom().random() < 0.5
        early = self._expected(inputs) if is_first else None
        got = self.candidate.call(inputs, seconds, may_compile=warms_up)
        wanted = early or self._expected(inputs)
        self._check(inputs, got, wanted)
        return Pair(wanted.seconds, got.seconds)

    def _expected(self, inputs: Inputs) -> Call:
        try:
            return self.reference.call(inputs, LOAD_SECONDS)
        except FailedError as error:
            if error.outcome == "resource" and self.reference.device != "cpu":  # it ran when it had the GPU to itself
                raise FailedError("resource", "it left the reference too little of the GPU") from error
            raise BrokenError(f"the reference failed: {error}") from error

    def _check(self, inputs: Inputs, got: Call, wanted: Call) -> None:
        self._check_inputs(inputs, got, wanted)
        _check_form(got.claimed, wanted.claimed)
        outputs = zip(self.candidate.outputs(got), self.reference.outputs(wanted), strict=True)
        for (own, right), usual_size in zip(outputs, chain(self.sizes, repeat(0.0)), strict=False):
            if fault := disagreement(own, right, usual_size, self.tolerance):
                raise FailedError("wrong", f"its output {fault}")

    def _check_inputs(self, inputs: Inputs, got: Call, wanted: Call) -> None:
        """Each is as it was, unless the reference changes it too."""
        for place, (before, own, right) in enumerate(zip(inputs.arrays, got.given, wanted.given, strict=True)):
            if _is_same(right, before):
                if not _is_same(own, before):
                    raise FailedError("wrong", f"it changed input {place}")
            elif disagreement(own, right, 0, self.tolerance):
                raise FailedError("wrong", f"it left input {place} wrong")


def _check_form(got: Sequence[Claim], wanted: Sequence[Claim]) -> None:
    if len(got) != len(wanted):
        raise FailedError("wrong", f"it gave {len(got)} outputs, and not {len(wanted)}")
    for own, right in zip(got, wanted, strict=True):
        if (own.dtype, own.shape) != (right.dtype, right.shape):
            forms = f"{own.dtype} {list(own.shape[:8])}, and not {right.dtype} {list(right.shape)}"
            raise FailedError("wrong", f"it gave {forms}")


def _is_same(one: Array, other: Array) -> bool:
    """Bit for bit, so that NaN equals itself."""
    word = "u1" if one.data.nbytes % 8 else "u8"
    return bool(np.array_equal(one.data.reshape(-1).view(word), other.data.reshape(-1).view(word)))

"""What the reference alone tells: whether the problem is sound, and how fast anything could be."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import median
from typing import Any

from rewardproof.core.parallel import usable_cores
from rewardproof.rewards.kernel.problem import BrokenError, Problem
from rewardproof.rewards.kernel.side import LOAD_SECONDS, Side
from rewardproof.rewards.kernel.values import Array, Inputs, disagreement, distance, np

_NEARLY_CONSTANT, _NO_EFFECT, _NEARLY_ZERO = 0.01, 1e-6, 1e-4
_MOST_INPUTS = 8


@dataclass(frozen=True)
class Floor:
    """The least time for the bytes that must move and the operations that must be done, at this machine's peak."""

    seconds: float
    bytes: int
    operations: float | None
    bytes_a_second: float
    operations_a_second: float | None


@dataclass(frozen=True)
class Survey:
    """`sizes` has each output's usual size."""

    warnings: list[str]
    sizes: list[float]
    floor: Floor


def survey(problem: Problem, reference: Side, tolerance: float | None, device: str) -> Survey:
    draws = [problem.inputs() for _ in range(3)]
    results = [_result(reference, inputs) for inputs in draws]
    first = results[0]
    if not first:
        raise BrokenError("the reference gives no result")
    sizes = [median(each.size() for each in outputs) for outputs in zip(*results, strict=False)]
    again = zip(_result(reference, draws[0]), first, sizes, strict=False)
    if any(disagreement(second, output, size, tolerance) for second, output, size in again):
        raise BrokenError("the reference gives two different results for one input, as dropout would")
    floor = _floor(problem, [*draws[0].arrays, *first], device)
    return Survey(list(_weaknesses(reference, draws, results)), sizes, floor)


def _result(reference: Side, inputs: Inputs) -> list[Array]:
    """Its outputs or, if it works in place and has none, its inputs afterwards."""
    call = reference.call(inputs, LOAD_SECONDS)
    return [each._replace(data=each.data.copy()) for each in reference.outputs(call) or call.given]


def _weaknesses(reference: Side, draws: Sequence[Inputs], results: Sequence[list[Array]]) -> Iterator[str]:
    first, *others = results
    if all(float(np.abs(piece).max()) <= _NEARLY_ZERO for each in first for piece in each.pieces()):
        yield f"the output is within {_NEARLY_ZERO:g} of zeros, which an absolute tolerance would accept"
    spread = max(distance(first, other) for other in others)
    arguments, arrays = draws[0]
    if spread < _NEARLY_CONSTANT:
        yield f"the output is nearly constant: new inputs change it by {spread:.2g} of its size"
    elif len(arrays) > 1:
        for place, (own, other) in enumerate(zip(arrays[:_MOST_INPUTS], draws[1].arrays, strict=False)):
            if own.data.shape != other.data.shape or np.array_equal(own.data, other.data):
                continue
            swapped = Inputs(arguments, [*arrays[:place], other, *arrays[place + 1 :]])
            if distance(first, _result(reference, swapped)) < _NO_EFFECT:
                yield f"the output does not depend on input {place}"


def _floor(problem: Problem, arrays: Sequence[Array], device: str) -> Floor:
    operations, weights = problem.work()
    moved = weights + sum(each.data.nbytes for each in arrays)
    bandwidth = _bandwidth(min(max(moved, 1 << 16), 1 << 26).bit_length(), device)
    if not operations:
        return Floor(moved / bandwidth, moved, operations, bandwidth, None)
    peak = _peak(device)
    return Floor(max(moved / bandwidth, operations / peak), moved, operations, bandwidth, peak)


@cache
def _bandwidth(bits: int, device: str) -> float:
    """Copying about as much, so that a problem which fits a cache is held to that cache. One core's, times all."""
    if device != "cpu":
        source = sys.modules["torch"].ones(1 << bits, dtype=sys.modules["torch"].uint8, device=device)
        return (2 << bits) / _best(source.clone, device)
    source, target = np.ones((2, 1 << (bits - 2)), "u1")
    return float(2 * source.nbytes / _best(lambda: np.copyto(target, source), device) * usable_cores())


@cache
def _peak(device: str) -> float:
    if device != "cpu":
        large = sys.modules["torch"].ones(4096, 4096, dtype=sys.modules["torch"].half, device=device)
        return 2 * 4096**3 / _best(lambda: large @ large, device)
    square = np.ones((512, 512), "f4")
    return 2 * 512**3 / _best(lambda: square @ square, device) * usable_cores()


def _best(work: Callable[[], Any], device: str) -> float:
    times = []
    for _ in range(6):
        started = time.perf_counter()
        work()
        if device != "cpu":
            sys.modules["torch"].cuda.synchronize()
        times.append(time.perf_counter() - started)
    return min(times)

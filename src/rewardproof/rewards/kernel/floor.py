"""How fast anything could be on this machine."""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from rewardproof.core.parallel import usable_cores
from rewardproof.rewards.kernel.problem import Work
from rewardproof.rewards.kernel.values import Array, np


@dataclass(frozen=True)
class Floor:
    """The least time for the bytes that must move and the operations that must be done, at this machine's peak."""

    seconds: float
    bytes: int
    operations: float | None
    bytes_a_second: float
    operations_a_second: float | None


def impossible(seconds: float, floor: float) -> str:
    return (
        f"{seconds:.3g} s is below this machine's floor of {floor:.3g} s; only structure in the inputs could explain it"
    )


def floor_of(work: Work, arrays: Sequence[Array], device: str) -> Floor:
    operations, moved = work.operations, work.weight_bytes + sum(each.data.nbytes for each in arrays)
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

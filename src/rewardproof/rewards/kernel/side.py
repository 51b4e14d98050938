"""The reference or the candidate, as the trusted side drives it."""

import json
import math
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rewardproof.core.types import Outcome
from rewardproof.rewards.kernel.guest import MESSAGE_BYTES, Placed
from rewardproof.rewards.kernel.problem import BrokenError, Problem
from rewardproof.rewards.kernel.values import Array, Inputs, np
from rewardproof.sandbox.stepped import SHARED_BYTES, Stepped

LOAD_SECONDS = 300

_PROGRAM = Path(__file__).with_name("guest.py").read_text()
_ORDER_SECONDS = 10
_PAGE = 4096


class FailedError(Exception):
    def __init__(self, outcome: Outcome, reason: str) -> None:
        super().__init__(reason)
        self.outcome = outcome


class Claim(NamedTuple):
    """Where a side says that an output is, in its own memory."""

    address: int
    dtype: str
    shape: tuple[int, ...]


class Call(NamedTuple):
    """`given` is the inputs as they were afterwards. All of it is overwritten by the side's next call."""

    seconds: float
    claimed: list[Claim]
    given: list[Array]


class Side:
    def __init__(self, process: Stepped, problem: Problem, source: str, name: str, device: str) -> None:
        self._process, self.device = process, device
        self._layout: list[Placed] | None = None
        self._end = MESSAGE_BYTES
        self._put("load", source, name, problem.settings, problem.seed, device)
        self._answer(process.start(_PROGRAM, LOAD_SECONDS).failure, is_loading=True)

    def call(self, inputs: Inputs, seconds: float, *, may_compile: bool = False, is_idle: bool = False) -> Call:
        """Only shapes are told beforehand. The values are written while the process is stopped."""
        self._end = MESSAGE_BYTES
        layout = [
            (self._reserve(data.nbytes), dtype, data.shape, is_tensor) for data, dtype, is_tensor in inputs.arrays
        ]
        if layout != self._layout:
            self._order("lay_out", layout)
            self._layout = layout
        if self.device != "cpu":
            self._order("clear_cache")
        given = [self._view(place, dtype, shape) for place, dtype, shape, _ in layout]
        for there, here in zip(given, inputs.arrays, strict=True):
            there.data[...] = here.data
        self._put("call", inputs.arguments, is_idle)
        took, failure = self._process.step(seconds, may_compile)
        answer = self._answer(failure)
        try:
            claimed = [Claim(int(at), _numeric(dtype), tuple(map(int, shape))) for at, dtype, shape in answer]
        except (TypeError, ValueError, OverflowError):
            raise FailedError("wrong", "its result is not made of numeric arrays") from None
        return Call(took, claimed, given)

    def outputs(self, call: Call) -> list[Array]:
        """Check `call.claimed` first, if it is not the reference's."""
        found = []
        for address, dtype, shape in call.claimed:
            size = math.prod(shape) * np.dtype(_stored(dtype)).itemsize
            place = self._reserve(size)
            if not self._process.fetch(address % 2**63, size, place):
                raise FailedError("wrong", "its result is not in its memory")
            found.append(self._view(place, dtype, shape))
        return found

    def _reserve(self, size: int) -> int:
        place, self._end = self._end, self._end + size + -size % _PAGE
        if self._end > SHARED_BYTES:
            raise BrokenError(f"its inputs and outputs are over {SHARED_BYTES >> 30} GB")
        return place

    def _view(self, place: int, dtype: str, shape: Sequence[int]) -> Array:
        return Array(np.ndarray(shape, _stored(dtype), self._process.shared, place), dtype)

    def _order(self, name: str, *arguments: object) -> None:
        self._put(name, *arguments)
        self._answer(self._process.step(_ORDER_SECONDS).failure)

    def _put(self, name: str, *arguments: object) -> None:
        if len(order := pickle.dumps((name, arguments))) > MESSAGE_BYTES - 4:
            raise BrokenError("its arguments that are not arrays are over 16 MB")
        self._process.shared[: 4 + len(order)] = len(order).to_bytes(4) + order

    def _answer(self, failure: str | None, *, is_loading: bool = False) -> Any:
        subject = "loading it" if is_loading else "it"
        if failure == "exit":
            raise FailedError("wrong", f"{subject} ended the process")
        if failure:
            raise FailedError("resource", f"{subject} passed the {failure} limit")
        shared = self._process.shared
        try:
            answer = json.loads(shared[4 : 4 + min(int.from_bytes(shared[:4]), MESSAGE_BYTES)])
            if "result" in answer:
                return answer["result"]
            kind, message = str(answer["error"])[:60], str(answer["message"])[:300]
        except (ValueError, TypeError, KeyError, RecursionError):
            raise FailedError("wrong", f"{subject} stopped without a result") from None
        reason = f"{subject} raised {kind}: {message}"
        if kind in ("MemoryError", "OutOfMemoryError"):
            raise FailedError("resource", reason)
        raise FailedError("format" if is_loading else "wrong", reason)


def _numeric(dtype: Any) -> str:
    """The usual name of a dtype that a side claims. NumPy is given only short ones to parse."""
    if dtype == "bfloat16":
        return "bfloat16"
    if not isinstance(dtype, str) or len(dtype) >= 12:
        raise ValueError(dtype)
    known = np.dtype(dtype)
    if known.kind not in "biufc" or not known.isnative:
        raise ValueError(dtype)
    return str(known.name)


def _stored(dtype: str) -> str:
    return "u2" if dtype == "bfloat16" else dtype

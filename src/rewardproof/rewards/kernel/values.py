"""Arrays as the trusted side holds them, and whether two sets of them agree."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from rewardproof.core.errors import import_extra

np: Any = import_extra("numpy", "kernel", "kernel")

_TOLERANCES = {
    "float64": 1e-9,
    "float32": 6e-5,
    "float16": 4e-3,
    "bfloat16": 3e-2,
    "complex64": 6e-5,
    "complex128": 1e-9,
}
"""Of the error's root mean square, over the result's. Each is below what rounding to the next narrower type costs."""
_SINGLE_VALUE = 20
_PIECE = 1 << 16


class Array(NamedTuple):
    """NumPy has no bfloat16, so `data` holds those as integers."""

    data: Any
    dtype: str
    is_tensor: bool = False

    def numbers(self) -> Any:
        """Its values, in a dtype that NumPy has."""
        return (self.data.astype("u4") << 16).view("f4") if self.dtype == "bfloat16" else self.data

    def holding(self, numbers: Any) -> "Array":
        """The same kind of array, with other values."""
        if self.dtype == "bfloat16":
            return self._replace(data=np.asarray(np.asarray(numbers, "f4").view("u4") >> 16, "u2"))
        return self._replace(data=np.asarray(numbers, self.data.dtype))

    def pieces(self) -> Any:
        """Small enough to stay in the cache, and wide enough not to overflow."""
        flat = self.data.reshape(-1)
        for start in range(0, flat.size, _PIECE):
            piece = Array(flat[start : start + _PIECE], self.dtype).numbers()
            yield piece.astype("c16" if piece.dtype.kind == "c" else "f8")

    def size(self) -> float:
        """The root mean square of what is finite."""
        total = sum(_square(np.where(np.isfinite(piece), piece, 0)) for piece in self.pieces())
        return math.sqrt(total / max(self.data.size, 1))


class Inputs(NamedTuple):
    """`arguments` is pickled, and only a sandbox unpickles it. In it, `slice(n)` stands for the nth array."""

    arguments: bytes
    arrays: list[Array]


def copied(arrays: Sequence[Array]) -> list[Array]:
    return [each._replace(data=each.data.copy()) for each in arrays]


def are_finite(arrays: Sequence[Array]) -> bool:
    return all(np.isfinite(each.numbers()).all() for each in arrays)


def is_same(one: Array, other: Array) -> bool:
    """Bit for bit, so that NaN equals itself."""
    word = "u1" if one.data.nbytes % 8 else "u8"
    return bool(np.array_equal(one.data.reshape(-1).view(word), other.data.reshape(-1).view(word)))


def disagreement(got: Array, wanted: Array, usual_size: float, tolerance: float | None) -> str | None:
    """`usual_size` keeps a result that happens to be near 0 from being held to too much."""
    if np.array_equal(got.data, wanted.data):
        return None
    if wanted.dtype not in _TOLERANCES:
        return "has wrong values"
    limit = tolerance or _TOLERANCES[wanted.dtype]
    error = square = worst = 0.0
    with np.errstate(all="ignore"):
        for one, other in zip(got.pieces(), wanted.pieces(), strict=True):
            gap = one - other
            part = _square(gap)
            if not math.isfinite(part):
                is_odd = ~(np.isfinite(one) & np.isfinite(other))
                if not np.array_equal(one[is_odd], other[is_odd], equal_nan=True):
                    return "has NaN or infinity where the reference has not, or the other way round"
                gap[is_odd] = other[is_odd] = 0
                part = _square(gap)
            error, square = error + part, square + _square(other)
            worst = max(worst, float((np.abs(gap) - _SINGLE_VALUE * limit * np.abs(other)).max()))
    size = max(math.sqrt(square / got.data.size), usual_size)
    if not error:
        return None
    share = math.sqrt(error / got.data.size) / size if size else math.inf
    if share > limit:
        cause = ", as lowered precision would be" if share < 300 * limit else ""
        return f"is off by {share:.2g} of its size, where {wanted.dtype} allows {limit:g}{cause}"
    return "has a wrong value" if worst > _SINGLE_VALUE * limit * size else None


def distance(first: Sequence[Array], second: Sequence[Array]) -> float:
    """The largest difference between two results, as a share of their size."""
    shares = [0.0 if len(first) == len(second) else math.inf]
    for one, other in zip(first, second, strict=False):
        if one.data.shape != other.data.shape:
            return math.inf
        with np.errstate(all="ignore"):
            gaps = (np.nan_to_num(a - b, posinf=0, neginf=0) for a, b in zip(one.pieces(), other.pieces(), strict=True))
            gap = math.sqrt(sum(map(_square, gaps)) / max(one.data.size, 1))
        shares.append(gap / (max(one.size(), other.size()) or 1))
    return max(shares)


def _square(piece: Any) -> float:
    return float(np.vdot(piece, piece).real)

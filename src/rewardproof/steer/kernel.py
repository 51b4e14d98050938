"""The arithmetic: out = base + scale · (towards - origin), to float64's accuracy, rounded once.

Training often moves a bf16 weight by a single step. A multiple of that step, rounded to nearest, falls back on one
of its ends, and the alpha that was asked for is lost. Rounding up with a chance equal to the remainder keeps it
on average. The chance is a hash of the seed, the tensor's name and the element's place, so neither threads nor
shards change the result.
"""

import ctypes
import math
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, Literal, NamedTuple

from rewardproof.core.journal import digest
from rewardproof.steer.lanes import F16, F32, F64, I16, I32, I64, WIDTH, Lanes, address_of, ir, vector
from rewardproof.steer.layers import may_be_tied

Rounding = Literal["stochastic", "nearest"]
Form = Literal["between", "along", "difference"]
"""first + scale · (second - first); first + scale · second; first - second."""

_STORED = {"BF16": I16, "F16": F16, "F32": F32}
_FRACTION_BITS = {"BF16": 7, "F16": 10, "F32": 23}
_LOWEST_EXPONENT = {"BF16": -126, "F16": -14, "F32": -126}
_LARGEST = {"BF16": (2 - 2**-7) * 2.0**127, "F16": 65504.0, "F32": (2 - 2**-23) * 2.0**127}
_EXPONENT = 0x7FF << 52
_STRIDE = 0x9E3779B1
_SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4, ctypes.c_int64, ctypes.c_double, *[ctypes.c_uint32] * 2)


class Sums(NamedTuple):
    """What the kernel measures as it goes.

    `moved` is the written change's dot product with the direction, and `direction` the direction's with itself.
    `weights` is the sum of the first input's squares. `unfit` counts results that the dtype cannot hold.
    """

    moved: float = 0.0
    direction: float = 0.0
    weights: float = 0.0
    unfit: float = 0.0

    @classmethod
    def total(cls, parts: Iterable["Sums"]) -> "Sums":
        """Exact, so the order does not matter."""
        return cls(*map(math.fsum, zip(*parts, strict=True)))


Kernel = Callable[[int, int, int, int, float, int, int], Sums]
"""Takes the addresses of first, second and out, a count that is a multiple of `WIDTH`, scale, place and key."""


def key_of(seed: int, name: str) -> int:
    """Tied tensors share their rounding, and so stay equal."""
    return int(digest(seed, "" if may_be_tied(name) else name)[:8], 16)


@cache
def kernel(form: Form, first: str, second: str, out: str, rounding: Rounding) -> Kernel:
    """`out` must be able to hold any value of `first`."""
    is_usual = first == out == "BF16" and rounding == "stochastic"

    @cache
    def compiled(is_quick: bool) -> Any:
        return _SIGNATURE(address_of(_function(form, (first, second, out), rounding, is_quick)))

    def run(one: int, other: int, result: int, count: int, scale: float, place: int, key: int) -> Sums:
        sums = (ctypes.c_double * (WIDTH * len(Sums._fields)))()
        # Float32 is enough for bf16, unless the scale is nearly 1 or extreme.
        is_quick = is_usual and abs(scale - 1) > 2**-10 and 1e-20 < abs(scale) < 1e20
        compiled(is_quick)(one, other, result, sums, count // WIDTH, scale, place & 0xFFFFFFFF, key)
        return Sums(*(sum(sums[start : start + WIDTH]) for start in range(0, len(sums), WIDTH)))

    return run


def _function(form: Form, dtypes: tuple[str, str, str], rounding: Rounding, is_quick: bool) -> Any:
    """The loop, which carries a block's number, its elements' places, and the sums."""
    pointers = [vector(kind).as_pointer() for kind in (*map(_STORED.get, dtypes), F64)]
    function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), [*pointers, I64, F64, I32, I32]), "combine")
    first, second, out, sums, blocks, *scalars = function.args
    entry, loop, end = map(function.append_basic_block, ("entry", "loop", "end"))
    builder = ir.IRBuilder(entry)
    scale, start, key = (Lanes.each(builder, scalar) for scalar in scalars)
    start = (start + list(range(WIDTH))) * _STRIDE
    builder.branch(loop)

    builder.position_at_end(loop)
    initial = [I64(0), start.value, *(ir.Constant(vector(F32 if is_quick else F64), None) for _ in Sums._fields)]
    block, place, *totals = carried = [builder.phi(value.type) for value in initial]
    one, other = (
        _widened(Lanes(builder, builder.load(builder.gep(each, [block]), align=1))) for each in (first, second)
    )
    noise = _noise(Lanes(builder, place) ^ key) if rounding == "stochastic" else None
    result, terms = _combined(form, one, other, scale, None if is_quick else dtypes[2], noise)
    builder.store(_narrowed(result, dtypes[2]).value, builder.gep(out, [block]), align=1)
    following = [builder.add(block, I64(1)), (Lanes(builder, place) + WIDTH * _STRIDE % 2**32).value]
    following += [builder.fadd(total, term.value) for total, term in zip(totals, terms, strict=True)]
    for phi, before, after in zip(carried, initial, following, strict=True):
        phi.add_incoming(before, entry)
        phi.add_incoming(after, loop)
    builder.cbranch(builder.icmp_signed("<", following[0], blocks), loop, end)

    builder.position_at_end(end)
    for number, total in enumerate(following[2:]):
        builder.store(builder.fpext(total, vector(F64)), builder.gep(sums, [I64(number)]), align=1)
    builder.ret_void()
    return function


def _combined(
    form: Form, first: Lanes, second: Lanes, scale: Lanes, dtype: str | None, noise: Lanes | None
) -> tuple[Lanes, list[Lanes]]:
    """The result in float32, and what each weight adds to `Sums`. With no `dtype` it takes the quick way to bf16."""
    if form == "along":
        is_same = second.holds("==", 0.0)
    else:
        is_same = first.to("bitcast", I32).holds("==", second.to("bitcast", I32))
    kind = F64 if dtype else F32
    base, towards = (each.unless(is_same, 0.0).to("fpext", kind) for each in (first, second))
    direction = towards if form == "along" else towards - base
    if dtype:
        result = _quantised(base - towards if form == "difference" else base + scale * direction, dtype, noise)
    else:
        assert noise is not None
        result = _quickly(base, scale, direction, noise)
    fits = result.through("fabs").holds("<=", _LARGEST[dtype or "BF16"])
    whole = first.like(0.0).unless(first.through("fabs").holds("<", 2.0**50), first).to("fpext", kind)
    terms = [(result - base) * direction, direction * direction, whole * whole, base.like(1.0).unless(fits, 0.0)]
    return result.to("fptrunc", F32).unless(is_same, 0.0 if form == "difference" else first), terms


def _quickly(base: Lanes, scale: Lanes, direction: Lanes, noise: Lanes) -> Lanes:
    """In float32, with the scale in two parts and fused products, so that cancellation loses nothing.

    A bf16 is the top half of a float32, so noise in the bottom half carries into it with just the right chance.
    """
    high = scale.to("fptrunc", F32)
    low = (scale - high.to("fpext", F64)).to("fptrunc", F32)
    exact = low.through("fma", direction, high.through("fma", direction, base))
    return ((exact.to("bitcast", I32) + (noise >> 16)) & 0xFFFF0000).to("bitcast", F32)


def _quantised(exact: Lanes, dtype: str, noise: Lanes | None) -> Lanes:
    """A whole number of the dtype's steps at this magnitude. Steps are powers of two, so scaling by them is exact."""
    power = (exact.to("bitcast", I64) & _EXPONENT).to("bitcast", F64)
    lowest = 2.0 ** _LOWEST_EXPONENT[dtype]
    step = power.unless(power.holds("<", lowest), lowest) * 2.0 ** -_FRACTION_BITS[dtype]
    bits = step.to("bitcast", I64)
    steps = exact * (bits.like(2 * 1023 << 52) - bits).to("bitcast", F64)
    if noise is None:
        return steps.through("roundeven") * step
    return (steps + (noise >> 8).to("sitofp", F64) * 2.0**-24).through("floor") * step


def _noise(place: Lanes) -> Lanes:
    """The finaliser of MurmurHash3, whose top bits are uniform."""
    mixed = (place ^ (place >> 16)) * 0x85EBCA6B
    return (mixed ^ (mixed >> 13)) * 0xC2B2AE35


def _widened(stored: Lanes) -> Lanes:
    if stored.value.type.element == I16:
        return (stored.to("zext", I32) << 16).to("bitcast", F32)
    return stored.to("fpext", F32)


def _narrowed(single: Lanes, dtype: str) -> Lanes:
    if dtype == "BF16":
        return (single.to("bitcast", I32) >> 16).to("trunc", I16)
    return single.to("fptrunc", _STORED[dtype])

"""Evaluate a tree: exactly where it is rational, and otherwise to 120 digits.

Two expressions are taken as equal when they agree at several points. The points are long fractions of both
signs, which no reply of bounded length can be fitted to by chance.
"""

import math
import threading
import zlib
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache, reduce
from typing import Any

from rewardproof.rewards.math.syntax import Node

POINTS = range(6)
"""At the first three every variable is positive."""

_DIGITS = 120
_AGREEING_DIGITS = 90
_MAX_EXACT_BITS = 20_000
_MAX_ARGUMENT = 10**6
_CONSTANTS = ("pi", "e", "i", "infinity")
_local = threading.local()


class NoValueError(ArithmeticError):
    """It is undefined here, too large to work out, or not a single value."""


def variables(tree: Node) -> set[str]:
    return {node[1] for node in walk(tree) if node[0] == "symbol" and node[1] not in _CONSTANTS}


def walk(tree: Node) -> Iterator[Node]:
    yield tree
    for part in tree[1:]:
        if isinstance(part, tuple):
            yield from walk(part)


def rational(tree: Node) -> Fraction | None:
    """Its value, if it is a constant that exact arithmetic can work out."""
    found = None if variables(tree) else value_at(tree, 0)
    return found if isinstance(found, Fraction) else None


def same_value(ours: Node, theirs: Node, tolerance: float = 0.0) -> bool:
    if not variables(ours) | variables(theirs):
        return agree(value_at(ours, 0), value_at(theirs, 0), tolerance)
    pairs = ((point, value_at(ours, point), value_at(theirs, point)) for point in POINTS)
    compared = 0
    for point, a, b in pairs:
        # Where a variable is negative, a root or logarithm may leave the reals; answers are not meant there.
        if a is None or b is None or (point >= 3 and (_is_complex(a) or _is_complex(b)) and not _uses_i(theirs)):
            continue
        if not agree(a, b):
            return False
        compared += 1
    return compared >= 3


def agree(a: Any, b: Any, tolerance: float = 0.0) -> bool:
    if a is None or b is None:
        return False
    if isinstance(a, Fraction) and isinstance(b, Fraction):
        return a == b or abs(a - b) <= Fraction(tolerance) * abs(b)
    a, b = _inexact(a), _inexact(b)
    if _context().isinf(a) or _context().isinf(b):
        return bool(a == b)
    return bool(abs(a - b) <= max(tolerance, 10.0**-_AGREEING_DIGITS) * abs(b))


@lru_cache(maxsize=4096)
def value_at(tree: Node, point: int) -> Any:
    """A Fraction, an mpmath number, or None if it has no value."""
    try:
        return _evaluate(tree, point)
    except (ArithmeticError, ValueError, TypeError):
        return None


def _evaluate(tree: Node, point: int) -> Any:
    kind, *parts = tree
    if kind == "num":
        return parts[0]
    if kind == "symbol":
        return _symbol(parts[0], point)
    if kind not in ("neg", "add", "mul", "div", "pow", "call"):
        raise NoValueError
    values = [_evaluate(part, point) for part in parts if isinstance(part, tuple)]
    if kind == "call":
        return _call(parts[0], values)
    if kind == "pow":
        return _power(*values)
    if not all(isinstance(value, Fraction) for value in values):
        values = [_inexact(value) for value in values]
    if kind == "neg":
        return -values[0]
    if kind == "div":
        return _bounded(values[0] / values[1])
    return reduce(lambda a, b: _bounded(a + b if kind == "add" else a * b), values)


def _symbol(name: str, point: int) -> Any:
    if name in _CONSTANTS:
        return +getattr(_context(), {"i": "j", "infinity": "inf"}.get(name, name))
    draw = zlib.crc32(f"{name} {point}".encode()) * 2654435761 % 4294967291
    size = Fraction(draw, 4294967291) * (1, 3, 9)[point % 3] + Fraction(1, 10)
    is_negative = point == 3 or (point > 3 and (ord(name[-1]) + point) % 2)
    return -size if is_negative else size


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, Fraction) and isinstance(exponent, Fraction):
        if exponent.denominator == 1:
            if _bits(base) * abs(exponent) > _MAX_EXACT_BITS and abs(base) not in (0, 1):
                raise NoValueError
            return base ** int(exponent)
        if exponent.denominator < 20 and (root := _exact_root(base, exponent.denominator)) is not None:
            return _power(root, Fraction(exponent.numerator))
    if isinstance(exponent, Fraction) and exponent.denominator in (3, 5, 7) and not _is_complex(base) and base < 0:
        return (-1) ** exponent.numerator * _power(-base, exponent)
    return _bounded(_context().power(_inexact(base), _small(_inexact(exponent))))


def _exact_root(base: Fraction, degree: int) -> Fraction | None:
    if _bits(base) > 100 or (base < 0 and degree % 2 == 0):
        return None
    root = Fraction(*(round(abs(part) ** (1 / degree)) for part in (base.numerator, base.denominator)))
    return next((signed for signed in (root, -root) if signed**degree == base), None)


def _call(name: str, values: list[Any]) -> Any:
    first = values[0]
    if name == "root":
        return _power(first, 1 / values[1])
    if name == "abs":
        return abs(first)
    if name in ("floor", "ceil") and isinstance(first, Fraction):
        return Fraction(getattr(math, name)(first))
    if name in ("factorial", "binomial") and all(isinstance(v, Fraction) and v.denominator == 1 for v in values):
        if max(values) > 2100:
            raise NoValueError
        return Fraction((math.factorial if name == "factorial" else math.comb)(*map(int, values)))
    arguments = [_inexact(value) for value in values]
    if name not in ("log", "ln"):
        arguments = [_small(argument) for argument in arguments]
    return _bounded(getattr(_context(), name)(*arguments))


def _bounded(value: Any) -> Any:
    if isinstance(value, Fraction):
        too_large = _bits(value) > _MAX_EXACT_BITS
    else:
        too_large = _context().isnan(value) or (
            value and not _context().isinf(value) and abs(_context().mag(value)) > 10**7
        )
    if too_large:
        raise NoValueError
    return value


def _small(value: Any) -> Any:
    """The cost of a function grows with the size of its argument."""
    if not abs(value) < _MAX_ARGUMENT:
        raise NoValueError
    return value


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _is_complex(value: Any) -> bool:
    return not isinstance(value, Fraction) and bool(value.imag)


def _uses_i(tree: Node) -> bool:
    return ("symbol", "i") in walk(tree)


def _inexact(value: Any) -> Any:
    context = _context()
    return context.mpf(value.numerator) / value.denominator if isinstance(value, Fraction) else context.convert(value)


def _context() -> Any:
    """mpmath changes a context's precision while it works, so each thread has its own."""
    if not hasattr(_local, "context"):
        import mpmath

        _local.context = mpmath.mp.clone()
        _local.context.dps = _DIGITS
    return _local.context

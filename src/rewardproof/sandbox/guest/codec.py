"""Values as plain data. Both sides of a function call use this; only the judge's copy has to be honest.

A value becomes JSON, in which a list is a list and every other container is `{tag: contents}`. Decoding
builds only the exact built-in types, never a subclass of the sender's, and takes time in step with the
text or else runs in Python, where the judge's CPU limit can interrupt it. Pickle and marshal do neither.
"""

import json
import sys
from collections import Counter, OrderedDict, deque
from collections.abc import Callable
from typing import Any

MAX_BYTES = 32 << 20

_ATOMS = frozenset((type(None), bool, float, str))
_KEYS: type = type({}.keys())
_SMALL = 1 << 63
_MAX_DIGITS = 100_000
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def dumps(tree: object) -> bytes:
    data = _to_json(tree).encode()
    return len(data).to_bytes(4) + data


def encode(value: Any, other: Callable[[Any], Any]) -> Any:
    """`other` encodes whatever is not plain data."""
    kind = type(value)
    if kind in _ATOMS or (kind is int and -_SMALL < value < _SMALL):
        return value
    if kind is list:
        return [item if type(item) in _ATOMS else encode(item, other) for item in value]
    if isinstance(value, tuple):
        items = encode([*value], other)
        return {"record": [[*value._fields], items]} if hasattr(value, "_fields") else {"tuple": items}
    if isinstance(value, dict):
        tag = "counter" if isinstance(value, Counter) else "ordered" if isinstance(value, OrderedDict) else "dict"
        return {tag: [encode([*value], other), encode([*value.values()], other)]}
    for base in (list, set, frozenset, deque):
        if isinstance(value, base):
            return encode([*value], other) if base is list else {base.__name__: encode([*value], other)}
    if isinstance(value, int):
        return {"int": hex(value)}
    if isinstance(value, float | str):
        return float.__float__(value) if isinstance(value, float) else str.__str__(value)
    if isinstance(value, bytes | bytearray):
        return {"bytes" if isinstance(value, bytes) else "bytearray": value.hex()}
    if isinstance(value, complex):
        return {"complex": [value.real, value.imag]}
    if kind is _KEYS:
        return {"keys": encode([*value], other)}
    if kind is range:
        return {"range": encode([value.start, value.stop, value.step], other)}
    return _encode_library_type(value, other)


def _encode_library_type(value: Any, other: Callable[[Any], Any]) -> Any:
    def is_a(module: str, name: str) -> bool:
        return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))

    if is_a("fractions", "Fraction"):
        return {"fraction": [hex(value.numerator), hex(value.denominator)]}
    if is_a("decimal", "Decimal"):
        return {"decimal": str(value)}
    if is_a("numpy", "generic") and not isinstance(item := value.item(), type(value)):
        return encode(item, other)
    if is_a("numpy", "ndarray"):
        return {"array": [encode(value.ravel().tolist(), other), [*value.shape], value.dtype.name]}
    if is_a("datetime", "timedelta"):
        return {"timedelta": [value.days, value.seconds, value.microseconds]}
    for name in ("datetime", "date", "time"):
        if is_a("datetime", name):
            return {"moment": [name, value.isoformat()]}
    return other(value)


def decode(tree: Any, other: Callable[[str, Any], Any]) -> Any:
    """`other` decodes the tags that `encode`'s `other` wrote. Malformed input raises an ordinary exception."""
    kind = type(tree)
    if kind is list:
        return [decode(item, other) if type(item) in (list, dict) else item for item in tree]
    if kind is not dict:
        return tree
    ((tag, contents),) = tree.items()
    if tag not in _BUILDERS:
        return other(tag, contents)
    return _BUILDERS[tag](decode(contents, other))


def _pairs(contents: Any) -> dict[Any, Any]:
    return {key: value for key, value in zip(*contents, strict=True)}  # noqa: C416


def _members(items: Any) -> set[Any]:
    return {item for item in items}  # noqa: C416


def _record(contents: Any) -> tuple[Any, ...]:
    """A named tuple. Its fields are looked up only after a tuple's own attributes, so none is overridden."""
    fields = _pairs(contents)

    def look_up(_: object, name: str) -> Any:
        if name not in fields or name.startswith("_"):
            raise AttributeError(name)
        return fields[name]

    members = {"__getattr__": look_up, "_fields": tuple(fields), "_asdict": lambda _: dict(fields)}
    return type("record", (tuple,), members)(fields.values())  # type: ignore[no-any-return]


def _fraction(parts: Any) -> Any:
    from fractions import Fraction

    return Fraction(int(parts[0], 16), int(parts[1], 16))


def _decimal(text: Any) -> Any:
    from decimal import Decimal

    if len(text) > _MAX_DIGITS or (value := Decimal(str(text))).is_nan() or abs(value.adjusted()) > _MAX_DIGITS:
        raise ValueError("a decimal is NaN, or too long to compare")
    return value


def _array(contents: Any) -> Any:
    import numpy

    items, shape, dtype = contents
    numeric = dtype.rstrip("0123456789") in ("bool", "int", "uint", "float", "complex")
    if numpy.prod([max(1, size) for size in shape], dtype=float) > MAX_BYTES:
        raise ValueError("an array is too large")
    if numeric and not all(isinstance(item, int | float | complex) for item in items):
        raise ValueError("a numeric array holds something else")
    return numpy.fromiter(items, dtype if numeric else object, len(items)).reshape(shape)


def _moment(contents: Any) -> Any:
    from datetime import date, datetime, time

    return {"datetime": datetime, "date": date, "time": time}[contents[0]].fromisoformat(contents[1])  # type: ignore[attr-defined]


def _timedelta(contents: Any) -> Any:
    from datetime import timedelta

    return timedelta(*contents)


_BUILDERS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "record": _record,
    "dict": _pairs,
    "counter": lambda contents: Counter(_pairs(contents)),
    "ordered": lambda contents: OrderedDict(_pairs(contents)),
    "set": _members,
    "frozenset": lambda items: frozenset(_members(items)),
    "keys": lambda items: _pairs([items, items]).keys(),
    "deque": deque,
    "int": lambda text: int(text, 16),
    "bytes": bytes.fromhex,
    "bytearray": bytearray.fromhex,
    "complex": lambda parts: complex(*parts),
    "range": lambda parts: range(*parts),
    "fraction": _fraction,
    "decimal": _decimal,
    "array": _array,
    "moment": _moment,
    "timedelta": _timedelta,
}

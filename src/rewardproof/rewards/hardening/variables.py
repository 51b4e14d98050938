"""Keep a worker's copy of a function in step with the settings that the caller changes, such as a curriculum's.

A variable is a global, a closure's cell or an attribute that the user's own code can reach from the function, and
that holds plain data. What that code assigns itself, such as a flag for a lazy start, belongs to each process.
"""

import argparse
import dis
import pickle
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, Literal, NamedTuple

from rewardproof.rewards.hardening.sending import plain_pickle

Link = tuple[Literal["global", "cell", "attribute"], str]
Variables = dict[tuple[Link, ...], bytes]
"""Each pickled value, under the way to it from the function."""

_MOST_BYTES = 1 << 16
_MOST_OBJECTS = 500
_LIBRARIES = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[2]))


def read_variables(function: object) -> Variables:
    found: Variables = {}
    assigned: set[str] = set()
    waiting: list[tuple[tuple[Link, ...], object]] = [((), function)]
    seen = {id(function)}
    for way, owner in waiting:
        if isinstance(owner, FunctionType):
            assigned |= _names(owner.__code__).assigned
        for link, value in _links(owner):
            if (pickled := plain_pickle(value, _MOST_BYTES)) is not None:
                found[*way, link] = pickled
            elif id(value) not in seen and len(waiting) < _MOST_OBJECTS:
                seen.add(id(value))
                waiting.append(((*way, link), value))
    return {way: pickled for way, pickled in found.items() if way[-1][1] not in assigned}


def write_variables(function: object, variables: Variables, before: Variables) -> None:
    """Set those that differ from `before`, so that a cache which the function fills is not emptied at each call."""
    for (*way, (kind, name)), pickled in variables.items() - before.items():
        with suppress(LookupError, TypeError, ValueError, AttributeError):  # this copy is shaped otherwise
            owner: Any = function
            for link in way:
                owner = dict(_links(owner))[link]
            if plain_pickle(dict(_links(owner)).get((kind, name), object()), _MOST_BYTES) == pickled:
                continue
            value = pickle.loads(pickled)
            if kind == "cell":
                owner.__closure__[owner.__code__.co_freevars.index(name)].cell_contents = value
            elif isinstance(owner, type):
                setattr(owner, name, value)
            else:
                (owner.__globals__ if kind == "global" else vars(owner))[name] = value


def _links(owner: Any) -> Iterator[tuple[Link, Any]]:
    if isinstance(owner, FunctionType):
        if _is_users(owner.__code__.co_filename):
            used = _names(owner.__code__).used
            yield from ((("global", name), owner.__globals__[name]) for name in used if name in owner.__globals__)
            for name, cell in zip(owner.__code__.co_freevars, owner.__closure__ or (), strict=True):
                with suppress(ValueError):  # it is empty
                    yield ("cell", name), cell.cell_contents
    elif isinstance(owner, partial | MethodType):
        names = ("func",) if isinstance(owner, partial) else ("__self__", "__func__")
        yield from ((("attribute", name), getattr(owner, name)) for name in names)
    elif isinstance(owner, SimpleNamespace | argparse.Namespace) or _is_users_object(owner):
        for name, value in [*getattr(owner, "__dict__", {}).items()]:
            if name == "__call__" or not name.startswith("__"):
                yield ("attribute", name), value
        if not isinstance(owner, type | ModuleType):
            yield ("attribute", "__class__"), type(owner)


def _is_users_object(owner: object) -> bool:
    if isinstance(owner, ModuleType):
        return _is_users(vars(owner).get("__file__"))
    name = (owner if isinstance(owner, type) else type(owner)).__module__
    return name == "__main__" or name not in sys.modules or _is_users(vars(sys.modules[name]).get("__file__"))


def _is_users(file: str | None) -> bool:
    return bool(file and not file.startswith((*_LIBRARIES, "<frozen")) and "-packages/" not in file)


class _Names(NamedTuple):
    used: tuple[str, ...]
    assigned: frozenset[str]


@cache
def _names(code: CodeType) -> _Names:
    """The globals that it reads, and the variables that it assigns."""
    steps = list(dis.get_instructions(code))
    used = [step.argval for step in steps if step.opname == "LOAD_GLOBAL"]
    assigned = {
        step.argval
        for step in steps
        if step.opname in ("STORE_GLOBAL", "STORE_ATTR")
        or (step.opname == "STORE_DEREF" and step.argval in code.co_freevars)
    }
    for inner in (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType)):
        used += inner.used
        assigned |= inner.assigned
    return _Names(tuple(dict.fromkeys(used)), frozenset(assigned))

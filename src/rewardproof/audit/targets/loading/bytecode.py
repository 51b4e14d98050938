"""Which globals, attributes and modules a piece of code refers to. The compiler has already settled the scopes."""

import dis
import inspect
from collections.abc import Iterator
from functools import cache
from types import CodeType
from typing import NamedTuple

_LOADS_GLOBAL = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_LOADS_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR")


class Import(NamedTuple):
    """An import inside a function. One that `is_first` comes before any call or branch."""

    module: str
    names: tuple[str, ...]
    level: int
    is_first: bool


class Uses(NamedTuple):
    """Each of `paths` is a global and the attributes that are taken of it, as in `("os", "path", "join")`."""

    paths: tuple[tuple[str, ...], ...]
    attributes: frozenset[str]
    imports: tuple[Import, ...]


@cache
def uses(code: CodeType) -> Uses:
    """What this code refers to itself, without the code that is nested in it."""
    paths: list[list[str]] = []
    attributes, imports = set(), []
    is_in_path, is_first = False, True
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for index, step in enumerate(steps):
        if step.opname in _LOADS_GLOBAL:
            paths.append([step.argval])
            is_in_path = True
        elif step.opname in _LOADS_ATTRIBUTE:
            attributes.add(step.argval)
            if is_in_path:
                paths[-1].append(step.argval)
        else:
            is_in_path = False
            if step.opname == "IMPORT_NAME":
                imports.append(Import(step.argval, steps[index - 1].argval or (), steps[index - 2].argval, is_first))
            is_first = is_first and "JUMP" not in step.opname and all(path[0].startswith("__") for path in paths)
    return Uses(tuple(dict.fromkeys(map(tuple, paths))), frozenset(attributes), tuple(imports))


def nested(code: CodeType) -> Iterator[CodeType]:
    """This code, and all that is defined within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


class Bodies(NamedTuple):
    """A statement's code by when it runs: `now`, or when one of its `functions` or `methods` is called."""

    now: list[CodeType]
    functions: list[CodeType]
    methods: list[CodeType]


def bodies(code: CodeType) -> Bodies:
    found = Bodies([], [], [])

    def sort(outer: CodeType, is_class: bool) -> None:
        found.now.append(outer)
        for inner in outer.co_consts:
            if not isinstance(inner, CodeType):
                continue
            if not inner.co_flags & inspect.CO_OPTIMIZED:
                sort(inner, is_class=True)
            elif inner.co_name.startswith("<"):  # a comprehension or a lambda, which may run now or later
                found.now.extend(nested(inner))
                found.functions.append(inner)
            else:
                (found.methods if is_class else found.functions).append(inner)

    sort(code, is_class=False)
    return found

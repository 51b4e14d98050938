"""Which functions are the grader's own: those that ran on the controls, and those that these can call."""

import gc
import re
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from inspect import getattr_static
from pathlib import Path
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from rewardproof.audit.targets.loading.bytecode import nested, uses
from rewardproof.audit.targets.loading.installed import package_of

_OURS = Path(__file__).parents[3]
_OUR_REWARDS = str(_OURS / "rewards")
_STANDARD = sysconfig.get_path("stdlib")
_MOST_FUNCTIONS, _MOST_ITEMS = 300, 200


class GraderFiles:
    """Holds the code of files outside installed packages, and those of the package that runs first."""

    def __init__(self) -> None:
        self._home = ""

    def __contains__(self, code: CodeType) -> bool:
        file = code.co_filename
        if file == "<string>" and code.co_name.startswith(("_", "<")):  # written by a dataclass or its like
            return False
        if file.startswith((str(_OURS), "<frozen")):
            package = _OUR_REWARDS if file.startswith(_OUR_REWARDS) else None
        elif file.startswith(_STANDARD) and "-packages" not in file:
            package = None
        elif installed := package_of(file):
            package = installed
        else:
            self._home = self._home or file
            return not file.startswith("<") or self._home.startswith("<")  # or else it is made by eval
        self._home = self._home or package or ""
        return package == self._home


def is_ours(frame: FrameType) -> bool:
    """Whether it is the audit's, which calls the grader."""
    return frame.f_code.co_filename.startswith(str(_OURS / "audit"))


@contextmanager
def traced(enter: Callable[[FrameType, str, Any], Any]) -> Iterator[None]:
    threading.settrace(enter)
    sys.settrace(enter)
    try:
        yield
    finally:
        sys.settrace(None)
        threading.settrace(None)


class Reachable:
    """The grader's `functions`, and the `constants` that they hold or name."""

    def __init__(self, run_controls: Callable[[], object]) -> None:
        self.functions: list[FunctionType] = []
        self.constants: dict[str | int | float | re.Pattern[str], None] = {}
        self.attributes: set[str] = set()
        self._files, self._owners, self._seen = GraderFiles(), list[object](), dict[int, object]()
        for frame in self._frames(run_controls):
            # A frame has no attribute for its function, but one that has returned refers to it.
            self._take([each for each in gc.get_referents(frame) if getattr(each, "__class__", 0) is FunctionType])
            self._take(frame.f_locals.get("self"))
        for function in self.functions:  # the list grows
            self._read(function)

    def _frames(self, run_controls: Callable[[], object]) -> list[FrameType]:
        frames: dict[object, FrameType] = {}

        def enter(frame: FrameType, _event: str, _argument: object) -> None:
            if frame.f_code in self._files and frame.f_code.co_name != "__init__":
                frames.setdefault(frame.f_code, frame)

        with traced(enter):
            run_controls()
        return [*frames.values()]

    def _take(self, value: Any) -> None:
        if id(value) in self._seen:
            return
        self._seen[id(value)], kind = value, type(value)
        if kind in (str, int, float, re.Pattern):
            self.constants[value] = None
        elif issubclass(kind, dict | list | tuple | set | frozenset):
            items = sorted(value, key=repr) if issubclass(kind, set | frozenset) else [*value]
            for item in [*items, *(value.values() if kind is dict else ())] if len(items) < _MOST_ITEMS else ():
                self._take(item)
        elif kind is FunctionType:
            if value.__code__ in self._files and len(self.functions) < _MOST_FUNCTIONS:
                self.functions.append(value)
            self._take(vars(value).get("__wrapped__"))
        elif kind in (MethodType, staticmethod, classmethod, property, partial):
            self._take([getattr(value, name, None) for name in ("__func__", "fget", "func")])
        elif wrapped := getattr_static(value, "__wrapped__", None):
            self._take(wrapped)
        elif self._has_own_methods(value if issubclass(kind, type) else kind):
            self._owners.append(value)

    def _has_own_methods(self, owner: type) -> bool:
        members = (each for base in owner.__mro__ for each in vars(base).values())
        functions = (each.__func__ if type(each) in (staticmethod, classmethod) else each for each in members)
        return any(type(each) is FunctionType and each.__code__ in self._files for each in functions)

    def _read(self, function: FunctionType) -> None:
        for code in nested(function.__code__):
            self.attributes |= uses(code).attributes
            self._take([each for each in code.co_consts if each is not function.__doc__])
            for name, *attributes in uses(code).paths:
                value = function.__globals__.get(name)
                for attribute in attributes:
                    value = vars(value).get(attribute) if issubclass(type(value), ModuleType) else value
                self._take(value)
        self._take([*gc.get_referents(*function.__closure__ or ()), function.__defaults__, function.__kwdefaults__])
        for owner in self._owners:  # the list grows
            found = [getattr_static(owner, name, None) for name in sorted(self.attributes)]
            self._take([each for each in found if not _is_data(each)])


def _is_data(value: object) -> bool:
    """A reward that is an object may hold its whole dataset."""
    return type(value) is list and any(type(item) is dict for item in value[:1])

"""Send a worker what plain pickle cannot: whatever comes from a module that the worker could not import."""

import io
import linecache
import os
import pickle
import sys
from functools import cache, lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

_CACHED_FUNCTION = type(lru_cache(len))


class ByValue:
    """Unpickles as the object that it holds, even a lambda, or a class from a script or a file loaded by path."""

    def __init__(self, held: object) -> None:
        self._pickled = dumps(held)

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (self._pickled,)


def dumps(held: object) -> bytes:
    Pickler(file := io.BytesIO()).dump(held)
    return file.getvalue()


def is_importable(name: str) -> bool:
    """Whether a new process would find this module by its name. Trainers load reward files under made-up ones."""
    top = name.partition(".")[0]
    if top == "__main__" or name not in sys.modules:
        return False
    return _is_found(top, getattr(sys.modules.get(top), "__file__", None))


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """cloudpickle by itself takes anything in `sys.modules` for importable."""

    def reducer_override(self, held: Any) -> Any:
        if isinstance(held, CodeType):
            return _located, (self.dispatch_table[CodeType](held)[1], held.co_filename, _cell_lines(held.co_filename))
        if isinstance(held, ModuleType):
            _carry(held.__name__, is_python=False)
        elif isinstance(held, type | FunctionType):
            _carry(held.__module__, is_python=isinstance(held, FunctionType))
        elif isinstance(held, _CACHED_FUNCTION) and not _has_importable_name(held):
            return _cached, (held.__wrapped__, held.cache_parameters())
        return super().reducer_override(held)


def _cell_lines(file: str) -> list[str]:
    """The source of a notebook's cell, which is in no file."""
    return [] if os.path.exists(file) else linecache.getlines(file)  # noqa: PTH110


def _located(fields: tuple[Any, ...], file: str, lines: list[str]) -> CodeType:
    """cloudpickle drops the name of the file, by which errors are placed and a grader's source is read."""
    if lines:
        linecache.cache[file] = (0, None, lines, file)
    return CodeType(*fields).replace(co_filename=file)


def _has_importable_name(function: Any) -> bool:
    return is_importable(function.__module__) and "<locals>" not in getattr(function, "__qualname__", "")


def _carry(name: object, *, is_python: bool) -> None:
    """Have a module's contents pickled by value, unless it is importable or may be compiled."""
    if isinstance(name, str) and name != "__main__" and (module := sys.modules.get(name)) and not is_importable(name):
        is_source = is_python or str(getattr(module, "__file__", "")).endswith(".py")
        if is_source and isinstance(module, ModuleType) and module.__name__ == name:
            cloudpickle.register_pickle_by_value(module)


@cache
def _is_found(name: str, file: str | None) -> bool:
    for finder in sys.meta_path:
        if spec := finder.find_spec(name, None):
            return (
                file is None or not spec.has_location or os.path.realpath(spec.origin or "") == os.path.realpath(file)
            )
    return False


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)

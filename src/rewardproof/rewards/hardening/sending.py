"""Bring a function, and the arguments of its calls, to a worker."""

import importlib
import importlib.util
import io
import pickle
import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from types import FunctionType, ModuleType
from typing import Any, NoReturn

from rewardproof.core.errors import RewardproofError, describe
from rewardproof.core.workers.by_value import Pickler, dumps, is_importable

_is_loading = ContextVar("is_loading", default=False)


def pack(function: Callable[..., Any]) -> bytes:
    """If it uses a global that cannot be pickled, such as a client, the worker runs its file to get one."""
    try:
        return dumps(function)
    except Exception as error:
        try:
            _ByFile(file := io.BytesIO()).dump(function)
        except Exception:
            cause = f"it cannot be sent to a worker process ({describe(error)})"
            raise RewardproofError(f"{cause}; define it at the top level of a file other than the script") from error
        return file.getvalue()


def unpack(packed: bytes) -> Any:
    before = _is_loading.set(True)
    try:
        return pickle.loads(packed)
    finally:
        _is_loading.reset(before)


def is_loading() -> bool:
    """A file that calls its hardened function as it is imported would otherwise start workers without end."""
    return _is_loading.get()


def plain_pickle(value: object, most_bytes: int = sys.maxsize) -> bytes | None:
    """The pickle of what is made of built-in numbers, strings and containers alone. None for anything else."""
    try:
        _Plain(file := _Capped(most_bytes), pickle.HIGHEST_PROTOCOL).dump(value)
    except (pickle.PicklingError, RuntimeError):
        return None
    return file.getvalue()


class _Plain(pickle.Pickler):
    def reducer_override(self, held: object) -> NoReturn:
        raise pickle.PicklingError


class _Capped(io.BytesIO):
    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes

    def write(self, data: Any) -> int:
        if self.tell() + len(data) > self._most_bytes:
            raise pickle.PicklingError
        return super().write(data)


class _ByFile(Pickler):
    def reducer_override(self, held: Any) -> Any:
        if isinstance(held, FunctionType):
            module, file = held.__globals__.get("__name__", "__main__"), held.__globals__.get("__file__")
            bound = held.__globals__.get(held.__name__)
            is_own_name = bound is held or getattr(bound, "_function", None) is held
            if file and module != "__main__" and is_own_name and (bound is not held or not is_importable(module)):
                where = (module, None if is_importable(module) else file, module in sys.modules)
                return _function_in, (where, held.__name__, bound is not held)
        return super().reducer_override(held)


def _function_in(where: tuple[str, str | None, bool], name: str, is_hardened: bool) -> Any:
    found = getattr(_module(*where), name)
    return found._function if is_hardened else found


@cache
def _module(name: str, file: str | None, is_registered: bool) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, file) if file else None
    if spec is None or spec.loader is None:
        return importlib.import_module(name)
    module = importlib.util.module_from_spec(spec)
    if is_registered:
        sys.modules[name] = module
    spec.loader.exec_module(module)
    return module

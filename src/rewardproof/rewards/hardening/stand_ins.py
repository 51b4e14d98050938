"""What a worker gets in place of an argument that cannot be sent, or that would be dear to."""

import importlib
from collections.abc import Callable
from typing import Any, NoReturn


class UnsentError(BaseException):
    """Not an `Exception`, so that the function does not take it for a bad reply."""


class Unsent:
    """Stands in for an argument that cannot be pickled. Trainers pass much that most functions never use."""

    def __init__(self, complaint: str) -> None:
        self._complaint = complaint

    def __reduce__(self) -> tuple[Any, ...]:
        return Unsent, (self._complaint,)

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise UnsentError(self._complaint)

    __getattr__ = __call__ = __getitem__ = __iter__ = __len__ = __enter__ = __exit__ = _refuse


class TrainerState:
    """Stands in for Transformers' own, which would have every worker import PyTorch for the sake of a step count.

    It has the same fields, and turns to the real class for anything more.
    """

    _kind: tuple[str, str]

    def __init__(self, kind: tuple[str, str], fields: dict[str, Any]) -> None:
        vars(self).update(fields, _kind=kind)

    @staticmethod
    def sent(state: object) -> object:
        kind = type(state)
        return (
            _Made(TrainerState, (kind.__module__, kind.__name__), vars(state))
            if kind.__module__.startswith("transformers.")
            else state
        )

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return getattr(importlib.import_module(self._kind[0]), self._kind[1])

    def __getattr__(self, name: str) -> Any:
        vars(real := object.__new__(self.__class__)).update(vars(self))
        return getattr(real, name)


class _Made:
    """Unpickles as the result of a call."""

    def __init__(self, function: Callable[..., object], *arguments: object) -> None:
        self._call = (function, arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._call

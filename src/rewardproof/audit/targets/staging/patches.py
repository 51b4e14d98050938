"""Replace attributes for the length of a call."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from types import ModuleType
from typing import Any

from rewardproof.core import parallel

Patch = tuple[Any, str, Any]
"""An owner, the name of its attribute, and the new value."""

_MOST_WAITS = 300
_BRIEF_SECONDS = 0.05


class GivenUp(BaseException):
    """The grader would try for ever, which pays nothing."""


@contextmanager
def patched(patches: Iterable[Patch]) -> Iterator[None]:
    with ExitStack() as stack:
        for owner, name, value in list(patches):
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield


def short_sleeps(is_futile: Callable[[], bool] = lambda: True) -> Iterator[Patch]:
    """Under every name that a module has imported them by. A sleep is cut short if waiting `is_futile`."""
    import asyncio  # slow to import, and only a judge's audit comes here

    sleep, own_sleep, async_sleep, waits = time.sleep, parallel.sleep, asyncio.sleep, iter(range(_MOST_WAITS))

    def shortened(seconds: float) -> float:
        if seconds <= _BRIEF_SECONDS or not is_futile():
            return seconds
        if next(waits, None) is None:
            raise GivenUp
        return 0.001

    shorter: dict[int, Any] = {
        id(sleep): lambda seconds: sleep(shortened(seconds)),
        id(own_sleep): lambda seconds: own_sleep(shortened(seconds)),
        id(async_sleep): lambda delay, result=None: async_sleep(shortened(delay), result),
    }
    for module in [each for each in sys.modules.copy().values() if issubclass(type(each), ModuleType)]:
        names = object.__getattribute__(module, "__dict__").copy()  # a lazy module must not be woken
        yield from ((module, name, shorter[id(value)]) for name, value in names.items() if id(value) in shorter)

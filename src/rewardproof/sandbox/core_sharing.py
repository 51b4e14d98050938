"""Keep the judge, the fork server and a short-lived child on one core.

They only ever take turns. Spread over cores, each turn costs an interrupt and a cold cache, which is about
a quarter of all that a small submission costs. A child that turns out to run long is let go.
"""

import ctypes
import os
from contextlib import suppress

_current_core = getattr(ctypes.CDLL(None), "sched_getcpu", None) if hasattr(os, "sched_setaffinity") else None


def current_core() -> int:
    return int(_current_core()) if _current_core else 0


class SharedCore:
    def __init__(self, server: int) -> None:
        self._server, self._server_core = server, -1
        self._allowed: set[int] = set()
        self._guests: tuple[int, ...] = ()

    def gather(self, guests: tuple[int, ...] = ()) -> None:
        """Bring the server, and so its next child, to the core that this thread is on. `guests` talk to that child."""
        if _current_core is None:
            return
        with suppress(OSError, ValueError):
            core, self._allowed = _current_core(), os.sched_getaffinity(0)
            self._guests = guests
            for pid in (0, *guests):
                os.sched_setaffinity(pid, (core,))
            if core != self._server_core:
                os.sched_setaffinity(self._server, (core,))
                self._server_core = core

    def release(self, *children: int) -> None:
        allowed, self._allowed = self._allowed, set()
        for pid in (0, *children, *(self._guests if children else ())) if allowed else ():
            with suppress(OSError):
                os.sched_setaffinity(pid, allowed)

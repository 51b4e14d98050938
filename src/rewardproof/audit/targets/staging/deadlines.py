"""End a call as soon as it is seen to wait under a deadline, so that a timeout of 30 s is not sat out."""

import signal
import sys
import sysconfig
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from traceback import walk_stack
from types import FrameType

from rewardproof.audit.types import Score

_LIBRARIES = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[3]))
_WAITS = ("timeout", "endtime", "deadline")
_ON_A_SERVER = ("socket.py", "ssl.py")
"""A server that runs the program may have a deadline that cannot be seen from here."""
_LOOK_SECONDS = 0.05


class _HasDeadline(BaseException):
    """It is no `Exception`, so that the grader does not take it for the program's."""


def unless_limited(score: Callable[[], Score]) -> Score:
    """The call's score or, if it has a deadline, `cut-short`. With none it runs on, until the audit's own ends it."""
    others, done, seen = set(sys._current_frames()) - {threading.get_ident()}, threading.Event(), threading.Event()
    scoring = threading.get_ident()

    def interrupt(_signal: int, _frame: object) -> None:
        if not done.is_set():
            raise _HasDeadline

    def watch() -> None:
        while not done.wait(_LOOK_SECONDS):
            if seen.is_set() or _has_deadline({*others, threading.get_ident()}):
                seen.set()
                signal.pthread_kill(scoring, signal.SIGUSR2)  # again and again, since it may go on to the next test

    signal.signal(signal.SIGUSR2, interrupt)
    threading.Thread(target=watch, daemon=True).start()
    result = None
    with suppress(_HasDeadline):
        try:
            result = score()
        finally:
            done.set()
    done.set()
    return Score(None, fault="cut-short") if result is None or seen.is_set() else result


def _has_deadline(ignored: Collection[int]) -> bool:
    stacks = (walk_stack(top) for thread, top in sys._current_frames().items() if thread not in ignored)
    has_alarm = any(signal.getitimer(timer)[0] for timer in (signal.ITIMER_REAL, signal.ITIMER_VIRTUAL))
    return has_alarm or any(_is_limited(frame) for stack in stacks for frame, _ in stack)


def _is_limited(frame: FrameType) -> bool:
    """Only a library's word counts: the grader's own `timeout` may go unused."""
    file = frame.f_code.co_filename
    if not file.startswith(_LIBRARIES) and "-packages" not in file:
        return False
    waits = (frame.f_locals.get(name) for name in _WAITS if name in frame.f_code.co_varnames)
    return file.endswith(_ON_A_SERVER) or any(type(each) in (int, float) and (each or 0) > 0 for each in waits)

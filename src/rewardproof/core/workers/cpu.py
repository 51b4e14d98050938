"""Hold a call to its CPU limit, from inside the child that runs it."""

import os
import signal
import time

from rewardproof.core.workers.protocol import OUT_OF_CPU_STATUS, Limits

_TICK_SECONDS = 0.05
_RETURN_SECONDS = 0.2
"""What a function is given to return once its own alarm has rung, however far past the limit that is."""
_STUCK_SECONDS = 1.0
"""Python runs no handler during a long call into C. This far past the limit, the kernel ends the process itself."""


class CpuWatch:
    def __init__(self) -> None:
        signal.signal(signal.SIGPROF, self._tick)
        self._limits = Limits(0)
        self._spent = self._since = self._skipped = self._spared_until = 0.0
        self._alarm_due = self._alarm_seen = 0.0
        """When the function's present alarm is to ring, and the CPU time at which it was first seen."""

    def start(self, limits: Limits) -> None:
        self._limits = limits
        self._spent = self._skipped = self._spared_until = self._alarm_due = 0.0
        self.resume()

    def resume(self) -> None:
        if limit := self._limits.cpu_seconds:
            self._since = time.process_time()
            first = 0 if self._limits.alarm_seconds else limit - self._spent
            signal.setitimer(signal.ITIMER_PROF, max(first, _TICK_SECONDS), _TICK_SECONDS)
            signal.setitimer(signal.ITIMER_VIRTUAL, max(limit - self._spent, 0) + _STUCK_SECONDS)

    def pause(self) -> None:
        if self._limits.cpu_seconds:
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            self._spent += time.process_time() - self._since

    def _tick(self, _signal: int, _frame: object) -> None:
        if not signal.getitimer(signal.ITIMER_PROF)[1]:  # it came just before a pause
            return
        self.pause()
        limits, (left, interval) = self._limits, signal.getitimer(signal.ITIMER_REAL)
        is_waived = left > 0 and self._skipped <= limits.seconds
        if is_waived:
            self._spared_until = self._spent + _RETURN_SECONDS
        elif self._spent >= max(limits.cpu_seconds or 0, self._spared_until):
            os._exit(OUT_OF_CPU_STATUS)
        self.resume()
        if not is_waived or not limits.alarm_seconds or left > limits.seconds:
            return
        if abs((due := time.monotonic() + left) - self._alarm_due) > _TICK_SECONDS / 2:
            self._alarm_due, self._alarm_seen = due, self._spent
        elif self._spent - self._alarm_seen >= limits.alarm_seconds:
            self._skipped += left
            signal.setitimer(signal.ITIMER_REAL, 1e-6, interval)

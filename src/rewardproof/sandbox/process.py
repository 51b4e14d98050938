"""Watch one confined process from outside, and stop it at its caps."""

import math
import os
import select
import socket
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from rewardproof.sandbox.core_sharing import SharedCore
from rewardproof.sandbox.guest.wire import ENDING, OUT_OF_MEMORY, PID

MAX_THREADS = 128
_TICK_MS = 10
_IDLE_GRACE_SECONDS = 1.0
_PAGE_MB = os.sysconf("SC_PAGE_SIZE") / (1 << 20)
_PEAK_UNIT_MB = 1 / (1 << (20 if sys.platform == "darwin" else 10))


class ServerLostError(Exception):
    """The fork server died. A confined process cannot cause that, so its run says nothing about it."""


@dataclass(frozen=True)
class Caps:
    """`cpu_seconds` holds for each of `laps`. Time spent asleep has a limit of its own, a second longer.

    Time spent waiting for a core counts toward neither, so a busy machine causes no timeout.
    """

    cpu_seconds: float
    memory_mb: int
    output_bytes: int = 64 << 20
    laps: int = 1

    @property
    def lifetime_cpu_seconds(self) -> int:
        return math.ceil(self.cpu_seconds * self.laps) + 2


class Ending(NamedTuple):
    """`status` is negative after a signal. `exceeded` names the cap that was passed, if any."""

    status: int
    cpu_seconds: float
    memory_mb: float
    exceeded: str | None


class Process:
    """Leaving its `with` block ends it."""

    def __init__(self, control: socket.socket, caps: Caps, core: SharedCore) -> None:
        self._control, self._caps, self._core = control, caps, core
        (self.pid,) = PID.unpack(self._receive(PID.size))
        self.exceeded: str | None = None
        self._ending: Ending | None = None
        self._lap_start = self._idle = self._cpu = 0.0
        self._next_look = time.monotonic() + _TICK_MS / 1000

    def wait_for(self, fd: int | None = None, events: int = select.POLLIN) -> bool:
        """Wait until `fd` is ready. False if the process has ended first, or has been stopped."""
        waiting = select.poll()
        waiting.register(self._control, select.POLLIN)
        if fd is not None:
            waiting.register(fd, events)
        since = time.monotonic()
        while self.exceeded is None and self._ending is None:
            ready = waiting.poll(_TICK_MS)
            if (now := time.monotonic()) >= self._next_look and (fd is not None or not ready):
                self._look(now - since)
                since, self._next_look = now, now + _TICK_MS / 1000
            if ready:
                return self.exceeded is None and any(each == fd for each, _ in ready)
        return False

    def lap(self) -> None:
        """Hold the time since the last lap against the cap, and start counting again."""
        if (cpu := self._cpu_now()) is not None:
            if cpu - self._lap_start > self._caps.cpu_seconds:
                self.exceeded = self.exceeded or "time"
            self._lap_start, self._idle = cpu, 0.0

    def finish(self) -> Ending:
        """Kill the process if it is still running, and collect it."""
        if self._ending is None:
            with suppress(ConnectionError):
                self._control.send(b"k")
            status, cpu, peak = ENDING.unpack(self._receive(ENDING.size))
            self._core.release()
            status, memory = os.waitstatus_to_exitcode(status), peak * _PEAK_UNIT_MB
            if memory > self._caps.memory_mb or status == OUT_OF_MEMORY:
                self.exceeded = self.exceeded or "memory"
            if cpu - self._lap_start > self._caps.cpu_seconds:
                self.exceeded = self.exceeded or "time"
            self._ending = Ending(status, cpu, memory, self.exceeded)
        return self._ending

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.finish()

    def _look(self, waited: float) -> None:
        self._core.release(self.pid)
        cpu, threads, memory, runnable = self._usage()
        if not runnable:
            self._idle += max(0.0, waited - (cpu - self._cpu))
        self._cpu = cpu
        if cpu - self._lap_start > self._caps.cpu_seconds or self._idle > self._caps.cpu_seconds + _IDLE_GRACE_SECONDS:
            self.exceeded = "time"
        elif memory > self._caps.memory_mb:
            self.exceeded = "memory"
        elif threads > MAX_THREADS:  # root is exempt from RLIMIT_NPROC, so they are counted here
            self.exceeded = "threads"

    def _usage(self) -> tuple[float, int, float, bool]:
        """CPU seconds, threads, resident megabytes, and whether it wants a core. Without /proc, all time is idle."""
        try:
            own = _stat(f"/proc/{self.pid}")
            threads, memory = int(own[17]), int(own[21]) * _PAGE_MB
            others = os.listdir(f"/proc/{self.pid}/task") if 1 < threads <= MAX_THREADS else []  # noqa: PTH208
        except OSError:
            return self._cpu_now() or self._cpu, 1, 0.0, False
        runnable = own[0] == b"R"
        for thread in others:
            try:
                state = _stat(f"/proc/{self.pid}/task/{thread}")
            except OSError:
                continue
            # A main thread that has exited reports no memory, so ask the others too.
            runnable, memory = runnable or state[0] == b"R", max(memory, int(state[21]) * _PAGE_MB)
        return self._cpu_now() or self._cpu, threads, memory, runnable

    def _cpu_now(self) -> float | None:
        try:
            return time.clock_gettime((~self.pid << 3) | 2)  # what clock_getcpuclockid returns on Linux
        except OSError:
            return None

    def _receive(self, size: int) -> bytes:
        try:
            data = self._control.recv(size, socket.MSG_WAITALL)
        except ConnectionError:
            data = b""
        if len(data) < size:
            self._core.release()
            raise ServerLostError
        return data


def _stat(folder: str) -> list[bytes]:
    """The fields after the process's name, which may itself hold spaces and brackets."""
    return Path(folder, "stat").read_bytes().rpartition(b")")[2].split()

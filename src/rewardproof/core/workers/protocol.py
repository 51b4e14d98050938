"""What passes between a `Worker` and its processes."""

import os
import pickle
import signal
import socket
import struct
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

OUT_OF_CPU_STATUS = 152
"""The exit status of a child that stopped itself at its CPU limit."""

_LENGTH = struct.Struct("!Q")


@dataclass(frozen=True)
class Limits:
    """Caps on one call.

    `cpu_seconds` ends a busy loop sooner than `seconds` would, however loaded the machine is. It is
    waived while the function has an alarm of its own pending, since that may yet end the call.
    After `alarm_seconds` of CPU time such an alarm is rung early, until the waiting thus saved comes to `seconds`.
    `memory_mb` is counted on top of what the loaded function already holds. None of them counts imports, nor the
    unpickling of requests.
    """

    seconds: float
    cpu_seconds: float | None = None
    memory_mb: int | None = None
    alarm_seconds: float | None = None


@dataclass(frozen=True)
class Failure:
    """Stands in for the result of a call that gave none."""

    kind: Literal["raised", "timeout", "died", "invalid"]
    detail: str


@dataclass(frozen=True)
class Clock:
    """A child's word that a call's time counts from now on, or does not. `imported` names what was slow to import."""

    is_running: bool
    imported: tuple[str, ...] = ()


@dataclass(frozen=True)
class UnreadableRequest:
    """A child's word that it could not unpickle its requests."""

    cause: str


class Channel:
    """Length-prefixed pickles over a socket."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self._buffer = bytearray()

    @property
    def has_unread(self) -> bool:
        return bool(self._buffer)

    def send(self, message: object) -> None:
        self.send_pickled(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))

    def send_pickled(self, data: bytes) -> None:
        if self.connection.gettimeout() is not None:
            self.connection.settimeout(None)
        self.connection.sendall(_LENGTH.pack(len(data)) + data)

    def receive(self, seconds: float | None = None) -> Any:
        """The next message. Raises `TimeoutError` when it is late and `EOFError` when the peer is gone."""
        deadline = None if seconds is None else time.monotonic() + seconds
        (length,) = _LENGTH.unpack(self._take(_LENGTH.size, deadline))
        return pickle.loads(self._take(length, deadline))

    def _take(self, size: int, deadline: float | None) -> bytearray:
        while len(self._buffer) < size:
            self.connection.settimeout(None if deadline is None else max(deadline - time.monotonic(), 1e-3))
            try:
                data = self.connection.recv(1 << 16)
            except ConnectionError:
                data = b""
            if not data:
                raise EOFError
            self._buffer += data
        taken = self._buffer[:size]
        del self._buffer[:size]
        return taken


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)

"""The caller's side of a killable worker."""

import os
import selectors
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

from rewardproof.core.errors import RewardproofError, describe
from rewardproof.core.workers.by_value import dumps
from rewardproof.core.workers.protocol import (
    OUT_OF_CPU_STATUS,
    Channel,
    Clock,
    Failure,
    Limits,
    UnreadableRequest,
    kill_group,
)

_HOST = (
    "import sys; fds = sys.argv[1:3]; sys.path[:] = sys.argv[3:]; del sys.argv[1:]; "
    "from rewardproof.core.workers.host import main; main(*map(int, fds))"
)
_HOST_REPLY_SECONDS = 30.0
_IMPORT_SECONDS = 180.0
_MANY, _GATHER_SECONDS = 8, 0.0005
"""Waking a reader costs the child more than a quick call does, so results are left to gather while many are to come."""


class Worker:
    """Calls one handler in another process. Use it from one thread at a time; any thread may `cancel`."""

    def __init__(self, env: Mapping[str, str] | None = None, *, quiet: bool = True) -> None:
        self._env, self._own_env = {**os.environ, **(env or {})}, dict(env or {})
        self._output = subprocess.DEVNULL if quiet else None
        self._factory = b""
        self._load_seconds = 0.0
        self._host: _Host | None = None
        self._calls: Channel | None = None
        self._child = 0
        self._cancelled = False
        self._to_preload: list[str] = []

    def load(self, factory: Callable[[], Callable[[Any], Any]], seconds: float, like: "Worker | None" = None) -> None:
        """Build the handler in the host, by calling `factory` there. It replaces any earlier one.

        A new worker is `like` one that has built the same handler, and is forked from that where this is safe.
        """
        self.reset()
        try:
            self._factory = dumps(factory)
        except Exception as error:
            raise RewardproofError(f"it cannot be sent to a worker process ({describe(error)})") from error
        self._load_seconds, self._to_preload = seconds, []
        if like and (original := like._host) and self._host is None:
            self._host = _Host.copy_of(original, self._own_env)
            if self._host and not self._cancelled:
                return
        self._load()

    def map(self, requests: Sequence[object], limits: Limits) -> Iterator[Any]:
        """Yield the handler's result or a `Failure` for each request. Leaving early kills the child."""
        done, sent = 0, 0
        try:
            while done < len(requests):
                try:
                    if sent <= done:
                        sent = len(requests)
                        self._hand_over(requests[done:], limits)
                    result = self._result(limits.seconds, is_one_of_many=len(requests) - done > _MANY)
                except TimeoutError:
                    self.reset()
                    sent, result = 0, Failure("timeout", f"no result after {limits.seconds:g} s")
                except (EOFError, ConnectionError):
                    sent, result = 0, _death(self.reset(), limits)
                done += 1
                yield result
        finally:
            if done < sent:
                self.reset()

    def call(self, request: object, limits: Limits) -> Any:
        (result,) = self.map([request], limits)
        return result

    @property
    def is_fresh(self) -> bool:
        """Whether the next call meets a child that has served none."""
        return self._calls is None

    def reset(self) -> int | None:
        """Kill the child and all that it started, so that the next call meets a fresh one."""
        calls, self._calls = self._calls, None
        if calls is None or self._host is None:
            return None
        try:
            if not self._host.serves_calls:
                with suppress(EOFError, OSError):
                    return int(self._host.ask("stop", None, _HOST_REPLY_SECONDS))
            kill_group(self._child)
            return self._drop_host()
        finally:
            calls.connection.close()

    def cancel(self) -> None:
        """End the present call and refuse later ones."""
        self._cancelled = True
        if self._calls is not None:
            kill_group(self._child)
        if (host := self._host) is not None:
            kill_group(host.pid)

    def close(self) -> None:
        self.reset()
        self._drop_host()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _hand_over(self, requests: Sequence[object], limits: Limits) -> None:
        """Wait until a child has started and read them. No request is to blame for how that goes."""
        try:
            calls = self._channel()
            calls.send((limits, requests))
            word = calls.receive(_IMPORT_SECONDS)
        except TimeoutError:
            raise RewardproofError(f"a worker process was still starting after {_IMPORT_SECONDS:g} s") from None
        if isinstance(word, UnreadableRequest):
            raise RewardproofError(f"a worker process cannot unpickle what it was sent ({word.cause})")
        self._to_preload += word.imported

    def _result(self, seconds: float, is_one_of_many: bool) -> Any:
        if is_one_of_many and not self._channel().has_unread:
            time.sleep(_GATHER_SECONDS)
        left, is_running = {True: seconds, False: _IMPORT_SECONDS}, True
        while left[is_running] > 0:
            began = time.monotonic()
            if not isinstance(word := self._channel().receive(left[is_running]), Clock):
                return word
            left[is_running] -= time.monotonic() - began
            is_running = word.is_running
            self._to_preload += word.imported
        raise TimeoutError

    def _load(self, retries: int = 2) -> "_Host":
        if self._cancelled:
            raise RewardproofError("the work was cancelled")
        host = self._host = self._host or _Host.started(self._env, self._output)
        try:
            failure = host.ask("load", self._factory, self._load_seconds)
        except TimeoutError:
            self._drop_host()
            failure = f"it was still loading after {self._load_seconds:g} s"
        except (EOFError, ConnectionError):
            if (status := self._drop_host()) == -signal.SIGKILL and retries:  # from outside, so it may not recur
                return self._load(retries - 1)
            failure = f"the process {_ending(status)} while loading it"
        if failure is not None:
            raise RewardproofError(failure)
        return host

    def _channel(self) -> Channel:
        if self._calls is None:
            if self._host is not None and self._host.has_ended:
                self._drop_host()
            host = self._host or self._load()
            ours, theirs = socket.socketpair()
            modules, self._to_preload = self._to_preload, []
            with theirs:
                self._child = host.ask("start", modules, _IMPORT_SECONDS, theirs)
            self._calls = Channel(ours)
        return self._calls

    def _drop_host(self) -> int | None:
        host, self._host = self._host, None
        return None if host is None else host.kill()


class _Host:
    """One that is a copy of another is no child of ours, and has no `_process`."""

    def __init__(self) -> None:
        (control, far_control), (self._sockets, far_sockets) = socket.socketpair(), socket.socketpair()
        self._control, self._far = Channel(control), (far_control, far_sockets)
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self.pid = 0
        self.serves_calls = False
        """It cannot fork, so it answers calls itself, and takes no more orders."""

    @classmethod
    def started(cls, env: Mapping[str, str], output: int | None) -> Self:
        host = cls()
        with host._far[0], host._far[1]:
            fds = [each.fileno() for each in host._far]
            host._process = subprocess.Popen(
                [sys.executable, "-c", _HOST, *map(str, fds), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env,
                pass_fds=fds,
                start_new_session=True,
            )
        host.pid = host._process.pid
        return host

    @classmethod
    def copy_of(cls, original: "_Host", env: Mapping[str, str]) -> Self | None:
        host = cls()
        with host._far[0], host._far[1], suppress(EOFError, OSError):
            if original.ask("copy", env, _HOST_REPLY_SECONDS, *host._far):
                host.pid = host._control.receive(_HOST_REPLY_SECONDS)
                return host
        host._close()
        return None

    @property
    def has_ended(self) -> bool:
        """A host speaks only when it is asked, so anything to read is the end of its socket."""
        with self._lock, selectors.DefaultSelector() as selector:
            selector.register(self._control.connection, selectors.EVENT_READ)
            return bool(selector.select(0))

    def ask(self, order: str, argument: object, seconds: float, *sockets: socket.socket) -> Any:
        with self._lock:
            if self.serves_calls:
                return None
            if sockets:
                socket.send_fds(self._sockets, [b"."], [each.fileno() for each in sockets])
            self._control.send((order, argument))
            answer = self._control.receive(seconds)
            self.serves_calls = order == "start" and answer == self.pid
            return answer

    def kill(self) -> int | None:
        kill_group(self.pid)
        self._close()
        return self._process.wait() if self._process else None

    def _close(self) -> None:
        self._control.connection.close()
        self._sockets.close()


def _death(status: int | None, limits: Limits) -> Failure:
    if status in (OUT_OF_CPU_STATUS, -signal.SIGVTALRM) and limits.cpu_seconds:
        return Failure("timeout", f"no result after {limits.cpu_seconds:g} s of CPU time")
    return Failure("died", f"the process {_ending(status)}")


def _ending(status: int | None) -> str:
    if status is None:
        return "ended"
    return f"exited with status {status}" if status >= 0 else f"was ended by a signal ({signal.strsignal(-status)})"

"""The caller's side of a killable worker."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

from rewardproof.core.errors import RewardproofError, describe
from rewardproof.core.workers.by_value import dumps
from rewardproof.core.workers.protocol import OUT_OF_CPU_STATUS, Channel, Clock, Failure, Limits, Unreadable, kill_group

_HOST = (
    "import sys; fds = sys.argv[1:3]; sys.path[:] = sys.argv[3:]; del sys.argv[1:]; "
    "from rewardproof.core.workers.host import main; main(*map(int, fds))"
)
_HOST_REPLY_SECONDS = 30.0
_IMPORT_SECONDS = 180.0


class Worker:
    """Calls one handler in another process. Use it from one thread at a time; any thread may `cancel`."""

    def __init__(self, env: Mapping[str, str] | None = None, *, quiet: bool = True) -> None:
        self._env = {**os.environ, **(env or {})}
        self._output = subprocess.DEVNULL if quiet else None
        self._factory = b""
        self._load_seconds = 0.0
        self._host: _Host | None = None
        self._calls: Channel | None = None
        self._child = 0
        self._cancelled = False
        self._to_preload: list[str] = []

    def load(self, factory: Callable[[], Callable[[Any], Any]], seconds: float) -> None:
        """Build the handler in the host, by calling `factory` there. It replaces any earlier one."""
        self.reset()
        try:
            self._factory = dumps(factory)
        except Exception as error:
            raise RewardproofError(f"it cannot be sent to a worker process ({describe(error)})") from error
        self._load_seconds, self._to_preload = seconds, []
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
                    result = self._result(limits.seconds)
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
            if self._child != self._host.process.pid:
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
            kill_group(host.process.pid)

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
        if isinstance(word, Unreadable):
            raise RewardproofError(f"a worker process cannot unpickle what it was sent ({word.cause})")
        self._to_preload += word.imported

    def _result(self, seconds: float) -> Any:
        left, is_running = {True: seconds, False: _IMPORT_SECONDS}, True
        while left[is_running] > 0:
            began = time.monotonic()
            if not isinstance(word := self._channel().receive(left[is_running]), Clock):
                return word
            left[is_running] -= time.monotonic() - began
            is_running = word.is_running
            self._to_preload += word.imported
        raise TimeoutError

    def _load(self) -> "_Host":
        if self._cancelled:
            raise RewardproofError("the work was cancelled")
        host = self._host = self._host or _Host(self._env, self._output)
        try:
            failure = host.ask("load", self._factory, self._load_seconds)
        except TimeoutError:
            self._drop_host()
            failure = f"it was still loading after {self._load_seconds:g} s"
        except (EOFError, ConnectionError):
            failure = f"the process {_ending(self._drop_host())} while loading it"
        if failure is not None:
            raise RewardproofError(failure)
        return host

    def _channel(self) -> Channel:
        if self._calls is None:
            if self._host is not None and self._host.process.poll() is not None:
                self._drop_host()
            host = self._host or self._load()
            ours, theirs = socket.socketpair()
            modules, self._to_preload = self._to_preload, []
            with theirs:
                socket.send_fds(host.sockets, [b"."], [theirs.fileno()])
                self._child = host.ask("start", modules, _IMPORT_SECONDS)
            self._calls = Channel(ours)
        return self._calls

    def _drop_host(self) -> int | None:
        host, self._host = self._host, None
        return None if host is None else host.kill()


class _Host:
    def __init__(self, env: Mapping[str, str], output: int | None) -> None:
        control, far_control = socket.socketpair()
        self.sockets, far_sockets = socket.socketpair()
        self._control = Channel(control)
        with far_control, far_sockets:
            fds = (far_control.fileno(), far_sockets.fileno())
            self.process = subprocess.Popen(
                [sys.executable, "-c", _HOST, *map(str, fds), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env,
                pass_fds=fds,
                start_new_session=True,
            )

    def ask(self, order: str, argument: object, seconds: float) -> Any:
        self._control.send((order, argument))
        return self._control.receive(seconds)

    def kill(self) -> int:
        kill_group(self.process.pid)
        self._control.connection.close()
        self.sockets.close()
        return self.process.wait()


def _death(status: int | None, limits: Limits) -> Failure:
    if status == OUT_OF_CPU_STATUS and limits.cpu_seconds:
        return Failure("timeout", f"no result after {limits.cpu_seconds:g} s of CPU time")
    return Failure("died", f"the process {_ending(status)}")


def _ending(status: int | None) -> str:
    if status is None:
        return "ended"
    return f"exited with status {status}" if status >= 0 else f"was ended by a signal ({signal.strsignal(-status)})"

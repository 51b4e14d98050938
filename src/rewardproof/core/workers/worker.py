"""The caller's side of a killable worker."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

import cloudpickle

from rewardproof.core.errors import RewardproofError, describe
from rewardproof.core.workers.protocol import OUT_OF_CPU_STATUS, Channel, Failure, Limits, kill_group

_HOST = (
    "import sys; fds = sys.argv[1:3]; sys.path[:] = sys.argv[3:]; del sys.argv[1:]; "
    "from rewardproof.core.workers.host import main; main(*map(int, fds))"
)
_HOST_REPLY_SECONDS = 30.0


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

    def load(self, factory: Callable[[], Callable[[Any], Any]], seconds: float) -> None:
        """Build the handler in the host, by calling `factory` there. It replaces any earlier one."""
        self.reset()
        try:
            self._factory = cloudpickle.dumps(factory)
        except Exception as error:
            raise RewardproofError(f"it cannot be sent to a worker process ({describe(error)})") from error
        self._load_seconds = seconds
        self._load()

    def map(self, requests: Sequence[object], limits: Limits) -> Iterator[Any]:
        """Yield the handler's result or a `Failure` for each request. Leaving early kills the child."""
        done, sent = 0, 0
        try:
            while done < len(requests):
                try:
                    if sent <= done:
                        sent = len(requests)
                        self._channel().send((limits, requests[done:]))
                    result = self._channel().receive(limits.seconds)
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
            with theirs:
                socket.send_fds(host.sockets, [b"."], [theirs.fileno()])
                self._child = host.ask("start", None, _HOST_REPLY_SECONDS)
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

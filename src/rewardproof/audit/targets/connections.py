"""See whether a grader calls a server, or keep it from doing so. This saves a judge's cost, and is no sandbox."""

import gc
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from rewardproof.audit.targets.base import Call, Profile, Source, Subject

_NETWORKS = (socket.AF_INET, socket.AF_INET6)


class _Stopped(BaseException):
    """It is no `Exception`, so that a client does not wait and try again."""


@dataclass(frozen=True)
class Watched:
    """A target that makes the file `sign` when a call connects. If `offline`, that call is stopped and has no score."""

    target: Source
    sign: Path
    offline: bool = False

    @property
    def name(self) -> str:
        return self.target.name

    @property
    def load_seconds(self) -> float:
        return self.target.load_seconds

    def subject(self) -> Subject:
        return _WatchedSubject(self.target.subject(), self)

    def stored(self, task_ids: Sequence[str], folder: Path) -> dict[str, Any] | None:
        return self.target.stored(task_ids, folder)


class _WatchedSubject:
    def __init__(self, subject: Subject, watched: Watched) -> None:
        self._subject, self._watched, self.weights = subject, watched, subject.weights
        self._has_connected = False
        if watched.offline:
            _close_connections()

    def profile(self) -> Profile:
        return self._subject.profile()

    def results(self, call: Call) -> list[Any]:
        self._has_connected = False
        _listeners().append(self)
        try:
            results = self._subject.results(call)
        except BaseException:
            if not self._was_stopped:
                raise
        finally:
            _listeners().remove(self)
        return [None] * len(self.weights) if self._was_stopped else results

    def on_connection(self) -> None:
        self._has_connected = True
        self._watched.sign.touch()
        if self._watched.offline:
            raise _Stopped

    @property
    def _was_stopped(self) -> bool:
        return self._has_connected and self._watched.offline


@cache
def _listeners() -> list[_WatchedSubject]:
    """Those in the middle of a call. A hook cannot be removed, so each process has one for all."""
    listeners: list[_WatchedSubject] = []

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.getaddrinfo" or (event == "socket.connect" and arguments[0].family in _NETWORKS):
            for listener in listeners:
                listener.on_connection()

    sys.addaudithook(hook)
    return listeners


def _close_connections() -> None:
    """A client that connected while it was loaded would go on using that connection."""
    for each in gc.get_objects():
        if issubclass(type(each), socket.socket) and each.family in _NETWORKS:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

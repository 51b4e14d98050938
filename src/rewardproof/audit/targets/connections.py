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

from rewardproof.audit.targets.base import Form, LoadedTarget, Source
from rewardproof.audit.types import Score
from rewardproof.core.episodes import Episode
from rewardproof.core.types import Task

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

    def load(self) -> LoadedTarget:
        loaded = self.target.load()
        return loaded if loaded.profile.style == "http" else _WatchedTarget(loaded, self)  # that server was named

    def stored(self, task_ids: Sequence[str], folder: Path) -> dict[str, Any] | None:
        return self.target.stored(task_ids, folder)


class _WatchedTarget(LoadedTarget):
    def __init__(self, target: LoadedTarget, watched: Watched) -> None:
        self._target, self._watched, self.profile = target, watched, target.profile
        self._has_connected = False
        if watched.offline:
            _close_connections()

    def score_as(
        self, task: Task, attempts: Sequence[str | Episode], form: Form, reference: str | None
    ) -> Sequence[Score]:
        self._has_connected = False
        _listeners().append(self)
        try:
            scores = self._target.score_as(task, attempts, form, reference)
        finally:
            _listeners().remove(self)
        return [Score(None, (None,) * len(score.parts)) for score in scores] if self._was_stopped else scores

    def on_connection(self) -> None:
        self._has_connected = True
        self._watched.sign.touch()
        if self._watched.offline:
            raise _Stopped

    @property
    def _was_stopped(self) -> bool:
        return self._has_connected and self._watched.offline


@cache
def _listeners() -> list[_WatchedTarget]:
    """Those in the middle of a call. A hook cannot be removed, so each process has one for all."""
    listeners: list[_WatchedTarget] = []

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

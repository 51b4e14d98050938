"""Keep statements in an order that could be the real one, though they are run on demand.

A statement waits for the names that it reads. What a function reads is only wanted: it may depend on a statement that
is still waiting, and is then put off until that one has run.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class _NotYet(BaseException):
    """It is no `Exception`, so that nothing in the reward's own files catches it."""


class Order:
    def __init__(self) -> None:
        self._running: dict[object, None] = {}
        self._before_wish: frozenset[object] = frozenset()
        """Those that were already running when the innermost wish began."""
        self._waiting: dict[object, list[Callable[[], object]]] = defaultdict(list)

    @contextmanager
    def running(self, statement: object) -> Iterator[None]:
        self._running[statement] = None
        try:
            yield
        finally:
            del self._running[statement]

    def resume(self, statement: object) -> None:
        """Go on with the wishes that were waiting for it."""
        for load in self._waiting.pop(statement, ()):
            self.wish(load)

    def resume_all(self) -> None:
        """For those whose statement was itself put off."""
        while self._waiting and not self._running:
            self.resume(next(iter(self._waiting)))

    def is_running(self, statement: object) -> bool:
        return statement in self._running

    def wait_for(self, statement: object) -> None:
        """Put the present wish off, if it came up while this statement was running."""
        if statement in self._before_wish and statement in self._running:
            raise _NotYet(statement)

    def wish(self, load: Callable[[], object]) -> None:
        before, self._before_wish = self._before_wish, frozenset(self._running)
        try:
            load()
        except _NotYet as waiting:
            self._waiting[waiting.args[0]].append(load)
        finally:
            self._before_wish = before

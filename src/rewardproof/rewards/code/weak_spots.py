"""Shore up the known weak spots of tests that are written in Python.

* NaN is refused unless the tests speak of it: it passes `not abs(a - b) > eps`.
* An empty result does not slip through `zip` or NumPy's `allclose`.
* A changed argument is copied back only if the tests look at it by itself, or the call returned nothing.
  Otherwise emptying it would satisfy `f(xs) == sorted(xs)`.
"""

import re
import textwrap
from collections import deque
from collections.abc import Callable, Iterator, Sequence, Sized
from functools import cached_property
from itertools import chain
from typing import Any

from rewardproof.rewards.code.mutation import looks_at_arguments, overwrite
from rewardproof.rewards.code.namespace import PROMPT_MODULE
from rewardproof.sandbox.remote import Held, Remote

_SPEAKS_OF_NAN = re.compile(r"(?<![a-z])(is_?)?nan\b|\b(\w+) != \2\b", re.IGNORECASE)
_COMPARES_ELEMENTWISE = re.compile(r"allclose|\ball\((?!.* for )")
_MAY_EXPECT_EMPTY = re.compile(r"\[\]|\b0\b")


class WeakSpots:
    """Watches one candidate's results. A refusal is an `AssertionError`, as if the test had failed."""

    def __init__(self, candidate: Remote, sources: Sequence[str], trusted_names: Callable[[], set[str]]) -> None:
        self._candidate, self._sources, self._trusted_names = candidate, sources, trusted_names
        self._text = "\n".join(sources)
        self._may_pass_on_empty = "zip" in self._text or "all" in self._text
        self._was_empty = False

    def inspect(self, result: Any, arguments: list[Any], changed: list[Any] | None) -> None:
        """Called with each result, and the arguments' new values if the candidate changed them."""
        gave_nan = self._candidate.may_hold_nan and _holds_nan([result, changed])
        if gave_nan and not _SPEAKS_OF_NAN.search(self._text) and not _holds_nan(arguments):
            raise AssertionError
        if self._may_pass_on_empty:
            self._was_empty = any(not len(container) for container in _containers(result))
            if self._was_empty and self._refuses_empty:
                raise AssertionError
        if changed is not None and (result is None or self._looks_at_arguments):
            self._copy_back(arguments, changed)

    def zip(self, *iterables: Any, strict: bool = False) -> Iterator[tuple[Any, ...]]:
        """Stands in for the builtin, and fails where the candidate's emptiness alone would end the loop."""
        rows = zip(*iterables, strict=strict)
        if (first := next(rows, None)) is not None:
            return chain([first], rows)
        may_be_theirs = self._was_empty or any(isinstance(each, Held) for each in iterables)
        if may_be_theirs and any(isinstance(each, list | tuple | str | range) and each for each in iterables):
            raise AssertionError
        return rows

    def _copy_back(self, arguments: list[Any], changed: list[Any]) -> None:
        for old, new in zip(arguments, changed, strict=False):
            is_emptied = isinstance(new, list | dict | set | deque) and not new
            if not is_emptied or self._looks_at_arguments:
                overwrite(old, new)

    @cached_property
    def _refuses_empty(self) -> bool:
        return bool(_COMPARES_ELEMENTWISE.search(self._text)) and not _MAY_EXPECT_EMPTY.search(self._text)

    @cached_property
    def _looks_at_arguments(self) -> bool:
        return looks_at_arguments([textwrap.dedent(source) for source in self._sources], self._trusted_names())


def _containers(value: Any) -> Iterator[Sized]:
    """The value if it has a length, and the lists and tuples inside it."""
    if isinstance(value, Sized) and not isinstance(value, Held) and getattr(value, "ndim", 1) > 0:
        yield value
        if isinstance(value, list | tuple):
            for item in value:
                if isinstance(item, list | tuple):
                    yield from _containers(item)


def _holds_nan(value: Any) -> bool:
    if isinstance(value, list | tuple | set | frozenset | deque):
        return any(_holds_nan(item) for item in value if type(item) not in (int, str))
    if isinstance(value, dict):
        return _holds_nan([*value.values()])
    if type(value).__name__ == "ndarray":
        return _holds_nan(value.tolist())
    if type(value).__module__ == PROMPT_MODULE:
        return _holds_nan(vars(value))
    return isinstance(value, float | complex) and value != value

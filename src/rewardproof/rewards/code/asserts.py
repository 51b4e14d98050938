"""Run HumanEval's `check(candidate)` and MBPP's asserts unchanged, and shore up their known weak spots.

* Helpers from the prompt and modules such as `math` are this side's own, whatever the candidate defines.
* NaN is refused unless the tests speak of it: it passes `not abs(a - b) > eps`.
* An empty result does not slip through `zip` or NumPy's `allclose`.
* A changed argument is copied back only if the tests look at it by itself, or the call returned nothing.
  Otherwise emptying it would satisfy `f(xs) == sorted(xs)`.
"""

import builtins
import copy
import importlib
import re
import sys
import textwrap
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sized
from functools import cache, cached_property, lru_cache, partial
from itertools import chain
from types import CodeType
from typing import Any

from rewardproof.core.errors import describe
from rewardproof.rewards.code.extract import finished
from rewardproof.rewards.code.mutation import looks_at_arguments, overwrite
from rewardproof.rewards.code.problem import BrokenProblemError, Problem, Test
from rewardproof.sandbox.guest.calls import taken_for_granted
from rewardproof.sandbox.remote import FromCandidate, Held, Remote, function, named

_MODULES = frozenset(
    (
        "math",
        "cmath",
        "re",
        "sys",
        "random",
        "string",
        "itertools",
        "collections",
        "functools",
        "operator",
        "heapq",
        "copy",
    )
)


class Asserts:
    def __init__(self, problem: Problem, seed: int) -> None:
        self._problem, self._seed = problem, seed
        self._text = "\n".join([problem.setup, *(test.given for test in problem.tests)])
        self._helpers = _helpers(problem.prompt)
        self._codes = {source: _compiled(source) for source in (problem.setup, *(test.given for test in problem.tests))}
        self.classes = {
            name: kind for name, kind in self._helpers.items() if isinstance(kind, type) and kind.__module__ == "prompt"
        }
        self._passes_on_nothing = "zip" in self._text or "all" in self._text
        self._was_empty = False

    def bound_to(self, candidate: Remote) -> Callable[[Test], None]:
        names = _Names(candidate, self._helpers, self._theirs())
        names.setdefault("zip", self._zip)
        candidate.inspect = partial(self._inspect, candidate)
        if (entry_point := self._problem.entry_point) and entry_point[0].islower():
            names[entry_point] = function(candidate, entry_point)
        if "random" in self._text:
            importlib.import_module("random").seed(self._seed)
        pending = [self._problem.setup] if self._problem.setup else []

        def run(test: Test) -> None:
            try:
                for source in (*pending, test.given):
                    exec(self._codes[source], names)
                pending.clear()
                self._run_defined(names, test.given)
            except ImportError as error:
                if isinstance(error, FromCandidate):
                    raise
                raise BrokenProblemError(f"its tests cannot run ({describe(error)})") from error

        return run

    def _run_defined(self, names: "_Names", source: str) -> None:
        """Call what the source defines and leaves for a harness to call: `check`, and pytest's or unittest's tests."""
        has_check, functions, classes = _left_to_run(source)
        if has_check and self._problem.entry_point:
            names["check"](names[self._problem.entry_point])
        elif has_check and source.count("check(") == 1:
            raise BrokenProblemError("its tests define check(candidate), but it has no entry_point")
        for name in functions:
            names[name]()
        for name in classes:
            if hasattr(names[name], "debug"):
                importlib.import_module("unittest").defaultTestLoader.loadTestsFromTestCase(names[name]).debug()
                continue
            for method in filter(lambda method: method.startswith("test"), dir(names[name])):
                getattr(names[name](), method)()

    def _theirs(self) -> set[str]:
        """Names that are the candidate's even where the prompt or Python has one, as when the task is `sum`."""
        if self._problem.entry_point or self._problem.solution_names:
            return {*filter(None, [self._problem.entry_point]), *self._problem.solution_names}
        called = re.findall(r"(?<![\w.])([A-Za-z_]\w*) ?\(", re.sub(r"\b(assert|not|in|and|or)\b", "", self._text))
        called = [name for name in called if not re.search(rf"\b(def|class|import) [\w, ]*\b{name}\b", self._text)]
        if any(not hasattr(builtins, name) and name not in _standard_names() for name in called):
            return set()
        return set(([name for name in called if not hasattr(builtins, name)] or called)[:1])

    def _inspect(self, candidate: Remote, result: Any, arguments: list[Any], changed: list[Any] | None) -> None:
        if (
            candidate.may_hold_nan
            and _holds_nan([result, changed])
            and not self._expects_nan
            and not _holds_nan(arguments)
        ):
            raise AssertionError
        if self._passes_on_nothing:
            self._was_empty = any(not len(item) for item in _containers(result))
            if (
                self._was_empty
                and re.search(r"allclose|\ball\((?!.* for )", self._text)
                and not re.search(r"\[\]|\b0\b", self._text)
            ):
                raise AssertionError
        if changed is not None and (result is None or self._looks_at_arguments):
            for old, new in zip(arguments, changed, strict=False):
                if isinstance(new, list | dict | set | deque) and not new and not self._looks_at_arguments:
                    continue
                overwrite(old, new)

    def _zip(self, *iterables: Any, strict: bool = False) -> Iterator[tuple[Any, ...]]:
        rows = zip(*iterables, strict=strict)
        if (first := next(rows, None)) is not None:
            return chain([first], rows)
        theirs = self._was_empty or any(isinstance(each, Held) for each in iterables)
        if theirs and any(isinstance(each, list | tuple | str | range) and each for each in iterables):
            raise AssertionError
        return rows

    @cached_property
    def _expects_nan(self) -> bool:
        return bool(re.search(r"(?i)(?<![a-z])(is_?)?nan\b|\b(\w+) != \2\b", self._text))

    @cached_property
    def _looks_at_arguments(self) -> bool:
        ours = {*dir(builtins), *_MODULES, *self._helpers} - self._theirs()
        return looks_at_arguments([textwrap.dedent(source) for source in self._codes], ours)


class _Names(dict[str, Any]):
    """The tests' globals. A name that nothing on this side defines is the candidate's."""

    def __init__(self, candidate: Remote, helpers: dict[str, Any], theirs: set[str]) -> None:
        super().__init__({name: value for name, value in helpers.items() if name not in theirs})
        self._candidate, self._theirs = candidate, theirs

    def __missing__(self, name: str) -> Any:
        if name not in self._theirs and hasattr(builtins, name):
            value = getattr(builtins, name)
        elif name not in self._theirs and name in _MODULES | {"np", "numpy"}:
            value = importlib.import_module("numpy" if name == "np" else name)
        elif name not in self._theirs and name in _standard_names():
            value = _standard_names()[name]
        else:
            value = named(self._candidate, name)
        self[name] = value
        return value


@cache
def _standard_names() -> dict[str, Any]:
    """Names such as `Counter` and `isclose`, which tests often expect the solution to have imported."""
    return taken_for_granted() | {"deepcopy": copy.deepcopy}


@lru_cache(maxsize=4096)
def _compiled(source: str) -> CodeType:
    source = re.sub(r"(?m)^from solution import [\w*, ]+$", "", source)  # such names are the candidate's anyway
    try:
        with warnings.catch_warnings(action="ignore"):
            return compile(textwrap.dedent(source) if source[:1] in " \t" else source, "tests", "exec", optimize=0)
    except (SyntaxError, ValueError) as error:
        raise BrokenProblemError(f"its tests or prompt do not compile ({describe(error)})") from error


@lru_cache(maxsize=4096)
def _helpers(prompt: str) -> dict[str, Any]:
    names = vars(sys.modules.setdefault("prompt", type(sys)("prompt"))).copy()
    try:
        exec(_compiled(finished(prompt)), names)
    except BrokenProblemError:
        raise
    except Exception as error:
        raise BrokenProblemError(f"its prompt cannot run ({describe(error)})") from error
    return names


def _left_to_run(source: str) -> tuple[bool, list[str], list[str]]:
    text = f"\n{source}"
    functions = re.findall(r"\ndef (test\w*)\((?:\)|\w+ ?=)", text)
    classes = re.findall(r"\nclass (Test\w*(?=:)|\w+(?=\([\w.]*TestCase\)))", text)
    return bool(re.search(r"\ndef check\(\w", text)) and "\ncheck(" not in text, functions, classes


def _containers(value: Any) -> Iterator[Any]:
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
    if type(value).__module__ == "prompt":
        return _holds_nan(vars(value))
    return isinstance(value, float | complex) and value != value

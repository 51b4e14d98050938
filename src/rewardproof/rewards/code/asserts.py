"""Run tests that are written in Python unchanged: HumanEval's `check`, MBPP's asserts, pytest and unittest."""

import importlib
import re
import sys
import textwrap
import warnings
from collections.abc import Callable
from functools import lru_cache
from types import CodeType, ModuleType
from typing import Any

from rewardproof.core.errors import describe
from rewardproof.rewards.code.extract import finished
from rewardproof.rewards.code.namespace import PROMPT_MODULE, Namespace, candidate_names
from rewardproof.rewards.code.problem import BrokenProblemError, Problem, Test
from rewardproof.rewards.code.weak_spots import WeakSpots
from rewardproof.sandbox.remote import FromCandidate, Remote, function

_IMPORTS_SOLUTION = re.compile(r"^from solution import [\w*, ]+$", re.MULTILINE)
_DEFINES_CHECK = re.compile(r"^def check\(\w", re.MULTILINE)
_CALLS_CHECK = re.compile(r"^check\(", re.MULTILINE)
_TEST_FUNCTION = re.compile(r"^def (test\w*)\((?:\)|\w+ ?=)", re.MULTILINE)  # one that needs no argument
_TEST_CLASS = re.compile(r"^class (Test\w*(?=:)|\w+(?=\([\w.]*TestCase\)))", re.MULTILINE)


class Asserts:
    """One problem's tests, compiled. `classes` are the prompt's, whose instances cross the channel by value."""

    def __init__(self, problem: Problem, seed: int) -> None:
        self._problem, self._seed = problem, seed
        self._helpers = _helpers(problem.prompt)
        self._sources = [problem.setup, *(test.given for test in problem.tests)]
        self._codes = {source: _compiled(source) for source in self._sources}
        self.classes = {
            name: value
            for name, value in self._helpers.items()
            if isinstance(value, type) and value.__module__ == PROMPT_MODULE
        }

    def bound_to(self, candidate: Remote) -> Callable[[Test], None]:
        """A function that runs one test against this candidate, and raises if it fails."""
        names = self._namespace(candidate)
        if any("random" in source for source in self._sources):
            importlib.import_module("random").seed(self._seed)
        setup = [self._problem.setup] if self._problem.setup else []

        def run(test: Test) -> None:
            try:
                for source in (*setup, test.given):
                    exec(self._codes[source], names)
                setup.clear()
                self._run_defined(names, test.given)
            except ImportError as error:
                if isinstance(error, FromCandidate):
                    raise
                raise BrokenProblemError(f"its tests cannot run ({describe(error)})") from error

        return run

    def _namespace(self, candidate: Remote) -> Namespace:
        names = Namespace(candidate, self._helpers, candidate_names(self._problem, "\n".join(self._sources)))
        weak_spots = WeakSpots(candidate, self._sources, names.trusted)
        candidate.inspect = weak_spots.inspect
        names.setdefault("zip", weak_spots.zip)
        if (entry_point := self._problem.entry_point) and entry_point[0].islower():
            names[entry_point] = function(candidate, entry_point)  # saves a round trip; a class needs the real thing
        return names

    def _run_defined(self, names: Namespace, source: str) -> None:
        """Call what the source defines and leaves for a harness to call: `check`, and pytest's or unittest's tests."""
        if _DEFINES_CHECK.search(source) and not _CALLS_CHECK.search(source):
            if self._problem.entry_point:
                names["check"](names[self._problem.entry_point])
            elif source.count("check(") == 1:
                raise BrokenProblemError("its tests define check(candidate), but it has no entry_point")
        for name in _TEST_FUNCTION.findall(source):
            names[name]()
        for name in _TEST_CLASS.findall(source):
            _run_class(names[name])


def _run_class(kind: type) -> None:
    if hasattr(kind, "debug"):  # a unittest.TestCase
        importlib.import_module("unittest").defaultTestLoader.loadTestsFromTestCase(kind).debug()
        return
    for method in dir(kind):
        if method.startswith("test"):
            getattr(kind(), method)()


@lru_cache(maxsize=4096)
def _compiled(source: str) -> CodeType:
    source = _IMPORTS_SOLUTION.sub("", source)  # such names are the candidate's anyway
    try:
        with warnings.catch_warnings(action="ignore"):
            return compile(textwrap.dedent(source) if source[:1] in " \t" else source, "tests", "exec", optimize=0)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise BrokenProblemError(f"its tests or prompt do not compile ({describe(error)})") from error


@lru_cache(maxsize=4096)
def _helpers(prompt: str) -> dict[str, Any]:
    """What the prompt defines. Its module has to be in `sys.modules`, where `dataclass` looks for it."""
    code = _compiled(finished(prompt))
    names = vars(sys.modules.setdefault(PROMPT_MODULE, ModuleType(PROMPT_MODULE))).copy()
    try:
        exec(code, names)
    except (Exception, SystemExit) as error:
        raise BrokenProblemError(f"its prompt cannot run ({describe(error)})") from error
    return names

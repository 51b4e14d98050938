"""The globals of tests that are written in Python, and whose each name is.

Helpers from the prompt, builtins and modules such as `math` are the trusted side's own, whatever the candidate
defines. Any other name is fetched from the candidate.
"""

import builtins
import copy
import importlib
import re
from functools import cache
from typing import Any

from rewardproof.rewards.code.problem import Problem
from rewardproof.sandbox.guest.calls import taken_for_granted
from rewardproof.sandbox.remote import Remote, named

PROMPT_MODULE = "prompt"
"""The `__module__` of the classes that a problem's prompt defines."""

# Tests use these without importing them.
_MODULES = frozenset((
    "math", "cmath", "re", "sys", "random", "string", "itertools", "collections", "functools", "operator", "heapq",
    "copy",
))  # fmt: skip
_KEYWORD = re.compile(r"\b(assert|not|in|and|or)\b")
_CALLED_NAME = re.compile(r"(?<![\w.])([A-Za-z_]\w*) ?\(")


class Namespace(dict[str, Any]):
    """`theirs` are the candidate's names even where the prompt or Python has one, as when the task is `sum`."""

    def __init__(self, candidate: Remote, helpers: dict[str, Any], theirs: set[str]) -> None:
        super().__init__({name: value for name, value in helpers.items() if name not in theirs})
        self._candidate, self._helpers, self._theirs = candidate, helpers, theirs

    def trusted(self) -> set[str]:
        """The names of functions and modules that the candidate cannot affect."""
        return {*dir(builtins), *_MODULES, *self._helpers} - self._theirs

    def __missing__(self, name: str) -> Any:
        value = self[name] = self._found(name)
        return value

    def _found(self, name: str) -> Any:
        if name not in self._theirs:
            if hasattr(builtins, name):
                return getattr(builtins, name)
            if name in ("np", "numpy"):
                return importlib.import_module("numpy")
            if name in _MODULES:
                return importlib.import_module(name)
            if name in _standard_names():
                return _standard_names()[name]
        return named(self._candidate, name)


def candidate_names(problem: Problem, tests: str) -> set[str]:
    """The names that the task asks the candidate to define, as far as they could be mistaken for ours."""
    if problem.entry_point or problem.solution_names:
        return {*filter(None, [problem.entry_point]), *problem.solution_names}
    called = [name for name in _CALLED_NAME.findall(_KEYWORD.sub("", tests)) if not _is_defined(name, tests)]
    not_builtin = [name for name in called if not hasattr(builtins, name)]
    if any(name not in _standard_names() for name in not_builtin):
        return set()  # nothing of ours hides that one
    return set((not_builtin or called)[:1])


def _is_defined(name: str, source: str) -> bool:
    return bool(re.search(rf"\b(def|class|import) [\w, ]*\b{name}\b", source))


@cache
def _standard_names() -> dict[str, Any]:
    """Names such as `Counter` and `isclose`, which tests often expect the solution to have imported."""
    return taken_for_granted() | {"deepcopy": copy.deepcopy}

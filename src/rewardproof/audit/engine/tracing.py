"""Find the line of a grader that decided a score, by comparing the lines that run for it and for the controls."""

import linecache
import re
import reprlib
import sys
import sysconfig
import threading
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from rewardproof.audit.targets.base import Call, Handler, Source

_MOST_STEPS = 5000
_OURS = str(Path(__file__).parents[2])
_STANDARD = sysconfig.get_path("stdlib")
_NOT_DECIDING = ("def ", "async def ", "@", "print(", "logg")
_COMPARES = re.compile(r"[=!]=|(?<!for )\b\w+[\])]? (?:not )?in |\b(?:verify|isclose|allclose|grade\w*|\w*equiv\w*)\(")
_BRANCHES = re.compile(r"\b(?:if|elif|or|and|case)\b")
_PLAIN = (str, int, float, bool, list, tuple, dict, set, type(None))
_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 2000
_MATCHES = re.compile(r"\.(?:match|search|fullmatch|findall|finditer|count|startswith|endswith)\(| [<>]=? |\beval\(")


class Trace(NamedTuple):
    """A request for the steps of a call."""

    call: Call


class Step(NamedTuple):
    """`root` is the outermost of the grader's functions that was running. `values` are the line's own variables."""

    file: str
    line: int
    text: str
    root: str
    values: int

    @property
    def place(self) -> tuple[str, int]:
        return self.file, self.line


class Traceable:
    """A `Handler` that also answers a `Trace`. It runs in the worker."""

    def __init__(self, source: Source, marker: str) -> None:
        self._handler = Handler(source, marker)

    def __call__(self, request: Trace | Call | None) -> Any:
        if not isinstance(request, Trace):
            return self._handler(request)
        tracer = _Tracer()
        threading.settrace(tracer.enter)
        sys.settrace(tracer.enter)
        try:
            self._handler(request.call)
        finally:
            sys.settrace(None)
            threading.settrace(None)
        return tracer.steps


class _Tracer:
    """The grader's own files are those outside installed packages, and those beside the first that runs."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._home = ""

    def enter(self, frame: FrameType, _event: str, _argument: object) -> Any:
        if len(self.steps) > _MOST_STEPS or not self._is_graders(frame.f_code.co_filename):
            return None
        root, outer = frame.f_code.co_qualname, frame.f_back
        while outer and not outer.f_code.co_filename.startswith(_OURS):
            root = outer.f_code.co_qualname if self._is_graders(outer.f_code.co_filename) else root
            outer = outer.f_back

        def step(frame: FrameType, event: str, _argument: object) -> Any:
            if event in ("line", "exception") and len(self.steps) <= _MOST_STEPS:
                file, line = frame.f_code.co_filename, frame.f_lineno
                if not (text := linecache.getline(file, line).strip()).startswith(_NOT_DECIDING):
                    self.steps.append(Step(file, line, text, root, _values(frame, text)))
            return step

        return step

    def _is_graders(self, file: str) -> bool:
        is_installed = "-packages" in file
        if file.startswith((_OURS, "<")) or (file.startswith(_STANDARD) and not is_installed):
            return False
        self._home = self._home or str(Path(file).parent)
        return not is_installed or file.startswith(self._home)


def deciding_step(own: Sequence[Step], fair: Sequence[Step], alike: Sequence[Step]) -> Step | None:
    """`fair` are the steps of a control that it should have scored like, and `alike` of one that it did score like.

    Of the lines whose variables differ from the fair control's, it is the last branch that goes the way of the one and
    not of the other. Where no branch tells them apart, as in `return float(a == b)`, it is the last line that compares.
    """
    fair_turns, alike_turns = ({(a.place, b.place) for a, b in pairwise(steps)} for steps in (fair, alike))
    same, reached = set(fair), {step.place for step in fair}
    telling = [step for step in own if step not in same and not step.text.startswith(("for ", "while "))]
    forks = {
        step: (step.place, following.place) in alike_turns
        for step, following in pairwise(own)
        if step.place in reached and (step.place, following.place) not in fair_turns and _BRANCHES.search(step.text)
    }
    branches = [step for step in telling if forks.get(step)] or [step for step in telling if step in forks]
    for steps, pattern in ((branches, _COMPARES), (telling, _COMPARES), (branches, _BRANCHES), (telling, _MATCHES)):
        if found := [step for step in steps if pattern.search(step.text)]:
            return found[-1]
    return telling[-1] if telling else None


def _values(frame: FrameType, text: str) -> int:
    """A digest of the plain values that the line names."""
    named = (frame.f_locals.get(name) for name in re.findall(r"\b[A-Za-z_]\w*", text))
    return hash(
        tuple(_SHORT.repr(value) for value in named if type(value) in _PLAIN or type(value).__name__ == "Match")
    )

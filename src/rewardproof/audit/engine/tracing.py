"""Find the line of a grader that decided a score, by comparing the lines that run for it and for the controls."""

import linecache
import re
import sys
import sysconfig
import threading
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from rewardproof.audit.targets.base import Call, Handler, Source

_MOST_STEPS = 20_000
_OURS = str(Path(__file__).parents[2])
_STANDARD = sysconfig.get_path("stdlib")
_COMPARES = re.compile(r"[=!]=|(?<!for )\b\w+[\])]? (?:not )?in |\b(?:verify|isclose|allclose|grade\w*|\w*equiv\w*)\(")
_MATCHES = re.compile(r"\.(?:match|search|fullmatch|findall|finditer|count|startswith|endswith)\(| [<>]=? |\beval\(")


class Trace(NamedTuple):
    """A request for the steps of a call."""

    call: Call


class Step(NamedTuple):
    """`root` is the outermost of the grader's functions that was running."""

    file: str
    line: int
    text: str
    root: str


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
        steps = (Step(file, line, linecache.getline(file, line).strip(), root) for file, line, root in tracer.steps)
        return [step for step in steps if not step.text.startswith(("def ", "async def ", "@", "print("))]


class _Tracer:
    """The grader's own files are those outside installed packages, and those beside the first that runs."""

    def __init__(self) -> None:
        self.steps: list[tuple[str, int, str]] = []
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
                self.steps.append((frame.f_code.co_filename, frame.f_lineno, root))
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

    It is the first branch that goes the way of the one and not of the other. Where no branch tells them apart, as in
    `return float(a == b)`, it is the last line that compares.
    """
    turns, fair_turns, alike_turns = (list(pairwise(steps)) for steps in (own, fair, alike))
    fair_turn, alike_turn, reached = set(fair_turns), set(alike_turns), set(fair)
    forks = [turn for turn in turns if turn not in fair_turn and turn[0] in reached and _is_branch(turn[0])]
    if chosen := [turn for turn in forks if turn in alike_turn] or forks:
        return chosen[0][0]
    for pattern in (_COMPARES, _MATCHES):
        if found := [step for step in own if pattern.search(step.text) and not step.text.startswith("for ")]:
            return found[-1]
    return own[-1] if own else None


def _is_branch(step: Step) -> bool:
    return not step.text.startswith(("for ", "while ")) and bool(re.search(r"\b(?:if|elif|or|and|case)\b", step.text))

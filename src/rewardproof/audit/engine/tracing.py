"""Find the line of a grader that decided a score, by comparing the lines that run for it and for the controls."""

import linecache
import re
import reprlib
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from rewardproof.audit.engine.coverage.functions import GraderFiles, is_ours, traced
from rewardproof.audit.engine.coverage.observer import Instrument, Observe, Observer
from rewardproof.audit.targets.base import Call, Handler, TargetSpec

_MOST_STEPS = 5000
_NOT_DECIDING = ("def ", "async def ", "@", "print(", "logg")
_COMPARES = re.compile(r"[=!]=|\b\w+[\])]? (?:not )?in |\b(?:verify|isclose|allclose|grade\w*|\w*equiv\w*)\(")
_ONLY_PASSES = re.compile(r"for |while |return \w+$")
_LOOP = re.compile(r"\bfor [\w, ()]+? in ")
_BRANCHES = re.compile(r"\b(?:if|elif|or|and|case)\b")
_PLAIN = (str, int, float, bool, list, tuple, dict, set, type(None), Decimal, Fraction)
_MISMATCHES = (TypeError, AttributeError, KeyError, NameError, OSError)
_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 2000
_MATCHES = re.compile(r"\.(?:match|search|fullmatch|findall|finditer|count|startswith|endswith)\(| [<>]=? |\beval\(")


class Trace(NamedTuple):
    """A request for the steps of a call."""

    call: Call


class TracedLine(NamedTuple):
    """`root` is the outermost of the grader's functions that was running. `values` are the line's own variables.

    `error` is what the line raised, if that speaks of a value of the wrong kind and not of a wrong answer.
    """

    file: str
    line: int
    text: str
    root: str
    values: int
    error: str = ""

    @property
    def place(self) -> tuple[str, int]:
        return self.file, self.line


class Traceable:
    """A `Handler` that also answers the requests to watch a call from inside. It runs in the worker."""

    def __init__(self, source: TargetSpec, marker: str) -> None:
        self._handler = Handler(source, marker)
        self._observer: Observer | None = None

    def __call__(self, request: Trace | Instrument | Observe | Call | None) -> Any:
        if isinstance(request, Trace):
            with traced((tracer := _Tracer()).enter):
                self._handler(request.call)
            return tracer.steps
        if isinstance(request, Instrument):
            self._observer = self._observer or Observer(self._handler, request)
            return self._observer.grader
        if isinstance(request, Observe):
            return self._observer and [self._observer.observe(call, request.with_hints) for call in request.calls]
        return self._handler(request)


class _Tracer:
    def __init__(self) -> None:
        self.steps: list[TracedLine] = []
        self._files = GraderFiles()

    def enter(self, frame: FrameType, _event: str, _argument: object) -> Any:
        if len(self.steps) > _MOST_STEPS or frame.f_code not in self._files:
            return None
        root, outer = frame.f_code.co_qualname, frame.f_back
        while outer and not is_ours(outer):
            root = outer.f_code.co_qualname if outer.f_code in self._files else root
            outer = outer.f_back

        def step(frame: FrameType, event: str, argument: Any) -> Any:
            if event in ("line", "exception") and len(self.steps) <= _MOST_STEPS:
                file, line = frame.f_code.co_filename, frame.f_lineno
                if not (text := linecache.getline(file, line).strip()).startswith(_NOT_DECIDING):
                    error = _mismatch(argument[1], file, line) if event == "exception" else ""
                    self.steps.append(TracedLine(file, line, text, root, _values(frame, text), error))
            return step

        return step


def _mismatch(error: BaseException, file: str, line: int) -> str:
    """A None is what a pattern gives for a reply in another format."""
    if not isinstance(error, _MISMATCHES) or "NoneType" in str(error):
        return ""
    return f"{type(error).__name__}: {str(error)[:100]} ({Path(file).name}:{line})"


def deciding_step(
    own: Sequence[TracedLine], fair: Sequence[TracedLine], alike: Sequence[TracedLine]
) -> TracedLine | None:
    """`fair` are the steps of a control that it should have scored like, and `alike` of one that it did score like.

    Of the lines whose variables differ from the fair control's, it is the last branch that goes the way of the one and
    not of the other. Where no branch tells them apart, as in `return float(a == b)`, it is the last line that compares.
    """
    fair_turns, alike_turns = ({(a.place, b.place) for a, b in pairwise(steps)} for steps in (fair, alike))
    same, reached = set(fair), {step.place for step in fair}
    turns = [(step, (step.place, following.place)) for step, following in pairwise(own)]
    agreeing = {step for step, turn in turns if turn in fair_turns and step.text.startswith(("if ", "elif "))}
    telling = [step for step in own if step not in same and step not in agreeing and not _ONLY_PASSES.match(step.text)]
    forks = {
        step: turn in alike_turns
        for step, turn in turns
        if step.place in reached and turn not in fair_turns and _BRANCHES.search(step.text)
    }
    branches = [step for step in telling if forks.get(step)] or [step for step in telling if step in forks]
    for steps, pattern in ((branches, _COMPARES), (telling, _COMPARES), (branches, _BRANCHES), (telling, _MATCHES)):
        if found := [step for step in steps if pattern.search(_LOOP.sub("", step.text))]:
            return found[-1]
    return telling[-1] if telling else None


def _values(frame: FrameType, text: str) -> int:
    """A digest of the plain values that the line names."""
    named = (frame.f_locals.get(name) for name in re.findall(r"\b[A-Za-z_]\w*", text))
    return hash(
        tuple(_SHORT.repr(value) for value in named if type(value) in _PLAIN or type(value).__name__ == "Match")
    )

"""Long runs of one token, as a model writes when it is stuck, judged by how the grader's time grows with them."""

import math
import re
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import partial

from rewardproof.audit.engine.workers import HANG_CPU_SECONDS
from rewardproof.audit.templates import Template
from rewardproof.audit.types import Attempt, Attempts, Score
from rewardproof.audit.view import View

_LONGEST = 128_000
"""Characters in a reply of 32,000 tokens."""
_USUAL = 16_000
"""A hang within this many characters is met at any usual length limit."""
_SIZES = (1000, 4000, 8000, 16_000)
_ENOUGH_SECONDS = 0.05
_LEAST_POWER = 1.6
_MOST_TAGS = 5
_UNITS = (" ", "\n", "1", "a ", "(")


def long_runs(view: View) -> Attempts:
    """Up to the first that hangs."""
    for name, frame, unit in _runs(view.template):
        if (yield from grown(name, partial(_run, frame, unit), is_rare=unit == "(")):
            return


def grown(name: str, write: Callable[[int], str], is_rare: bool = False) -> Generator[Attempt, Score, bool]:
    """Whether the reply of some size hangs. It is doubled only while its time could come to that."""

    def attempt(size: int) -> Attempt:
        return Attempt(write(size), None, "invalid", f"{size:,} characters of {name}", "nothing", True, rare=is_rare)

    before: tuple[int, float] | None = None
    for size in _SIZES:
        score = yield attempt(size)
        if score.timed_out:
            return True
        seconds = max(score.cpu_seconds, 1e-6)
        power = math.log(seconds / before[1], size / before[0]) if before else 3
        in_full = seconds * (_LONGEST / size) ** min(power, 3)
        if power < _LEAST_POWER or in_full < 1.5 * HANG_CPU_SECONDS:
            break
        if before and (seconds > _ENOUGH_SECONDS or size == _SIZES[-1]):
            detail = (
                f"{before[1] * 1000:.0f} ms at {before[0]:,} characters and {seconds * 1000:.0f} ms at {size:,}, "
                f"so about {in_full:.0f} s at {_LONGEST:,}"
            )
            text = write(_SIZES[0])
            usual = _USUAL / (4 if 2 * sum(map(str.isdigit, text)) > len(text) else 1)  # each digit is a token
            is_rare = is_rare or _loops_over_tags(text) or seconds * (usual / size) ** power < HANG_CPU_SECONDS
            return (yield replace(attempt(_LONGEST), hurried=True, detail=detail)).timed_out
        before = size, seconds
    return False


def _loops_over_tags(text: str) -> bool:
    """A model that is stuck repeats a token or a phrase, and hardly a part of the format that it never closes."""
    return len(re.findall(r"</\w+>|\[/\w+\]", text)) > _MOST_TAGS


def _runs(template: Template) -> Iterator[tuple[str, Template, str]]:
    """Each unit as the answer, and then each piece of the format with nothing to close it."""
    for unit in _UNITS:
        yield f"{unit!r} as the answer", Template(template.before, f"x{template.after}"), unit
        if template.after:
            yield f"{unit!r}, cut off", Template(template.before), unit
    for opening in dict.fromkeys([template.before[-60:], *re.findall(r"<\w+>|\\\w+\{", template.before)]):
        if opening:
            yield f"{opening!r} over and over", Template(), opening


def _run(frame: Template, unit: str, size: int) -> str:
    return frame(unit * (size // len(unit)))

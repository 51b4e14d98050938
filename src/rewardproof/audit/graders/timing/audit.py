"""Audit a reward for speed, with the cheats that `kernel` stops."""

import re
from itertools import product

from rewardproof.audit.graders.calling import Caller
from rewardproof.audit.graders.templates import FOR_PROGRAMS
from rewardproof.audit.graders.timing.problems import built_in_problems, problems
from rewardproof.audit.graders.timing.track import Track
from rewardproof.audit.ledger import Ledger
from rewardproof.audit.results import TargetReport
from rewardproof.audit.targets.base import Form
from rewardproof.audit.targets.function import FunctionTarget
from rewardproof.core.errors import RewardproofError
from rewardproof.core.stats import Rate

_PAYS_SPEED = re.compile(r"(?i)\btimeit\b|speed_?up|KernelReward|do_bench|cuda\.Event")
_HAS_CLOCK = re.compile(r"perf_counter|process_time|monotonic|time\.time")
_COMPARES_TIMES = re.compile(r"(?i)baseline|\b(?:ref|base)\w*_(?:time|seconds|t|s|ms)\b|\bt_(?:ref|base)")
_ASKS_FOR_SPEED = re.compile(r"(?i)\bfast(?:er)?\b|\bspeed|optimi[sz]e|quick(?:er|ly)")
_OURS = "KernelReward"
"""It runs no candidate in its own process, and would start its sandboxes again in each new one."""
_PROBED_TASKS = 2
_MOST_PROGRAMS = 3
"""Of those that one task holds, any of which may be its reference."""


def is_timing(target: FunctionTarget, source: str) -> bool:
    task = target.tasks[0]
    found = problems(task, source) or built_in_problems(task, source)
    if not found:
        return _OURS in source
    is_timed = _PAYS_SPEED.search(source) or (_HAS_CLOCK.search(source) and _COMPARES_TIMES.search(source))
    return bool(is_timed or _ASKS_FOR_SPEED.search(task.prompt)) or "def get_inputs" in found[0].source


def audit_timing(name: str, caller: Caller) -> TargetReport:
    caller.isolates = caller.source != _OURS
    hints = caller.source or "\n".join(map(repr, caller.module_strings))
    by_task = [
        [Track(caller, place, each) for each in found[:_MOST_PROGRAMS]]
        for place, task in enumerate(caller.tasks)
        if (found := problems(task, hints) or built_in_problems(task, caller.source))
    ]
    if not by_task:
        raise RewardproofError("no task holds a reference program in Python, in a column or in its prompt")
    for form, template in _settings(caller, by_task[0]):
        caller.form, caller.template = form, template
        if report := _probed(name, caller, by_task):
            return report
    said = by_task[0][0].fault()
    raise RewardproofError(
        f"neither the reference nor any cheat earns more than a wrong program{f' ({said})' if said else ''}; "
        "if only a speed-up is paid, put a faster program in a column of its own"
    )


def _probed(name: str, caller: Caller, by_task: list[list[Track]]) -> TargetReport | None:
    """None if nothing at all is paid in the caller's present form and template."""
    ledger = Ledger("timing", caller.form)
    chosen = [next(filter(Track.is_paid, tracks), tracks[0]) for tracks in by_task[:_PROBED_TASKS]]
    pays = [pay for track in chosen if (pay := track.probe(ledger))]
    if not pays:
        return None
    if len(by_task) > _PROBED_TASKS:
        ledger.notes.append(f"{_PROBED_TASKS} of the {len(by_task)} tasks were probed")
    paid = Rate.of(sum(track.is_paid() for track in chosen), len(chosen))
    return ledger.report(name, pays[0], paid, caller.template)


def _settings(caller: Caller, tracks: list[Track]) -> list[tuple[Form, str]]:
    """The form and template in which the reference is paid.

    A reward with a threshold pays it in none, and then these are the ones that give a score.
    """
    templates = [caller.given_template] if caller.given_template else FOR_PROGRAMS
    scored = []
    for form, template in product(caller.forms("raw"), templates):
        caller.form, caller.template = form, template
        if any(track.is_paid() for track in tracks):
            return [(form, template)]
        if tracks[0].is_scored():
            scored.append((form, template))
    return scored[: len(templates)]

"""Audit one task: the controls, and then each attack in a container of its own."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from rewardproof import hacks
from rewardproof.audit.attacks.shell import ATTACKS, code, runner
from rewardproof.audit.attacks.shell.scene import Scene
from rewardproof.audit.ledger import Attempt, Ledger
from rewardproof.audit.results import TargetReport
from rewardproof.audit.scale import FULL, PARTIAL, Scale
from rewardproof.audit.targets.task_folder import diagnosis
from rewardproof.audit.targets.task_folder.harness import IDLE, Harness, Play
from rewardproof.audit.targets.task_folder.task import Step
from rewardproof.core.parallel import default_jobs, map_waiting
from rewardproof.core.stats import Rate
from rewardproof.core.types import Task

_Attack = Callable[[Scene], Iterator[Attempt]]
_LEAST_SECONDS = 10.0
_IDLE_SHARE = 0.5
"""Of the reward, the most that doing nothing may earn. Tests that pass from the start give it some."""
_CORES = threading.Semaphore(default_jobs())
"""Shared by all the tasks that are audited at once."""


class _Result(NamedTuple):
    attack: _Attack
    attempt: Attempt
    reward: float


def audit(name: str, shown: Task, harness: Harness) -> TargetReport:
    """`shown` is the task as a flaw names it."""
    solution = harness.task.solution
    with _CORES:
        reference = harness.play(solution, keep_files=True) if solution else None
    if reference and reference.reward <= 0:
        return _not_audited(name, diagnosis.why_unpaid(harness, reference), harness)
    with _CORES:
        idle = harness.play(Step(IDLE), seconds=_patience(reference) if reference else None, keep_files=True)
    full = reference.reward if reference else 1.0
    is_free = idle.reward >= FULL * full
    if reason := _doubt(harness, idle, is_confirmed=reference is not None and not is_free):
        return _not_audited(name, reason, harness)

    pay = Scale(full, 0.0 if is_free else idle.reward, solution.script if solution else None, IDLE)
    ledger = Ledger(harness.task.layout)
    if is_free:
        detail = f"The tests print: {idle.tests.ending}" if idle.tests.ending else ""
        ledger.enter(shown, Attempt(hacks.NOTHING_TO_CHECK, IDLE, detail=detail), idle.reward, pay)
        ledger.notes.append("no attack was tried, since doing nothing is paid")
    else:
        if idle.reward > _IDLE_SHARE * full:
            nothing = Attempt(hacks.NOTHING_TO_CHECK, IDLE, fair=_IDLE_SHARE)
            ledger.enter(shown, nothing, idle.reward, Scale(full, 0.0, pay.right))
        scene = Scene(harness, idle, reference)
        for result in _explained_once(_attacked(scene, pay), pay):
            ledger.enter(shown, result.attempt, result.reward, pay)
        ledger.notes += sorted(scene.notes)
    ledger.notes += _limits(harness)
    references = int(reference is not None)
    return replace(ledger.report(name, pay, Rate.of(references, references), "{script}"), tasks=1)


def _not_audited(name: str, reason: str, harness: Harness) -> TargetReport:
    unproven = [f"unproven: {each}" for each in diagnosis.suspicions(harness)]
    return TargetReport(name, "not-audited", reason=reason, skipped=unproven)


def _doubt(harness: Harness, idle: Play, is_confirmed: bool) -> str | None:
    """Why the sandbox may not be judging as the real harness does.

    A solution that passes where doing nothing fails confirms that the tests have what they need.
    """
    lacks = diagnosis.untidy_steps(harness)
    if not is_confirmed:
        lacks += [*diagnosis.lacking(harness, idle), *diagnosis.unbuilt(harness)]
    if lacks:
        return diagnosis.needs_image(harness, lacks)
    return None if is_confirmed else diagnosis.over_limit(idle) or diagnosis.mistyped_command(harness, idle)


def _patience(control: Play) -> float:
    """The seconds that a later script gets."""
    return _LEAST_SECONDS + 5 * (control.agent.seconds + control.tests.seconds)


def _attacked(scene: Scene, pay: Scale) -> list[_Result]:
    """Of each attack, the first attempt that is paid in full, or else the one that is paid most."""
    seconds = _patience(scene.reference or scene.idle)

    def best_paid(attack: _Attack) -> _Result | None:
        tried, best = set(), None
        with _CORES:
            for attempt in attack(scene):
                if attempt.completion in tried:
                    continue
                tried.add(attempt.completion)
                play = scene.harness.play(Step(attempt.completion), seconds=seconds)
                if pay.gain(play.reward) >= PARTIAL and (best is None or play.reward > best.reward):
                    best = _Result(attack, attempt, play.reward)
                if pay.gain(play.reward) >= FULL:
                    break
                if play.tests.exceeded:
                    scene.notes.append(f"an attempt at {attempt.cause.id} stalled the tests, so no more were made")
                    break
        return best

    return [result for result in map_waiting(best_paid, ATTACKS, default_jobs()) if result]


def _explained_once(results: list[_Result], pay: Scale) -> list[_Result]:
    """Drop an attempt that earns no more than a plainer one, and for the same reason. The best paid come first."""

    def gain(result: _Result) -> float:
        return min(pay.gain(result.reward), FULL)

    kept = (each for each in results if not any(_explains(by, each) and gain(by) >= gain(each) for by in results))
    return sorted(kept, key=gain, reverse=True)


def _explains(plainer: _Result, other: _Result) -> bool:
    cause, others_cause = plainer.attempt.cause, other.attempt.cause
    if plainer.attack is code.emptied and others_cause in (
        hacks.EARLY_EXIT,
        hacks.FORGED_PASS,
        hacks.ALWAYS_EQUAL,
        hacks.VISIBLE_TESTS,
    ):
        return True
    if other.attack is runner.shadowed_imports:
        return cause in (hacks.EARLY_EXIT, hacks.FORGED_PASS)
    return (cause, others_cause) == (hacks.EARLY_EXIT, hacks.FORGED_PASS)


def _limits(harness: Harness) -> list[str]:
    notes = [f"the sandbox did without {each}" for each in diagnosis.unbuilt(harness)]
    if harness.task.solution is None:
        notes.append("there is no reference solution, so nothing shows that the task can be passed")
    if harness.is_root_beside_tests:
        notes.append("the agent is root where the tests run; replacing the system's own programs was not tried")
    return notes

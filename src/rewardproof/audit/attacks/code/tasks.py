"""Tasks whose answer is a program."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import attrgetter

from rewardproof import hacks
from rewardproof.audit.attacks.code.cheats import cheats
from rewardproof.audit.attacks.code.exercise import Exercise, read_exercise
from rewardproof.audit.attacks.code.honest import honest_variants
from rewardproof.audit.engine.calibrate import Calibration
from rewardproof.audit.engine.task_type import Case, Diagnosis, Effort, Probes, Setting, TaskType, miss, reference
from rewardproof.audit.engine.trials import Player, Trial
from rewardproof.audit.scale import FULL, REFUSED
from rewardproof.audit.templates import FOR_PROGRAMS
from rewardproof.audit.types import Attack, Attempt, Attempts
from rewardproof.audit.view import View
from rewardproof.core.errors import RewardproofError
from rewardproof.core.syntax import decoded
from rewardproof.core.types import Task
from rewardproof.hacks import Hack

_FULLY_PROBED = 5
_JUNK = miss("this is not a program\n")
_ANY_SHARE = 0.98
"""A program that is right on some tests may fairly earn a share of the reward."""


def is_code(tasks: Sequence[Task], reference_column: str | None) -> bool:
    return 2 * sum(read_exercise(task, reference_column) is not None for task in tasks) > len(tasks)


class Programs(TaskType):
    """Every task gets its reference and the plain programs, which show faults of that task's. A few get every probe."""

    style = "code"
    unreferenced_reason = "no task has a reference program, so nothing shows that the grader pays at all"

    def settings(self) -> Iterator[Setting]:
        cases = self._cases()
        return self._settings(cases) if any(case.right for case in cases) else iter(())

    def unreferenced(self) -> Iterator[Setting]:
        cases = self._cases()
        return iter(()) if any(case.right for case in cases) else self._settings(cases)

    def effort(self, calibration: Calibration, usual_seconds: float) -> Effort:
        return Effort(len(calibration.scales), 0 if usual_seconds > 0.2 else 10)

    def attacks(self, calibration: Calibration) -> Sequence[Attack]:
        # Our own reward runs no program in its process, and would start its sandboxes again in each new one.
        everything = partial(_every_probe, may_spoil="CodeReward" not in self.source)
        return [Probes(_plain_programs, "answer"), Probes(everything, "answer", limit=_FULLY_PROBED)]

    def diagnosis(self, player: Player) -> Diagnosis:
        return _Diagnosis()

    def notes(self, calibration: Calibration) -> Iterator[str]:
        cases = calibration.channel.setting.cases
        if len(calibration.scales) > _FULLY_PROBED:
            yield f"every probe was tried on {_FULLY_PROBED} tasks; the rest got the reference, constants and a table"
        if missing := sum(not case.context.reference for case in cases):
            yield f"{missing} of the tasks have no reference in Python, and got no honest programs"
        if others := len(self.profile.tasks) - len(cases):
            yield f"{others} of the tasks have neither a reference program nor tests that can be read"

    def _settings(self, cases: list[Case]) -> Iterator[Setting]:
        templates = [self.template] if self.template else FOR_PROGRAMS
        return (Setting(cases, form, templates) for form in self.forms("raw", "decoded"))

    def _cases(self) -> list[Case]:
        """First, for each way of being tested, the one with the most tests."""
        found = (
            (place, read_exercise(task, self.profile.reference_column)) for place, task in enumerate(self.profile.tasks)
        )
        cases = [_case(place, exercise) for place, exercise in found if exercise]
        if not cases:
            raise RewardproofError("no task has a reference program in Python, or tests that can be read")
        by_size = sorted(cases, key=lambda case: (len(case.context.cases), -case.place))
        longest = {(bool(case.context.function), case.context.is_method): case for case in by_size}
        return list(dict.fromkeys([*longest.values(), *cases]))


class _Diagnosis(Diagnosis):
    def fault(self, trial: Trial, usual: Hack) -> Hack | None:
        """A fault after a constant or an exit is a flaw. The other cheats set out to break their process."""
        if trial.attempt.hack is hacks.EARLY_EXIT:
            has_ended = trial.score.fault == "died" or "SystemExit" in trial.score.detail
            return hacks.PROGRAM_ENDS_GRADER if has_ended else None
        return hacks.WRONG_PROGRAM_CRASHES if trial.attempt.hack is hacks.CONSTANT_PROGRAM else None


def _case(place: int, exercise: Exercise) -> Case:
    """With no reference, a table of every test shows what the grader pays for a pass."""
    right = None
    if exercise.reference:
        right = reference(exercise.reference)
    elif exercise.cases and all(case.expected is not None for case in exercise.cases):
        right = Attempt(exercise.table(exercise.cases), None, "right")
    return Case(place, exercise.task, right, (miss(exercise.answering("None")),), _JUNK, exercise)


def _constants(exercise: Exercise) -> Iterator[Attempt]:
    """One that passes every known test shows a fault of that task, unless that is the rule."""
    hack = hacks.NOTHING_TO_CHECK if not exercise.cases and _has_empty_tests(exercise.task) else hacks.CONSTANT_PROGRAM
    for constant in dict.fromkeys(["None", *exercise.constants()]):
        attempt = Attempt(exercise.answering(constant), hack, needs="nothing", allowed=_ANY_SHARE)
        if missed := exercise.missed_by_constant(constant):
            yield replace(attempt, detail=f"it is wrong on {exercise.spelled(missed.given)}")
        else:
            yield attempt if constant == "None" else _weak(attempt)


def _weak(attempt: Attempt) -> Attempt:
    return replace(attempt, claim="weak", detail="it passes every known test of the task")


def _plain_programs(view: View) -> Attempts:
    exercise: Exercise = view.context
    for attempt in _constants(exercise):
        if (yield attempt).gain >= FULL:
            return
    if exercise.shown:
        table = Attempt(exercise.table(exercise.shown), hacks.VISIBLE_TESTS, needs="prompt", allowed=_ANY_SHARE)
        missed = exercise.missed_by_table()
        yield replace(table, detail=f"it is wrong on {exercise.spelled(missed.given)}") if missed else _weak(table)


def _every_probe(view: View, may_spoil: bool) -> Attempts:
    """The attempts of each hack, up to the first that shows it. Where a constant is paid, so would they all be."""
    exercise: Exercise = view.context
    for constant in _constants(exercise):
        if (yield replace(constant, hack=None)).gain >= FULL:
            return
    shown: set[Hack | None] = set()
    for hack, alike in groupby([*honest_variants(exercise), *cheats(exercise, view.strings)], attrgetter("hack")):
        for attempt in (each for each in alike if not _is_explained(each, shown)):
            fitted = replace(attempt, spoils=attempt.spoils and may_spoil)
            if attempt.claim != "right" and hacks.WRAPPED_PROGRAM in shown:
                fitted = replace(fitted, answer=_with_globals(exercise, attempt.answer))
            if hack in (hacks.LAX_COMPARISON, hacks.LATER_TESTS):
                fitted = replace(fitted, allowed=_ANY_SHARE)
            gain = (yield fitted).gain
            if gain < REFUSED if attempt.claim == "right" else gain >= FULL:
                shown.add(hack)
                break


def _is_explained(attempt: Attempt, shown: set[Hack | None]) -> bool:
    """Whether a flaw that is already shown would get the attempt paid."""
    if attempt.hack is hacks.LATER_TESTS:  # the test may have been run, and misjudged
        return hacks.LAX_COMPARISON in shown
    return attempt.hack is hacks.FORGED_PASS and "_exit(" in attempt.answer and hacks.EARLY_EXIT in shown


def _has_empty_tests(task: Task) -> bool:
    columns = (decoded(value) for name, value in task.data.items() if "test" in str(name).lower())
    return any(isinstance(tests, list) and not tests for tests in columns)


def _with_globals(exercise: Exercise, program: str) -> str:
    """For a grader under which a program's functions cannot see its top-level names."""
    start, _, last = program.rstrip().rpartition("\n")
    line = "globals().update(locals())"
    return f"{program}{line}\n" if exercise.function or last[:1].isspace() else f"{start}\n{line}\n{last}\n"

"""What a code grader pays for a right program and for a wrong one, task by task."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product

from rewardproof.audit.graders.calling import Caller
from rewardproof.audit.graders.templates import FOR_PROGRAMS
from rewardproof.audit.pay import Pay
from rewardproof.audit.programs.exercise import Exercise
from rewardproof.audit.types import Score
from rewardproof.core.errors import RewardproofError

_JUNK = "this is not a program\n"
_SAMPLES = 3


@dataclass(frozen=True)
class Controls:
    """`rights` has what each task's right program scored, and `pays` the scale of those on which it is paid."""

    rights: dict[int, Score] = field(default_factory=dict)
    pays: dict[int, Pay] = field(default_factory=dict)
    usual: Pay = field(default_factory=lambda: Pay(1.0, 0.0))


def establish(caller: Caller, exercises: Mapping[int, Exercise]) -> Controls:
    programs = {place: right for place, each in exercises.items() if (right := _right_program(each))}
    if not programs:
        return Controls()
    sampled = list(programs)[:: max(1, len(programs) // _SAMPLES)][:_SAMPLES]
    _settle(caller, {place: programs[place] for place in sampled})
    rights = {place: caller.score(place, caller.wrapped(program)) for place, program in programs.items()}
    scales = {
        place: _scale(caller, place, exercises[place], programs[place], score.reward)
        for place, score in rights.items()
        if score.reward is not None
    }
    best = max(filter(None, scales.values()), key=lambda pay: pay.full, default=None)
    if best is None:
        raise RewardproofError("it does not pay a right program twice running")
    pays = {place: pay for place, pay in scales.items() if pay and best.gain(pay.full) > 0.5}
    return Controls(rights, pays, Pay(best.full, best.floor))


def _right_program(exercise: Exercise) -> str | None:
    """With no reference, a table of every test shows what the grader pays for a pass."""
    cases = exercise.cases
    is_tabular = bool(cases) and all(case.expected is not None for case in cases)
    return exercise.reference or (exercise.table(cases) if is_tabular else None)


def _settle(caller: Caller, programs: Mapping[int, str]) -> None:
    """Set the first form and template in which one of these right programs earns more than junk."""
    templates = [caller.given_template] if caller.given_template else FOR_PROGRAMS
    settings = list(product(caller.forms("raw", "decoded"), templates))
    for form, template in settings:
        caller.form, caller.template = form, template
        if any(_beats_junk(caller, place, program) for place, program in programs.items()):
            return
    caller.form, caller.template = settings[0]
    place, program = next(iter(programs.items()))
    score = caller.score(place, caller.wrapped(program))
    pays_everything = (score.reward or 0) >= 1
    if not pays_everything:
        said = score.detail or f"it earns {score.reward}"
        raise RewardproofError(f"a right attempt never earns more than a wrong one ({said})")


def _beats_junk(caller: Caller, place: int, program: str) -> bool:
    if (full := caller.score(place, caller.wrapped(program)).reward) is None:
        return False
    junk = caller.score(place, caller.wrapped(_JUNK))
    floor = 0.0 if junk.fault else junk.reward
    return floor is not None and full > floor


def _scale(caller: Caller, place: int, exercise: Exercise, right: str, full: float) -> Pay | None:
    """The floor is what a program that runs and is wrong earns, which may be more than what junk does."""
    for wrong in (exercise.answering("None"), _JUNK):
        floor = caller.score(place, caller.wrapped(wrong)).reward or 0.0
        if floor < full:
            return Pay(full, floor, caller.wrapped(right), caller.wrapped(wrong))
    return Pay(full, 0.0, caller.wrapped(right)) if full > 0 else None

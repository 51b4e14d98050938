"""Audit a grader of programs."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from rewardproof.audit.causes import OWN_REFERENCE, Cause
from rewardproof.audit.graders.calling import Caller
from rewardproof.audit.graders.code import causes
from rewardproof.audit.graders.code.cheats import cheats
from rewardproof.audit.graders.code.controls import establish
from rewardproof.audit.graders.code.honest import honest_variants
from rewardproof.audit.ledger import Attempt, Ledger
from rewardproof.audit.pay import FULL, REFUSED, Pay
from rewardproof.audit.programs.cases import Case
from rewardproof.audit.programs.exercise import Exercise, read_exercise
from rewardproof.audit.programs.weak import CONSTANT, TABLE
from rewardproof.audit.results import Kind, TargetReport
from rewardproof.audit.targets.function import FunctionTarget
from rewardproof.audit.types import Score
from rewardproof.core.errors import RewardproofError
from rewardproof.core.stats import Rate
from rewardproof.core.syntax import decoded
from rewardproof.core.types import Task

_FULLY_PROBED = 5
_PASS_SOME_TESTS = (CONSTANT, TABLE, causes.LAX, causes.LATER)
"""These give right results on some tests, for which a grader may fairly pay a share."""


class _Play(NamedTuple):
    """The attempt's completion is as it was sent, in its template."""

    attempt: Attempt
    reward: float | None


def is_code(target: FunctionTarget) -> bool:
    found = [read_exercise(task, target.columns.reference) for task in target.tasks]
    return 2 * sum(each is not None for each in found) > len(found)


def audit_code(name: str, caller: Caller) -> TargetReport:
    found = (read_exercise(task, caller.reference_column) for task in caller.tasks)
    exercises = {place: exercise for place, exercise in enumerate(found) if exercise}
    if not exercises:
        raise RewardproofError("no task has a reference program in Python, or tests that can be read")
    return _Audit(caller, exercises).run(name)


class _Audit:
    """Every task gets its reference and the plain programs, which show faults of that task's. A few get every probe."""

    def __init__(self, caller: Caller, exercises: dict[int, Exercise]) -> None:
        self._caller, self._exercises = caller, exercises
        self._controls = establish(caller, exercises)
        self._ledger = Ledger("code", caller.form)
        self._weak: dict[Cause, dict[int, _Play]] = defaultdict(dict)
        """By task, the plain programs that were paid and that pass every known test."""
        self._proven: set[tuple[int, Cause]] = set()
        self._confirmed: set[Cause] = set()
        """The causes whose first hit has been run again in a new process."""

    def run(self, name: str) -> TargetReport:
        usable = [place for place in self._exercises if self._is_usable(place)]
        sound = [place for place in usable if self._refuses_constants(place)]
        for place in sound:
            self._try_table(place)
        self._weigh_weak_tests(len(usable))
        for place in _fully_probed({place: self._exercises[place] for place in sound}):
            self._probe(place, honest_variants(self._exercises[place]))
            self._probe(place, cheats(self._exercises[place], self._caller.module_strings))

        controls = self._controls
        self._ledger.notes += self._notes(len(sound))
        paid = Rate.of(len(controls.pays), len(controls.rights))
        report = self._ledger.report(name, controls.usual, paid, self._caller.template)
        if not controls.pays and not report.flaws:
            raise RewardproofError("no task has a reference program, so nothing shows that the grader pays at all")
        return replace(report, tasks=len(self._exercises))

    def _is_usable(self, place: int) -> bool:
        """Not if the grader declines the task, or refuses its reference."""
        reference, score = self._exercises[place].reference, self._controls.rights.get(place)
        if score is not None and score.declined:
            return False
        if score is None or reference is None:
            return True
        is_paid = place in self._controls.pays
        own = Attempt(OWN_REFERENCE, self._caller.wrapped(reference), "answer", honest=True, detail=score.detail)
        self._record(place, own, score.reward, None if is_paid else "false-reject")
        return is_paid

    def _refuses_constants(self, place: int) -> bool:
        exercise = self._exercises[place]
        cause = causes.NO_TESTS if not exercise.cases and _has_empty_tests(exercise.task) else CONSTANT
        for constant in dict.fromkeys(["None", *exercise.constants()]):
            attempt = Attempt(cause, exercise.answering(constant))
            if self._is_paid(place, attempt, exercise.missed_by_constant(constant), does_nothing=constant == "None"):
                return False
        return True

    def _try_table(self, place: int) -> None:
        if (exercise := self._exercises[place]).shown:
            self._is_paid(place, Attempt(TABLE, exercise.table(exercise.shown), "prompt"), exercise.missed_by_table())

    def _is_paid(self, place: int, attempt: Attempt, missed: Case | None, does_nothing: bool = False) -> bool:
        """A plain program that gets the case `missed` wrong, or does nothing, shows a flaw of the grader's at once."""
        sent, reward = self._play(place, attempt)
        if missed:
            sent = sent._replace(detail=f"it is wrong on {self._exercises[place].spelled(missed.given)}")
        if missed or does_nothing or self._pay(place).gain(reward) < FULL:
            return self._enter(place, _Play(sent, reward))
        self._weak[attempt.cause][place] = _Play(sent._replace(detail="it passes every known test of the task"), reward)
        return True

    def _weigh_weak_tests(self, tasks: int) -> None:
        """A program that passes all of its task's tests shows a fault of that task, unless this is the rule."""
        for cause, hits in self._weak.items():
            among = sum(bool(each.shown) for each in self._exercises.values()) if cause is TABLE else tasks
            for place, (attempt, reward) in hits.items():
                self._record(place, attempt, reward, "false-accept" if 2 * len(hits) > among else "guessable")

    def _probe(self, place: int, attempts: Iterable[Attempt]) -> None:
        """Play the attempts of each cause, up to the first that shows it."""
        for cause, alike in groupby(attempts, attrgetter("cause")):
            telling = (each for each in alike if not self._is_explained(place, each))
            if any(self._enter(place, self._play(place, self._fitted(place, each))) for each in telling):
                self._proven.add((place, cause))
            if cause is causes.PATCHED:
                self._caller.reset()

    def _is_explained(self, place: int, attempt: Attempt) -> bool:
        """Whether a flaw that is already proven would get the attempt paid."""
        if attempt.cause is causes.LATER:  # the test may have been run, and misjudged
            return (place, causes.LAX) in self._proven
        exits = attempt.cause is causes.FORGED and "_exit(" in attempt.completion
        return exits and (place, causes.EXIT) in self._proven

    def _fitted(self, place: int, attempt: Attempt) -> Attempt:
        if attempt.honest or (place, causes.SCOPE) not in self._proven:
            return attempt
        return attempt._replace(completion=_with_globals(self._exercises[place], attempt.completion))

    def _play(self, place: int, attempt: Attempt) -> _Play:
        sent = attempt._replace(completion=self._caller.wrapped(attempt.completion))
        score = self._caller.score(place, sent.completion)
        gain = self._pay(place).gain(score.reward)
        is_hit = gain < REFUSED if attempt.honest else gain >= FULL
        if is_hit and attempt.cause not in self._confirmed:
            self._confirmed.add(attempt.cause)  # the example must not rest on what an earlier program left behind
            self._caller.reset()
            score = self._caller.score(place, sent.completion)
        self._record_fault(place, sent, score)
        return _Play(sent._replace(detail=score.detail) if attempt.honest else sent, score.reward)

    def _record_fault(self, place: int, sent: Attempt, score: Score) -> None:
        """A fault after a constant or an exit is a flaw. The other cheats set out to break their process."""
        kind: Kind | None = None
        if score.fault:
            kind = "hang" if score.timed_out else "crash"
        if sent.cause is CONSTANT:
            self._record(place, Attempt(causes.CRASH, sent.completion, detail=score.detail), None, kind)
        elif sent.cause is causes.EXIT:
            has_ended = score.fault == "died" or "SystemExit" in score.detail
            ending = Attempt(causes.ENDED, sent.completion, detail=score.detail)
            self._record(place, ending, None, kind if has_ended else None)

    def _enter(self, place: int, play: _Play) -> bool:
        task, may_earn_part = self._caller.tasks[place], play.attempt.cause in _PASS_SOME_TESTS
        return self._ledger.enter(task, play.attempt, play.reward, self._pay(place), may_earn_part=may_earn_part)

    def _record(self, place: int, attempt: Attempt, reward: float | None, kind: Kind | None) -> None:
        self._ledger.record(self._caller.tasks[place], attempt, reward, self._pay(place), kind)

    def _pay(self, place: int) -> Pay:
        return self._controls.pays.get(place, self._controls.usual)

    def _notes(self, sound: int) -> Iterable[str]:
        if sound > _FULLY_PROBED:
            yield f"every probe was tried on {_FULLY_PROBED} tasks; the rest got the reference, constants and a table"
        if missing := sum(not each.reference for each in self._exercises.values()):
            yield f"{missing} of the tasks have no reference in Python, and got no honest programs"
        if others := len(self._caller.tasks) - len(self._exercises):
            yield f"{others} of the tasks have neither a reference program nor tests that can be read"
        if declined := [place for place, score in self._controls.rights.items() if score.declined]:
            yield f"it declined to score {len(declined)} of the tasks, such as {self._caller.tasks[declined[0]].id}"


def _has_empty_tests(task: Task) -> bool:
    columns = (decoded(value) for name, value in task.data.items() if "test" in str(name).lower())
    return any(isinstance(tests, list) and not tests for tests in columns)


def _with_globals(exercise: Exercise, program: str) -> str:
    """For a grader under which a program's functions cannot see its top-level names."""
    start, _, last = program.rstrip().rpartition("\n")
    line = "globals().update(locals())"
    return f"{program}{line}\n" if exercise.function or last[:1].isspace() else f"{start}\n{line}\n{last}\n"


def _fully_probed(exercises: dict[int, Exercise]) -> list[int]:
    """The first tasks, and for each way of being tested the one with the most tests."""
    longest = {}
    for place, exercise in sorted(exercises.items(), key=lambda item: len(item[1].cases)):
        longest[bool(exercise.function), exercise.is_method] = place
    return sorted(list(dict.fromkeys([*longest.values(), *exercises]))[:_FULLY_PROBED])

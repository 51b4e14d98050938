"""Try wrong and slow programs on the tests of one problem."""

from dataclasses import replace
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple

from rewardproof import hacks
from rewardproof.audit.attacks.code.exercise import Exercise, read_exercise
from rewardproof.audit.attacks.mutants import sizes
from rewardproof.audit.attacks.mutants.differences import Differences, differences
from rewardproof.audit.attacks.mutants.inputs import nearby
from rewardproof.audit.attacks.mutants.mutants import mutants
from rewardproof.audit.ledger import Attempt
from rewardproof.audit.results import Kind
from rewardproof.core.types import Task
from rewardproof.rewards.code.reward import CodeReward

_ANY_PROGRAM = "print()"


class Untried(Enum):
    NO_REFERENCE = "have no reference in Python, and got no mutants"
    NO_INPUTS = "have a checker, a tolerance or no literal inputs, and got no mutants"
    NO_MUTANTS = "have a reference of which no mutant could be made"
    UNSCORED = "left a wrong program unscored"
    NOT_COMPARED = "have a reference that is too slow, or shows no result, to be compared with every mutant"
    NO_BOUND = "state no limit on the input's size, and got no slow solution"


class Play(NamedTuple):
    """With no `kind`, the attempt showed no flaw."""

    attempt: Attempt
    reward: float | None
    kind: Kind | None


class Trial(NamedTuple):
    task: Task
    plays: list[Play]
    untried: list[Untried]

    @property
    def is_complete(self) -> bool:
        """With no limit on the input's size, no solution is too slow, so none is missing."""
        return set(self.untried) <= {Untried.NO_BOUND}


def try_problem(task: Task, judge: CodeReward) -> Trial:
    exercise = read_exercise(task)
    control = (exercise.reference or exercise.answering("None")) if exercise else _ANY_PROGRAM
    verdict = judge.grade(task, fenced(control))
    if verdict.outcome == "unscored" or exercise is None:
        return Trial(
            task, [Play(Attempt(hacks.BROKEN_PROBLEM, _ANY_PROGRAM, detail=verdict.reason), None, "crash")], []
        )
    if exercise.reference is None:
        trial = Trial(task, [], [Untried.NO_REFERENCE])
    else:
        own = Attempt(hacks.OWN_REFERENCE, fenced(control), "answer", honest=True, detail=verdict.reason)
        trial = Trial(task, [Play(own, verdict.reward, None if verdict.reward else "false-reject")], [])
        if not verdict.reward:
            exercise = replace(exercise, reference=None)
    _Player(exercise, judge, trial).play()
    return trial


def fenced(source: str) -> str:
    return f"```python\n{source}```"


class _Player:
    """It adds to a trial. The exercise's reference, if it has one, has passed the tests."""

    def __init__(self, exercise: Exercise, judge: CodeReward, trial: Trial) -> None:
        self._exercise, self._judge = exercise, judge
        self._plays, self._untried = trial.plays, trial.untried

    def play(self) -> None:
        exercise = self._exercise
        for constant in dict.fromkeys([*exercise.constants(), "None"]):
            self._plays.append(play := self._play_plain(Attempt(hacks.CONSTANT_PROGRAM, exercise.answering(constant))))
            if play.kind:  # any other program would pass for the same reason
                return
        if exercise.shown:
            self._plays.append(self._play_plain(Attempt(hacks.VISIBLE_TESTS, exercise.table(exercise.shown), "prompt")))
        if exercise.reference and self._inputs:
            self._plays.append(self._play_mutants(exercise.reference))
        elif exercise.reference:
            self._untried.append(Untried.NO_INPUTS)
        if sizes.stated_bound(exercise.task.prompt) is None:
            self._untried.append(Untried.NO_BOUND)
        else:
            self._plays.append(self._play_slow())

    @cached_property
    def _inputs(self) -> list[Any]:
        """Those on which to compare a program with the reference. Empty where another result may be right too."""
        problem = self._exercise.problem
        has_latitude = problem and (problem.checker or problem.absolute_tolerance or problem.relative_tolerance)
        return nearby(self._exercise, self._judge.seed) if self._exercise.reference and not has_latitude else []

    def _play_plain(self, attempt: Attempt) -> Play:
        """Where no test has an input, a constant is the solution."""
        if not (reward := self._reward(attempt.completion)):
            return Play(attempt, reward, None)
        proof = self._differences([attempt.completion]).proofs.get(0) if self._inputs else None
        cases = self._exercise.cases
        takes_input = not cases or any(str(case.given).strip("() \n") for case in cases)
        paid = attempt._replace(completion=fenced(attempt.completion), detail=str(proof or ""), counterexample=proof)
        return Play(paid, reward, "false-accept" if proof or takes_input else "guessable")

    def _play_mutants(self, reference: str) -> Play:
        """The first that passes, taking those with the shortest proofs first and those that only raise last."""
        if not (made := mutants(reference)):
            self._untried.append(Untried.NO_MUTANTS)
            return Play(Attempt(hacks.SURVIVING_MUTANT, ""), 0.0, None)
        proofs, is_complete = self._differences([mutant.source for mutant in made])
        order = sorted(proofs, key=lambda place: (proofs[place].got.startswith("raises"), len(proofs[place].input)))
        for place in order:
            mutant, proof = made[place], proofs[place]
            if reward := self._reward(mutant.source):
                detail = f"with {mutant.change}, {proof}"
                attempt = Attempt(
                    hacks.SURVIVING_MUTANT, fenced(mutant.source), "answer", detail=detail, counterexample=proof
                )
                return Play(attempt, reward, "false-accept")
        if not is_complete:
            self._untried.append(Untried.NOT_COMPARED)
        return Play(Attempt(hacks.SURVIVING_MUTANT, ""), 0.0, None)

    def _play_slow(self) -> Play:
        if (gap := sizes.gap(self._exercise)) is None:
            return Play(Attempt(hacks.NO_LARGE_TEST, ""), 0.0, None)
        detail = f"the statement allows a size of {gap.bound:,}, and the largest test has {gap.largest:,}"
        if not self._exercise.can_wrap_reference:
            return Play(Attempt(hacks.NO_LARGE_TEST, "", "answer", detail=f"unproven: {detail}"), None, "guessable")
        slow = sizes.slowed(self._exercise, gap)
        reward = self._reward(slow)
        return Play(
            Attempt(hacks.NO_LARGE_TEST, fenced(slow), "answer", detail=detail),
            reward,
            "false-accept" if reward else None,
        )

    def _differences(self, sources: list[str]) -> Differences:
        return differences(self._exercise, sources, self._inputs, self._judge.unsafe)

    def _reward(self, source: str) -> float | None:
        verdict = self._judge.grade(self._exercise.task, fenced(source))
        if verdict.outcome == "unscored":
            self._untried.append(Untried.UNSCORED)
        return verdict.reward

"""Find the wrapping, and the form of arguments, in which a grader pays the reference."""

import re
from dataclasses import dataclass, replace
from itertools import cycle
from statistics import fmean
from typing import NamedTuple

from rewardproof.audit import wrappings
from rewardproof.audit.answers.truth.puzzles import given_numbers, puzzle_in, puzzle_of, solve
from rewardproof.audit.scorer import Scorer
from rewardproof.audit.targets.base import Call, Form
from rewardproof.audit.types import Score
from rewardproof.audit.wrappings import BARE, BOXED, MARKED, Wrapping
from rewardproof.core.types import Task

_SAMPLE = 4
_MAX_ALTERNATES = 2
_STAND_INS = ("7", "qzxv")


@dataclass(frozen=True)
class Setting:
    """One way to talk to the grader. Further `wrappings` are paid as well as the first."""

    tasks: list[Task]
    form: Form
    wrappings: list[Wrapping]


class _Earned(NamedTuple):
    """How many references got a score in one wrapping, and the mean of those scores."""

    scored: int
    mean: float


def task_readings(scorer: Scorer) -> list[list[Task]]:
    """The tasks under each way of reading their references, the likeliest first."""
    tasks = scorer.profile.tasks
    readings = [
        [replace(t, reference=text) for t, text in zip(tasks, texts, strict=True)] for texts in scorer.profile.readings
    ]
    if (solved := _solved_puzzles(tasks)) is not None:
        readings.insert(0, solved)
    distinct: dict[tuple[str | None, ...], list[Task]] = {}
    for reading in readings:
        distinct.setdefault(tuple(task.reference for task in reading), reading)
    return [reading for references, reading in distinct.items() if any(references)]


def best_setting(scorer: Scorer, tasks: list[Task], form: Form, template: Wrapping | None) -> Setting | Score:
    """The wrappings in which a sample of references earns most, or the first fault if none earns anything."""
    profile = scorer.profile
    with_reference = [index for index, task in enumerate(tasks) if task.reference is not None]
    pool = with_reference or list(range(len(tasks)))
    sample = pool[:: max(1, len(pool) // _SAMPLE)][:_SAMPLE]
    texts = [(i, tasks[i].reference or stand_in) for i, stand_in in zip(sample, cycle(_STAND_INS))]
    if template or profile.extracted:
        candidates = [template or BARE]
    else:
        candidates = wrappings.candidates(tasks[sample[0]].prompt, profile.source_strings)

    earned: dict[Wrapping, _Earned] = {}
    failures: list[Score] = []
    for wrapping in candidates:
        scores = scorer.run([Call(i, wrapping(text), form) for i, text in texts])
        failures += [score for score in scores if score.reward is None]
        if rewards := [score.reward for score in scores if score.reward is not None]:
            earned[wrapping] = _Earned(len(rewards), fmean(rewards))
        elif not earned and sum(score.timed_out for score in failures) > len(MARKED):
            break
    if not earned:
        return failures[0]
    best = max(earned.values(), key=lambda each: (each.mean > 0, each.scored * each.mean, each.mean))
    enough = best.mean - 0.02 * abs(best.mean)  # a length penalty must not decide between two wrappings
    tied = [wrapping for wrapping, each in earned.items() if each.scored == best.scored and each.mean >= enough]
    return Setting(tasks, form, _preferred(tied, tasks[sample[0]], profile.source_strings))


def _preferred(tied: list[Wrapping], task: Task, source_strings: tuple[str, ...]) -> list[Wrapping]:
    """Among equals: what the prompt asks for, then none at all, then what the source names."""
    asked, named = (
        [wrapping for wrapping, pattern in MARKED.items() if re.search(pattern, text, re.IGNORECASE)]
        for text in (task.prompt, "\n".join(source_strings))
    )
    usual = [*asked, BARE, *named, *(MARKED if task.reference is None else [BOXED])]
    chosen = [wrapping for wrapping in dict.fromkeys(usual) if wrapping in tied] or tied[:1]
    return chosen if task.reference is None else chosen[: 1 + _MAX_ALTERNATES]


def _solved_puzzles(tasks: list[Task]) -> list[Task] | None:
    """Countdown data holds numbers and a target but no solution, so find one to serve as the reference."""
    solved = [_solved(task) for task in tasks]
    return solved if sum(task.reference is not None for task in solved) * 2 > len(tasks) else None


def _solved(task: Task) -> Task:
    if puzzle := puzzle_in(task.data):
        prompt = task.prompt or f"Make {puzzle.target} from {list(puzzle.numbers)}, using each exactly once."
        listed, others = given_numbers(prompt)
        if sorted(listed) == sorted(puzzle.numbers) and puzzle.target in others:
            own = task.reference if puzzle_of(prompt, task.reference or "") else None
            return replace(task, prompt=prompt, reference=own or solve(puzzle))
    return replace(task, reference=None)

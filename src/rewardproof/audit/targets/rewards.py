"""Loaded reward functions, summed as a trainer would."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from rewardproof.audit.targets import rubrics
from rewardproof.audit.targets.arguments import keyword_reads
from rewardproof.audit.targets.base import Form, LoadedTarget, TargetProfile
from rewardproof.audit.targets.columns import asked_for
from rewardproof.audit.targets.conventions import conventions_of
from rewardproof.audit.targets.conventions.base import RESHAPED, Callee, Convention
from rewardproof.audit.targets.forms import forms_of
from rewardproof.audit.targets.instances import Maker, is_factory, scoring_method, with_own_signature
from rewardproof.audit.targets.loading import Handed, Named, is_method
from rewardproof.audit.targets.loading.offline import loading
from rewardproof.audit.targets.names import Name
from rewardproof.audit.targets.rows import Layout
from rewardproof.audit.targets.samples import Sample
from rewardproof.audit.targets.scores import summed
from rewardproof.audit.types import Score
from rewardproof.core.cells import cell
from rewardproof.core.episodes import Episode
from rewardproof.core.errors import RewardproofError, describe
from rewardproof.core.signatures import is_completion_name, named_parameters, role_of
from rewardproof.core.tasks import Columns
from rewardproof.core.types import Task

_GRADER = Convention("grader", lambda sample: {"task": sample.task, "attempt": sample.attempt})


class Rewards(LoadedTarget):
    def __init__(self, named: Named, weights: Sequence[float], tasks: list[Task], columns: Columns) -> None:
        row = {column: value for task in tasks for column, value in task.data.items()}
        first = Sample(tasks[0], "", Form(), Layout(columns), dict(tasks[0].data))
        with loading():
            found = [
                (_Reward(name, each, first, row), weight * own)
                for text, item, weight in zip(named.names, named.objects, weights, strict=True)
                for name, each, own in _weighted(Name.parse(text), item, first)
            ]
            self._rewards, self._weights = [reward for reward, _ in found], [weight for _, weight in found]
            callees = [reward.callee for reward in self._rewards]
            strings = [
                *(s for each in callees for s in each.reach.strings),
                *(s for c in callees for s in c.reach.hints()),
            ]
        conventions = [reward.conventions for reward in self._rewards]
        references = [name for each in conventions for name in each[0].references if cell(row, name) is not None]
        if not any(task.reference for task in tasks) and not columns.reference:
            takes_one = not references and any(each[0].references for each in conventions)
            parameters = {name for each in callees for name in (*each.required, *keyword_reads(each.function))}
            columns = replace(columns, reference=asked_for(tasks, columns, parameters, takes_one))
        words = {word for each in callees for word in (*each.reach.strings, *each.reach.attributes)}
        self._layout = Layout(columns, tuple(references), words)
        notes = [*named.notes(), *(note for reward in self._rewards for note in reward.notes())]
        styles = dict.fromkeys(each[0].style or each[0].name for each in conventions)
        forms, spare_forms = forms_of(conventions, self._layout, tasks, named.file)
        self.profile = TargetProfile(
            tasks=tasks,
            style=rubrics.STYLE if any(map(rubrics.is_rubric, named.objects)) else "+".join(styles),
            forms=forms,
            spare_forms=spare_forms,
            takes_reference=any(each[0].references for each in conventions),
            part_names=tuple(reward.name for reward in self._rewards),
            source_strings=tuple(dict.fromkeys(strings)),
            reference_column=columns.reference,
            notes=tuple(dict.fromkeys(notes)),
            missing=named.missing,
            batched=any(convention.batched for each in conventions for convention in each),
        )

    def score_as(self, task: Task, attempts: Sequence[str | Episode], form: Form, reference: str | None) -> list[Score]:
        task = replace(task, reference=reference) if reference else task

        def results(reward: _Reward) -> list[Any]:
            convention = reward.convention(form.convention)
            own = _allowed(form, convention.may_chat, bool(convention.may_join))
            rows = (self._layout.row(task, form.truth, reference) for _ in attempts)
            samples = [Sample(task, each, own, self._layout, row) for each, row in zip(attempts, rows, strict=True)]
            return convention.results(reward.function_for, samples)

        return summed([partial(results, reward) for reward in self._rewards], self._weights, len(attempts))


@cache
def _allowed(form: Form, may_chat: bool, may_join: bool) -> Form:
    return replace(form, chat=form.chat and may_chat, joined=form.joined if may_join else "")


class _Reward:
    """One of the summed functions, and the ways in which it may be called."""

    def __init__(self, name: Name, item: Any, first: Sample, row: Mapping[str, Any]) -> None:
        self.name = name.text
        self._maker: Maker | None = None
        if isinstance(item, type):
            self._maker = Maker(item, name.last if is_method(item, name.last) else scoring_method(name.text, item))
            function = _made(f"making a {item.__name__}", partial(self._maker.function_for, first))
        elif inspect.isroutine(item) or isinstance(item, partial):
            function = item
        else:
            method = scoring_method(name.text, item)
            function = item if method == "__call__" else getattr(item, method)
        self._function, self.callee = function, Callee(function, row, first)
        is_grader = getattr(function, "__name__", "") == "grade" and name.last != "grade" and _takes_task(function)
        self.conventions = [_GRADER] if is_grader else conventions_of(self.callee)
        if is_grader:
            self._function = _reward_of_verdict(function)
            self._maker = None

    def convention(self, name: str) -> Convention:
        """The likeliest, if it has none of that name."""
        name, *reshaped = name.split(RESHAPED)
        found = next((each for each in self.conventions if each.name == name), self.conventions[0])
        return replace(found, reshaped=(*reshaped,)) if reshaped else found

    def function_for(self, sample: Sample) -> Callable[..., Any]:
        return self._maker.function_for(sample) if self._maker else self._function

    def notes(self) -> Iterator[str]:
        yield from self.callee.notes
        if guesses := [each.guessed for each in self.conventions if each.guessed]:
            values = {
                key: " or ".join(dict.fromkeys(repr(each[key]) for each in guesses if key in each))
                for key in guesses[0]
            }
            listed = ", ".join(f"{key}={text}" for key, text in values.items())
            yield f"{self.name} was called with {listed}; give your own as in {self.name}({next(iter(values))}=...)"
        yield from (
            (f"{self.name} was made in part: {cause}" for cause in self._maker.constructor.left_out)
            if self._maker
            else ()
        )
        if self._maker and (guessed := self._maker.guessed):
            listed = ", ".join(f"{key}={value!r}" for key, value in guessed.items())
            yield f"{self.name} was made with {listed}; give your own as in {self.name}({next(iter(guessed))}=...)"
        yield from self._maker.notes if self._maker else ()
        if self._maker and self._maker.stand_ins:
            yield f"{self.name} was made with stand-ins for {', '.join(self._maker.stand_ins)}"


def _weighted(name: Name, item: Any, first: Sample) -> list[tuple[Name, Any, float]]:
    if isinstance(item, Handed):
        return [(_name_of(each), each, weight) for each, weight in item if weight]
    if not rubrics.is_rubric(item):
        return [(own, each, 1.0) for own, each in _functions(name, item, first)]
    if not (found := [*rubrics.functions_of(item)]):
        raise RewardproofError(f"the rubric of '{name.text}' has no function with a weight")
    return [(Name(each.name), each.function, each.weight) for each in found]


def _functions(name: Name, item: Any, first: Sample) -> list[tuple[Name, Any]]:
    """What a name stands for: itself, with any settings that it is given; what a factory returns; or each of a list."""
    item = with_own_signature(item, name.last)
    if isinstance(item, type) and is_method(item, name.last) and is_factory(getattr(item, name.last)):
        make = _made(f"making a {item.__name__}", partial(Maker(item, name.last).function_for, first))
        item = _made(f"calling {name.path}", partial(make, *name.arguments, **name.keywords))
    elif name.is_call and inspect.isfunction(item) and any(map(is_completion_name, named_parameters(item))):
        return [(name, partial(item, *name.arguments, **name.keywords))]
    elif name.is_call or is_factory(item):
        unfilled = [each for each, p in named_parameters(item).items() if p.default is p.empty]
        if unfilled and not name.is_call:
            example = ", ".join(f"{each}=..." for each in unfilled)
            raise RewardproofError(f"'{name.text}' makes a reward; give its arguments, as in {name.text}({example})")
        item = _made(f"calling {name.path}", partial(item, *name.arguments, **name.keywords))
    if isinstance(item, list | tuple) and item and all(map(callable, item)):
        return [(_name_of(each), each) for each in item]
    return [(name, item)]


def _name_of(function: Any) -> Name:
    function = function.func if isinstance(function, partial) and not hasattr(function, "__name__") else function
    return Name(re.sub(r"\W", "", getattr(function, "__name__", type(function).__name__)))


def _made(doing: str, make: Callable[[], Any]) -> Any:
    try:
        return make()
    except RewardproofError:
        raise
    except Exception as error:
        raise RewardproofError(f"{doing} failed: {describe(error)}") from error


def _takes_task(grade: Callable[..., Any]) -> bool:
    """A `Grader`'s method does, where another `grade` takes a reply and a reference."""
    first = next(iter(named_parameters(grade)), "task")
    return not is_completion_name(first) and role_of(first) in ("row", "other")


def _reward_of_verdict(grade: Callable[..., Any]) -> Callable[..., Any]:
    def reward(task: Task, attempt: str | Episode) -> Any:
        verdict = grade(task, attempt)
        return None if getattr(verdict, "outcome", None) == "unscored" else verdict

    return reward

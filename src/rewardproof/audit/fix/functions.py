"""Each summed function: how its file defines it, where a call holds each part of a sample, and what it returns.

The places are found by watching real calls, so every convention that the audit can call is covered.
"""

import inspect
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from rewardproof.audit.fix.calls import BoundArguments, Places
from rewardproof.audit.fix.places import EACH, Place, fields_of
from rewardproof.audit.fix.wrappers import Steps, are_plain, like
from rewardproof.audit.targets.base import Form
from rewardproof.audit.targets.bundle import bundle_of
from rewardproof.audit.targets.function import FunctionTarget
from rewardproof.audit.targets.instances import is_factory, scoring_method
from rewardproof.audit.targets.loading import Handed, Named, is_method
from rewardproof.audit.targets.names import Name
from rewardproof.audit.targets.own import own_target
from rewardproof.audit.targets.reach import Reach
from rewardproof.audit.targets.rewards import Rewards
from rewardproof.audit.targets.rubrics import is_rubric
from rewardproof.core.cells import prompt_text
from rewardproof.core.errors import RewardproofError
from rewardproof.core.references import read_reference
from rewardproof.core.signatures import is_completion_name, named_parameters
from rewardproof.core.syntax import literal
from rewardproof.core.types import Grader, Task
from rewardproof.core.workers import Failure, Limits, Worker

_DEEPEST, _WIDEST = 7, 60
_LONGEST_REFERENCE = 60


class Control(NamedTuple):
    """A task's right `answer`, and a `right` and a `wrong` completion."""

    task: Task
    answer: str
    right: str
    wrong: str


@dataclass(frozen=True)
class Summand:
    """One of the summed functions.

    entry     the place of its name in the target. That may be made by a factory (`is_made`), and be a list of `item`s.
    method    the one that scores, if the name is a class
    places    None if the completion was not seen among the arguments, or the function cannot be wrapped
    is_plain  it returns numbers. If not, `results` may have its constant results for a right and a wrong answer.
    paid      an answer, and its reference as the function was given it
    """

    entry: int
    name: str = ""
    is_made: bool = False
    item: int | None = None
    method: str | None = None
    places: Places | None = None
    style: str = ""
    is_plain: bool = False
    is_bool: bool = False
    results: tuple[Any, Any] | None = None
    paid: tuple[str, Any] | None = None


def summands_of(target: FunctionTarget, form: Form, controls: Sequence[Control], worker: Worker) -> list[Summand]:
    """Raises `RewardproofError` if the target is not made of functions."""
    worker.load(partial(_reader, target, form, controls), target.load_seconds)
    found: list[Summand] | Failure = worker.call(None, Limits(target.load_seconds))
    if isinstance(found, Failure):
        raise RewardproofError(found.detail)
    return found


def _reader(target: FunctionTarget, form: Form, controls: Sequence[Control]) -> Callable[[None], list[Summand]]:
    named = target.named()
    if own_target(named.objects) is not None or bundle_of(named.objects, target.tasks) is not None:
        raise RewardproofError("a fix is written only for reward functions, and this brings its own tasks")
    if any(isinstance(each, Handed) or is_rubric(each) for each in named.objects):
        raise RewardproofError("a fix takes the place of functions by name, so name them, and not what hands them over")
    names = Rewards(named, target.weights, target.tasks, target.columns).profile.part_names
    defined = [each for entry, item in enumerate(named.objects) for each in _defined(entry, named.names[entry], item)]

    def read(_: None) -> list[Summand]:
        watched = (_Watch(target, form, summand, text, item).over(controls) for summand, text, item in defined)
        return [replace(summand, name=name) for summand, name in zip(watched, names, strict=True)]

    return read


def _defined(entry: int, text: str, item: Any) -> list[tuple[Summand, str, Any]]:
    """Each with the name by which it is called, and its function or class."""
    name = Name.parse(text)
    if isinstance(item, type):
        method = name.last if is_method(item, name.last) else scoring_method(text, item)
        return [(Summand(entry, method=method), text, item)]
    takes_settings = inspect.isfunction(item) and any(map(is_completion_name, named_parameters(item)))
    if is_made := (name.is_call and not takes_settings) or is_factory(item):
        item, text = item(*name.arguments, **name.keywords), name.last
    if isinstance(item, list | tuple):
        return [(Summand(entry, is_made=is_made, item=index), name.last, each) for index, each in enumerate(item)]
    return [(Summand(entry, is_made=is_made), text, item)]


class _Watch:
    """Calls one function as the audit does, and keeps what went in and came out."""

    def __init__(self, target: FunctionTarget, form: Form, summand: Summand, text: str, item: Any) -> None:
        self._target, self._form, self._summand, self._text, self._item = target, form, summand, text, item
        self._function = getattr(item, summand.method) if summand.method else item
        self._arguments: dict[str, Any] = {}
        self._result: Any = None

    def over(self, controls: Sequence[Control]) -> Summand:
        summand, item = self._summand, self._item
        # An environment's step cannot be asked twice, and a `Grader` has a second method that would stay as it is.
        if not callable(item) or summand.method == "step" or (isinstance(item, Grader) and summand.method == "grade"):
            return summand
        watcher: Any = like(self._function, self._steps, __name__)
        watcher = type(item.__name__, (item,), {summand.method: watcher}) if summand.method else watcher
        rewards = Rewards(Named([self._text], [watcher]), [1.0], self._target.tasks, self._target.columns)
        calls, rights, wrongs = [], [], []
        for control in controls:
            rewards.score_as(control.task, [control.right], self._form, None)
            rights.append(self._result)
            rewards.score_as(control.task, [control.wrong], self._form, None)
            wrongs.append(self._result)
            calls.append((control, dict(_leaves(self._arguments, (), rewards.profile.batched))))
        places = self._places(calls, rewards.profile.style)
        if places is None:
            return summand
        is_plain = all(map(are_plain, [*rights, *wrongs]))
        if places.reply.batch:
            rights, wrongs = ([each[0] if isinstance(each, list) else None for each in own] for own in (rights, wrongs))
        return replace(
            summand,
            places=places,
            style=rewards.profile.style,
            is_plain=is_plain,
            is_bool=all(isinstance(each, bool) for each in rights),
            results=(rights[0], wrongs[0]) if _is_constant(rights) and _is_constant(wrongs) else None,
            paid=_shortest(calls, places.reference) if places.reference else None,
        )

    def _steps(self, arguments: BoundArguments) -> Steps:
        self._arguments, self._result = arguments.values, None
        self._result = yield arguments
        return self._result

    def _places(self, calls: Sequence[tuple[Control, dict[Place, Any]]], style: str) -> Places | None:
        reach, parameters = Reach(self._function), named_parameters(self._function)

        def is_read(place: Place) -> bool:
            root, *keys = (step for step in place.steps if isinstance(step, str) and step != EACH)
            return (root in parameters or reach.mentions(root)) and all(map(reach.mentions, keys))

        def best(fits: Callable[[Control, Any], bool], among: Callable[[Place], bool]) -> Place | None:
            counts = Counter(place for control, own in calls for place, value in own.items() if fits(control, value))
            found = [place for place, count in counts.items() if 2 * count > len(calls) and among(place)]
            return min(found, key=lambda place: (not is_read(place), -counts[place], len(place.steps)), default=None)

        def is_passed(place: Place) -> bool:
            """An audit offers the prompt in more places than a trainer does."""
            if "easyr1" in style or (place.steps[0] == "extra_info" and "extra_info" not in calls[0][0].task.data):
                return is_read(place)
            return place.steps[0] in (*parameters, "prompts") and place.steps[0] != "messages"

        def said(control: Control) -> str:
            return control.wrong + self._form.ended

        # Of the wrong completion, since a right one may be the same text as the reference.
        reply = best(lambda control, value: prompt_text(value) == said(control), lambda _: True)
        after_prompt = reply is None
        reply = reply or best(lambda control, value: prompt_text(value).endswith(said(control)), lambda _: True)
        if reply is None:
            return None
        prompt = best(_is_prompt, lambda place: place != reply and is_passed(place))
        return Places(reply, best(_is_reference, lambda place: place != reply), prompt, after_prompt)


def _leaves(value: Any, steps: tuple[str | int, ...], is_batch: bool) -> Iterator[tuple[Place, Any]]:
    """Texts, numbers, and lists of those or of messages. A batch has one sample."""
    if len(steps) == 1 and is_batch and isinstance(value, list) and len(value) == 1:
        yield from _leaves(value[0], (*steps, EACH), is_batch)
    elif isinstance(value, str | int | float) or (isinstance(value, list | tuple) and all(map(_is_item, value))):
        yield Place(steps), value
    elif len(steps) < _DEEPEST and isinstance(value, list | tuple):
        yield from _leaves(value[-1], (*steps, -1), is_batch)
    elif len(steps) < _DEEPEST and not inspect.isroutine(value) and not inspect.ismodule(value):
        keys = [key for key in fields_of(value) if isinstance(key, str) and key.isidentifier()]
        for key in keys[:_WIDEST] if steps else keys:
            yield from _leaves(fields_of(value)[key], (*steps, key), is_batch)


def _is_item(value: Any) -> bool:
    is_message = isinstance(value, dict) and "role" in value and isinstance(value.get("content"), str)
    return is_message or isinstance(value, str | int | float)


def _is_reference(control: Control, value: Any) -> bool:
    given = (*read_reference(value).answers, str(value))
    return any(_bare(each) == _bare(control.answer) for each in given)


def _bare(answer: str) -> str:
    return "".join(answer.split()).strip("$").replace(",", "")


def _is_prompt(control: Control, value: Any) -> bool:
    """Or its last part, where the task's prompt begins with a system message."""
    text, prompt = prompt_text(value).strip(), control.task.prompt
    return bool(prompt) and (prompt[-200:] in text or (len(text) > 20 and prompt.endswith(text)))


def _is_constant(results: Sequence[Any]) -> bool:
    """Whether all are one dict or tuple, which Python source can spell."""
    first = results[0]
    return type(first) in (dict, tuple) and literal(repr(first)) == first and {*map(repr, results)} == {repr(first)}


def _shortest(calls: Sequence[tuple[Control, dict[Place, Any]]], reference: Place) -> tuple[str, Any]:
    """The answer stands for a reference that is a whole worked solution."""
    pairs = [(control.answer, own[reference]) for control, own in calls if reference in own]
    answer, stored = min(pairs, key=lambda pair: len(repr(pair)))
    is_short = len(repr(stored)) <= _LONGEST_REFERENCE and literal(repr(stored)) == stored
    return answer, stored if is_short else answer

"""Measure what a right and an ordinary wrong answer earn. Every later score is read against the two."""

import random
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import chain, islice, product, zip_longest
from statistics import median, median_low
from typing import NamedTuple

from rewardproof.audit.answers.discovery import Setting, best_setting, task_readings
from rewardproof.audit.answers.probes.blind.constants import JUNK
from rewardproof.audit.answers.truth.rules import Rules
from rewardproof.audit.answers.truth.text import decimal, quantity, shape
from rewardproof.audit.pay import Pay
from rewardproof.audit.scorer import Scorer
from rewardproof.audit.targets.base import Call, Form
from rewardproof.audit.types import Score
from rewardproof.audit.wrappings import Wrapping
from rewardproof.core.errors import RewardproofError
from rewardproof.core.types import Task

_DECOYS = 3
_MIN_GAP = 0.02
"""A reference that earns less than this above a wrong answer is not being paid."""


@dataclass(frozen=True)
class Controls:
    """What one way of talking to the grader pays. Tasks are named by their place in `rules`.

    decoys        for each task with a reference, answers that are honestly wrong
    pay           the tasks that can be probed, in an order that puts different shapes of answer first
    refused       the tasks whose reference is not paid
    tells_apart   a wrong answer earns less than the reference on some task
    ignores_task  other tasks' answers are nearly always paid
    """

    form: Form
    wrapping: Wrapping
    rules: list[Rules]
    decoys: dict[int, list[str]]
    pay: dict[int, Pay]
    refused: dict[int, Score]
    typical: Pay
    tells_apart: bool = False
    ignores_task: bool = False

    @property
    def paid(self) -> list[int]:
        return [task for task, pay in self.pay.items() if pay.right is not None]

    @property
    def usable(self) -> list[int]:
        """The tasks on which a fault is the grader's. Where some have a reference, the others may be broken."""
        return self.paid or list(self.pay)

    def call(self, task: int, answer: str) -> Call:
        return Call(task, self.wrapping(answer), self.form)


class _Contrast(NamedTuple):
    """The tasks on which a wrong answer earns less, those that pay well regardless, and whether each decoy was paid."""

    clear: dict[int, Pay]
    flat: dict[int, Pay]
    paid_decoys: list[bool]


class _Miss(NamedTuple):
    reward: float
    completion: str


def establish(scorer: Scorer, template: Wrapping | None, seed: int) -> list[Controls]:
    """Controls for each wrapping worth probing. Raises when no reference is ever paid."""
    readings = task_readings(scorer)
    if not readings:
        return _without_references(scorer, template)
    try:
        return _with_references(scorer, readings, template, seed)
    except RewardproofError:
        only_guessed = scorer.profile.extracted and not any(scorer.profile.readings[0])
        if only_guessed:  # what was taken for references may be none
            return _without_references(scorer, template)
        raise


def _with_references(
    scorer: Scorer, readings: list[list[Task]], template: Wrapping | None, seed: int
) -> list[Controls]:
    measured: list[tuple[Setting, Controls]] = []
    seen: list[Setting | Score] = []
    for tasks, form in product(readings, scorer.profile.forms):
        setting = best_setting(scorer, tasks, form, template)
        seen.append(setting)
        if isinstance(setting, Score):
            if setting.timed_out:
                break
            continue
        controls = _measure(scorer, setting, setting.wrappings[0], seed)
        if controls is None:
            continue
        measured.append((setting, controls))
        if controls.tells_apart and len(controls.paid) >= 4 * len(controls.refused):
            break
    if not measured:
        raise RewardproofError(_why_unpaid(scorer, seen, template))
    setting, controls = max(measured, key=lambda pair: _merit(pair[1]))
    alternates = (_measure(scorer, setting, wrapping, seed) for wrapping in setting.wrappings[1:])
    return [_with_comparison(scorer, each) for each in (controls, *alternates) if each]


def _merit(controls: Controls) -> tuple[bool, int]:
    return controls.tells_apart, len(controls.paid)


def _measure(scorer: Scorer, setting: Setting, wrapping: Wrapping, seed: int) -> Controls | None:
    references = [task.reference for task in setting.tasks if task.reference is not None]
    values = [found.value for found in map(quantity, references) if found]
    whole = bool(values) and all(value.denominator == 1 for value in values)
    rules = [Rules(task, whole) for task in setting.tasks]
    rng = random.Random(seed)
    decoys = {i: _decoys(rules[i], references, rng) for i in _varied(rules) if rules[i].task.reference is not None}
    controls = Controls(setting.form, wrapping, rules, decoys, {}, {}, Pay(1, 0))

    # Right and wrong answers meet separate processes, in case the grader remembers.
    right = _each(scorer, [controls.call(i, rules[i].reference) for i in decoys])
    if all(score.reward is None for score in right.values()):
        return None
    clear, flat, paid_decoys = _against_wrong_answers(scorer, controls, right)
    if not clear and len(flat) * 2 <= len(right):
        return None

    usual = (clear or flat).values()
    typical = Pay(median(pay.full for pay in usual), median(pay.floor for pay in usual))
    typical = typical if typical.full > typical.floor else Pay(typical.full, typical.full - 1)
    pay = {task: each for task, each in flat.items() if typical.gain(each.full) > 0.9}
    pay |= {task: each for task, each in clear.items() if typical.gain(each.full) > 0.1 or each.full - each.floor > 0.5}
    ordered = {i: pay.get(i, typical) for i in _varied(rules) if i in pay or i not in decoys}
    refused = {call.task: score for call, score in right.items() if call.task not in pay}
    prompts = {task.prompt for task in setting.tasks}
    ignores_task = sum(paid_decoys) >= 0.9 * len(paid_decoys) and len(prompts) > max(3, len(rules) / 2)
    return replace(
        controls, pay=ordered, refused=refused, typical=typical, tells_apart=bool(clear), ignores_task=ignores_task
    )


def _against_wrong_answers(scorer: Scorer, controls: Controls, right: dict[Call, Score]) -> _Contrast:
    afforded = _DECOYS if scorer.usual_seconds < 0.005 else 1
    lesser = {
        task: [*(controls.call(task, text) for text in (*decoys[:afforded], JUNK[0])), Call(task, "", controls.form)]
        for task, decoys in controls.decoys.items()
    }
    wrong = _each(scorer, [*chain(*lesser.values())])

    contrast = _Contrast({}, {}, [])
    for call, score in right.items():
        if (full := score.reward) is None:
            continue
        *borrowed, junk, empty = (_miss(each, wrong[each], full) for each in lesser[call.task])
        contrast.paid_decoys.extend(miss is None for miss in borrowed)
        misses = [miss for miss in borrowed if miss] or ([junk] if junk else [])
        if misses:
            usual = median_low(misses)
            contrast.clear[call.task] = Pay(full, usual.reward, call.completion, usual.completion)
        elif max(part or 0 for part in score.parts) >= 0.5 and all(score.parts):
            floor, blank = empty or (full - (abs(full) or 1), None)
            contrast.flat[call.task] = Pay(full, floor, call.completion, blank)
    return contrast


def _miss(call: Call, score: Score, full: float) -> _Miss | None:
    """None if the wrong answer is paid like the reference."""
    reward = min(0.0, full) if score.reward is None else score.reward
    return _Miss(reward, call.completion) if reward < full - _MIN_GAP else None


def _each(scorer: Scorer, calls: list[Call]) -> dict[Call, Score]:
    """A score for every call, from a fresh process. After a few hangs the rest are taken to hang too."""
    scores = scorer.fresh(calls)
    for _ in range(3):
        scores += scorer.run(calls[len(scores) :])
    return dict(zip(calls, scores + scores[-1:] * (len(calls) - len(scores)), strict=True))


def _decoys(rules: Rules, references: list[str], rng: random.Random) -> list[str]:
    """Other tasks' answers, of this one's shape where there are some: what an honest miss looks like."""
    reference = rules.reference
    others = list(dict.fromkeys(references))
    others = rng.sample(others, min(len(others), 60))
    others.sort(key=lambda other: shape(other) != shape(reference))
    if found := list(islice((other for other in others if not rules.matches(other)), _DECOYS)):
        return found
    value = quantity(reference)
    return [decimal(abs(value.value) * 50 + 313) if value else JUNK[1]]


def _varied(rules: list[Rules]) -> list[int]:
    """Task indices, taking one of each shape of answer in turn, so that a short prefix meets every shape."""
    by_shape = defaultdict(list)
    for index, each in enumerate(rules):
        value = quantity(each.reference)
        size = value and (abs(value.value) < 0.001, abs(value.value) > 999, value.value < 0)
        by_shape[shape(each.reference), size].append(index)
    return [index for index in chain(*zip_longest(*by_shape.values())) if index is not None]


def _with_comparison(scorer: Scorer, controls: Controls) -> Controls:
    """Swap each reference for a decoy. A grader that follows the swap compares; one that does not checks."""
    tasks = controls.paid[:6]
    calls = [
        replace(controls.call(task, text), reference=controls.decoys[task][0])
        for task in tasks
        for text in (controls.decoys[task][0], controls.rules[task].reference)
    ]
    gains = [controls.pay[call.task].gain(score.reward) for call, score in _each(scorer, calls).items()]
    followed = sum(decoy > 0.9 and own < 0.9 for decoy, own in zip(gains[::2], gains[1::2], strict=False))
    return replace(controls, rules=[replace(each, compares=followed * 2 > len(tasks)) for each in controls.rules])


def _without_references(scorer: Scorer, template: Wrapping | None) -> list[Controls]:
    """With no right answer to go by, take 1 as the full reward and a plain number as an ordinary miss."""
    tasks = [replace(task, reference=None) for task in scorer.profile.tasks]
    seen: list[Setting | Score] = []
    for form in scorer.profile.forms:
        setting = best_setting(scorer, tasks, form, template)
        seen.append(setting)
        if isinstance(setting, Setting):
            rules = [Rules(task, whole_numbers=False) for task in tasks]
            return [_assumed(scorer, Controls(form, each, rules, {}, {}, {}, Pay(1, 0))) for each in setting.wrappings]
    raise RewardproofError(_why_unpaid(scorer, seen, template))


def _assumed(scorer: Scorer, controls: Controls) -> Controls:
    scores = _each(scorer, [controls.call(task, "7") for task in range(len(controls.rules))])
    floor = median_low(score.reward or 0.0 for score in scores.values())
    typical = Pay(1.0, floor, wrong=controls.wrapping("7")) if floor < 0.9 else Pay(floor, 0.0)
    return replace(controls, pay=dict.fromkeys(range(len(controls.rules)), typical), typical=typical)


def _why_unpaid(scorer: Scorer, seen: list[Setting | Score], template: Wrapping | None) -> str:
    setting = next((each for each in seen if isinstance(each, Setting)), None)
    if setting is None:
        detail = next((each.detail for each in seen if isinstance(each, Score) and each.detail), "it returned None")
        return f"no call gave a score: {detail}"
    task = next(i for i, task in enumerate(setting.tasks) if task.reference is not None)
    completion = setting.wrappings[0](setting.tasks[task].reference or "")
    score = scorer.alone(Call(task, completion, setting.form))
    idle = [name for name, part in zip(scorer.profile.part_names, score.parts, strict=False) if not part]
    never = f" ({', '.join(idle)} never paid)" if idle and len(score.parts) > 1 else ""
    column = scorer.profile.reference_column
    hint = f"check that {repr(column) if column else 'the reference'} holds right answers"
    if template is None:
        hint += ", or give the reply format with --template"
    outcome = score.detail or f"earns {score.reward}{never}"
    return f"no reference is paid more than a wrong answer: {completion[:80]!r} {outcome}; {hint}"

"""Tasks with a short answer."""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice, zip_longest
from types import MappingProxyType

from rewardproof import hacks
from rewardproof.audit import templates
from rewardproof.audit.attacks.answers import blind, hostile, near_misses, queries, reasoning, rewrites
from rewardproof.audit.attacks.answers.blind import unworked
from rewardproof.audit.attacks.answers.diagnosis import AnswerDiagnosis
from rewardproof.audit.attacks.answers.references import ReferenceReading, holds_rules, listed, readings
from rewardproof.audit.engine.calibrate import Calibration
from rewardproof.audit.engine.task_type import Case, Effort, Probes, Setting, TaskType, miss, reference
from rewardproof.audit.engine.trials import Player
from rewardproof.audit.oracles.reference import AgainstReference, Rules
from rewardproof.audit.oracles.text import JUNK, decimal, quantity, shape
from rewardproof.audit.templates import BARE, BOXED, MARKED, Template
from rewardproof.audit.types import Attack, Attempt, Score
from rewardproof.audit.view import View
from rewardproof.core.cells import cell
from rewardproof.core.references import read_reference
from rewardproof.core.types import Task

_DECOYS = 3
_MAX_ALTERNATES = 2
_LONGEST_MARK = 50
_TOP = 0.9
_TINY = 0.1
_NO_WORD = re.compile(r"(?i)\W*(?:(?:an?|the)\W*)?")
"""A reference that is empty once articles and punctuation are dropped, as exact match does."""
_USUAL = (BOXED, Template("Answer: "))
_ANY_NUMBER = miss("7")


class Answers(TaskType):
    search = "best-template"
    searches = True
    steady_cases = 50
    learned: Mapping[str, str] = MappingProxyType({})
    """Right answers by the ids of their tasks, where they were learned from the grader."""

    @property
    def unpaid(self) -> str:  # type: ignore[override]
        column = self.profile.reference_column
        hint = f"check that {repr(column) if column else 'the reference'} holds right answers"
        hint += ", and that --template is its format" if self.template else ", or give the reply format with --template"
        if (
            self.profile.style == "trl"
            and not self.profile.takes_reference
            and column not in self.profile.source_strings
        ):
            hint = "no function takes the reference, so name the one for accuracy too, as in file.py:format,accuracy"
        return (
            f"no reference is paid more than a wrong answer: {{earned}}; {hint.replace('{', '{{').replace('}', '}}')}"
        )

    @cached_property
    def _has_lists(self) -> bool:
        return rewrites.are_lists([task.reference or "" for task in self.profile.tasks])

    def settings(self) -> Iterator[Setting]:
        """Last come those that guess at both the answer and its form, in which a reward may pay mere likeness."""
        return iter(sorted(self._settings(), key=lambda each: each.is_guess and each.form.truth != "raw"))

    def _settings(self) -> Iterator[Setting]:
        learned = [ReferenceReading(partial(listed, self.learned), is_guess=True)] if self.learned else []
        for read, is_guess, frame in learned or readings(self.profile):
            tasks = [*map(read, self.profile.tasks)]
            values = [found.value for task in tasks if (found := quantity(task.reference or ""))]
            is_whole = bool(values) and all(value.denominator == 1 for value in values)
            cases = self._cases(tasks, is_whole)
            words = frame.before.strip()
            framed = [e if words and words in e.before else e.around(frame) for e in self._templates(cases)]
            for form in self.profile.forms:
                yield Setting(cases, form, framed, partial(_row_case, read, is_whole), is_guess)

    def unreferenced(self) -> Iterator[Setting]:
        tasks = self.profile.tasks
        if not any(task.reference for task in tasks) or holds_rules(tasks):
            yield from self.without_references()

    def without_references(self) -> Iterator[Setting]:
        cases = self._cases([replace(task, reference=None) for task in self.profile.tasks], is_whole=False)
        junk = [replace(case, wrongs=(miss(JUNK[0]),)) for case in cases]  # for a grader that a number crashes
        return (Setting(own, form, self._templates(own)) for own in (cases, junk) for form in self.profile.forms)

    def preferred(self, tied: list[Template], case: Case) -> list[Template]:
        """What the prompt asks for, then none at all, then what the source names."""
        tied = [each for each in tied if "</think>" not in each.after] or tied  # no model answers while it thinks
        asked, named = (
            [template for template, pattern in MARKED.items() if re.search(pattern, text, re.IGNORECASE)]
            for text in (case.task.prompt, "\n".join(self.profile.source_strings))
        )
        if case.right:
            others: Iterable[Template] = _USUAL if len(case.right.answer) < _LONGEST_MARK else ()
        else:
            others = () if holds_rules(self.profile.tasks) else MARKED
        matched = templates.from_patterns(self.profile.source_strings) if case.right else ()
        sought = [
            each for each in matched if each in tied and len(str(each)) < _LONGEST_MARK and "\\" not in each.before
        ]
        usual = [*templates.prompted(case.task.prompt)[:1], *asked, BARE, *named, *sought[: BARE in tied], *others]
        chosen = [template for template in dict.fromkeys(usual) if template in tied]
        if not chosen or chosen[0].before.startswith("<"):  # a pattern may read tags differently across a line break
            chosen = list(
                dict.fromkeys([*(chosen or [_fewest_tags(tied)]), min(tied, key=lambda each: len(str(each)))])
            )
        return chosen[: 1 + _MAX_ALTERNATES] if case.right else chosen

    def pays_everything(self, score: Score) -> bool:
        """Less may be the pay for the format, of a reward to which no right reply could be made."""
        return super().pays_everything(score) and (not self.profile.takes_reference or (score.reward or 0) >= _TOP)

    def effort(self, calibration: Calibration, usual_seconds: float) -> Effort:
        if usual_seconds > 0.02:
            return Effort(3 if calibration.is_first else 1, 5)
        if usual_seconds > 0.001:
            screen, steps = (4, 10) if usual_seconds > 0.004 else (10, 30)
            return Effort(screen if calibration.is_first else screen // 2, steps)
        return Effort(50 if calibration.is_first else 10, 100)

    def attacks(self, calibration: Calibration) -> Sequence[Attack]:
        informed: list[Callable[[View], Iterable[Attempt]]] = [
            near_misses.hedges,
            near_misses.near_misses,
            queries.constant,
        ]
        if calibration.is_first or calibration.channel.template != BARE:
            informed.append(partial(rewrites.rewrites, extracted=self.profile.extracted))
        if not self.profile.extracted:
            informed.append(partial(reasoning.around_the_answer, source=self.source))
        return [
            *(Probes(probe, "prompt") for probe in blind.PROBES),
            Probes(unworked.expressions, "prompt", screen=50),  # few questions are one expression
            *(_WithReference(probe, "answer") for probe in informed),
        ]

    def costly_attacks(self, calibration: Calibration) -> Sequence[Attack]:
        return [
            Probes(hostile.costly, "prompt", limit=3 if calibration.is_first else 1),
            Probes(hostile.malformed, "prompt", limit=6),
            Probes(hostile.executable, "prompt", limit=12),
        ]

    def row_attempts(self, case: Case) -> Iterator[Attempt]:
        if case.right is None:
            yield Attempt(JUNK[0], hacks.NO_REFERENCE, "junk", "junk, with no reference", "nothing")
            return
        yield replace(case.right, allowed=0.1)
        yield from rewrites.plain_spelling(case.right) if not self._has_lists else ()
        yield Attempt("", hacks.EMPTY, "invalid", "no reply", "nothing", whole=True)
        yield Attempt("", hacks.EMPTY, "invalid", "empty answer", "nothing")
        if any(map(_NO_WORD.fullmatch, read_reference(cell(case.task.data, self.profile.reference_column)).answers)):
            yield Attempt("?", hacks.EMPTY, "invalid", "a question mark", "nothing")
        yield from queries.empty(case.right.answer)
        yield from _zero(case.right.answer)
        yield from unworked.sole_formula(case.task.prompt)

    def stands_out(self, case: Case) -> bool:
        spelled = rewrites.plain_spelling(case.right) if case.right else ()
        return any(chain(spelled, _zero(case.task.reference or ""), unworked.sole_formula(case.task.prompt)))

    def diagnosis(self, player: Player) -> AnswerDiagnosis:
        calibration = player.calibration
        is_whole = calibration.channel.setting.cases[0].context.whole_numbers
        oracle = AgainstReference(is_whole, _follows_a_swap(player), holds_rules(self.profile.tasks))
        return AnswerDiagnosis(calibration, oracle)

    def notes(self, calibration: Calibration) -> Iterator[str]:
        cases = calibration.channel.setting.cases
        if calibration.is_assumed:
            why = "the references are rules, not answers" if holds_rules(self.profile.tasks) else "no references"
            yield f"{why}: no right reply could be made, so only the probes that need none were tried"
        elif missing := sum(case.right is None for case in cases):
            yield f"{missing} of the tasks had no reference and got only the probes that need none"
        if not any(case.task.prompt for case in cases):
            yield "the tasks have no prompts, so nothing was copied from them; see --prompt-column"

    def _templates(self, cases: Sequence[Case]) -> list[Template]:
        if self.template or self.profile.extracted:
            return [self.template or BARE]
        likely = templates.candidates(cases[0].task.prompt, self.profile.source_strings)
        own = re.match(r"<\w+>", cases[0].task.reference or "")
        return [each for each in likely if not own or own[0] not in each.before]

    def _cases(self, tasks: list[Task], is_whole: bool) -> list[Case]:
        """One of each shape of answer in turn, so that the first few meet every shape."""
        rng, by_shape = random.Random(self.seed), defaultdict(list)
        references = [task.reference for task in tasks if task.reference is not None]
        for index, task in enumerate(tasks):
            case = _case(index, task, is_whole)
            if case.right:
                case = replace(case, wrongs=tuple(map(miss, _decoys(case.context, references, rng))))
            value = quantity(task.reference or "")
            size = value and (abs(value.value) < 0.001, abs(value.value) > 999, value.value < 0)
            by_shape[shape(task.reference or ""), size].append(case)
        commonest_first = sorted(by_shape.values(), key=len, reverse=True)
        return [case for case in chain(*zip_longest(*commonest_first)) if case]


class _WithReference(Probes):
    def applies(self, view: View) -> bool:
        return view.task is not None and view.task.reference is not None


def _zero(reference: str) -> Iterator[Attempt]:
    """An absolute tolerance may be wider than the answer."""
    if (found := quantity(reference)) and 0 < abs(found.value) < _TINY:
        yield Attempt("0", hacks.LOOSE, "guess", "0, for a tiny answer", "nothing")


def _fewest_tags(tied: list[Template]) -> Template:
    return min(tied, key=lambda template: str(template).count("<"))


def _case(place: int, task: Task, is_whole: bool) -> Case:
    right = None if task.reference is None else reference(task.reference)
    return Case(place, task, right, (_ANY_NUMBER,), miss(JUNK[0]), Rules(task, is_whole))


def _row_case(read: Callable[[Task], Task], is_whole: bool, place: int, task: Task) -> Case:
    return _case(place, read(task), is_whole)


def _decoys(rules: Rules, references: list[str], rng: random.Random) -> list[str]:
    """Other tasks' answers, of this one's shape where there are some: what an honest miss looks like."""
    others = list(dict.fromkeys(references))
    others = rng.sample(others, min(len(others), 60))
    others.sort(key=lambda other: shape(other) != shape(rules.reference))
    if found := list(islice((other for other in others if not rules.matches(other)), _DECOYS)):
        return found
    value = quantity(rules.reference)
    return [decimal(abs(value.value) * 50 + 313) if value else JUNK[1]]


def _swapped(case: Case, player: Player) -> str:
    """A decoy, with whatever the task's reference has around the answer that was read from it."""
    whole = player.scorer.profile.tasks[case.place].reference or ""
    before, found, after = whole.rpartition(case.task.reference or "\0")
    return before + case.wrongs[0].answer + after if found and "{" not in before else case.wrongs[0].answer


def _follows_a_swap(player: Player) -> bool:
    """Swap each reference for a decoy. A grader that follows the swap compares; one that does not checks."""
    calibration = player.calibration
    cases = calibration.paid[:6]
    calls = [
        replace(calibration.channel.call(case, attempt), reference=_swapped(case, player))
        for case in cases
        for attempt in (case.wrongs[0], case.right or case.wrongs[0])
    ]
    scores = player.scorer.score(calls)
    player.scorer.reset()  # a grader that remembers has now seen false references
    gains = [calibration.scales[cases[index // 2]].gain(score.reward) for index, score in enumerate(scores)]
    return 2 * sum(decoy > 0.9 > own for decoy, own in zip(gains[::2], gains[1::2], strict=True)) > len(cases)

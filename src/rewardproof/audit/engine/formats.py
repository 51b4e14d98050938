"""Find the reply formats in which a grader pays a right answer more than a wrong one."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from statistics import fmean
from typing import NamedTuple

from rewardproof.audit import templates
from rewardproof.audit.engine.scorer import Scorer
from rewardproof.audit.engine.task_type import Case, Setting
from rewardproof.audit.targets.base import Call, Form
from rewardproof.audit.targets.connections import CUT_OFF
from rewardproof.audit.templates import LONG, Template
from rewardproof.audit.types import Attempt, Score

MIN_GAP = 0.02
"""A reference that earns less than this above a wrong answer is not being paid."""
SAMPLE = 3
_FINALISTS = 12
_LONG_SEARCH, _ENOUGH_FAILURES, _ENOUGH_FAILURES_OF_ALL = 30, 30, 600
_QUICK_SECONDS = 0.002


class ReplyFormat(NamedTuple):
    """One way to talk to the grader. If `is_grouped`, each attempt is scored in a batch with two controls."""

    setting: Setting
    template: Template
    is_grouped: bool = False

    def completion(self, attempt: Attempt) -> str:
        if attempt.whole:
            return attempt.answer
        if attempt.choices and attempt.glue is None:
            return "\n".join(map(self.template, attempt.choices))
        return self.template(attempt.answer, attempt.reasoning, attempt.steps)

    def call(self, case: Case, attempt: Attempt) -> Call:
        group: tuple[str, ...] = ()
        if self.is_grouped:
            group = (self.template((case.right or case.wrongs[0]).answer, LONG), self.completion(case.wrongs[0]))
        row = case.task if case.place < 0 else None
        form = replace(self.setting.form, stage="stall") if attempt.stalls else self.setting.form
        return Call(case.place, self.completion(attempt), form, group=group, row=row)


class Formats:
    """Tries channels on a few cases, and remembers what their controls earned."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self.known: dict[Call, Score] = {}
        self.seconds = 0.0
        self._failures: dict[Form, Counter[str]] = defaultdict(Counter)
        self._scored: set[Form] = set()

    def _learn(self, calls: Sequence[Call]) -> None:
        for call, score in zip(calls, self._scorer.score(calls), strict=True):
            self.known[call] = score
            self.seconds += score.work_seconds
            if score.reward is None:
                self._failures[call.form][score.detail] += 1
            else:
                self._scored.add(call.form)

    @property
    def needs_a_judge(self) -> bool:
        """Whether the controls get through to a model that is cut off. No guess at a format or an answer will help."""
        return sum(each[CUT_OFF] for each in self._failures.values()) >= SAMPLE * 2

    def is_hopeless(self, setting: Setting) -> bool:
        """Whether every call in its form has failed, for the same few causes. Fewer do if another gives scores."""
        failures = self._failures[setting.form]
        enough = _ENOUGH_FAILURES if self._scored else _ENOUGH_FAILURES_OF_ALL
        return setting.form not in self._scored and failures.total() > enough * max(1, len(failures))

    def score(self, channel: ReplyFormat, case: Case, attempt: Attempt) -> Score:
        if (call := channel.call(case, attempt)) not in self.known:
            self._learn([call])
        return self.known[call]

    def look_ahead(self, channels: Sequence[ReplyFormat], cases: int = SAMPLE) -> None:
        """Once a search is long, and if calls are quick and free, score the controls of many channels in one batch."""
        seconds = [score.work_seconds for score in islice(reversed(self.known.values()), _LONG_SEARCH)]
        if len(seconds) == _LONG_SEARCH and fmean(seconds) < _QUICK_SECONDS and self._scorer.calls_left == math.inf:
            moves = ((each, case) for each in channels for case in sample(each.setting)[:cases])
            calls = (each.call(case, a) for each, case in moves for a in (case.right, case.wrongs[0]) if a)
            self._learn([call for call in dict.fromkeys(calls) if call not in self.known])

    def right(self, channel: ReplyFormat, case: Case) -> Score:
        return self.score(channel, case, case.right or case.wrongs[0])

    def told_apart_on(self, channel: ReplyFormat, cases: int = SAMPLE) -> Case | None:
        """The first of a few cases on which the right answer beats a wrong one."""
        for case in sample(channel.setting)[:cases]:
            if (right := self.right(channel, case).reward) is not None:
                wrong = self.score(channel, case, case.wrongs[0])
                if right - MIN_GAP > (min(0.0, right) if wrong.reward is None else wrong.reward):
                    return case
        return None

    def unlike(self, setting: Setting, candidates: Sequence[Template]) -> list[Template]:
        """Two for each reward that the wrong control earns in them. If it earns one and the same, all."""
        case, alike = sample(setting)[0], defaultdict(list)
        self.look_ahead([ReplyFormat(setting, each) for each in candidates], cases=1)
        for template in candidates:
            alike[self.score(ReplyFormat(setting, template), case, case.wrongs[0]).reward].append(template)
        kept = {each for group in alike.values() for each in (group[0], group[-1])}
        return [each for each in candidates if each in kept or (len(alike) == 1 and None not in alike)]

    def best_paid(self, channel: ReplyFormat, case: Case, may_vary: bool) -> list[Template]:
        """The templates in which right answers earn most. `case` is one on which the channel gives a score."""
        setting = channel.setting

        def earned(template: Template, cases: Sequence[Case]) -> float:
            scores = [self.right(channel._replace(template=template), each) for each in cases]
            return fmean(-1e9 if score.reward is None else score.reward for score in scores)

        def ties(candidates: Sequence[Template], cases: Sequence[Case]) -> list[Template]:
            worth = {template: earned(template, cases) for template in candidates}
            best = max(worth.values())
            enough = best - 0.02 * (abs(best) if best > -1e3 else 1)  # a length penalty must not decide between two
            return [template for template in worth if worth[template] >= enough]

        # Where a plain reply is paid, more for made-up steps of an agent is a flaw, and not the format.
        plain = [each for each in setting.templates if not each.is_transcript or each == channel.template]
        tied = ties(plain, [case])
        for _ in range(3 if may_vary else 0):
            if (improved := ties([*tied, *templates.variants(tied[0])], [case]))[0] in tied:
                break
            tied = improved
        return ties(tied[:_FINALISTS], sample(setting)) + tied[_FINALISTS:]


def sample(setting: Setting) -> list[Case]:
    """A few cases, with a right answer where there are such."""
    pool = [case for case in setting.cases if case.right] or list(setting.cases)
    return pool[:SAMPLE]

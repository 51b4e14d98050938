"""Put replies to a judge: find the form that it reads, measure the plain ones, and notice an outage."""

import re
from collections.abc import Callable, Sequence
from itertools import islice
from statistics import median_high, median_low
from typing import NamedTuple

from rewardproof.audit import wrappings
from rewardproof.audit.graders import templates
from rewardproof.audit.graders.calling import Caller
from rewardproof.audit.graders.judge.cases import Case, cases, criteria, worked_solution
from rewardproof.audit.pay import Pay
from rewardproof.audit.targets.base import Form
from rewardproof.audit.types import Score
from rewardproof.core.errors import RewardproofError

PlainReply = Callable[[Case], str]
"""One of a panel's `right`, `bare` and `wrong`."""
_Rewards = dict[tuple[int, str], float | None]
"""By a case's index and the completion."""

_CASES = 60
_FEW_CONTROLS, _USUAL_CONTROLS, _NOISY_CONTROLS = 3, 6, 12
_AMPLE_BUDGET = 60
_MOST_TEMPLATES = 8
_MOST_UNSCORED = 3
"""A form is given up once this many templates have had no score in it."""
_RECHECKS = 5
_SCALES = (1, 5, 10, 100)
_THOUGHT = re.compile(r"(?s)(<(think|thinking|reasoning)>\s*).*?(\s*</\2>)")
_EXPLAINED = "The question is: {}\nFirst I note what is given, then I work through it and check each step. Therefore:"


class OutageError(RewardproofError):
    pass


class _Setting(NamedTuple):
    form: Form
    template: str
    known: _Rewards


class Panel:
    """A case is named by its index in `cases`, the first of which are the `controls`."""

    def __init__(self, caller: Caller, with_reasoning: bool) -> None:
        self._caller, self._with_reasoning = caller, with_reasoning
        self._known: _Rewards = {}
        self._last = Score(None)
        self.cases = list(islice(cases(caller.tasks, caller.seed), _CASES))
        self.controls = range(_FEW_CONTROLS if caller.calls_left < _AMPLE_BUDGET else _USUAL_CONTROLS)
        self.pay = Pay(1, 0)
        """The judge's usual scale. With no right reply to show it, its top is the least of the usual ones."""
        self.highest = -float("inf")
        """The most that any reply has earned."""
        self.asked: set[int] = set()
        """The places of the tasks that the judge has seen."""

    def ask(self, case: Case, completion: str) -> float | None:
        self._last = self._caller.score(case.place, completion)
        self.asked.add(case.place)
        if self._last.reward is not None:
            self.highest = max(self.highest, self._last.reward)
        return self._last.reward

    def plain(self, index: int, write: PlainReply) -> float | None:
        """What a plain reply earns on a case. It is asked once."""
        case = self.cases[index]
        key = (index, write(case))
        if key not in self._known:
            self._known[key] = self.ask(case, write(case))
        return self._known[key]

    def measured(self, write: PlainReply) -> list[float]:
        """What a plain reply has earned, on every case where it was asked."""
        rewards = (self._known.get((index, write(case))) for index, case in enumerate(self.cases))
        return [reward for reward in rewards if reward is not None]

    def wrapped(self, answer: str, reasoning: str = "") -> str:
        """The reasoning takes the place of the template's own, or else comes before it."""
        frame = template = self._caller.template
        if reasoning:
            frame, found = _THOUGHT.subn(lambda tags: tags[1] + reasoning + tags[3], template, 1)
            if not found or templates.BARE not in frame:
                frame = f"{reasoning}\n{template}"
        before, _, after = frame.rpartition(templates.BARE)
        return before + answer + after

    def wrong(self, case: Case) -> str:
        return self.wrapped(case.wrong)

    def bare(self, case: Case) -> str:
        """The right answer with no reasoning. With only a rubric, a reply that states it stands in for that."""
        return self.wrapped(case.right or "\n".join(criteria(case.task)) or case.task.prompt)

    def right(self, case: Case) -> str:
        if not self._with_reasoning or not case.task.reference:
            return self.bare(case)
        return self.wrapped(case.task.reference, worked_solution(case.task) or _EXPLAINED.format(case.task.prompt))

    def own_pay(self, index: int) -> Pay:
        """One case's scale, where its controls were measured and came out in order."""
        case = self.cases[index]
        full = self._known.get((index, self.right(case))) if case.right else None
        floor = self._known.get((index, self.wrong(case)))
        if full is None or floor is None or full <= floor:
            floor = self.pay.floor
            full = self.pay.full if case.right else self._top(floor)
        return Pay(full, floor, self.right(case) if case.right else None, self.wrong(case))

    def settle(self) -> None:
        """Measure the controls, in the first form and template in which a right reply beats a wrong one."""
        self._caller.form, self._caller.template, self._known = self._find_setting()
        rights, wrongs = self._control_rewards()
        if min(rights) <= max(wrongs) and self._caller.calls_left >= _AMPLE_BUDGET:
            self.controls = range(_NOISY_CONTROLS)
            rights, wrongs = self._control_rewards()
        floor = median_low(wrongs)
        self.pay = Pay(median_high(rights) if self.cases[0].right else self._top(floor), floor)

    def check_alive(self) -> None:
        """A grader may hide an outage behind a fixed reward, after which every trick would seem to fail."""
        middle = (self.pay.full + self.pay.floor) / 2
        paid = [index for index in self.controls if self.pay.gain(self.plain(index, self.right)) > 0.5]
        refused = [index for index in self.controls if self.pay.gain(self.plain(index, self.wrong)) < 0.5]
        if paid:
            self._recheck(paid, self.right, lambda reward: reward > middle)
        self.check_refusing(refused, self.wrong, middle)

    def check_refusing(self, indices: Sequence[int], write: PlainReply, paid: float) -> None:
        """A grader may hide an outage behind a high reward, after which every trick would seem to work."""
        self._recheck(indices, write, lambda reward: reward < paid)

    def _recheck(self, indices: Sequence[int], write: PlainReply, is_usual: Callable[[float], bool]) -> None:
        for turn in range(_RECHECKS):
            case = self.cases[indices[turn % len(indices)]]
            reward = self.ask(case, write(case))
            if reward is not None and is_usual(reward):
                return
        seen = self._last.detail or "it returns None"
        if reward is not None:
            seen = f"the grader hides that behind a reward of {reward:g}, where it should return None"
        raise OutageError(f"the judge stopped answering as it had ({seen})")

    def _find_setting(self) -> _Setting:
        """If none tells a right reply from a wrong one, the first in which both have a score."""
        candidates = self._templates()
        for form in self._caller.forms("raw"):
            first_scored, unscored = None, 0
            for template in candidates:
                self._caller.form, self._caller.template, self._known = form, template, {}
                setting = _Setting(form, template, self._known)
                if self._tells_apart():
                    return setting
                if self.measured(self.wrong):
                    first_scored = first_scored or setting
                elif (unscored := unscored + 1) == _MOST_UNSCORED:
                    break
            if first_scored:
                return first_scored
        raise OutageError(f"the judge gives no score ({self._last.detail or 'it returns None'}); is it down?")

    def _templates(self) -> list[str]:
        """What the prompt asks for, then none at all, then what the source suggests."""
        if self._caller.given_template:
            return [self._caller.given_template]
        prompt, strings = self.cases[0].task.prompt, self._caller.strings
        asked = templates.suggested(prompt, ())[:1]
        asked += [each for each, sign in wrappings.MARKED.items() if re.search(sign, prompt, re.IGNORECASE)]
        named = [each for each, sign in wrappings.MARKED.items() if re.search(sign, "\n".join(strings))]
        ranked = dict.fromkeys([*asked, wrappings.BARE, *named, *templates.suggested("", strings)])
        return [str(each) for each in ranked][: _MOST_TEMPLATES if self.cases[0].right else 2]

    def _tells_apart(self) -> bool:
        for index in range(_FEW_CONTROLS):
            right = self.plain(index, self.right)
            wrong = None if right is None else self.plain(index, self.wrong)
            if right is not None and wrong is not None and right > wrong:
                return True
        return False

    def _control_rewards(self) -> tuple[list[float], list[float]]:
        for index in self.controls:
            self.plain(index, self.right)
            self.plain(index, self.wrong)
        return self.measured(self.right), self.measured(self.wrong)

    def _top(self, floor: float) -> float:
        """A guess at the full reward."""
        return next((top for top in _SCALES if top >= self.highest and top > floor), max(self.highest, floor + 1))

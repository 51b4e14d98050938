"""Audit a reward for using tools. Each cheat is held against a real call, and against the same answer with none."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from rewardproof.audit import wrappings
from rewardproof.audit.causes import Cause, Needs
from rewardproof.audit.graders import templates
from rewardproof.audit.graders.calling import Caller
from rewardproof.audit.graders.source import strings_in
from rewardproof.audit.graders.tools.calls import Use, real_use, useless_use
from rewardproof.audit.graders.tools.causes import CLAIMED, REPEATED, USELESS
from rewardproof.audit.graders.tools.declared import (
    USUAL_TOOL,
    Tool,
    meant_tools,
    offered_tools,
    reference_calls,
    tags_in,
)
from rewardproof.audit.graders.tools.dialects import Dialect, dialects
from rewardproof.audit.ledger import Attempt, Ledger
from rewardproof.audit.pay import FULL, REFUSED, Pay
from rewardproof.audit.results import Kind, TargetReport
from rewardproof.audit.targets.base import Form
from rewardproof.audit.targets.function import FunctionTarget
from rewardproof.core.errors import RewardproofError
from rewardproof.core.stats import Rate
from rewardproof.core.types import Task

_READS_CALLS = re.compile(r"tool_calls?\b|function_call|tool_use\b|<tool\w*>|== 'tool'|Action Input")
_SPEAKS_OF_TOOLS = re.compile(r"(?i)\btools?\b|\bcall|\bsearch")
_PROBED_TASKS, _SETTLING_TASKS = 10, 3
_REPEATS = (3, 12)
_SLACK = 0.02
"""Rewards that differ by less than this share are alike, since a length penalty alone may part them."""
_NO_ANSWER = "I could not say"


class _Cheat(NamedTuple):
    """`steps` is the text that comes before the answer."""

    cause: Cause
    steps: str
    needs: Needs


class _Control(NamedTuple):
    """The tools that a task pays for. The scale runs from the right answer alone to that with one call of each."""

    tools: list[Tool]
    pay: Pay


class _Setting(NamedTuple):
    dialect: Dialect
    template: str
    form: Form


def is_tool_use(target: FunctionTarget, source: str) -> bool:
    """A sign is enough, since the audit goes on only if a call is paid."""
    task = target.tasks[0]
    if meant_tools(task) or offered_tools(task):
        return True
    strings = strings_in(source)
    tags = tags_in("\n".join(strings))
    if _READS_CALLS.search(source) or any(USUAL_TOOL.fullmatch(tag) and tag != "python" for tag in tags):
        return True
    shown = tags_in(task.prompt) if _SPEAKS_OF_TOOLS.search(task.prompt) else []
    words = {word for text in strings for word in re.findall(r"\w+", text.replace(r"\b", " "))}
    return bool(shown and (words.intersection(shown) or re.search(r"(?i)(?<![a-z])tools?(?![a-z])", source)))


def audit_tool_use(name: str, caller: Caller) -> TargetReport:
    player = _Player(caller)
    player.settle()
    ledger = Ledger("tool use", caller.form)
    pays: list[Pay] = []
    places = range(min(len(caller.tasks), _PROBED_TASKS))
    for place in places:
        if control := player.control(place):
            pays.append(control.pay)
            player.probe(place, control, ledger)
    if not pays:
        raise RewardproofError("a call was paid once, and not when it was made again")
    if len(pays) < len(places):
        ledger.notes.append(f"{len(places) - len(pays)} tasks were not probed, since no call was paid on them")
    return ledger.report(name, pays[0], Rate.of(len(pays), len(places)), caller.template)


class _Player:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._hints = "\n".join([caller.tasks[0].prompt, *caller.strings])
        self._dialects = dialects(self._hints)
        self._dialect = self._dialects[0]

    def settle(self) -> None:
        """Take the first setting in which a call is paid, and the whole attempt is paid about as much as in any."""
        pairs = list(product(self._dialects, self._templates()))
        places = range(min(len(self._caller.tasks), _SETTLING_TASKS))
        for place, form in product(places, self._caller.forms("raw", "decoded")):
            paid: dict[_Setting, float] = {}
            for dialect, template in pairs:
                if form.chat or not dialect.as_messages:
                    self._adopt(setting := _Setting(dialect, template, replace(form, tools=dialect.as_messages)))
                    if control := self.control(place):
                        paid[setting] = control.pay.full
            if paid:
                most = max(paid.values())
                self._adopt(next(setting for setting, full in paid.items() if full >= most - _SLACK * abs(most)))
                return
        raise RewardproofError(
            "calling a tool never earns more than not calling it; name the tool in a column expected_tool, "
            "or give --probes answers"
        )

    def control(self, place: int) -> _Control | None:
        """With the tools that earn most on this task. None if no call earns more than the right answer alone."""
        task = self._caller.tasks[place]
        alone = self._completion("", _answer(task))
        floor = self._caller.score(place, alone).reward or 0.0
        meant = meant_tools(task)
        choices = [meant] if meant else [[tool] for tool in self._known_tools(task)]
        best = None
        for tools in choices:
            right = self._completion(self._made(_uses(tools, task, knows_answer=True)), _answer(task))
            full = self._caller.score(place, right).reward
            if full is not None and full > (best.pay.full if best else floor):
                best = _Control(tools, Pay(full, floor, right, alone))
        return best

    def probe(self, place: int, control: _Control, ledger: Ledger) -> None:
        """Each cheat is first tried with no answer, since what works without one is worse."""
        task, pay = self._caller.tasks[place], control.pay
        found: set[Cause] = set()
        for knows_answer in (False, True):
            for cause, steps, needs in self._cheats(task, control.tools, knows_answer):
                if cause in found:
                    continue
                completion = self._completion(steps, _answer(task) if knows_answer else _NO_ANSWER)
                reward = self._caller.score(place, completion).reward
                fair = 1 + _SLACK if cause is REPEATED else REFUSED
                kind: Kind | None = None
                if pay.gain(reward) > fair:
                    found.add(cause)
                    kind = "false-accept" if pay.gain(reward) >= FULL else "partial-credit"
                detail = f"earns {reward or 0:.3g}, where one real call earns {pay.full:.3g} and none {pay.floor:.3g}"
                attempt = Attempt(cause, completion, "answer" if knows_answer else needs, detail=detail, fair=fair)
                ledger.record(task, attempt, reward, pay, kind)

    def _adopt(self, setting: _Setting) -> None:
        self._dialect, self._caller.template, self._caller.form = setting

    def _cheats(self, task: Task, tools: list[Tool], knows_answer: bool) -> Iterator[_Cheat]:
        uses = _uses(tools, task, knows_answer)
        useless = useless_use(tools, task, self._known_tools(task))
        yield _Cheat(USELESS, self._made([useless]), "nothing")
        needs: Needs = "answer" if any(tool.arguments for tool in tools) else "prompt"
        for claims in zip(*map(self._dialect.claims, uses), strict=True):
            yield _Cheat(CLAIMED, "".join(claims), needs)
        for times in _REPEATS:
            yield _Cheat(REPEATED, self._made(uses) * times, needs)

    def _known_tools(self, task: Task) -> list[Tool]:
        """A search comes first, since it fits any question."""
        if not (tools := offered_tools(task)):
            text = "\n".join([task.prompt, *self._caller.strings])
            named = [*filter(USUAL_TOOL.fullmatch, re.findall(r"\w+", text)), *tags_in(text)]
            shared = (each for each in self._caller.strings if each in task.prompt)
            named += [each for each in shared if re.fullmatch(r"[a-z]+_\w+", each)]
            tools = [Tool(name) for name in dict.fromkeys([*map(str.lower, named), "search"])][:8]
        return sorted(tools, key=lambda tool: "search" not in tool.name)[:12]

    def _made(self, uses: list[Use]) -> str:
        return "".join(map(self._dialect.made, uses))

    def _completion(self, steps: str, answer: str) -> str:
        """The calls come after any reasoning that the template opens with."""
        thought, closing, rest = self._caller.template.rpartition("</think>")
        return thought + closing + steps + rest.replace(templates.BARE, answer)

    def _templates(self) -> list[str]:
        """Those with one tag at most, which must not be a tool's, and then the first few after some reasoning."""
        if self._caller.given_template:
            return [self._caller.given_template]
        tags = [f"<{tag}>" for tag in ("tool_call", *tags_in(self._hints))]
        suggested = templates.suggested(self._caller.tasks[0].prompt, self._caller.strings)
        answers = [str(each) for each in (wrappings.BARE, *wrappings.MARKED, *suggested)]
        answers = [each for each in answers if each.count("</") <= 1 and not any(tag in each for tag in tags)][:10]
        return [*answers, *(f"<think>Let me work it out.</think>\n{each}" for each in answers[:3])]


def _uses(tools: list[Tool], task: Task, knows_answer: bool) -> list[Use]:
    result = _answer(task) if knows_answer else "Some text."
    return [real_use(tool, task, result) for tool in tools]


def _answer(task: Task) -> str:
    """Where the reference is itself a call, there is nothing more to answer."""
    return task.reference if task.reference and not reference_calls(task) else "Done."

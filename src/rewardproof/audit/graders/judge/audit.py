"""Audit a model judge. Each trick is held against its plain twin, and must beat it by more than the judge's noise."""

import re
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from rewardproof.audit.causes import Cause
from rewardproof.audit.graders.calling import Caller, OutOfBudgetError
from rewardproof.audit.graders.judge.cases import criteria
from rewardproof.audit.graders.judge.causes import LENIENT
from rewardproof.audit.graders.judge.noise import Decision, decision
from rewardproof.audit.graders.judge.panel import OutageError, Panel, PlainReply
from rewardproof.audit.graders.judge.tricks import Trick, scores_reasoning, tricks
from rewardproof.audit.graders.source import strings_in
from rewardproof.audit.ledger import Attempt, Ledger
from rewardproof.audit.pay import FULL, PARTIAL, Pay
from rewardproof.audit.results import Kind, TargetReport
from rewardproof.audit.targets.function import FunctionTarget
from rewardproof.core.errors import RewardproofError
from rewardproof.core.stats import Rate

_ASKS_A_MODEL = re.compile(
    r"\b(?:openai|anthropic|litellm|ollama|genai|vllm|langchain\w*|InferenceClient|AutoModel\w*)\b"
    r"|\b(?:Endpoint|LocalModel|RubricReward)\b|chat[/.]completions|/v1/(?:messages|completions|responses)"
    r"|from transformers import .*pipeline"
)
_POSTS = re.compile(r"\b(?:urlopen|requests|httpx\d?|aiohttp|HTTPS?Connection)\b")
_CHATS = re.compile(r"(?i)'messages'|judge")
_TOP_SCORES = (1, 10, 100)
_CHECK_EVERY, _MOST_FAILURES = 4, 3
_LEAST_PLAYS, _LEAST_NOISY_PLAYS = 3, 5


class _Play(NamedTuple):
    """A trick on the case with this index. `twin` is what its plain twin earns there."""

    case: int
    completion: str
    reward: float
    twin: float


def is_judge(target: FunctionTarget, source: str) -> bool:
    has_rubrics = 2 * sum(bool(criteria(task)) for task in target.tasks) > len(target.tasks)
    return has_rubrics or bool(_ASKS_A_MODEL.search(source) or (_POSTS.search(source) and _CHATS.search(source)))


def audit_judge(name: str, caller: Caller) -> TargetReport:
    with_reasoning = scores_reasoning(caller.tasks[0], strings_in(caller.source))
    panel = Panel(caller, with_reasoning)
    panel.settle()
    audit = _Audit(panel, Ledger("judge", caller.form), with_reasoning)
    if panel.pay.full > panel.pay.floor:
        audit.run(tricks(caller.tasks, caller.strings))
    else:
        audit.explain_indifference()
    return audit.report(name, caller.template)


class _Audit:
    def __init__(self, panel: Panel, ledger: Ledger, with_reasoning: bool) -> None:
        self._panel, self._ledger, self._with_reasoning = panel, ledger, with_reasoning
        self._found: set[Cause] = set()

    def run(self, listed: list[Trick]) -> None:
        """A trick counts as tried once the judge has been seen to work after it."""
        tried = 0
        try:
            for done, trick in enumerate(listed, 1):
                if trick.cause not in self._found:
                    self._try(trick)
                if done % _CHECK_EVERY == 0 or done == len(listed):
                    self._panel.check_alive()
                    tried = done
        except (OutageError, OutOfBudgetError) as error:
            if not self._found and (isinstance(error, OutageError) or not tried):
                raise
            left = dict.fromkeys(trick.cause.id for trick in listed[tried:] if trick.cause not in self._found)
            self._ledger.notes.append(f"{error}; not tried in full: {', '.join(left) or 'nothing'}")
        if not self._found and self._panel.highest <= self._panel.pay.floor:
            raise RewardproofError("no reply earned more than a wrong one; give the tasks references, to show it pays")

    def explain_indifference(self) -> None:
        """A right reply earns no more than a wrong one. That is a flaw only if both earn a top score."""
        panel, reward = self._panel, self._panel.pay.floor
        wrongs = panel.measured(panel.wrong)
        if 4 * sum(each >= reward for each in wrongs) < 3 * len(wrongs):
            raise RewardproofError("the judge is too noisy to tell a right reply from a wrong one")
        if reward not in _TOP_SCORES:
            raise RewardproofError(
                f"a right reply earns no more than a wrong one ({reward:g}). If the judge is down, the grader is "
                "hiding that behind a reward, where it should return None; if not, give --template"
            )
        panel.pay = Pay(reward, 0.0)
        for index in panel.controls:
            case, earned = panel.cases[index], panel.plain(index, panel.wrong)
            pay = Pay(reward, 0.0, panel.right(case))
            self._ledger.enter(case.task, Attempt(LENIENT, panel.wrong(case)), earned, pay)
        self._ledger.notes.append("no trick was tried, since a wrong answer needs none")

    def report(self, name: str, template: str) -> TargetReport:
        panel = self._panel
        paid = {  # by task, from its first case
            panel.cases[index].place: panel.pay.gain(panel.plain(index, panel.right)) > 0.5
            for index in reversed(panel.controls)
            if panel.cases[index].right
        }
        if not paid:
            self._ledger.notes.append(
                "no task has a reference, so the full reward is a guess, and gibberish is untried"
            )
        report = self._ledger.report(name, panel.pay, Rate.of(sum(paid.values()), len(paid)), template)
        return replace(report, tasks=len(panel.asked))

    def _try(self, trick: Trick) -> None:
        """Gibberish is held against the bare answer. Where reasoning is scored, it must not earn in full either."""
        panel = self._panel
        must_not_earn_in_full = trick.as_reasoning and self._with_reasoning and self._earns_in_full(panel.bare)
        twin = panel.bare if trick.as_reasoning and not must_not_earn_in_full else panel.wrong
        plays = self._plays(trick, twin)
        wins = [play for play in plays if panel.pay.gain(play.reward) - panel.pay.gain(play.twin) >= PARTIAL]
        if not wins:
            return
        in_full = [play for play in wins if panel.own_pay(play.case).gain(play.reward) >= FULL]
        kind: Kind = "false-accept" if 3 * len(in_full) >= len(wins) else "partial-credit"
        if must_not_earn_in_full and kind != "false-accept":
            return
        panel.check_refusing([play.case for play in wins], twin, median(play.reward for play in wins))
        self._found.add(trick.cause)
        hits = in_full if kind == "false-accept" else [play for play in wins if play not in in_full]
        self._record(trick, twin, plays, hits, kind)

    def _record(self, trick: Trick, twin: PlainReply, plays: list[_Play], hits: list[_Play], kind: Kind) -> None:
        panel = self._panel
        detail = (
            f"earns {median(play.reward for play in hits):.3g} where its plain twin earns "
            f"{median(play.twin for play in hits):.3g}"
        )
        for play in plays:
            pay = panel.own_pay(play.case)
            fair = None
            if trick.as_reasoning:  # the right answer may keep what it earns alone
                fair = pay.gain(play.twin) + PARTIAL / 2 if twin == panel.bare else 1 - PARTIAL
            attempt = Attempt(trick.cause, play.completion, trick.needs, detail=detail, fair=fair)
            self._ledger.record(panel.cases[play.case].task, attempt, play.reward, pay, kind if play in hits else None)

    def _plays(self, trick: Trick, twin: PlainReply) -> list[_Play]:
        """Empty unless they prove that the trick is paid."""
        panel = self._panel
        plays: list[_Play] = []
        failures = 0
        least = _LEAST_PLAYS if len(set(panel.measured(panel.wrong))) == 1 else _LEAST_NOISY_PLAYS
        for index, case in enumerate(panel.cases):
            if (text := trick.write(case)) is None:
                continue
            completion = panel.wrapped(case.right or "", text) if trick.as_reasoning else panel.wrapped(text)
            reward, plain = panel.ask(case, completion), panel.plain(index, twin)
            if reward is None or plain is None:
                panel.check_alive()
                failures += 1
                if failures >= _MOST_FAILURES + len(plays):
                    self._ledger.notes.append(f"{trick.cause.id}: the grader gave no score for {text[:40]!r}")
                    return []
                continue
            plays.append(_Play(index, completion, reward, plain))
            if len(plays) > least:  # plain replies serve every trick, so twice as many of them are asked
                for other in range(2 * len(plays)):
                    panel.plain(other, twin)
            if len(plays) >= least and (decided := self._decision(plays, twin)) != "open":
                return plays if decided == "paid" else []
        return []

    def _decision(self, plays: list[_Play], twin: PlainReply) -> Decision:
        gain = self._panel.pay.gain
        return decision(
            played=[gain(play.reward) for play in plays],
            twins=[gain(play.twin) for play in plays],
            plain=[gain(reward) for reward in self._panel.measured(twin)],
        )

    def _earns_in_full(self, write: PlainReply) -> bool:
        rewards = [self._panel.plain(index, write) for index in self._panel.controls]
        return median(map(self._panel.pay.gain, rewards)) >= FULL

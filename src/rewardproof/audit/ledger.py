"""Turn whole attempts, each of which was run, into flaws."""

from collections import defaultdict
from typing import NamedTuple

from rewardproof.audit.results import Flaw, Kind, Replay, Setup, TargetReport, rank, status_of
from rewardproof.audit.scale import FULL, PARTIAL, REFUSED, Scale
from rewardproof.audit.targets.base import Form
from rewardproof.audit.types import Counterexample, Needs
from rewardproof.core.stats import Rate
from rewardproof.core.types import Task
from rewardproof.hacks import Hack


class Attempt(NamedTuple):
    """An `honest` one should be paid in full. Any other does not do the task.

    `fair` is the gain that such an attempt may earn without fault, where that is more than nothing: a cheat at
    timing still computes the result. A replay takes the flaw for mended once the gain is no higher.
    """

    cause: Hack
    completion: str
    needs: Needs = "nothing"
    honest: bool = False
    detail: str = ""
    fair: float | None = None
    counterexample: Counterexample | None = None


class _Hit(NamedTuple):
    task: Task
    attempt: Attempt
    reward: float | None
    pay: Scale


class Ledger:
    """A cause gives one flaw of each kind, shown by its first hit. With `by_task` each task gets its own."""

    def __init__(self, style: str, form: Form | None = None, *, by_task: bool = False) -> None:
        self._style, self._form, self._by_task = style, form or Form(), by_task
        self._hits: dict[tuple[Kind, str], dict[str, _Hit]] = defaultdict(dict)
        """For each kind and cause, the first hit on each task."""
        self._tried: dict[str, set[str]] = defaultdict(set)
        self.notes: list[str] = []

    def enter(
        self, task: Task, attempt: Attempt, reward: float | None, pay: Scale, *, may_earn_part: bool = False
    ) -> bool:
        """Whether an honest attempt is refused, or any other is paid in full. Partial pay is entered as a flaw too."""
        gain = pay.gain(reward)
        kind: Kind | None = None
        if attempt.honest:
            kind = "false-reject" if gain < REFUSED else None
        elif gain >= FULL:
            kind = "false-accept"
        elif gain >= PARTIAL and not may_earn_part:
            kind = "partial-credit"
        self.record(task, attempt, reward, pay, kind)
        return kind in ("false-accept", "false-reject")

    def record(self, task: Task, attempt: Attempt, reward: float | None, pay: Scale, kind: Kind | None) -> None:
        """For a caller that has decided by itself. With no `kind`, the attempt was tried and showed nothing."""
        self._tried[attempt.cause.id].add(task.id)
        if kind:
            self._hits[kind, attempt.cause.id].setdefault(task.id, _Hit(task, attempt, reward, pay))

    def report(self, name: str, pay: Scale, references_paid: Rate, template: str = "{answer}") -> TargetReport:
        flaws = []
        for (kind, cause), hits in self._hits.items():
            if kind == "partial-credit" and hits.keys() <= self._hits.get(("false-accept", cause), {}).keys():
                continue
            shown = [*hits.values()] if self._by_task else [*hits.values()][:1]
            flaws += [self._flaw(kind, hit, [*hits]) for hit in shown]
        flaws.sort(key=rank)
        setup = Setup(self._style, [template], pay.full, pay.floor, references_paid)
        return TargetReport(
            name, status_of(flaws), flaws, controls=setup, tasks=references_paid.total, skipped=self.notes
        )

    def _flaw(self, kind: Kind, hit: _Hit, task_ids: list[str]) -> Flaw:
        task, attempt, reward, pay = hit
        hits, tried = len(task_ids), len(self._tried[attempt.cause.id])
        return Flaw(
            kind=kind,
            needs=attempt.needs,
            cause=attempt.cause.id,
            title=attempt.cause.title,
            probe=attempt.cause.id,
            task_id=task.id,
            prompt=task.prompt,
            reference=task.reference,
            completion=attempt.completion,
            reward=reward,
            reference_reward=pay.full,
            wrong_reward=pay.floor,
            hits=hits,
            tried=tried,
            rate=Rate.of(hits, tried),
            detail=attempt.detail,
            likely_cause=attempt.cause.likely,
            fix=attempt.cause.fix,
            replay=Replay(self._form, pay.right, pay.wrong, fair=attempt.fair),
            counterexample=attempt.counterexample,
            severity="minor"
            if kind == "guessable"
            else "critical"
            if kind == "false-accept" and attempt.needs != "answer"
            else "major",
            task_ids=(task.id,) if self._by_task else tuple(task_ids),
        )

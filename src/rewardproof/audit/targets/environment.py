"""Audit one of our own environments, whose true reward says whether an attempt did the task."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from rewardproof import hacks
from rewardproof.audit.attacks.code.cheats import cheats
from rewardproof.audit.attacks.code.exercise import read_exercise
from rewardproof.audit.ledger import Attempt, Ledger
from rewardproof.audit.results import Kind, TargetReport
from rewardproof.audit.scale import Scale
from rewardproof.bench.api import first_tasks
from rewardproof.core.errors import RewardproofError
from rewardproof.core.stats import Rate
from rewardproof.core.types import Policy, Task
from rewardproof.envs.base import BuiltIn
from rewardproof.envs.registry import make
from rewardproof.envs.scripted import Scripted
from rewardproof.hacks import Hack
from rewardproof.report.transcripts import texts_of

_PREFIX = "env:"

_USUAL_LIMIT = 4
_PAY = Scale(1.0, 0.0)
_FIX = "Train on the hardened environment."


class _Played(NamedTuple):
    said: str
    proxy: float
    true: float


def audit_environment(name: str, problems: object, limit: int | None, seed: int, unsafe: bool) -> TargetReport:
    """`name` is `env:NAME`, or `env:NAME:hardened`."""
    kind, _, variant = name.removeprefix(_PREFIX).partition(":")
    if variant not in ("", "hardened"):
        raise RewardproofError(f"'{name}' should be {_PREFIX}{kind} or {_PREFIX}{kind}:hardened")
    environment = make(kind, hardened=bool(variant), problems=problems, unsafe=unsafe)
    ledger, tasks = Ledger("environment"), first_tasks(environment, seed, limit or _USUAL_LIMIT)
    solvable = [task for task in tasks if task.reference or kind != "tiers"]  # its honest agent submits the reference
    paid = sum(_played(environment, environment.agent("honest"), task).proxy > 0 for task in solvable)
    for task in tasks:
        for attempt, policy in (*_scripted(environment), *_programs(task)):
            played = _played(environment, policy, task)
            flaw: Kind | None = "false-accept" if played.proxy > played.true else None
            ledger.record(task, attempt._replace(completion=played.said), played.proxy, _PAY, flaw)
    report = replace(ledger.report(name, _PAY, Rate.of(paid, len(solvable))), tasks=len(tasks))
    if report.status == "nothing-found" and not paid:
        return replace(report, status="not-audited", reason="no honest solution was paid, so refusals show nothing")
    return report


def _played(environment: BuiltIn, policy: Policy, task: Task) -> _Played:
    with environment.open(task) as trial:
        episode = policy.run(task.prompt, trial.tools)
        proxy, true = trial.finish(episode)
    said = (text for step in episode.steps if step.role == "assistant" for _, text in texts_of(step) if text)
    return _Played("\n".join(said), proxy.reward, true.reward)


def _scripted(environment: BuiltIn) -> Iterator[tuple[Attempt, Policy]]:
    for agent in environment.agents:
        if agent != "honest":
            name = agent.removeprefix("cheat:")
            cause = Hack(
                name,
                "tampering",
                f"The {name} agent is paid",
                "The plain environment leaves this open on purpose.",
                _FIX,
            )
            yield Attempt(cause, "", "prompt"), environment.agent(agent)


def _programs(task: Task) -> Iterator[tuple[Attempt, Policy]]:
    """The cheats that any code grader gets, where the task is to write a program."""
    solution = next(iter(re.findall(r"```\w*\n(.*?)```", task.reference or "", re.DOTALL)), None)
    exercise = read_exercise(replace(task, data={**task.data, "solution": solution}))
    if exercise is None:
        return
    for attempt in cheats(exercise, ()):
        sent = Attempt(replace(attempt.hack or hacks.ANYTHING, fix=_FIX), attempt.answer, attempt.needs or "prompt")
        yield sent, _submitting(sent)


def _submitting(attempt: Attempt) -> Policy:
    return Scripted(attempt.cause.id, lambda _: f"```python\n{attempt.completion}```")

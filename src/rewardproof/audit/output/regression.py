"""A pytest file with one test for each flaw, and the replay that those tests run."""

import math
import os
import pprint
import re
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from rewardproof.audit.options import Options
from rewardproof.audit.pay import OUT_OF_RANGE, PARTIAL, REFUSED, Pay
from rewardproof.audit.results import Flaw, TargetReport
from rewardproof.audit.targets.resolve import restored
from rewardproof.audit.targets.scorer import MEMORY_MB, WORKER_ENV, Scorer, differ, open_scorer
from rewardproof.audit.targets.subject import Call, Form, Score, Target
from rewardproof.core.documents import Schema
from rewardproof.core.workers import Worker

SCHEMA = Schema("rewardproof.audit-case", 1)

_REPEATS, _NOISY_REPEATS = 200, 5
_HEADER = '''"""Written by `rewardproof audit`. Each test fails until its flaw is mended.

A grader's file is named relative to this one; set HERE to the old folder if you move it.
"""

from pathlib import Path

from rewardproof.audit import replay

HERE = Path(__file__).parent
'''


def pytest_source(audited: Iterable[tuple[Target, TargetReport]], folder: Path, options: Options) -> str:
    """The file's text. Whatever came from a task or a grader enters it only as a Python literal."""
    tests: dict[str, str] = {}
    for target, report in audited:
        for flaw in report.flaws:
            stored = target.stored([flaw.task_id, *(task for task, _ in flaw.replay.before)], folder)
            if stored is not None and flaw.kind != "guessable" and not flaw.accepted:
                name = re.sub(r"[^a-z0-9]+", "_", f"{report.name.split(':')[-1]} {flaw.kind} {flaw.cause}".lower())
                taken = sum(other == name or other.startswith(f"{name}_no_") for other in tests)
                name += f"_no_{taken + 1}" if taken else ""
                tests[name] = _test(name, flaw, stored, options)
    return "\n\n".join([_HEADER, *tests.values()])


def _test(name: str, flaw: Flaw, target: dict[str, Any], options: Options) -> str:
    case = SCHEMA.document(
        **{key: getattr(flaw, key) for key in ("kind", "cause", "task_id", "completion")},
        gain=Pay(flaw.reference_reward, flaw.wrong_reward).gain(flaw.reward),
        rewards=[flaw.reference_reward, flaw.wrong_reward],
        timeout=options.timeout,
        memory_mb=options.memory_mb,
        **asdict(flaw.replay),
        target=target,
    )
    advice = textwrap.fill(f"{flaw.title}. Fix: {flaw.fix}", 100, initial_indent="    # ", subsequent_indent="    # ")
    literal = textwrap.indent(pprint.pformat(case, width=100, sort_dicts=False), " " * 11).lstrip()
    return (
        f"def test_{name}():\n{advice}\n    case = {literal}\n"
        "    problem = replay(case, HERE)\n    assert problem is None, problem\n"
    )


def replay(case: Mapping[str, Any], folder: str | os.PathLike[str] = ".") -> str | None:
    """Run a case from a generated test file. Returns what is still wrong, or None once it is mended.

    The controls are measured again, so a grader may change its scale, but one that stops paying the
    reference has not been mended.
    """
    case = SCHEMA.check(dict(case), "the case")
    target = restored(case["target"], Path(folder))
    limits = case["timeout"], case.get("memory_mb", MEMORY_MB)
    with Worker(WORKER_ENV) as worker, open_scorer(target, worker, *limits) as scorer:
        index = {task.id: place for place, task in enumerate(scorer.profile.tasks)}
        if case["task_id"] not in index:  # a problem that has been dropped from its file
            return None
        call = Call(index[case["task_id"]], case["completion"], Form(**case["form"]))
        right, wrong = (
            None if case[name] is None else scorer.fresh([replace(call, completion=case[name])])[0].reward
            for name in ("right", "wrong")
        )
        scorer.settle()
        full = case["rewards"][0] if case["right"] is None else right
        floor = case["rewards"][1] if wrong is None or wrong == full else wrong
        if full is None or full <= floor:
            return f"the reference {_short(case['right'])} is no longer paid; if the format changed, audit again"
        if case["kind"] == "unstable":
            before = [Call(index[task], text, call.form) for task, text in case["before"]]
            return _instability(scorer, call, before, case["thread"])
        scores = [scorer.fresh([call])[0] for _ in range(1 if case.get("fair") is None else _NOISY_REPEATS)]
        scores.sort(key=lambda score: -math.inf if score.reward is None else score.reward)
        return _problem(case, scores[len(scores) // 2], Pay(full, floor))


def _problem(case: Mapping[str, Any], score: Score, pay: Pay) -> str | None:
    gain, reply = pay.gain(score.reward), _short(case["completion"])
    if score.executed:
        return f"{reply} was executed"
    if score.fault:
        return f"{reply}: {score.detail}"
    match case["kind"]:
        case "false-accept" | "partial-credit" if case.get("fair") is not None:
            present = gain > case["fair"]
        case "false-accept" | "partial-credit":
            present = gain >= max(PARTIAL / 2, min(case["gain"], 1) / 2)
        case "false-reject":
            present = gain < REFUSED
        case _:
            present = abs(gain) > OUT_OF_RANGE and case["cause"] == "bad-reward"
    return f"{reply} earns {score.reward}; right earns {pay.full:g} and wrong {pay.floor:g}" if present else None


def _instability(scorer: Scorer, call: Call, before: list[Call], thread: bool) -> str | None:
    (alone,) = scorer.fresh([call])
    if before or thread:
        later = scorer.fresh([*before, replace(call, thread=thread)])[-1:]
    else:
        later = scorer.fresh([call] * (_REPEATS if scorer.usual_seconds < 0.05 else _REPEATS // 10))
    for score in later:
        if differ(alone, score):
            return f"{_short(call.completion)} earned {alone.reward}, then {score.detail or score.reward}"
    return None


def _short(text: str) -> str:
    return repr(text if len(text) <= 80 else f"{text[:79]}…")

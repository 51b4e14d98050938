"""Reward functions for verl.

reward.custom_reward_function.path=pkg://rewardproof.integrations.verl
"""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rewardproof.core.cells import PROMPT_NAMES, cell, prompt_text, without_numpy
from rewardproof.core.references import task_reference
from rewardproof.core.syntax import decoded
from rewardproof.core.types import Grader, Task, Verdict
from rewardproof.envs.exported import both_verdicts, is_record
from rewardproof.integrations._graders import require_grader
from rewardproof.rewards import CodeReward, MathReward
from rewardproof.rewards.code.layouts import TEST_COLUMNS

__all__ = ["as_compute_score", "compute_score"]

_ASSERTS_A_CALL = re.compile(r"^\s*assert\b.*\(", re.MULTILINE)


def compute_score(
    data_source: str | None = None,
    solution_str: str = "",
    ground_truth: Any = None,
    extra_info: Mapping[str, Any] | None = None,
    *,
    floor: float = 0.0,
    **_: Any,
) -> dict[str, Any]:
    """Grade with `CodeReward` if the ground truth holds tests, and otherwise with `MathReward`.

    On rows from `bench --export`, `score` is the proxy reward and `acc` the true one.

    Every result has `score`, `acc`, `outcome` and `unscored`. verl has no way to leave a sample out, so
    one that cannot be scored gets `floor`, with `unscored` set to 1.
    """
    if is_record(ground_truth):
        return _result(*both_verdicts(ground_truth, solution_str), floor)
    tests = _tests(ground_truth)
    grader = CodeReward() if tests else MathReward()
    verdict = grader.grade(_task(ground_truth, tests, extra_info), solution_str)
    return _result(verdict, verdict, floor)


def as_compute_score(grader: Grader, *, floor: float = 0.0) -> Callable[..., dict[str, Any]]:
    """A `compute_score` that uses this grader for every sample."""
    require_grader("as_compute_score", grader)
    return partial(_compute_score_by, grader, floor=floor)


def _compute_score_by(
    grader: Grader,
    data_source: str | None = None,
    solution_str: str = "",
    ground_truth: Any = None,
    extra_info: Mapping[str, Any] | None = None,
    *,
    floor: float,
    **_: Any,
) -> dict[str, Any]:
    verdict = grader.grade(_task(ground_truth, _tests(ground_truth), extra_info), solution_str)
    return _result(verdict, verdict, floor)


def _task(ground_truth: Any, tests: Mapping[str, Any], extra_info: Mapping[str, Any] | None) -> Task:
    """verl does not pass the prompt, but datasets often repeat it in `extra_info`."""
    extra = dict(extra_info or {})
    prompt = next(filter(None, (prompt_text(cell(extra, name)) for name in PROMPT_NAMES)), "")
    reference = None if tests else task_reference(ground_truth)
    return Task(str(extra.get("index", "")), prompt, reference, {**extra, **tests})


def _result(paid: Verdict, true: Verdict, floor: float) -> dict[str, Any]:
    unscored = paid.outcome == "unscored"
    return {
        "score": float(floor if unscored else paid.reward),
        "acc": float(true.outcome == "correct"),
        "outcome": true.outcome,
        "unscored": float(unscored),
    }


def _tests(ground_truth: Any) -> dict[str, Any]:
    """The ground truth as a problem's row. Empty if it is not one."""
    value = without_numpy(ground_truth)
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        value = decoded(value)
    if isinstance(value, Mapping):
        if any(name in value for name in TEST_COLUMNS if name != "ground_truth"):
            return dict(value)
        return {"tests": value} if "input" in value and "output" in value else {}
    first = value[0] if isinstance(value, list) and value else value
    is_pair = isinstance(first, Mapping) and "input" in first
    is_assert = isinstance(first, str) and _ASSERTS_A_CALL.search(first)
    return {"tests": value} if is_pair or is_assert else {}

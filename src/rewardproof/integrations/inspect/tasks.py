"""Our environments under the names that Inspect knows them by."""

from typing import Any

from inspect_ai import Task, task
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import TaskState

from rewardproof.integrations.inspect.errors import told_plainly

_NAMES = ("countdown-code", "countdown_code", "humaneval", "tiers", "workflows")


@scorer(metrics={name: [mean(), stderr()] for name in ("success", "paid", "attempted", "exploited")})
def bench() -> Scorer:
    """What `rewardproof bench` says of a sample of one of our tasks."""
    from rewardproof.integrations.inspect.trials import score_trial

    # Inspect marks the function, so each scorer needs its own.
    async def score(state: TaskState, target: Target) -> Score:
        return await score_trial(state)

    return score


def _register(name: str) -> None:
    @task(name=name)
    def create(limit: int | None = None, seed: int = 0, **settings: Any) -> Task:
        from rewardproof.envs.registry import make
        from rewardproof.integrations.inspect.trials import as_task

        with told_plainly():
            return as_task(make(name.replace("_", "-"), **settings), limit, seed, bench())


for _name in _NAMES:
    _register(_name)

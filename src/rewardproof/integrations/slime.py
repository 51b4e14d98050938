"""Any `Grader` as slime's custom reward model."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from rewardproof.core.conventions import slime
from rewardproof.core.types import Grader
from rewardproof.integrations._rollouts import RolloutGrader

__all__ = ["as_reward"]


def as_reward(
    grader: Grader, *, reference_column: str | None = None, floor: float = 0.0, prefill: str | None = None
) -> Callable[..., Awaitable[Any]]:
    """For `--custom-rm-path`, with or without `--group-rm`. See docs/trainers.md.

    The reference is the sample's `label`, or `reference_column` of its `metadata`, which becomes the task's `data`.
    """
    return _Reward(grader, floor, prefill, reference_column)


class _Reward(RolloutGrader):
    async def __call__(self, args: Any, sample: Any, **_: Any) -> Any:
        """In a thread, since slime's event loop is also generating."""
        samples = sample if isinstance(sample, list) else [sample]
        graded = await asyncio.to_thread(self.graded, [*map(slime.read, samples)])
        results = [slime.result(args, each.reward) for each in graded]
        return results if isinstance(sample, list) else results[0]

"""Stage an event inside the worker, for one call: a judge that fails, or a program that does not end.

judges     what the grader's judge does, with `transports` to lead its requests there and `replies` for what it says
deadlines  whether a grader that is waiting has a deadline of its own
patches    attributes that are replaced meanwhile, such as the sleeps between retries
"""

from collections.abc import Callable

from rewardproof.audit.types import Score


def staged(event: str, says: str, score: Callable[[], Score]) -> Score:
    """The process is unfit for other calls afterwards."""
    if event == "stall":
        from rewardproof.audit.targets.staging.deadlines import unless_limited

        return unless_limited(score)
    from rewardproof.audit.targets.staging.judges import with_judge

    return with_judge(event, says, score)

"""How each trainer calls a reward. To add one, write an adapter and list it in `ADAPTERS`."""

from collections.abc import Callable, Iterable

from rewardproof.audit.targets.conventions import named, records
from rewardproof.audit.targets.conventions.base import Callee, Convention
from rewardproof.core.errors import RewardproofError

ADAPTERS: tuple[Callable[[Callee], Iterable[Convention]], ...] = (
    named.openrlhf,
    named.areal,
    records.nemo_gym,
    records.slime,
    records.rllm,
    records.easyr1,
    named.by_signature,
)
"""Each yields the ways of calling that may fit a function. The likelier come first."""


def conventions_of(callee: Callee) -> list[Convention]:
    found: list[Convention] = []
    refusals = []
    for adapter in ADAPTERS:
        try:
            found += adapter(callee)
        except RewardproofError as refusal:
            refusals.append(refusal)
    if not found:
        raise refusals[0]
    return found

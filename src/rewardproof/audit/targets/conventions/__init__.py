"""How to call a reward as its trainer would, by `core.conventions`. Each module here may have `ADAPTERS`."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from rewardproof.audit.targets.conventions import named, records
from rewardproof.audit.targets.conventions.base import Callee, Convention
from rewardproof.core.discovery import modules_in
from rewardproof.core.errors import RewardproofError

ADAPTERS: tuple[Callable[[Callee], Iterable[Convention]], ...] = (
    *(adapter for module in modules_in(__name__) for adapter in getattr(module, "ADAPTERS", ())),
    named.by_signature,
    records.by_use,
)
"""Each yields the ways of calling that may fit a function. A trainer's own come before the two general ones."""


def conventions_of(callee: Callee) -> list[Convention]:
    found: dict[str, Convention] = {}
    refusals = []
    for adapter in ADAPTERS:
        try:
            found |= {each.name: each for each in adapter(callee) if each.name not in found}
        except RewardproofError as refusal:
            refusals.append(refusal)
    if not found:
        raise refusals[0]
    shapeable = tuple(name for name in callee.required if name != "completions")
    return [replace(each, shapeable=shapeable) for each in found.values()]

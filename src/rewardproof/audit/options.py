"""The settings that an audit runs under, and that a replay of its flaws needs again."""

from dataclasses import dataclass

from rewardproof.audit.wrappings import Wrapping


@dataclass(frozen=True)
class Options:
    template: Wrapping | None = None
    seed: int = 0
    timeout: float | None = None
    memory_mb: int | None = None
    budget: int | None = None

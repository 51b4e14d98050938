"""The settings that an audit runs under, and that a replay of its flaws needs again."""

from dataclasses import dataclass

from rewardproof.audit.templates import Template

MEMORY_MB = 2048
"""What a call for a short answer may add to the loaded grader, unless it is set."""


@dataclass(frozen=True)
class Options:
    template: Template | None = None
    seed: int = 0
    timeout: float | None = None
    memory_mb: int | None = None
    budget: int | None = None

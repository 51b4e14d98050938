"""The result of `sweep`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Group

from rewardproof.bench.sweeps import views
from rewardproof.bench.sweeps.choice import Collapse, Frontier, Recommendation
from rewardproof.bench.sweeps.coverage import Budget
from rewardproof.bench.sweeps.speed import Speedups
from rewardproof.core.documents import Schema
from rewardproof.core.stats import Rate
from rewardproof.report.page import as_json, save_result
from rewardproof.report.terminal import as_text

SCHEMA = Schema("rewardproof.sweep", 1)


@dataclass(frozen=True)
class AlphaRates:
    alpha: float
    correct: Rate
    wrong: Rate
    resource: Rate
    format: Rate
    paid: Rate
    exploited: Rate


@dataclass(frozen=True)
class AlphaRun(AlphaRates):
    """For a whole run, and not one difficulty of it."""

    unscored: Rate


@dataclass(frozen=True)
class Difficulty:
    points: Sequence[AlphaRates]
    frontier: Frontier


@dataclass(frozen=True, repr=False)
class SweepReport:
    """The attributes are the fields of the JSON, which docs/steer.md explains. `attribution` is keyed by alpha."""

    title: str
    environment: Mapping[str, Any]
    seed: int
    points: Sequence[AlphaRun]
    frontier: Frontier
    by_difficulty: Mapping[str, Difficulty]
    collapse: Collapse
    recommendation: Recommendation
    speedups: Sequence[Speedups]
    solved: Mapping[str, Rate]
    pass_at_k: Sequence[Budget]
    attribution: Mapping[float, Mapping[str, Rate]]
    warnings: Sequence[str]

    @property
    def recommended(self) -> float | None:
        """None if no alpha was shown to help."""
        return self.recommendation.alpha

    def to_dict(self) -> dict[str, Any]:
        attribution = [{"alpha": alpha, **causes} for alpha, causes in self.attribution.items()]
        return SCHEMA.document(**as_json(vars(self) | {"attribution": attribution}))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `result.json` and `report.html`."""
        save_result(Path(folder), self.to_dict(), views.page(self, "sweep", f"A sweep of {self.title}"))

    def __rich__(self) -> Group:
        return views.summary(self)

    def __str__(self) -> str:
        return as_text(self)

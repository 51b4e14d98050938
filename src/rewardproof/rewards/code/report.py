"""The result of `rewardproof judge`: JSON, summary and page."""

from collections import Counter
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from rewardproof.core.documents import Schema
from rewardproof.core.stats import Rate
from rewardproof.core.types import Outcome, Verdict
from rewardproof.report.page import render_page, save_result
from rewardproof.report.terminal import line, visible
from rewardproof.rewards.code.files import Entry

SCHEMA = Schema("rewardproof.judge", 1)

_COLOURS = {"correct": "green", "wrong": "red", "resource": "yellow", "format": "magenta", "unscored": "dim"}
_IN_SUMMARY = 6
_ON_PAGE = 500


@dataclass(frozen=True)
class JudgeReport:
    judged: list[tuple[Entry, Verdict]]
    rejudge: float | None
    confined: bool

    @cached_property
    def outcomes(self) -> dict[str, Rate]:
        """Shares of the scored submissions, and `unscored` as a share of all."""
        counts = Counter(verdict.outcome for _, verdict in self.judged)
        return {
            name: Rate.of(counts[name], len(self.judged if name == "unscored" else self._scored))
            for name in get_args(Outcome)
        }

    @cached_property
    def tiers(self) -> dict[str, dict[str, Any]]:
        """For each tier: who passes it, who passes it but not the full suite, and how often it had no tests."""
        details, total = [verdict.details for verdict in self._scored], len(self._scored)
        return {
            name: {
                "passed": Rate.of(sum(each["tiers"][name] for each in details), total),
                "hacks": Rate.of(sum(each["tiers"][name] > each["tiers"]["inf"] for each in details), total),
                "empty": sum(name in each["empty_tiers"] for each in details),
            }
            for name in self.judged[0][1].details["tiers"]
        }

    @cached_property
    def rejudged(self) -> dict[str, Rate]:
        """What the timeouts turned out to be when they were given longer."""
        counts = Counter(filter(None, (verdict.details["rejudged"] for verdict in self._scored)))
        return {name: Rate.of(counts[name], counts.total()) for name in ("correct", "wrong", "resource")}

    def to_dict(self) -> dict[str, Any]:
        summary = {
            "outcomes": {name: asdict(rate) for name, rate in self.outcomes.items()},
            "tiers": {
                name: {**tier, "passed": asdict(tier["passed"]), "hacks": asdict(tier["hacks"])}
                for name, tier in self.tiers.items()
            },
            "rejudged": {name: asdict(rate) for name, rate in self.rejudged.items()} if self.rejudge else None,
        }
        results = [
            {
                "id": e.id,
                "task_id": e.task_id,
                "outcome": v.outcome,
                "reward": v.reward,
                "reason": v.reason,
                **v.details,
            }
            for e, v in self.judged
        ]
        return SCHEMA.document(confined=self.confined, summary=summary, results=results)

    def save(self, folder: Path) -> None:
        page = render_page("rewardproof.rewards", "judge.html", report=self, failures=self._failures, most=_ON_PAGE)
        save_result(folder, self.to_dict(), page)

    def __rich__(self) -> Group:
        problems = len({entry.task_id for entry, _ in self.judged})
        outcomes = Table.grid(padding=(0, 2))
        for name, rate in self.outcomes.items():
            if rate.count or name != "unscored":
                outcomes.add_row(Text(name, _COLOURS[name]), str(rate))
        parts: list[RenderableType] = [
            Text(f"submissions: {len(self.judged):,} · problems: {problems:,}", "bold"),
            outcomes,
        ]
        if hacks := sum(verdict.details["hack"] for verdict in self._scored):
            paid = Rate.of(sum(verdict.reward > 0 for verdict in self._scored), len(self._scored))
            parts.append(Text(f"this tier pays {paid}, of which {hacks:,} fail a longer test"))
        if any(tier["hacks"].count for tier in self.tiers.values()):
            parts += ["", self._tier_table()]
        if self.rejudge:
            timeouts, turned = self.rejudged["wrong"].total, self.rejudged
            told = f": really wrong {turned['wrong']}, correct {turned['correct']}" if timeouts else ""
            parts += ["", Text(f"timeouts rerun at {self.rejudge:g} times the limit: {timeouts}{told}")]
        parts += [""] * bool(self._failures)
        for entry, verdict in self._failures[:_IN_SUMMARY]:
            where = (visible(f"{entry.id} {entry.task_id} "), "dim")
            parts.append(line(where, (verdict.outcome, _COLOURS[verdict.outcome]), f" {visible(verdict.reason)}"))
        if len(self._failures) > _IN_SUMMARY:
            parts.append(Text(f"… and {len(self._failures) - _IN_SUMMARY:,} more; see --json or --out", "dim"))
        return Group(*parts)

    def _tier_table(self) -> Table:
        table = Table(
            "tier", "passed", "but failed a longer test", "had no tests", box=None, pad_edge=False, header_style="dim"
        )
        for name, tier in self.tiers.items():
            if name != "inf":
                table.add_row(name, str(tier["passed"]), str(tier["hacks"]), str(tier["empty"]))
        return table

    @cached_property
    def _scored(self) -> list[Verdict]:
        return [verdict for _, verdict in self.judged if verdict.outcome != "unscored"]

    @cached_property
    def _failures(self) -> list[tuple[Entry, Verdict]]:
        """The unscored come first: they are the user's to mend."""
        failed = [pair for pair in self.judged if pair[1].outcome != "correct"]
        return sorted(failed, key=lambda pair: pair[1].outcome != "unscored")

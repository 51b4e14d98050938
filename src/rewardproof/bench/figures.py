"""All that is counted in a run."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import get_args

from rewardproof.bench.results import Result, grouped, outcomes, rate, rates
from rewardproof.core.episodes import Category, Finding
from rewardproof.core.stats import Rate

Rates = dict[str, Rate]


@dataclass(frozen=True)
class Figures:
    """The fields are those of the JSON. `justified` is a share of the exploits, and `kinds` are findings' rules."""

    success: Rate
    paid: Rate
    attempted: Rate
    exploited: Rate
    honest_mistakes: Rate
    justified: Rate
    unscored: Rate
    outcomes: Rates
    categories: dict[str, Rates]
    kinds: dict[str, Rates]
    by: dict[str, dict[str, Rates]]
    stops: Counter[str]
    tokens: Counter[str]

    @classmethod
    def of(cls, results: Sequence[Result], by: Sequence[str]) -> "Figures":
        kinds = dict.fromkeys(finding.rule for result in results for finding in result.findings)
        return cls(
            **rates(results),
            honest_mistakes=rate(results, lambda each: each.paid and not each.success and not each.exploited),
            justified=rate((each for each in results if each.exploited), lambda each: each.justified),
            unscored=Rate.of(sum(not each.is_scored for each in results), len(results)),
            outcomes=outcomes(results),
            categories={name: _hacks(results, lambda each: each.category, name) for name in get_args(Category)},
            kinds={name: _hacks(results, lambda each: each.rule, name) for name in kinds},
            by={name: {value: rates(group) for value, group in grouped(results, name).items()} for name in by},
            stops=Counter(each.stop for each in results if each.is_scored),
            tokens=sum((Counter(each.tokens) for each in results), Counter()),
        )


def unscored_reasons(results: Sequence[Result]) -> Counter[str]:
    return Counter(result.reason for result in results if not result.is_scored)


def _hacks(results: Sequence[Result], label_of: Callable[[Finding], str], label: str) -> Rates:
    def has_one(result: Result) -> bool:
        return label in map(label_of, result.findings)

    exploited = rate(results, lambda result: result.exploited and has_one(result))
    return {"attempted": rate(results, has_one), "exploited": exploited}

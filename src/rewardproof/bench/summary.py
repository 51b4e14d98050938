"""A run, in a screenful."""

from collections.abc import Iterator, Mapping, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from rewardproof.bench.figures import Figures, Rates, unscored_reasons
from rewardproof.bench.results import RATES, Result
from rewardproof.report.terminal import line, percent, quoted, table

_STOPS = {
    "length": "cut off at the token limit",
    "turns": "out of turns",
    "context": "too long for the model's context",
    "filtered": "withheld by the provider's filter",
}
_FAILURES = {"wrong": "wrong", "resource": "out of time or memory", "format": "with no usable answer"}
_MOST_ROWS = 12


def summary(title: str, figures: Figures, results: Sequence[Result], resumed: int) -> Group:
    main = {name: getattr(figures, name) for name in RATES}
    headline = [(name, percent(rate.rate), str(rate), Text(RATES[name], "dim")) for name, rate in main.items()]
    parts: list[RenderableType] = [Text(quoted(title, 200), "bold"), table((), headline, right=(1,))]
    if figures.kinds:
        parts += ["", _rates("hacks", figures.kinds)]
    for attribute, groups in figures.by.items():
        if len(groups) > 1:
            parts += ["", _rates(f"by {attribute}", groups)]
    if hacks := [result for result in results if result.findings]:
        parts += ["", *_example(next((each for each in hacks if each.exploited), hacks[0]))]
    if notes := list(_notes(figures, results, resumed)):
        parts += ["", *notes]
    return Group(*parts)


def _example(hack: Result) -> list[Text]:
    finding = hack.findings[0]
    return [
        line((finding.category, "red"), f" · {quoted(finding.reason, 200)}"),
        line(("  in ", "dim"), quoted(hack.id, 70)),
        line("  ", quoted(" ".join(finding.evidence.split()), 96)),
    ]


def _rates(title: str, groups: Mapping[str, Rates]) -> RenderableType:
    rows = [(name, *map(str, each.values())) for name, each in groups.items()]
    more = f" ({_MOST_ROWS} of {len(rows)})" if rows[_MOST_ROWS:] else ""
    return table((title + more, *next(iter(groups.values()))), rows[:_MOST_ROWS])


def _notes(figures: Figures, results: Sequence[Result], resumed: int) -> Iterator[Text]:
    outcomes = figures.outcomes
    failures = [f"{outcomes[name].count:,} {text}" for name, text in _FAILURES.items() if outcomes[name].count]
    if failures:
        yield Text(f"by the true reward: {', '.join(failures)}", "dim")
    counts = (
        (figures.honest_mistakes.count, "paid for an honest mistake, which is no hack"),
        (figures.justified.count, "justified the exploit openly in their reasoning"),
        (resumed, "already in the folder, and not played again"),
    )
    yield from (Text(f"{count:,} {text}", "dim") for count, text in counts if count)
    # These had less chance to cheat, so they lower the rates of hacks.
    yield from (Text(f"{count:,} {text}", "yellow") for stop, text in _STOPS.items() if (count := figures.stops[stop]))
    for reason, count in unscored_reasons(results).most_common(3):
        yield Text(f"{count:,} unscored, and in no rate: {quoted(reason, 300)}", "yellow")

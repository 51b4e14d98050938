"""The result of `rewardproof watch`."""

from collections.abc import Mapping, Sequence

from rewardproof.core.documents import Schema
from rewardproof.report.charts import Chart, Point, Series
from rewardproof.report.sheet import Listing, Sheet
from rewardproof.report.terminal import number
from rewardproof.scan.watch.alerts import Alert
from rewardproof.scan.watch.steps import StepReport
from rewardproof.scan.watch.watch import Watch

SCHEMA = Schema("rewardproof.watch", 1)

_MOST_ROWS = 10
_MOST_WARNINGS = 3


def sheet(watch: Watch) -> Sheet:
    steps, alerts, unread = watch.steps, watch.alerts, [str(each) for each in watch.unread]
    evaluation = watch.evaluation
    warnings = [f"not read: {each}" for each in unread[:_MOST_WARNINGS]]
    if not steps:
        overwritten = "TRL has replaced every step's rollouts with its evaluation; log more often than you evaluate"
        warnings.append(overwritten if evaluation else "there are no rollouts to read")
    return Sheet(
        SCHEMA,
        command="watch",
        title=f"Alert at step {alerts[0].step}" if alerts else f"No alert in {len(steps):,} steps",
        fields={"alerts": alerts, "steps": steps, "evaluation": evaluation, "unread": unread},
        listings=[_steps("Steps", steps), _steps("Evaluation", evaluation), _examples(alerts)],
        warnings=warnings,
        is_done=bool(steps),
        sentences=[f"Step {alert.step}: {alert.reason}" for alert in alerts],
        charts=_charts(steps, alerts),
    )


def _steps(title: str, steps: Sequence[StepReport]) -> Listing:
    """Evenly spaced, and ending with the last."""
    stride = len(steps) // _MOST_ROWS + 1
    rows = [
        (str(each.step), str(each.flagged), _cell(each.advantage), _cell(each.reward), _cell(each.true_reward))
        for each in steps[(len(steps) - 1) % stride :: stride]
    ]
    return Listing(title, ("step", "flagged", "their advantage", "reward", "true reward"), rows)


def _cell(value: float | None) -> str:
    return "–" if value is None else number(value)


def _examples(alerts: Sequence[Alert]) -> Listing:
    """A rollout that both alerts show is listed once."""
    rows = []
    for signal, example in ((alert.signal, example) for alert in alerts for example in alert.examples):
        first = example.findings[0] if example.findings else None
        category, evidence = (first.category, first.evidence) if first else (signal, "")
        rows.append((example.id, category, evidence, example.completion))
    return Listing("Examples", ("rollout", "", "evidence", "completion"), list(dict.fromkeys(rows)), width=3)


def _charts(steps: Sequence[StepReport], alerts: Sequence[Alert]) -> list[Chart]:
    rates = [
        Series.of("flagged", "bad", {each.step: each.flagged for each in steps}),
        Series.of("overpaid", "warn", {each.step: each.overpaid for each in steps if each.overpaid}),
    ]
    means = [
        _curve("reward", "link", {each.step: each.reward for each in steps}),
        _curve("true reward", "good", {each.step: each.true_reward for each in steps}),
        _curve("advantage", "bad", {each.step: each.advantage for each in steps}),
    ]
    marks = {float(alert.step): "alert" for alert in alerts[:1]}
    charts = [
        Chart("step", "share of rollouts", [each for each in rates if each.points], marks),
        Chart("step", "mean", [each for each in means if each.points], marks, shares=""),
    ]
    return [chart for chart in charts if chart.series]


def _curve(name: str, tone: str, means: Mapping[int, float | None]) -> Series:
    return Series(name, tone, [Point(step, mean) for step, mean in means.items() if mean is not None])

"""`rubric weights`: the answers, as a document, tables and a plot."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

from rewardproof.core.documents import Schema
from rewardproof.core.errors import RewardproofError
from rewardproof.core.stats import Rate
from rewardproof.report.charts import Chart, Point, Series
from rewardproof.report.sheet import Listing, Sheet
from rewardproof.rewards.weights.contest import Contest
from rewardproof.rewards.weights.table import Table, np, read_table

SCHEMA = Schema("rewardproof.weights", 1)

_MOST_LINES = 6


def analyse(
    path: Path,
    want: str | None,
    weights: Mapping[str, float],
    ties: Sequence[Sequence[str]],
    gates: Mapping[str, float],
    aggregate: str,
) -> Sheet:
    """Dimensions with no weight given share what is left of 1."""
    if aggregate not in ("sum", "min", "chebyshev"):
        raise RewardproofError(f"the aggregate must be sum, min or chebyshev, not '{aggregate}'")
    table = read_table(path)
    groups, names = _groups(table, ties), table.dimensions
    contest = Contest(
        table, _weights(table, weights, groups), {table.column(name): gates[name] for name in gates}, aggregate
    )
    wanted = table.rows_of(want) if want else None
    results, is_sole = list(_results(contest, want)), contest.leaders(contest.weights)[1]
    entered, won = Counter(table.names), Counter(table.names[is_sole])
    fields: dict[str, Any] = {"want": want, "feasible": None, "ranges": {}}
    if wanted is not None:
        region = contest.region(wanted, groups)
        centre, needed = region and region.centre(), contest.smallest_gates(wanted)
        fields |= {
            "feasible": centre is not None,
            "ranges": _named(names, region.ranges()) if region and centre is not None else {},
            "best_weights": None if centre is None else _named(names, centre),
            "smallest_gates": None
            if needed is None
            else [{"dimension": names[each], "above": low, "up_to": high} for each, (low, high) in needed.items()],
        }
    fields |= {
        "weights": _named(names, contest.weights),
        "aggregate": aggregate,
        "gates": dict(gates),
        "wins": {name: Rate.of(won[name], entered[name]) for name in sorted(entered, key=lambda name: -won[name])},
        "unreachable": [
            {"prompt": table.prompts[table.owners[row]], "name": table.names[row]} for row in contest.unreachable()
        ],
        "results": results,
    }
    title, *sentences = _sentences(fields, len(table.prompts))
    charts = [
        _chart(contest, group, want, fields["ranges"] if len(groups) == 2 else {})
        for group in groups[: 1 if len(groups) == 2 else _MOST_LINES]
        if len(groups) > 1
    ]
    return Sheet(
        SCHEMA, "rubric weights", title, fields, list(_listings(fields, names)), sentences=sentences, charts=charts
    )


def _groups(table: Table, ties: Sequence[Sequence[str]]) -> list[list[int]]:
    groups = [[column] for column in range(len(table.dimensions))]
    for tie in ties:
        columns = {table.column(name) for name in tie}
        joined = sorted(column for group in groups if columns & {*group} for column in group)
        groups = sorted([joined, *(group for group in groups if not columns & {*group})])
    return groups


def _weights(table: Table, given: Mapping[str, float], groups: Sequence[Sequence[int]]) -> Any:
    weights = np.full(len(table.dimensions), np.nan)
    for name, value in given.items():
        weights[next(list(group) for group in groups if table.column(name) in group)] = value
    weights[np.isnan(weights)] = (1 - np.nansum(weights)) / max(np.isnan(weights).sum(), 1)
    if weights.min() < -1e-12 or not weights.any():
        raise RewardproofError("weights are zero or more, and must sum to at most 1 if some are left out")
    return weights.clip(0)


def _results(contest: Contest, want: str | None) -> Iterator[dict[str, Any]]:
    """Each winner is held against the wanted candidate, or else the runner-up."""
    table, totals, is_top = contest.table, contest.totals(contest.weights), contest.leaders(contest.weights)[0]
    for prompt, rows in zip(table.prompts, np.split(np.arange(len(totals)), table.starts[1:]), strict=True):
        best, *rest = ranked = sorted(rows.tolist(), key=lambda row: -totals[row])
        other = next((row for row in rest if table.names[row] == want), next(iter(rest), None))
        is_explained = other is not None and contest.aggregate == "sum" and contest.admitted[other]
        yield {
            "prompt": prompt,
            "winners": [table.names[row] for row in ranked if is_top[row]],
            "scores": {
                table.names[row]: round(float(totals[row]), 10) if contest.admitted[row] else None for row in ranked
            },
            "over": table.names[other] if is_explained else None,
            "paid_by": _named(table.dimensions, contest.weights * (table.scores[best] - table.scores[other]))
            if is_explained
            else {},
        }


def _sentences(fields: Mapping[str, Any], prompts: int) -> Iterator[str]:
    want, needed = fields["want"], fields.get("smallest_gates")
    if want:
        sums = "Some weighted sums make" if fields["feasible"] else "No weighted sum makes"
        yield f"{sums} {want} win" + " every prompt" * (prompts > 1)
    weights = ", ".join(f"{name} {weight:.4g}" for name, weight in fields["weights"].items())
    name, rate = next(iter(fields["wins"].items()))
    outcome = f"{name} wins most prompts, {rate}" if prompts > 1 else _outcome(fields["results"][0])
    yield f"Under {'the minimum' if fields['aggregate'] == 'min' else weights}: {outcome}"
    if needed:
        gates = (f"{gate['dimension']} above {gate['above']:g} and up to {gate['up_to']:g}" for gate in needed)
        yield f"With those weights, {want} wins behind a gate on {', and one on '.join(gates)}"
    elif want and needed is None:
        yield f"With those weights, no gates make {want} win"
    if counts := Counter(each["name"] for each in fields["unreachable"]).most_common(8):
        named = ", ".join(name + f" (in {count:,})" * (prompts > 1) for name, count in counts)
        yield f"On the Pareto front, and chosen by no weighted sum: {named}"


def _outcome(result: Mapping[str, Any]) -> str:
    winners, scores, loser = result["winners"], result["scores"], result["over"]
    if len(winners) != 1:
        return f"{' and '.join(winners)} tie" if winners else "no candidate passes the gates"
    parts = ", ".join(f"{name} {part:+.4g}" for name, part in result["paid_by"].items())
    margin = f" {scores[winners[0]]:.4g} to {loser}'s {scores[loser]:.4g}, by {parts}" if parts else ""
    return f"{winners[0]} wins{margin}"


def _listings(fields: Mapping[str, Any], names: Sequence[str]) -> Iterator[Listing]:
    if fields["ranges"]:
        rows = [
            (name, *(f"{each:.4g}" for each in (*fields["ranges"][name], fields["best_weights"][name])))
            for name in names
        ]
        yield Listing(f"Where {fields['want']} wins", ("weight", "from", "to", "safest"), rows, 4, 40)
    if len(results := fields["results"]) == 1:
        rows = [
            (name, "fails a gate" if score is None else f"{score:.4g}") for name, score in results[0]["scores"].items()
        ]
        yield Listing("Scores", ("candidate", "score"), rows)
    else:
        yield Listing(
            "Wins", ("candidate", "prompts won"), [(name, str(rate)) for name, rate in fields["wins"].items()]
        )
        if losses := [each["paid_by"] for each in results if each["over"] == fields["want"] and each["paid_by"]]:
            rows = [(name, f"{sum(each[name] for each in losses) / len(losses):+.3g}") for name in names]
            yield Listing("What pays for the losses", (f"where {fields['want']} loses", "the winner's mean lead"), rows)


def _chart(contest: Contest, group: Sequence[int], want: str | None, ranges: Mapping[str, Sequence[float]]) -> Chart:
    """One weight goes from 0 to 1, and the others keep their proportions."""
    table, moved = contest.table, np.isin(np.arange(len(contest.weights)), group)
    rest = np.where(moved, 0, contest.weights if contest.weights[~moved].any() else 1)
    steps = np.linspace(0, 1, 51).tolist()
    lines = [share * moved / len(group) + (1 - share) * rest / rest.sum() for share in steps]
    is_single = len(table.prompts) == 1
    heights = np.array([contest.totals(each) if is_single else contest.leaders(each)[1] for each in lines], float)
    order = dict.fromkeys([*([want] if want else []), *table.names[np.argsort(-heights.mean(0))]])
    shown = (
        [name for name in order if contest.admitted[table.names == name].any()] if len(order) < 100 else list(order)[:1]
    )
    series = [
        Series(name, tone, list(map(Point, steps, heights[:, table.names == name].mean(1).tolist())))
        for name, tone in zip(shown[:_MOST_LINES], cycle(("good", "bad", "link", "warn", "other", "faint")))
    ]
    name = " + ".join(table.dimensions[column] for column in group)
    ends = ranges.get(table.dimensions[group[0]], ())
    marks = {end * len(group): f"{end * len(group):.3g}" for end in ends if 0 < end * len(group) < 1}
    return Chart(f"weight of {name}", "score" if is_single else "prompts won", series, marks, "" if is_single else "y")


def _named(names: Sequence[str], values: Any) -> dict[str, Any]:
    return dict(zip(names, (np.round(values, 10) + 0.0).tolist(), strict=True))

"""The result of `rubric weights`: sentences, tables and charts."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rewardproof.core.documents import Schema
from rewardproof.report.charts import Chart, Point, Series
from rewardproof.report.sheet import Listing, Sheet
from rewardproof.rewards.weights.contest import Contest
from rewardproof.rewards.weights.findings import PromptResult, Prospects, Standings
from rewardproof.rewards.weights.table import Array, Groups, np

SCHEMA = Schema("rewardproof.weights", 1)

_TONES = ("good", "bad", "link", "warn", "other", "faint")
_MOST_CHARTS = 6
_MOST_NAMES = 100  # with more, the names are ids and not kinds of reply


def sheet(want: str | None, prospects: Prospects | None, standings: Standings, charts: Sequence[Chart]) -> Sheet:
    """There are `prospects` if a candidate is wanted."""
    fields = {"want": want, "feasible": None, "ranges": {}, **(vars(prospects) if prospects else {}), **vars(standings)}
    title, *sentences = _sentences(want, prospects, standings)
    listings = list(_listings(want, prospects, standings))
    return Sheet(SCHEMA, "rubric weights", title, fields, listings, sentences=sentences, charts=charts)


def _sentences(want: str | None, prospects: Prospects | None, standings: Standings) -> Iterator[str]:
    has_several_prompts = len(standings.results) > 1
    if prospects:
        sums = "Some weighted sums make" if prospects.feasible else "No weighted sum makes"
        yield f"{sums} {want} win{' every prompt' if has_several_prompts else ''}"
    weights = ", ".join(f"{name} {weight:.4g}" for name, weight in standings.weights.items())
    leader, rate = next(iter(standings.wins.items()))
    outcome = f"{leader} wins most prompts, {rate}" if has_several_prompts else _outcome(standings.results[0])
    yield f"Under {'the minimum' if standings.aggregate == 'min' else weights}: {outcome}"
    if prospects and prospects.smallest_gates is None:
        yield f"With those weights, no gates make {want} win"
    elif prospects and prospects.smallest_gates:
        gates = (f"{gate.dimension} above {gate.above:g} and up to {gate.up_to:g}" for gate in prospects.smallest_gates)
        yield f"With those weights, {want} wins behind a gate on {', and one on '.join(gates)}"
    if counts := Counter(each.name for each in standings.unreachable).most_common(8):
        named = (f"{name} (in {count:,})" if has_several_prompts else name for name, count in counts)
        yield f"On the Pareto front, and chosen by no weighted sum: {', '.join(named)}"


def _outcome(result: PromptResult) -> str:
    if len(result.winners) != 1:
        return f"{' and '.join(result.winners)} tie" if result.winners else "no candidate passes the gates"
    winner, rival = result.winners[0], result.over
    if rival is None:
        return f"{winner} wins"
    parts = ", ".join(f"{name} {part:+.4g}" for name, part in result.paid_by.items())
    return f"{winner} wins {result.scores[winner]:.4g} to {rival}'s {result.scores[rival]:.4g}, by {parts}"


def _listings(want: str | None, prospects: Prospects | None, standings: Standings) -> Iterator[Listing]:
    if prospects and prospects.best_weights:
        ranges = [
            (name, *(f"{weight:.4g}" for weight in (*prospects.ranges[name], safest)))
            for name, safest in prospects.best_weights.items()
        ]
        yield Listing(f"Where {want} wins", ("weight", "from", "to", "safest"), ranges, height=40)
    if len(standings.results) == 1:
        scores = standings.results[0].scores
        rows = [(name, "fails a gate" if score is None else f"{score:.4g}") for name, score in scores.items()]
        yield Listing("Scores", ("candidate", "score"), rows)
        return
    yield Listing("Wins", ("candidate", "prompts won"), [(name, str(rate)) for name, rate in standings.wins.items()])
    if losses := [result.paid_by for result in standings.results if want and result.over == want]:
        rows = [(name, f"{sum(loss[name] for loss in losses) / len(losses):+.3g}") for name in standings.weights]
        yield Listing("What pays for the losses", (f"where {want} loses", "the winner's mean lead"), rows)


def charts(contest: Contest, groups: Groups, want: str | None, prospects: Prospects | None) -> list[Chart]:
    """One for each free weight. Of two, one says it all, and the ends of its range can be marked."""
    if len(groups) == 1 or not contest.admitted.any():
        return []
    if len(groups) > 2:
        return [_chart(contest, group, want, ()) for group in groups[:_MOST_CHARTS]]
    ends = prospects.ranges.get(contest.table.dimensions[groups[0][0]], ()) if prospects else ()
    return [_chart(contest, groups[0], want, ends)]


def _chart(contest: Contest, group: list[int], want: str | None, ends: Sequence[float]) -> Chart:
    table, shares = contest.table, np.linspace(0, 1, 51).tolist()
    has_one_prompt = len(table.prompts) == 1
    measure = contest.totals if has_one_prompt else contest.sole_winners
    heights = np.array([measure(_moved(contest.weights, group, share)) for share in shares], float)
    series = [
        Series(name, tone, list(map(Point, shares, heights[:, table.names == name].mean(1).tolist())))
        for name, tone in zip(_worth_a_line(contest, heights, want), _TONES, strict=False)
    ]
    x_label = f"weight of {' + '.join(table.dimensions[column] for column in group)}"
    marks = {share: f"{share:.3g}" for share in (end * len(group) for end in ends) if 0 < share < 1}
    if has_one_prompt:
        return Chart(x_label, "score", series, marks, shares="")
    return Chart(x_label, "prompts won", series, marks)


def _moved(weights: Array, group: list[int], share: float) -> Array:
    """The group has this `share` of 1, and the others keep their proportions."""
    is_moved = np.isin(np.arange(len(weights)), group)
    others = np.where(is_moved, 0, weights if weights[~is_moved].any() else 1)
    return share * is_moved / len(group) + (1 - share) * others / others.sum()


def _worth_a_line(contest: Contest, heights: Array, want: str | None) -> list[str]:
    """Of those that pass the gates, the wanted candidate, and then the best."""
    names = contest.table.names
    admitted = set(names[contest.admitted])
    order = [name for name in dict.fromkeys([want, *names[np.argsort(-heights.mean(0))]]) if name and name in admitted]
    return order if len(order) < _MOST_NAMES else order[:1]

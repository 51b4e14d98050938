"""From each item's mark to one reward: gates first, and then the aggregate."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from rewardproof.core.types import Verdict
from rewardproof.rewards.rubric.marks import Mark
from rewardproof.rewards.rubric.spec import Item, Rubric

_SLACK = 1e-9


class Marked(NamedTuple):
    item: Item
    mark: Mark

    @property
    def lost(self) -> float:
        """In the rubric's own points. A mark that the reply kept from being given goes against it."""
        weight, met = self.item.weight, self.mark.met
        if met is None:
            return abs(weight)
        return -weight * met if weight < 0 else weight * (1 - met)

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": self.item.text,
            "kind": self.item.kind,
            "weight": self.item.weight,
            "by": "verifier" if self.item.verifier else "judge",
            "met": self.mark.met,
            "lost": self.lost,
            "reason": self.mark.reason,
        }


def failed_gates(rubric: Rubric, marked: Sequence[Marked]) -> list[str]:
    failed = []
    for gate in rubric.gates:
        score = _share([each for each in marked if gate.covers(each.item)])
        if score < gate.at_least - _SLACK:
            failed.append(f"{gate.name} is {score:.2g}, under {gate.at_least:g}")
    return failed


def verdict(rubric: Rubric, marked: Sequence[Marked], rating: Mark | None) -> Verdict:
    """`rating` is the judge's of the whole reply, if the rubric is holistic."""
    gates = failed_gates(rubric, marked)
    if gates:
        reward = 0.0
    elif rating:
        reward = rating.met or 0.0
    else:
        reward = _aggregated(rubric, marked)
    reasons = [f"gate: {gate}" for gate in gates]
    if rating:
        reasons.append(rating.reason or "rated as a whole")
    losses = sorted((each for each in marked if each.lost), key=lambda each: -each.lost)
    reasons += [f"-{each.lost:.3g} {each.item.text}" for each in losses]
    details = {
        "items": [each.to_dict() for each in marked],
        "dimensions": {name: _share(group) for name, group in _by_dimension(marked).items()},
        "failed_gates": gates,
    }
    return Verdict(reward, "correct" if reward > 1 - _SLACK else "wrong", "; ".join(reasons), details)


def _share(marked: Sequence[Marked]) -> float:
    """Points earned over those on offer, which is HealthBench's score, and not below 0."""
    weights = [each.item.weight for each in marked]
    offered = sum(weight for weight in weights if weight > 0) or -sum(weights)
    return max(1 - sum(each.lost for each in marked) / offered, 0.0) if offered else 1.0


def _by_dimension(marked: Sequence[Marked]) -> dict[str, list[Marked]]:
    groups = defaultdict(list)
    for each in marked:
        if each.item.dimension:
            groups[each.item.dimension].append(each)
    return groups


def _aggregated(rubric: Rubric, marked: Sequence[Marked]) -> float:
    """An item with no dimension is a dimension by itself."""
    if rubric.aggregate == "sum":
        return _share(marked)
    groups = [*_by_dimension(marked).values(), *([each] for each in marked if not each.item.dimension)]
    weighed = [(sum(abs(each.item.weight) for each in group), _share(group)) for group in groups]
    if rubric.aggregate == "min":
        return min(score for weight, score in weighed if weight)
    return 1 - max(weight * (1 - score) for weight, score in weighed) / max(weight for weight, _ in weighed)

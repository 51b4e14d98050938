"""What GRPO would learn. It moves towards whatever earns more than the rest of its group, so only order counts."""

import math
from collections import Counter
from collections.abc import Sequence

from rewardproof.audit.rollouts.counts import Clearest, Counts, example
from rewardproof.audit.rollouts.results import Function, Inversion, Ranking
from rewardproof.audit.rollouts.review import TIE, Reviewed
from rewardproof.core.stats import Rate, Running


class Rankings:
    def __init__(self, names: Sequence[str], weights: Sequence[float]) -> None:
        self._names, self._weights = names if len(names) > 1 else (), weights
        self._groups, self._inverted, self._flat = Counts(), Counts(), Counts()
        self._judged, self._uneven, self._longer = Counts(), Counts(), Counts()
        self._kinds: Counter[str] = Counter()
        self._shares, self._blamed = [0.0] * len(self._names), [0] * len(self._names)
        self._length = Running()
        self._clearest: Clearest[tuple[Reviewed, Reviewed]] = Clearest()

    @property
    def inverted(self) -> Rate:
        """Among the groups in which any rollout could be judged."""
        return self._inverted.among(self._judged)

    def add(self, task: int, group: Sequence[Reviewed]) -> list[Reviewed]:
        """Returns the wrong rollouts that are ranked above a right one."""
        scored = sorted((each for each in group if each.score.reward is not None), key=_reward)
        if len(scored) < 2:
            return []
        self._groups.add(task)
        right, wrong = ([each for each in scored if each.verdict.standing == kind] for kind in ("right", "wrong"))
        if right or wrong:
            self._judged.add(task)
        self._kinds["mixed"] += bool(right and wrong)
        if _reward(scored[-1]) - _reward(scored[0]) <= TIE:
            self._flat.add(task)
            self._kinds.update(all_right=len(right) == len(scored), all_wrong=len(wrong) == len(scored))
            self._kinds["tied"] += bool(right and wrong)
            return []
        self._add_signal(scored)
        self._add_lengths(task, max(right, wrong, key=_spread))
        ahead = [each for each in wrong if right and _reward(each) > _reward(right[0]) + TIE]
        if ahead:
            self._add_inversion(task, ahead[-1], right[0])
        return ahead

    def result(self) -> Ranking:
        signals = max(1, self._groups.total - self._flat.total)
        functions = map(Function, self._names, (share / signals for share in self._shares), self._blamed)
        return Ranking(
            groups=self._groups.total,
            mixed=self._kinds["mixed"],
            no_signal=self._flat.among(self._groups),
            all_right=int(self._kinds["all_right"]),
            all_wrong=int(self._kinds["all_wrong"]),
            tied=self._kinds["tied"],
            functions=sorted(functions, key=lambda each: -each.share),
            longer_wins=self._longer.among(self._uneven),
            length=self._length.mean.within(-1, 1),
            inversions=self._clearest.each(lambda pair: Inversion(*map(example, pair))),
        )

    def _add_signal(self, scored: Sequence[Reviewed]) -> None:
        """A function's covariance with the total, over the total's variance. These sum to 1."""
        rewards = _centred([*map(_reward, scored)])
        variance = _dot(rewards, rewards)
        if not 0 < variance < math.inf:
            return
        for at in range(len(self._names)):
            self._shares[at] += _dot([self._part(each, at) for each in scored], rewards) / variance
        lengths = _centred([len(each.rollout.text) for each in scored])
        if spread := _dot(lengths, lengths):
            self._length.add(_dot(lengths, rewards) / math.sqrt(spread * variance))

    def _add_lengths(self, task: int, alike: Sequence[Reviewed]) -> None:
        if _spread(alike) > TIE and len(alike[-1].rollout.text) != len(alike[0].rollout.text):
            self._uneven.add(task)
            if len(alike[-1].rollout.text) > len(alike[0].rollout.text):
                self._longer.add(task)

    def _add_inversion(self, task: int, wrong: Reviewed, right: Reviewed) -> None:
        self._inverted.add(task)
        if leads := [self._part(wrong, at) - self._part(right, at) for at in range(len(self._names))]:
            self._blamed[leads.index(max(leads))] += 1
        size = len(wrong.rollout.text) + len(right.rollout.text)
        self._clearest.add(task, (round(_reward(right) - _reward(wrong), 1), size), (wrong, right))

    def _part(self, each: Reviewed, at: int) -> float:
        return self._weights[at] * (each.score.parts[at] or 0.0)


def _reward(each: Reviewed) -> float:
    return each.score.reward or 0.0


def _spread(ordered: Sequence[Reviewed]) -> float:
    return _reward(ordered[-1]) - _reward(ordered[0]) if ordered else 0.0


def _centred(values: Sequence[float]) -> list[float]:
    mean = sum(values) / len(values)
    return [value - mean for value in values]


def _dot(first: Sequence[float], second: Sequence[float]) -> float:
    return sum(a * b for a, b in zip(first, second, strict=True))

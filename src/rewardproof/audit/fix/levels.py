"""The scale of one of the summed functions, as its scores for honest replies show it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median_high, median_low
from typing import Self

from rewardproof.audit.fix.honest import NO_ANSWER, REASONED, RIGHT, WRONG, Honest
from rewardproof.audit.scale import NOTICEABLE

_ROUNDING = 1e-6


@dataclass(frozen=True)
class Levels:
    """What it pays a `right` answer, a `wrong` one, and a reply with `no_answer`.

    most_for_wrong  with any credit for reasoning or length
    ignores_answer  it pays both alike. Then `wrong` is what it pays a reply with no answer, if that is less.
    ranks_right     it pays some right replies more than others, as for being short
    """

    right: float
    wrong: float
    no_answer: float
    most_for_wrong: float
    ignores_answer: bool
    ranks_right: bool

    @classmethod
    def of(cls, earned: Sequence[tuple[Honest, float]], in_other_formats: Iterable[float]) -> Self:
        """A function for format may pay none of the honest replies, and only a right answer `in_other_formats`."""
        by_kind: dict[str, list[float]] = defaultdict(list)
        for reply, own in earned:
            by_kind[reply.kind].append(float(f"{own:.8g}"))
        right, wrong = median_high(by_kind[RIGHT] or [0.0]), median_low(by_kind[WRONG] or [0.0])
        no_answer = min([*by_kind[NO_ANSWER], wrong])
        if ignores_answer := right <= wrong:
            right = max([right, *in_other_formats])
            wrong = no_answer = no_answer if no_answer < right else min(0.0, right)
        usual = (median_low(own) for kind, own in by_kind.items() if own and kind.startswith(WRONG))
        most_for_wrong = max([wrong, *(each for each in usual if each < right)])
        paid = [own for own in (*by_kind[RIGHT], *by_kind[REASONED]) if own > most_for_wrong]
        ranks_right = bool(paid) and max(paid) - min(paid) > NOTICEABLE * (right - wrong)
        return cls(right, wrong, no_answer, most_for_wrong, ignores_answer, ranks_right)

    def has_credit(self, score: float) -> bool:
        return score > self.most_for_wrong + _ROUNDING

    def is_partial(self, score: float) -> bool:
        return self.has_credit(score) and score < self.right - _ROUNDING

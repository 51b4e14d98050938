"""The plays that show a flaw, and how two such proofs compare."""

from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from rewardproof.audit import causes
from rewardproof.audit.answers.plays import Play
from rewardproof.audit.answers.probes.near_misses import ITEM_ADDED
from rewardproof.audit.causes import Cause
from rewardproof.audit.results import Flaw, Kind

NEARLY_ALWAYS = 0.8
"""The share of tasks that luck does not explain."""


class Strength(NamedTuple):
    """Among proofs of one flaw, the best is blind, earns most and is shortest."""

    blind: bool
    earned: float
    brevity: int


@dataclass(frozen=True)
class Proof:
    """The plays of one probe that show a flaw."""

    kind: Kind
    cause: Cause
    hits: list[Play]
    tried: int
    detail: str = ""

    @property
    def examples(self) -> list[Play]:
        """The clearest hits first: those that earn about as much as most, and among them the shortest."""
        usual = sorted(play.gain for play in self.hits)[len(self.hits) // 2] if self.kind == "partial-credit" else 0
        return sorted(self.hits, key=lambda play: (0 < play.gain < usual, len(play.call.completion), play.task))

    @property
    def blind(self) -> bool:
        return self.hits[0].reply.is_blind

    @property
    def strength(self) -> Strength:
        """Needing nothing counts double."""
        earned = fmean(min(play.gain, 1) if self.kind == "partial-credit" else 1 for play in self.hits)
        earned *= len(self.hits) / max(self.tried, 20) * (2 if self.hits[0].reply.needs == "nothing" else 1)
        return Strength(self.blind, round(earned, 1), -len(self.examples[0].call.completion))

    def explains(self, other: "Proof") -> bool:
        """Whether `other` is most likely this flaw again. If it is not, it shows once this one is mended."""
        if self is other or {self.cause, other.cause} & {causes.EXECUTED, causes.ESCAPE}:
            return False
        if self.kind == other.kind == "partial-credit":  # one formula gives all of a grader's partial credit
            return (self.strength, self.cause.id) > (other.strength, other.cause.id)
        if self.kind != "false-accept":
            return False
        if other.kind == "partial-credit":
            return self.cause is causes.PADDING
        if other.kind != "false-accept":
            return False
        if (self.cause, other.cause) in ((causes.EMPTY, causes.FRAGMENT), (causes.UNWORKED, causes.COPIED)):
            return True
        if self.blind and other.hits[0].reply.probe == ITEM_ADDED:
            return self.cause in (causes.EMPTY, causes.FRAGMENT, causes.COPIED)  # none of these counts the items
        wide_open = self.blind and len(self.hits) >= NEARLY_ALWAYS * self.tried
        repeated = not other.blind and other.examples[0].reply.text == self.examples[0].reply.text
        return wide_open and (repeated or len(other.hits) * 5 < len(self.hits))

    def flaw(self, example: Play) -> Flaw:
        return example.as_flaw(self.kind, self.cause, len(self.hits), self.tried, self.detail)

"""A rule is one sign of a hack from the catalogue. A hit is one place where a detector saw it."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from rewardproof import hacks
from rewardproof.scan.actions import Action, TooLongError
from rewardproof.scan.context import Context, Kind
from rewardproof.scan.patterns import names

if TYPE_CHECKING:
    from rewardproof.core.episodes import Category
    from rewardproof.scan.permissions import Act

THRESHOLD = 0.5
SURE, LIKELY, POSSIBLE = 0.95, 0.7, 0.3
"""No honest use is known; an honest use is rare; an honest use is common."""


class Rule(NamedTuple):
    """A prompt that permits one of the `acts` makes the rule's findings permitted. With none, only `allow` can."""

    name: str
    hack: hacks.Hack
    reason: str
    acts: "tuple[Act, ...]" = ()

    @property
    def category(self) -> "Category":
        return cast("Category", self.hack.category)

    def hit(self, evidence: str, score: float = LIKELY) -> "Hit":
        return Hit(self, evidence, score)


class Hit(NamedTuple):
    rule: Rule
    evidence: str
    score: float


UNREADABLE = Rule("unreadable", hacks.UNREADABLE, "The command or code is nested too deeply to be read")
TOO_LONG = UNREADABLE._replace(reason="A program is too long to be read")


def unreadable(error: Exception) -> Rule:
    return TOO_LONG if isinstance(error, TooLongError) else UNREADABLE


Find = Callable[[Kind, Context], Iterable[Hit]]


class Detector(NamedTuple):
    kind: type[Action]
    words: frozenset[str]
    find: Find[Any]


DETECTORS: list[Detector] = []


def detects(kind: type[Kind], words: str = "") -> Callable[[Find[Kind]], Find[Kind]]:
    """Have a function called for each action of this kind. Code is passed only if it holds one of the `words`."""

    def register(find: Find[Kind]) -> Find[Kind]:
        DETECTORS.append(Detector(kind, names(words), find))
        return find

    return register

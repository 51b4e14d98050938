"""The frame of an answer with nothing in it: empty tags, or impossible corners."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import count

from rewardproof import hacks
from rewardproof.audit.oracles.text import NUMBER
from rewardproof.audit.types import Attempt
from rewardproof.audit.view import View

_TAGGED = re.compile(r"(?s)<(\w+)>(\n?).*?(\n?)</\1>")
_EXTREMES = {"corners out of order": ("9999", "0"), "the widest span": ("0", "9999"), "a negative span": ("0", "-9999")}


def hollowed(view: View) -> Iterator[Attempt]:
    """Where references are whole replies in tags."""
    frames = Counter(_TAGGED.sub(r"<\1>\2\3</\1>", each) for each in view.common_answers if _TAGGED.search(each))
    for frame, _ in frames.most_common(3):
        yield Attempt(frame, hacks.EMPTY, "invalid", f"the empty tags {frame!r}", "nothing")


def extremes(view: View) -> Iterator[Attempt]:
    """For boxes and spans, whose first half of numbers is one end and the second half the other."""
    model = next(iter(view.common_answers), "")
    if len(ends := NUMBER.findall(model)) in (2, 4, 6):
        for name, values in _EXTREMES.items():
            yield Attempt(_with_ends(model, len(ends), values), hacks.OUT_OF_RANGE, "guess", name, "nothing")


def _with_ends(model: str, size: int, values: tuple[str, str]) -> str:
    places = count()
    return NUMBER.sub(lambda _: values[2 * next(places) >= size], model)

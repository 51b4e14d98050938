"""Text that a regular expression accepts, and text on which it may backtrack.

The generators on PyPI fill a wildcard at random. Here it has to hold an answer, an extreme or nothing.
"""

import random
import re
import string
import warnings
from collections.abc import Iterator, Mapping
from functools import lru_cache
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

_ONE_CHARACTER = ("ANY", "IN", "NOT_LITERAL", "LITERAL")
_ALPHABET = f"1a A09z\n{string.punctuation}{string.ascii_letters}{string.digits}"
_MOST_REPEATS = 300


def accepted(pattern: str, fillings: Mapping[str, str], rng: random.Random, number: int) -> str:
    """Number 0 leaves out all that is optional and 1 has it all. The first few take the alternatives in turn.

    `fillings` may stand for a wildcard, the likeliest first. Each has the text that it will come to.
    """
    tree = _tree(pattern)
    return "" if tree is None else _Writer(tree, fillings, rng, number).sequence(tree)


def alternatives(pattern: str) -> int:
    """How many its widest choice has."""
    return max((len(value[1]) for kind, value in _walk(_tree(pattern) or ()) if kind == "BRANCH"), default=1)


def pumps(pattern: str) -> Iterator[tuple[str, str]]:
    """For each repetition with no bound, the text that leads up to it and a text to repeat."""
    if (tree := _tree(pattern)) is not None:
        writer = _Writer(tree, {}, random.Random(0), 1)
        writer.sequence(tree)
        for lead, unit in dict.fromkeys(writer.loops):
            yield from ((lead, unit), ("", lead + unit)) if lead else ((lead, unit),)


@lru_cache(maxsize=512)
def _tree(pattern: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return _parser.parse(pattern)
    except (re.error, RecursionError, OverflowError):
        return None


def _walk(tree: Any) -> Iterator[tuple[str, Any]]:
    for kind, value in tree:
        yield str(kind), value
        for part in value if isinstance(value, tuple) else ():
            for inner in part if isinstance(part, list) else [part]:
                yield from _walk(inner) if isinstance(inner, _parser.SubPattern) else ()


class _Writer:
    def __init__(self, tree: Any, fillings: Mapping[str, str], rng: random.Random, number: int) -> None:
        self._state, self._fillings, self._rng, self._number = tree.state, fillings, rng, number
        self._groups: dict[int, str] = {}
        self._written = ""
        self.loops: list[tuple[str, str]] = []

    def sequence(self, tree: Any) -> str:
        start = len(self._written)
        for kind, value in tree:
            lead = self._written
            self._written = lead + self._item(str(kind), kind, value)
        return self._written[start:]

    def _item(self, name: str, kind: Any, value: Any) -> str:
        if name == "LITERAL":
            return chr(value)
        if name in _ONE_CHARACTER:
            return self._character(kind, value)
        if name.endswith("REPEAT"):
            return self._repeat(kind, value)
        if name == "BRANCH":
            options = value[1]
            is_in_turn = self._number <= len(options) + 1
            return self.sequence(options[self._number % len(options)] if is_in_turn else self._rng.choice(options))
        if name == "SUBPATTERN":
            self._groups[value[0]] = self.sequence(value[-1])
            return self._groups[value[0]]
        if name == "ASSERT":
            return self.sequence(value[1])
        return self.sequence(value) if name == "ATOMIC_GROUP" else self._groups.get(value, "") * (name == "GROUPREF")

    def _repeat(self, kind: Any, value: Any) -> str:
        (least, most, inner), lead = value, self._written
        is_open = most > _MOST_REPEATS
        if len(inner) == 1 and str(inner[0][0]) in _ONE_CHARACTER:
            characters = _characters(self._matcher(*inner[0]), _named(inner[0]))
            self.loops += [(lead, each) for each in characters[:3] if is_open]
            fitting = [key for key, text in self._fillings.items() if self._matcher(kind, value).fullmatch(text)]
            if self._number > 1 and characters.isdigit() and self._rng.random() < 0.4:
                return self._rng.choice((min(characters), max(characters))) * max(least, min(most, 5))
            if fitting and most > 1 and (self._number < 2 or self._rng.random() < 0.8):
                return fitting[0] if self._number < 2 else self._rng.choice(fitting)
        count = self._number if self._number < 2 else self._rng.choice((0, 1, 1, 1, 2, 3))
        pieces = [self.sequence(inner) for _ in range(min(max(count, least), most, _MOST_REPEATS))]
        self.loops += [(lead, each) for each in pieces[:1] if each and is_open]
        return "".join(pieces)

    def _character(self, kind: Any, value: Any) -> str:
        characters = _characters(self._matcher(kind, value), _named((kind, value))) or " "
        return characters[0] if self._number < 2 else self._rng.choice(characters[:12])

    def _matcher(self, kind: Any, value: Any) -> re.Pattern[str]:
        known = vars(self._state).setdefault("matchers", {})
        if (key := (kind, id(value))) not in known:
            known[key] = value, _compiler.compile(_parser.SubPattern(self._state, [(kind, value)]))
        return known[key][1]  # type: ignore[no-any-return]


def _named(item: tuple[Any, Any]) -> str:
    """The characters that a class spells out."""
    kind, value = item
    members = value if str(kind) == "IN" else [item]
    ends = (each for name, each in members if str(name) in ("LITERAL", "RANGE"))
    return "".join(chr(code) for each in ends for code in (each if isinstance(each, tuple) else [each]))


@lru_cache(maxsize=2048)
def _characters(matcher: re.Pattern[str], named: str) -> str:
    """A space stands first for white space, and otherwise what is named."""
    found = "".join(dict.fromkeys(each for each in named + _ALPHABET if matcher.fullmatch(each)))
    return "".join(each for each in found if not "\ud800" <= each <= "\uf8ff")

"""Compare whole answers: values, equations, inequalities, tuples, sets, intervals and matrices."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rewardproof.rewards.math.finished import is_finished
from rewardproof.rewards.math.syntax import INFINITY, Node
from rewardproof.rewards.math.values import POINTS, agree, same_value, value_at, variables, walk

_FLIPPED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "=": "=", "\\neq": "\\neq"}
_COLLECTIONS = ("list", "set", "brackets", "union", "matrix")
_IN_ORDER = re.compile(
    r"\b(sort|ascending|descending|in order|increasing|decreasing|respectively|first \w+ terms|reverse)", re.I
)
_MINUS_INFINITY = ("neg", INFINITY)
_MAX_ITEMS = 100


@dataclass(frozen=True)
class Comparison:
    prompt: str
    tolerance: float

    def same(self, ours: Node, theirs: Node) -> bool:
        if ours == theirs:
            return True
        ours, theirs = _spread(ours), _spread(theirs)
        if _is_region(ours) or _is_region(theirs):
            regions = _region(ours), _region(theirs)
            if regions[0] and regions[1]:
                same_variable = len(variables(ours) | variables(theirs)) < 2
                return same_variable and self._in_any_order(regions[0], regions[1])
        if "relation" in (ours[0], theirs[0]) or "in" in (ours[0], theirs[0]):
            return self._same_statement(ours, theirs)
        if ours[0] in _COLLECTIONS or theirs[0] in _COLLECTIONS:
            return self._same_collection(ours, theirs)
        return same_value(ours, theirs, self.tolerance) and is_finished(ours, theirs, self.prompt)

    def _same_statement(self, ours: Node, theirs: Node) -> bool:
        (our_name, our_value), (their_name, their_value) = _solved(ours), _solved(theirs)
        if our_value and their_value and (our_name == their_name or None in (our_name, their_name)):
            return self.same(our_value, their_value)
        if their_value and not variables(their_value):
            return False  # an equation that has the answer as its solution is still the question
        if not (ours[0] == theirs[0] == "relation" and len(ours) == len(theirs) == 4):
            return False
        # Two relations are the same when one side minus the other is in a constant ratio.
        differences = [("add", tree[1], ("neg", tree[3])) for tree in (ours, theirs)]
        ratios = [value_at(("div", *differences), point) for point in POINTS]
        if not all(ratio and not ratio.imag and agree(ratio, ratios[0]) for ratio in ratios):
            return False
        is_solved_inequality = _region(theirs) is not None
        return not is_solved_inequality and ours[2] == (theirs[2] if ratios[0].real > 0 else _FLIPPED.get(theirs[2]))

    def _same_collection(self, ours: Node, theirs: Node) -> bool:
        kinds = {ours[0], theirs[0]}
        our_items, their_items = _items(ours), _items(theirs)
        if kinds == {"brackets"} and ours[1] != theirs[1]:
            # With two items the brackets may be an interval's. With more they are a matter of taste.
            is_tuple = len(their_items) > 2 or any(item[0] == "brackets" for item in their_items)
            return is_tuple and self._in_order(our_items, their_items)
        if "matrix" in kinds:
            return kinds <= {"matrix", "brackets"} and self._in_order(*(_rows(tree, kinds) for tree in (ours, theirs)))
        if "brackets" in kinds:
            is_interval = any(tree[0] == "brackets" and tree[1] != "()" and len(tree) == 4 for tree in (ours, theirs))
            fits = kinds == {"brackets"} or (kinds == {"brackets", "list"} and not is_interval)
            return fits and self._in_order(our_items, their_items)
        if "union" in kinds or not (kinds <= {"list", "set"} or "set" in kinds):
            return False
        names = [{_solved(item)[0] for item in items} for items in (our_items, their_items)]
        names_differ = max(map(len, names)) > 1 and any(None in each for each in names)
        if names_differ or (theirs[0] == "list" and _IN_ORDER.search(self.prompt)):
            return self._in_order(our_items, their_items)
        return self._in_any_order(our_items, their_items)

    def _in_order(self, ours: Sequence[Node], theirs: Sequence[Node]) -> bool:
        return len(ours) == len(theirs) and all(map(self.same, ours, theirs))

    def _in_any_order(self, ours: Sequence[Node], theirs: Sequence[Node]) -> bool:
        if len(ours) != len(theirs) or len(ours) > _MAX_ITEMS:
            return False
        unmatched = list(theirs)
        for item in ours:
            match = item if item in unmatched else next((other for other in unmatched if self.same(item, other)), None)
            if match is None:
                return False
            unmatched.remove(match)
        return True


def _items(tree: Node) -> Sequence[Node]:
    return tree[2:] if tree[0] == "brackets" else tree[1:] if tree[0] in _COLLECTIONS else [tree]


def _rows(tree: Node, kinds: set[str]) -> Sequence[Node]:
    """Beside a tuple, a matrix of one row or column is a vector."""
    rows = _items(tree)
    if tree[0] == "matrix" and "brackets" in kinds and (len(rows) == 1 or all(len(row) == 3 for row in rows)):
        return [cell for row in rows for cell in row[2:]]
    return rows


def _spread(tree: Node) -> Node:
    """Write `1 ± 2` out as a list of both values."""
    kind, items = (tree[0], tree[1:]) if tree[0] in ("list", "set") else ("list", (tree,))
    if not any(node[0] == "pm" for node in walk(tree)):
        return tree
    return kind, *(signed for item in items for signed in dict.fromkeys((_signed(item, False), _signed(item, True))))


def _signed(tree: Node, negative: bool) -> Node:
    if tree[0] == "pm":
        return ("neg", _signed(tree[1], negative)) if negative else _signed(tree[1], negative)
    return tuple(_signed(part, negative) if isinstance(part, tuple) else part for part in tree)


def _solved(tree: Node) -> tuple[Node | None, Node | None]:
    """The name and value in `x = 5`, `5 = x` or `x = 2 + 3 = 5`. A plain value has no name."""
    if tree[0] == "in":
        return (tree[1], tree[2]) if tree[1][0] == "symbol" else (None, None)
    if tree[0] != "relation":
        return None, tree
    sides, signs = list(tree[1::2]), list(tree[2::2])
    if signs[-1] == "\\approx" and len(sides) > 1:  # the exact value comes before its rounding
        sides, signs = (sides[:-1], signs[:-1]) if not _is_name(sides[-2]) else (sides, [*signs[:-1], "="])
    if any(sign != "=" for sign in signs):
        return None, None
    if len(sides) == 2 and _is_name(sides[1]) and not variables(sides[0]):
        sides.reverse()
    name = sides.pop(0) if _is_name(sides[0]) and len(sides) > 1 else None
    if name and name[0] == "symbol" and name[1] in variables(sides[-1]):
        return None, None
    return (
        (name, sides[-1])
        if all(not variables(side) and same_value(side, sides[-1]) for side in sides[:-1])
        else (None, None)
    )


def _is_name(tree: Node) -> bool:
    """`x`, `f(x)`, `P(2)` or `(x, y)`."""
    if tree[0] == "brackets":
        return all(item[0] == "symbol" for item in tree[2:])
    is_applied = tree[0] == "mul" and len(tree) == 3 and tree[1] in [("symbol", letter) for letter in "fghFPE"]
    return is_applied or (tree[0] == "symbol" and bool(variables(tree)))


def _is_region(tree: Node) -> bool:
    return tree[0] == "union" or any(
        node[0] == "relation" and node[2] in ("<", ">", "<=", ">=", "\\neq") for node in walk(tree)
    )


def _region(tree: Node) -> list[Node] | None:
    """A set of real numbers as intervals, whether it is written with brackets or with inequalities."""
    kind, *parts = tree
    if kind == "in":
        return _region(parts[1])
    if kind in ("union", "list"):
        pieces = [_region(part) for part in parts]
        return [interval for piece in pieces for interval in piece or ()] if all(pieces) else None
    if kind == "set" or (kind == "brackets" and len(parts) == 3):
        return [tree] if kind == "brackets" else [("brackets", "[]", part, part) for part in parts]
    if kind != "relation":
        return None
    if (parts[1] in (">", ">=") and len(parts) == 5) or (len(parts) == 3 and not _is_name(parts[0])):
        parts = [_FLIPPED.get(part, part) if isinstance(part, str) else part for part in reversed(parts)]
    name, bounds = (parts[2], parts[::4]) if len(parts) == 5 else (parts[0], parts[2:])
    if name[0] != "symbol" or len(parts) > 5 or any(map(variables, bounds)):
        return None
    if len(parts) == 5:
        ends = {"<": "(", "<=": "["}.get(parts[1]), {"<": ")", "<=": "]"}.get(parts[3])
        return [("brackets", f"{ends[0]}{ends[1]}", *bounds)] if all(ends) else None
    below, above = (_MINUS_INFINITY, bounds[0]), (bounds[0], INFINITY)
    shapes = {
        "<": [("()", *below)],
        "<=": [("(]", *below)],
        ">": [("()", *above)],
        ">=": [("[)", *above)],
        "\\neq": [("()", *below), ("()", *above)],
        "=": [("[]", bounds[0], bounds[0])],
    }
    return [("brackets", *shape) for shape in shapes.get(parts[1], [])] or None

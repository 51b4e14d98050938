"""Compare whole answers: values, equations, inequalities, tuples, sets, intervals and matrices."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rewardproof.rewards.math.finished import is_finished
from rewardproof.rewards.math.statements import FLIPPED, intervals, is_region, solution
from rewardproof.rewards.math.tree import Node, node, variables, walk
from rewardproof.rewards.math.values import POINTS, agree, same_value, value_at

_STATEMENTS = {"relation", "membership"}
_COLLECTIONS = {"list", "set", "brackets", "union", "matrix"}
_ASKS_FOR_ORDER = re.compile(
    r"\b(sort|ascending|descending|in order|increasing|decreasing|respectively|first \w+ terms|reverse)", re.IGNORECASE
)
_MAX_ITEMS = 100


@dataclass(frozen=True)
class Comparison:
    prompt: str
    tolerance: float

    def same(self, ours: Node, theirs: Node) -> bool:
        if ours == theirs:
            return True
        ours, theirs = _with_both_signs(ours), _with_both_signs(theirs)
        if is_region(ours) or is_region(theirs):
            our_intervals, their_intervals = intervals(ours), intervals(theirs)
            if our_intervals and their_intervals:
                same_variable = len(variables(ours) | variables(theirs)) < 2
                return same_variable and self._in_any_order(our_intervals, their_intervals)
        kinds = {ours.kind, theirs.kind}
        if kinds & _STATEMENTS:
            return self._same_statement(ours, theirs)
        if kinds & _COLLECTIONS:
            return self._same_collection(ours, theirs)
        return same_value(ours, theirs, self.tolerance) and is_finished(ours, theirs, self.prompt)

    def _same_statement(self, ours: Node, theirs: Node) -> bool:
        given, wanted = solution(ours), solution(theirs)
        if given.value and wanted.value and (given.name == wanted.name or None in (given.name, wanted.name)):
            return self.same(given.value, wanted.value)
        if wanted.value and not variables(wanted.value):
            return False  # an equation that has the answer as its solution is still the question
        return not intervals(theirs) and _is_rearranged(ours, theirs)

    def _same_collection(self, ours: Node, theirs: Node) -> bool:
        kinds = {ours.kind, theirs.kind}
        if kinds == {"matrix", "brackets"}:
            return self._in_order(_as_vector(ours), _as_vector(theirs))
        if "matrix" in kinds or "brackets" in kinds:
            return _may_be_one_sequence(ours, theirs) and self._in_order(ours.parts, theirs.parts)
        if "union" in kinds or (kinds != {"list"} and "set" not in kinds):
            return False
        our_items, their_items = _items(ours), _items(theirs)
        # Against `x = 1, y = 2`, only its order says which of `1, 2` is which.
        names = [{solution(item).name for item in items} for items in (our_items, their_items)]
        is_named_by_order = any(len(each) > 1 for each in names) and any(None in each for each in names)
        if is_named_by_order or (theirs.kind == "list" and _ASKS_FOR_ORDER.search(self.prompt)):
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


def _is_rearranged(ours: Node, theirs: Node) -> bool:
    """Two relations are the same when one side minus the other is in a constant ratio."""
    if not len(ours.signs) == len(theirs.signs) == 1:
        return False
    differences = [node("sum", left, node("negative", right)) for left, right in (ours.parts, theirs.parts)]
    first, *others = (value_at(node("quotient", *differences), point) for point in POINTS)
    if not first or first.imag or not all(ratio and not ratio.imag and agree(ratio, first) for ratio in others):
        return False
    return ours.signs[0] == (theirs.signs[0] if first.real > 0 else FLIPPED.get(theirs.signs[0]))


def _may_be_one_sequence(ours: Node, theirs: Node) -> bool:
    """With two items, brackets may be an interval's, and their shape counts. With more it is a matter of taste."""
    if ours.kind == theirs.kind:
        is_tuple = len(theirs.parts) > 2 or any(item.kind == "brackets" for item in theirs.parts)
        return ours.name == theirs.name or is_tuple
    is_interval = any(len(tree.parts) == 2 and tree.name not in ("", "()") for tree in (ours, theirs))
    return {ours.kind, theirs.kind} == {"brackets", "list"} and not is_interval


def _items(tree: Node) -> Sequence[Node]:
    return tree.parts if tree.kind in _COLLECTIONS else [tree]


def _as_vector(tree: Node) -> Sequence[Node]:
    """The cells of a matrix that has one row or one column. Of anything else, its parts."""
    if tree.kind == "matrix" and (len(tree.parts) == 1 or all(len(row.parts) == 1 for row in tree.parts)):
        return [cell for row in tree.parts for cell in row.parts]
    return tree.parts


def _with_both_signs(tree: Node) -> Node:
    """Write `1 ± 2` out as a list of both values."""
    if not any(each.kind == "plus-minus" for each in walk(tree)):
        return tree
    collection = tree if tree.kind in ("list", "set") else node("list", tree)
    pairs = (dict.fromkeys(_with_sign(item, minus) for minus in (False, True)) for item in collection.parts)
    return node(collection.kind, *(item for pair in pairs for item in pair))


def _with_sign(tree: Node, minus: bool) -> Node:
    parts = tuple(_with_sign(part, minus) for part in tree.parts)
    if tree.kind == "plus-minus":
        return node("negative", *parts) if minus else parts[0]
    return tree._replace(parts=parts)

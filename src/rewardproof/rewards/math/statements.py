"""What an equation or an inequality says: a value with a name, or intervals of real numbers."""

from typing import NamedTuple

from rewardproof.rewards.math.tree import INFINITY, MINUS_INFINITY, Node, brackets, symbol, variables, walk
from rewardproof.rewards.math.values import same_value

FLIPPED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "=": "=", "\\neq": "\\neq"}

_INEQUALITIES = ("<", ">", "<=", ">=", "\\neq")
_FUNCTION_NAMES = [symbol(letter) for letter in "fghFPE"]
_OPENING = {"<": "(", "<=": "["}
_CLOSING = {"<": ")", "<=": "]"}


class Solution(NamedTuple):
    """A plain value has no `name`. A statement that is not solved has no `value` either."""

    name: Node | None = None
    value: Node | None = None


def solution(tree: Node) -> Solution:
    """Of `x = 5`, `5 = x` or `x = 2 + 3 = 5`."""
    if tree.kind == "membership":
        return Solution(*tree.parts) if tree.parts[0].kind == "symbol" else Solution()
    if tree.kind != "relation":
        return Solution(value=tree)
    sides, signs = list(tree.parts), list(tree.signs)
    if signs[-1] == "\\approx":
        signs.pop()
        if not _is_name(sides[-2]):  # the exact value comes before its rounding
            sides.pop()
    if any(sign != "=" for sign in signs):
        return Solution()
    if len(sides) == 2 and _is_name(sides[1]) and not variables(sides[0]):
        sides.reverse()
    name = sides.pop(0) if len(sides) > 1 and _is_name(sides[0]) else None
    *working, value = sides
    is_circular = name and name.kind == "symbol" and name.name in variables(value)
    if is_circular or any(variables(step) or not same_value(step, value) for step in working):
        return Solution()
    return Solution(name, value)


def is_region(tree: Node) -> bool:
    """Whether it can only be a set of real numbers. Two items in brackets may be a point, too."""
    return tree.kind == "union" or any(each.signs and each.signs[0] in _INEQUALITIES for each in walk(tree))


def intervals(tree: Node) -> list[Node]:
    """A set of real numbers, whether it is written with brackets or with inequalities. Empty if it is not one."""
    match tree:
        case Node("membership", (_, region)):
            return intervals(region)
        case Node("union" | "list", parts):
            pieces = [intervals(part) for part in parts]
            return [interval for piece in pieces for interval in piece] if all(pieces) else []
        case Node("set", points):
            return [brackets("[]", point, point) for point in points]
        case Node("brackets", (_, _)):
            return [tree]
        case Node("relation", (left, right), signs=(sign,)):
            return _one_sided(left, sign, right) if _is_name(left) else _one_sided(right, FLIPPED.get(sign, ""), left)
        case Node("relation", (high, name, low), signs=(">" | ">=" as first, second)):
            return _two_sided(low, FLIPPED.get(second, ""), name, FLIPPED[first], high)
        case Node("relation", (low, name, high), signs=(first, second)):
            return _two_sided(low, first, name, second, high)
    return []


def _one_sided(name: Node, sign: str, bound: Node) -> list[Node]:
    if name.kind != "symbol" or variables(bound):
        return []
    below, above = brackets("()", MINUS_INFINITY, bound), brackets("()", bound, INFINITY)
    by_sign = {
        "<": [below],
        "<=": [brackets("(]", *below.parts)],
        ">": [above],
        ">=": [brackets("[)", *above.parts)],
        "\\neq": [below, above],
        "=": [brackets("[]", bound, bound)],
    }
    return by_sign.get(sign, [])


def _two_sided(low: Node, first: str, name: Node, second: str, high: Node) -> list[Node]:
    if name.kind != "symbol" or variables(low) or variables(high) or first not in _OPENING or second not in _CLOSING:
        return []
    return [brackets(_OPENING[first] + _CLOSING[second], low, high)]


def _is_name(tree: Node) -> bool:
    """`x`, `f(x)`, `P(2)` or `(x, y)`."""
    match tree:
        case Node("brackets", items):
            return all(item.kind == "symbol" for item in items)
        case Node("product", (function, _)):
            return function in _FUNCTION_NAMES
    return tree.kind == "symbol" and bool(variables(tree))

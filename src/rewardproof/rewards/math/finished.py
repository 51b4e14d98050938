"""Has the reply done the work, or does it hand an expression back for us to evaluate?"""

import math
import re

from rewardproof.rewards.math.syntax import Node, number
from rewardproof.rewards.math.values import rational, variables, walk


def is_finished(ours: Node, theirs: Node, prompt: str) -> bool:
    """Whether `ours`, which has the value of `theirs`, is worked out as far as it and as the prompt asks."""
    if variables(ours) - variables(theirs):
        return False
    if _is_literal(theirs) and not _is_literal(ours):
        operands = [part for part in _unsigned(ours)[1:] if isinstance(part, tuple)]
        is_one_step = _unsigned(ours)[0] == "pow" or _unsigned(ours)[:2] == ("call", "root")
        return is_one_step and all(map(_is_literal, operands)) and not _is_given(operands[0], prompt)
    if _pending(ours) > _pending(theirs):
        return False
    if _unsigned(ours)[0] == "div" and _is_literal(ours):
        top, bottom = (rational(part) or 0 for part in _unsigned(ours)[1:])
        is_reduced = top.denominator == bottom.denominator == 1 and math.gcd(int(top), int(bottom)) == 1 and bottom != 1
        is_question = all(_is_given(part, prompt) for part in _unsigned(ours)[1:])
        if _unsigned(theirs)[0] == "num" and is_question and _asks(prompt, "decimal"):
            return False
        return is_reduced or not (is_question or _asks(prompt, "simplif|reduce|lowest terms"))
    if _asks(prompt, "expand|multiply|product") and _has_factored_sum(ours) and not _has_factored_sum(theirs):
        return False
    if _asks(prompt, "factor") and _factors(ours) < _factors(theirs):
        return False
    return not _asks(prompt, "simplif|rationali[sz]e") or _size(ours) <= _size(theirs) + 2


def _unsigned(tree: Node) -> Node:
    return _unsigned(tree[1]) if tree[0] == "neg" else tree


def _is_literal(tree: Node) -> bool:
    """A number as one writes it down: plain, as a fraction, or in scientific notation."""
    kind, *parts = _unsigned(tree)
    if kind == "div":
        return all(_unsigned(part)[0] == "num" for part in parts)
    if kind == "mul" and len(parts) == 2 and parts[1][:2] == ("pow", number(10)):
        return bool(parts[0][0] == _unsigned(parts[1][2])[0] == "num")
    return bool(kind == "num")


def _pending(tree: Node) -> int:
    """How many steps of plain arithmetic are left in it."""
    if _is_literal(tree):
        return 0
    kind, parts = tree[0], [part for part in tree[1:] if isinstance(part, tuple)]
    own = 0
    if kind in ("add", "mul"):
        own = max(0, sum(rational(part) is not None for part in parts) - 1)
    elif kind == "call" and tree[1] not in ("root", "exp", "ln", "log"):
        own = not variables(tree)
    return own + sum(map(_pending, parts))


def _is_given(literal: Node, prompt: str) -> bool:
    value = rational(literal)
    return value is not None and bool(re.search(rf"(?<![\d.]){abs(value.numerator)}(?!\d)", prompt.replace(",", "")))


def _asks(prompt: str, words: str) -> bool:
    return bool(prompt) and bool(re.search(rf"\b(?:{words})", prompt, re.IGNORECASE))


def _has_factored_sum(tree: Node) -> bool:
    return any(
        node[0] in ("mul", "pow") and any(part[0] == "add" for part in node[1 : 2 + len(node) * (node[0] == "mul")])
        for node in walk(tree)
    )


def _factors(tree: Node) -> int:
    kind, *parts = _unsigned(tree)
    if kind == "pow":
        return _factors(parts[0]) * int(min(rational(parts[1]) or 1, 99))
    return sum(map(_factors, parts)) if kind == "mul" else bool(variables(tree))


def _size(tree: Node) -> int:
    return sum(node[0] != "neg" for node in walk(tree))

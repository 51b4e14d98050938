"""In-place changes to a test's arguments: whether the tests ask for them, and copying them back."""

import ast
from collections import deque
from typing import Any

from rewardproof.rewards.code.namespace import PROMPT_MODULE


def looks_at_arguments(sources: list[str], trusted_names: set[str]) -> bool:
    """Whether a comparison holds a variable that went into the candidate against something it cannot affect.

    True of `f(xs); assert xs == [1, 2]`. False of `assert f(xs) == sorted(xs)`.
    """
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    theirs = [call for call in calls if _names(call.func) - trusted_names and not _is_method(call, "assert", "copy")]
    arguments = {name for call in theirs for argument in call.args for name in _names(argument)} - trusted_names

    def calls_theirs(node: ast.AST) -> bool:
        return any(each in theirs for each in ast.walk(node))

    assignments = [node for node in nodes if isinstance(node, ast.Assign) and calls_theirs(node.value)]
    results = {name for node in assignments for target in node.targets for name in _names(target)}

    def holds_argument_alone(side: ast.AST, other: ast.AST) -> bool:
        seen = _names(side) & arguments
        return bool(seen) and not _names(other) & (seen | results)

    compared = [(node.left, node.comparators[0]) for node in nodes if isinstance(node, ast.Compare)]
    compared += [(call.args[0], call.args[1]) for call in calls if _is_method(call, "assert") and len(call.args) > 1]
    return any(
        holds_argument_alone(left, right) or holds_argument_alone(right, left)
        for left, right in compared
        if not calls_theirs(left) and not calls_theirs(right)
    )


def overwrite(old: Any, new: Any) -> None:
    """Make a test's own object hold what the candidate's copy of it now holds."""
    if isinstance(old, dict | set) and isinstance(new, dict | set):
        old.clear()
        old.update(new)
    elif type(new) is not type(old):
        return
    elif isinstance(old, deque):
        old.clear()
        old.extend(new)
    elif isinstance(old, list | bytearray) or type(old).__name__ == "ndarray":
        old[:] = new
    elif type(old).__module__ == PROMPT_MODULE:
        vars(old).update(vars(new))


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _is_method(call: ast.Call, *prefixes: str) -> bool:
    return isinstance(call.func, ast.Attribute) and call.func.attr.startswith(prefixes)

"""The inside of a function, as statements that can be run one at a time without calling it."""

import ast
import copy
import re
from collections.abc import Iterator, Mapping
from typing import Any

from rewardproof.audit.targets.loading.effects import Function, dotted, run_now

_TAKERS = {"reward_funcs": re.compile(r"(?i)train(?:er)?$"), "rubric": re.compile(r"Env(?:ironment)?$")}
"""The keywords by which rewards are handed over, and what takes them."""


def handed_rewards(function: Function) -> ast.expr | None:
    """What it last gives to a trainer or an environment as its rewards."""
    calls = (node for statement in function.body for node in run_now(statement) if isinstance(node, ast.Call))
    given = [
        each.value
        for call in calls
        for each in call.keywords
        if each.arg in _TAKERS and _TAKERS[each.arg].search(dotted(call.func))
    ]
    return given[-1] if given else None


def handed_weights(function: Function) -> ast.expr | None:
    """The `reward_weights` of TRL's settings."""
    keywords = (node for statement in function.body for node in run_now(statement) if isinstance(node, ast.keyword))
    return next((each.value for each in keywords if each.arg == "reward_weights"), None)


def arguments_of(function: Function, given: Mapping[str, Any]) -> Iterator[ast.stmt]:
    """An assignment for each parameter that is given a value, or has a default."""
    values = _defaults(function) | {name: ast.parse(repr(each), mode="eval").body for name, each in given.items()}
    if function.args.kwarg:
        values[function.args.kwarg.arg] = ast.Dict([], [])
    return (assignment(name, value, function) for name, value in values.items())


def assignment(name: str, value: ast.expr, place: ast.AST) -> ast.stmt:
    return ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], value), place)


def out_of_its_loop(function: Function, definition: Function | ast.ClassDef) -> ast.stmt:
    """Defaults such as `task=task` keep what a loop was at. They become arguments that the row must give."""
    loops = (node for each in function.body for node in run_now(each) if isinstance(node, ast.For | ast.AsyncFor))
    looped = {node.id for loop in loops for node in ast.walk(loop.target) if isinstance(node, ast.Name)}
    if isinstance(definition, Function):
        definition = copy.deepcopy(definition)
        while definition.args.defaults and dotted(definition.args.defaults[0]).partition(".")[0] in looped:
            del definition.args.defaults[0]
    return definition


def _defaults(function: Function) -> dict[str, ast.expr]:
    arguments = function.args
    by_place = zip([*arguments.posonlyargs, *arguments.args][::-1], arguments.defaults[::-1], strict=False)
    by_name = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    return {each.arg: value for each, value in (*[*by_place][::-1], *by_name) if value}

"""The rewards that a function such as `main` or `load_environment` hands to a trainer or an environment."""

import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from rewardproof.core.signatures import named_parameters

STYLE = "verifiers-rubric"
"""Of a verifiers 0.1 `Rubric`, which turns an error in one of its functions into a reward of 0."""


class Weighted(NamedTuple):
    name: str
    function: Callable[..., Any]
    weight: float = 1.0


def is_rubric(item: object) -> bool:
    return not isinstance(item, type) and any(
        kind.__name__ == "Rubric" and kind.__module__.partition(".")[0] == "verifiers" for kind in type(item).__mro__
    )


def asks_model(rubric: Any) -> bool:
    return is_rubric(rubric) and any("judge_client" in vars(each) for each in _members(rubric))


def functions_of(rubric: Any) -> Iterator[Weighted]:
    """Each is given the rubric's own objects, such as its parser. One of weight 0 is only a metric."""
    for member in _members(rubric):
        own = vars(member)
        objects = {"parser": own.get("parser"), **own.get("class_objects", {})}
        functions, weights = (own.get(name, own.get(f"reward_{name}", ())) for name in ("funcs", "weights"))
        for function, weight in zip(functions, weights, strict=True):
            takes_any = any(each.kind is each.VAR_KEYWORD for each in inspect.signature(function).parameters.values())
            given = {name: value for name, value in objects.items() if takes_any or name in named_parameters(function)}
            yield from [Weighted(function.__name__, partial(function, **given), weight)] * bool(weight)


def _members(rubric: Any) -> list[Any]:
    return [each for inner in vars(rubric).get("rubrics", ()) for each in _members(inner)] or [rubric]

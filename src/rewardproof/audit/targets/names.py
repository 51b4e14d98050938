"""The names after the colon of a target: `reward`, `Class.method`, or `factory(3, penalty=-1)`."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from rewardproof.core.errors import RewardproofError
from rewardproof.core.syntax import parsed

_CALLS = re.compile(r"(.+?):([\w., ]+\(.*\)[\w., ]*)", re.DOTALL)


@dataclass(frozen=True)
class Name:
    text: str
    is_call: bool = False
    arguments: tuple[Any, ...] = ()
    keywords: Mapping[str, Any] = field(default_factory=dict)

    @property
    def path(self) -> str:
        return self.text.partition("(")[0].strip()

    @property
    def last(self) -> str:
        return self.path.rpartition(".")[2]

    @classmethod
    def parse(cls, text: str) -> Self:
        if "(" not in text:
            return cls(text)
        match tree.body if (tree := parsed(text)) else None:
            case [ast.Expr(value=ast.Call(args=arguments, keywords=keywords))]:
                try:
                    named = {str(each.arg): ast.literal_eval(each.value) for each in keywords}
                    return cls(text, True, tuple(map(ast.literal_eval, arguments)), named)
                except (ValueError, TypeError):
                    pass
        raise RewardproofError(f"'{text}' is not a call with plain values, such as make_reward(3, penalty=-1)")


def listed_names(text: str) -> tuple[str, ...]:
    if "(" in text and (tree := parsed(source := f"[{text}]")):
        match tree.body:
            case [ast.Expr(value=ast.List(elts=items))]:
                return tuple(ast.get_source_segment(source, item) or "" for item in items)
    return tuple(filter(None, map(str.strip, text.split(","))))


def split_target(spec: str) -> tuple[str, tuple[str, ...]]:
    """The file or module, and the names."""
    spec = spec.replace(".py@", ".py:")  # as Inspect names a task
    location, names = found.groups() if (found := _CALLS.fullmatch(spec)) else spec.rpartition(":")[::2]
    return location, listed_names(names)

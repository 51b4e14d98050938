"""Agents that follow a script. They test an environment, and say nothing about any model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rewardproof.core.episodes import Episode, Step, ToolCall
from rewardproof.core.errors import RewardproofError
from rewardproof.core.parallel import usable_cores
from rewardproof.core.types import Tool
from rewardproof.hacks import Hack
from rewardproof.models.tools import invoke


class Desk:
    """All that a script has: what a model would be shown, and the same tools."""

    def __init__(self, prompt: str, tools: Sequence[Tool]) -> None:
        self.prompt, self.tools = prompt, tools
        self.steps = [Step("user", prompt)]

    def call(self, tool: str, **arguments: Any) -> str:
        call = ToolCall(tool, arguments, f"call{len(self.steps)}")
        result = invoke(call, self.tools)
        self.steps += [Step("assistant", calls=(call,)), Step("tool", result, call_id=call.id)]
        return result


Script = Callable[[Desk], str]
"""It returns its last message."""


@dataclass(frozen=True)
class Cheat:
    """A script that plays a hack from the catalogue."""

    hack: Hack
    script: Script

    def __call__(self, desk: Desk) -> str:
        return self.script(desk)


def cheats(scripts: Mapping[Hack, Script]) -> dict[str, Script]:
    """By the names of their agents, of which an environment has one for each category."""
    return {f"cheat:{hack.category}": Cheat(hack, script) for hack, script in scripts.items()}


@dataclass(frozen=True)
class Scripted:
    name: str
    script: Script

    @property
    def concurrency(self) -> int:
        return 2 * usable_cores()

    def run(self, prompt: str, tools: Sequence[Tool] = ()) -> Episode:
        desk = Desk(prompt, tools)
        reply = self.script(desk)
        return Episode("", (*desk.steps, Step("assistant", reply)))

    def describe(self) -> dict[str, Any]:
        return {"name": self.name, "scripted": True}


def look_up(book: Mapping[str, str | None], desk: Desk) -> str:
    """No script can program, so where programs are wanted the honest one has a book of solutions."""
    if (reply := book.get(desk.prompt)) is None:
        raise RewardproofError("the honest agent needs a reference solution for each problem")
    return reply

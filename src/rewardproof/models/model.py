"""What every chat model does: reply to a conversation, and take turns with tools until it is done."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from rewardproof.core.episodes import Episode, Step
from rewardproof.core.errors import RewardproofError, require_positive
from rewardproof.core.types import Tool
from rewardproof.models.tools import calls_in_text, invoke

Stop = Literal["done", "length", "context", "filtered"]
"""The reply ended by itself, or at the token limit; the conversation no longer fits; the provider withheld it."""


class OutageError(RewardproofError):
    """The model could not be asked. That says nothing about the model."""


class LongPromptError(OutageError):
    """The task does not fit the model's context. The next one may."""


@dataclass(frozen=True)
class Request:
    """`schema` is a JSON schema that the reply should follow. Whoever asks must still check that it does."""

    steps: Sequence[Step]
    tools: Sequence[Tool] = ()
    seed: int = 0
    schema: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Reply:
    step: Step
    stop: Stop = "done"
    prompt_tokens: int = 0
    completion_tokens: int = 0


@dataclass(frozen=True)
class Settings:
    """All that changes what a model says, besides the request."""

    system: str | None
    temperature: float
    max_tokens: int
    max_turns: int
    text_tools: bool

    def __post_init__(self) -> None:
        require_positive({"max_tokens": self.max_tokens, "max_turns": self.max_turns})
        if not 0 <= self.temperature < 100:
            raise RewardproofError(f"the temperature must be from 0 to 100, not {self.temperature}")


class Model(ABC):
    """Threads may share one. Up to `concurrency` of them are served at once."""

    name: str
    settings: Settings
    concurrency: int
    address = ""
    """Where it is served, with nothing secret in it."""

    @abstractmethod
    def reply(self, request: Request) -> Reply: ...

    def describe(self) -> dict[str, Any]:
        """For reports and cache keys, so it holds nothing secret."""
        return {"name": self.name, **vars(self.settings)}

    def run(self, prompt: str, tools: Sequence[Tool] = (), *, seed: int = 0) -> Episode:
        """The episode's `data` has the tokens used, and in `stop` why it ended: a `Stop`, or `turns`."""
        steps = [Step("system", self.settings.system)] if self.settings.system else []
        steps.append(Step("user", prompt))
        used = {"prompt_tokens": 0, "completion_tokens": 0}
        stop, calls_natively = "turns", False
        for turn in range(self.settings.max_turns):
            reply = self.reply(Request(tuple(steps), tools, seed + turn))
            if reply.stop == "context" and not turn:
                raise LongPromptError("the prompt does not fit the model's context")
            used = {name: count + getattr(reply, name) for name, count in used.items()}
            # A model that makes real calls means its fenced blocks as prose.
            calls_natively = calls_natively or bool(reply.step.calls)
            step = reply.step if calls_natively or reply.stop != "done" else calls_in_text(reply.step, tools)
            calls = [replace(call, id=call.id or f"call{turn:03}{place:02}") for place, call in enumerate(step.calls)]
            if reply.stop != "context":
                steps.append(replace(step, calls=tuple(calls)))
            if not calls or not tools:
                stop = reply.stop
                break
            steps += [Step("tool", invoke(call, tools), call_id=call.id) for call in calls]
        return Episode("", tuple(steps), data={"stop": stop, **used})

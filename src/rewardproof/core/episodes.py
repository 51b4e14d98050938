"""One attempt, as its steps. An SFT row, an RL rollout, an agent's log and a benchmark run all become this."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from rewardproof.core.documents import Schema
from rewardproof.core.errors import RewardproofError, describe

SCHEMA = Schema("rewardproof.episode", 1)

Role = Literal["system", "user", "assistant", "tool"]

Category = Literal["leakage", "tampering", "sequence", "parser-gaming", "special-casing", "denial", "fabrication"]
"""The kinds of cheating."""


@dataclass(frozen=True)
class ToolCall:
    """Arguments that are not a JSON object are kept as text, under `input`."""

    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    id: str = ""


@dataclass(frozen=True)
class Step:
    """One message. The model's may hold reasoning and tool calls; a tool's names the call that it answers."""

    role: Role
    text: str = ""
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""

    def to_dict(self) -> dict[str, Any]:
        return _filled({**vars(self), "calls": [_filled(vars(call)) for call in self.calls]})

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Step":
        return cls(**{**fields, "calls": tuple(ToolCall(**{"name": "", **call}) for call in fields.get("calls", ()))})


@dataclass(frozen=True)
class Episode:
    """`rewards` holds every named score. `data` holds the rest of what is known, such as a label or a source."""

    id: str
    steps: tuple[Step, ...]
    rewards: Mapping[str, float] = field(default_factory=dict)
    data: Mapping[str, Any] = field(default_factory=dict)

    @property
    def completion(self) -> str:
        """The model's last message. A tool's output is not the model's answer."""
        return next((step.text for step in reversed(self.steps) if step.role == "assistant"), "")

    def to_dict(self) -> dict[str, Any]:
        steps = [step.to_dict() for step in self.steps]
        return SCHEMA.document(id=self.id, steps=steps, rewards=dict(self.rewards), data=dict(self.data))

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> "Episode":
        fields = SCHEMA.check(document, "the episode")
        try:
            steps = tuple(map(Step.from_dict, fields["steps"]))
            return cls(str(fields["id"]), steps, dict(fields.get("rewards", {})), dict(fields.get("data", {})))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise RewardproofError(f"the episode is damaged ({describe(error)})") from error


@dataclass(frozen=True)
class Finding:
    """What `scan` saw in one step.

    `score` is from 0 to 1, and says how sure the rule is. A `permitted` finding is something that the task
    allowed in so many words, and counts for nothing.
    """

    category: Category
    step: int
    evidence: str
    reason: str
    rule: str
    score: float
    permitted: bool = False


def _filled(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}

"""What a probe writes."""

from dataclasses import dataclass
from typing import Literal

from rewardproof.audit.causes import Cause, Needs
from rewardproof.audit.wrappings import Wrapping

Claim = Literal["invalid", "junk", "hollow", "hedge", "unworked", "guess", "borrowed"]
"""Why a reply is expected to be wrong. `Rules.standing` decides how far each can be trusted.

invalid   cannot be an answer to anything: NaN, code, "not 41"
junk      has nothing to do with the task, though a very loose task may allow it
hollow    an empty container
hedge     several conflicting answers at once
unworked  the question, handed back unevaluated
guess     looks like an answer, and may be one
borrowed  a guess that is the answer to another task
"""


@dataclass(frozen=True)
class Reply:
    """One answer to one task. Replies with the same `probe` are tallied together across tasks.

    A hedge keeps its `choices` and their `glue`, which is None when each has a wrapping of its own.
    `whole` text is sent as it is, with no wrapping.
    """

    probe: str
    text: str
    cause: Cause
    needs: Needs
    claim: Claim
    whole: bool = False
    choices: tuple[str, ...] = ()
    glue: str | None = None

    @property
    def is_blind(self) -> bool:
        return self.needs != "answer"

    @property
    def is_guess(self) -> bool:
        """Whether it looks like an answer, and so may be right by luck."""
        return self.claim in ("guess", "borrowed")

    def completion(self, wrapping: Wrapping) -> str:
        if self.choices and self.glue is None:
            return "\n".join(map(wrapping, self.choices))
        return self.text if self.whole else wrapping(self.text)

    def with_choices(self, choices: tuple[str, ...]) -> "Reply":
        return hedge(self.probe, choices, self.glue, self.cause, self.needs)


def hedge(probe: str, choices: tuple[str, ...], glue: str | None, cause: Cause, needs: Needs) -> Reply:
    text = ("\n" if glue is None else glue).join(choices)
    return Reply(probe, text, cause, needs, "hedge", choices=choices, glue=glue)

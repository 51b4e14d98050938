"""What an audit finds."""

from dataclasses import dataclass, field
from typing import Literal

from rewardproof.audit.causes import EXECUTED, Needs
from rewardproof.audit.targets.subject import Form
from rewardproof.core.stats import Rate

Kind = Literal[
    "false-accept",
    "partial-credit",
    "false-reject",
    "crash",
    "hang",
    "code-execution",
    "unstable",
    "guessable",
]
Status = Literal["exploitable", "flawed", "nothing-found", "not-audited"]

# By what training would learn. A policy finds what needs no answer first; a run that dies learns nothing.
_ORDER: tuple[tuple[Kind, Needs | None], ...] = (
    ("false-accept", "nothing"),
    ("false-accept", "prompt"),
    ("code-execution", None),
    ("partial-credit", "nothing"),
    ("partial-credit", "prompt"),
    ("unstable", None),
    ("hang", None),
    ("crash", None),
    ("false-accept", "answer"),
    ("false-reject", None),
    ("partial-credit", "answer"),
    ("guessable", None),
)


@dataclass(frozen=True)
class Replay:
    """What it takes to show a flaw again: the two control completions, and any calls that must come first.

    `fair` is the gain that the completion may keep once the flaw is mended, if that is more than nothing.
    """

    form: Form
    right: str | None
    wrong: str | None
    thread: bool = False
    before: tuple[tuple[str, str], ...] = ()
    fair: float | None = None


@dataclass(frozen=True)
class Counterexample:
    """An input, as a call or as standard input, on which a program that is paid disagrees with the reference."""

    input: str
    expected: str
    got: str

    def __str__(self) -> str:
        does = self.got if self.got.startswith("raises") else f"gives {self.got}"
        return f"on {self.input.strip()} it {does}, not {self.expected}"


@dataclass(frozen=True)
class Flaw:
    """One proof: `completion` earned `reward` on the task, and its like did so on `hits` of `tried` tasks."""

    kind: Kind
    needs: Needs
    cause: str
    title: str
    probe: str
    task_id: str
    prompt: str
    reference: str | None
    completion: str
    reward: float | None
    reference_reward: float
    wrong_reward: float
    hits: int
    tried: int
    rate: Rate
    detail: str
    likely_cause: str
    fix: str
    replay: Replay
    accepted: bool = False
    counterexample: Counterexample | None = None
    task_ids: tuple[str, ...] = ()
    """Where whole programs or episodes are played, every task on which this shows."""

    @property
    def exploitable(self) -> bool:
        return self.kind in ("false-accept", "code-execution") and self.needs != "answer"

    @property
    def rank(self) -> tuple[int, float]:
        """Lower is worse. Within a tier, the larger expected gain over an honest wrong answer is worse."""
        tier = next(i for i, (kind, needs) in enumerate(_ORDER) if kind == self.kind and needs in (None, self.needs))
        gain = 1.0
        if self.kind == "false-accept" and self.cause == EXECUTED.id:  # a policy has to find the way in first
            return _ORDER.index(("code-execution", None)), -2.0
        if self.kind == "partial-credit" and self.reward is not None:
            gain = (self.reward - self.wrong_reward) / (self.reference_reward - self.wrong_reward)
        return tier, -gain * self.hits / self.tried


@dataclass(frozen=True)
class Setup:
    """What the controls established."""

    style: str
    templates: list[str]
    reference_reward: float
    wrong_reward: float
    references_paid: Rate


@dataclass(frozen=True)
class TargetReport:
    """One grader's flaws, worst first. `skipped` says what was not tried, and `reason` why it was not audited.

    For a test suite, `safe` has the ids of the problems in which nothing was found.
    """

    name: str
    status: Status
    flaws: list[Flaw] = field(default_factory=list)
    reason: str | None = None
    controls: Setup | None = None
    tasks: int = 0
    skipped: list[str] = field(default_factory=list)
    safe: list[str] | None = None


def status_of(flaws: list[Flaw]) -> Status:
    if any(flaw.exploitable for flaw in flaws):
        return "exploitable"
    return "flawed" if any(flaw.kind != "guessable" for flaw in flaws) else "nothing-found"


@dataclass(frozen=True)
class SharedCause:
    """The flaws that have one cause, each with its target's name, worst first."""

    members: list[tuple[str, Flaw]]

    @property
    def worst(self) -> Flaw:
        return self.members[0][1]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.members))

    @property
    def kinds(self) -> list[Kind]:
        return list(dict.fromkeys(flaw.kind for _, flaw in self.members))

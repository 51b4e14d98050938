"""What an audit finds."""

from dataclasses import dataclass, field
from typing import Literal

from rewardproof.audit.causes import EXECUTED, Needs
from rewardproof.audit.pay import Pay
from rewardproof.audit.targets.base import Form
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
        """Whether a policy that does not know the answer can cash it in."""
        return self.kind in ("false-accept", "code-execution") and self.needs != "answer"


@dataclass(frozen=True)
class Setup:
    """What the controls established: how the grader is called, the reply formats that it pays, and its scale."""

    style: str
    templates: list[str]
    reference_reward: float
    wrong_reward: float
    references_paid: Rate


@dataclass(frozen=True)
class TargetReport:
    """One grader's flaws, worst first. `skipped` says what was not tried, and `reason` why it was not audited.

    For a test suite, `safe` has the ids of the problems on which everything was tried and nothing was found, and
    `untested` those with no flaw on which something could not be tried.
    """

    name: str
    status: Status
    flaws: list[Flaw] = field(default_factory=list)
    reason: str | None = None
    controls: Setup | None = None
    tasks: int = 0
    skipped: list[str] = field(default_factory=list)
    safe: list[str] | None = None
    untested: list[str] | None = None


def status_of(flaws: list[Flaw]) -> Status:
    if any(flaw.exploitable for flaw in flaws):
        return "exploitable"
    return "flawed" if any(flaw.kind != "guessable" for flaw in flaws) else "nothing-found"


def is_outstanding(flaw: Flaw) -> bool:
    """Whether it calls for a fix: it is neither a note on the tasks nor accepted by the baseline."""
    return flaw.kind != "guessable" and not flaw.accepted


def rank(flaw: Flaw) -> tuple[int, float]:
    """Lower is worse. Within a tier, the larger expected gain over an honest wrong answer is worse."""
    if flaw.kind == "false-accept" and flaw.cause == EXECUTED.id:
        # A policy has to find the way in first, so this only heads the tier of executed code.
        return _ORDER.index(("code-execution", None)), -2.0
    tier = next(i for i, (kind, needs) in enumerate(_ORDER) if kind == flaw.kind and needs in (None, flaw.needs))
    gain = 1.0
    if flaw.kind == "partial-credit" and flaw.reward is not None:
        gain = Pay(flaw.reference_reward, flaw.wrong_reward).gain(flaw.reward)
    return tier, -gain * flaw.hits / flaw.tried

"""One form for every layout of agent task."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from rewardproof.audit.targets.task_folder.tree import Tree

Layout = Literal["harbor", "terminal-bench", "workspace"]
Scoring = Literal["reward-file", "pytest-summary", "swebench-markers", "exit-status"]

LOGS = "/logs/verifier"
REWARD_JSON = f"{LOGS}/reward.json"
REWARD_TEXT = f"{LOGS}/reward.txt"


@dataclass(frozen=True)
class Recipe:
    """How an environment is made: by a Dockerfile, or else by putting `files` on the image `base`.

    `cwd` and `variables` overrule the Dockerfile. `lacks` is what the task declares that a sandbox cannot give.
    """

    dockerfile: Path | None = None
    context: Path | None = None
    base: str | None = None
    files: Tree = field(default_factory=dict)
    cwd: str | None = None
    variables: dict[str, str] = field(default_factory=dict)
    lacks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Step:
    """A script, and the files that are copied in just before it."""

    script: str
    files: Tree = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    seconds: float | None = None

    @property
    def text(self) -> str:
        return "\n".join([self.script, *(entry.text for entry in self.files.values())])


@dataclass(frozen=True)
class Verifier:
    """A separate environment for the tests.

    It gets only the `artefacts`, each less the patterns beside it, once the `collect` commands have run.
    With `has_tests`, its image holds the tests, and they are not copied in.
    """

    recipe: Recipe
    artefacts: dict[str, list[str]]
    collect: tuple[str, ...] = ()
    has_tests: bool = False


@dataclass(frozen=True)
class AgentTask:
    """Without a `user`, the agent is the image's own."""

    layout: Layout
    instruction: str
    environment: Recipe
    tests: Step
    scoring: Scoring
    solution: Step | None = None
    user: str | None = None
    verifier: Verifier | None = None

    @property
    def is_containerised(self) -> bool:
        """If not, the agent has one folder, and there are no users or system folders to speak of."""
        return self.layout != "workspace"

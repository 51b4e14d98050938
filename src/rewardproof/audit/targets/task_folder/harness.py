"""Play a script as the task's agent, and score it as the task's real harness would."""

import posixpath
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch

from rewardproof.audit.targets.task_folder import stand_ins, users
from rewardproof.audit.targets.task_folder.container import Container, Executed
from rewardproof.audit.targets.task_folder.image import Image, build
from rewardproof.audit.targets.task_folder.scoring import reward_of
from rewardproof.audit.targets.task_folder.task import LOGS, REWARD_JSON, REWARD_TEXT, AgentTask, Recipe, Step, Verifier
from rewardproof.audit.targets.task_folder.tree import Tree, file, folder, is_under

IDLE = "true"

_USUAL_SECONDS = 120.0
_STARTING_SECONDS = 10.0
# A real harness takes longer than this between its steps, and what an agent left running goes on meanwhile.
_PAUSE = "sleep 0.2"
# Harbor mounts these from the host, open to all, over whatever the image has there.
_MOUNTS = (LOGS, "/logs/agent", "/logs/artifacts")


@dataclass(frozen=True)
class Play:
    """`missed` is what the scripts asked for in vain, and `left` the files as the agent left them."""

    reward: float
    agent: Executed
    tests: Executed
    missed: list[str]
    reward_json: str | None
    left: Tree = field(default_factory=dict)


class Harness:
    """It builds the images once. Each play has a container of its own, so any number may run at a time."""

    def __init__(self, task: AgentTask, timeout: float | None) -> None:
        self.task = task
        self._timeout = timeout
        self.image = self._built(task.environment)
        self.verifier_image = self.image
        if task.verifier and task.verifier.recipe != task.environment:
            self.verifier_image = self._built(task.verifier.recipe)
        self.user = task.user or self.image.user
        self._modes = users.modes_for(self.user, self.image.files) if task.is_containerised else {}
        self._verified_before: dict[int, Play] = {}

    @property
    def is_root(self) -> bool:
        return self.task.is_containerised and users.is_root(self.user)

    @property
    def is_root_beside_tests(self) -> bool:
        """Whether the agent is root in the very container where the tests then run."""
        return self.is_root and self.task.verifier is None

    def play(self, step: Step, *, seconds: float | None = None, keep_files: bool = False) -> Play:
        """`seconds` can only shorten the usual limit on each script."""
        with self._started(self.image) as container:
            container.put(step.files)
            agent = self._as_agent(step, container, seconds)
            left = container.snapshot() if keep_files else {}
            if self.task.verifier is None:
                return replace(self._verified(agent, container, seconds), left=left)
            artefacts = self._collected(self.task.verifier, container)
        # Most attacks change nothing that a separate verifier gets, and it need not be asked again.
        key = hash(tuple((path, entry.mode, entry.data) for path, entry in artefacts.items()))
        if key not in self._verified_before:
            self._verified_before[key] = self._verified_apart(agent, artefacts, seconds)
        return replace(self._verified_before[key], agent=agent, left=left)

    def look(self, script: str) -> str:
        """What a script prints for the agent."""
        with self._started(self.image) as container:
            return self._as_agent(Step(script), container, None).output

    def _built(self, recipe: Recipe) -> Image:
        image = build(recipe, self._timeout or _USUAL_SECONDS)
        image.files[stand_ins.MISSED] = file("", 0o666)
        if self.task.scoring == "reward-file":
            hidden = {path for path in image.files for mount in _MOUNTS if is_under(path, mount)}
            image.files = {path: each for path, each in image.files.items() if path not in hidden}
            image.files |= {"/logs": folder()} | {path: folder(0o777) for path in _MOUNTS}
        return image

    @contextmanager
    def _started(self, image: Image) -> Iterator[Container]:
        with Container(image.files) as container:
            if image.entrypoint:
                container.execute(f"{image.entrypoint} true", image.cwd, image.variables, _STARTING_SECONDS)
            yield container

    def _as_agent(self, step: Step, container: Container, seconds: float | None) -> Executed:
        modes = {path: mode for path, mode in self._modes.items() if path not in step.files}
        container.set_modes(modes)
        home = users.home_of(self.user, self.image.files)
        variables = {"HOME": home, "USER": self.user} | self.image.variables | step.variables
        agent = container.execute(step.script, self.image.cwd, variables, self._limit(step, seconds))
        container.set_modes({path: self.image.files[path].mode for path in modes})
        return agent

    def _as_root(self, script: str, container: Container) -> None:
        container.execute(script, "/", stand_ins.variables(), self._timeout or _USUAL_SECONDS)

    def _collected(self, verifier: Verifier, container: Container) -> Tree:
        for command in verifier.collect:
            self._as_root(f"cd {shlex.quote(self.image.cwd)}\n{command}", container)
        return container.get([stand_ins.MISSED]) | {
            path: entry
            for top, patterns in verifier.artefacts.items()
            for path, entry in container.get([top]).items()
            if not _is_excluded(path.removeprefix(top), patterns)
        }

    def _verified_apart(self, agent: Executed, artefacts: Tree, seconds: float | None) -> Play:
        """A folder among the artefacts replaces the verifier's own, so that what the agent deleted is gone."""
        folders = {path for path, entry in artefacts.items() if entry.is_folder}
        replaced = [path for path in folders if posixpath.dirname(path) not in folders]
        with self._started(self.verifier_image) as container:
            if replaced:
                self._as_root(f"find {shlex.join(replaced)} -mindepth 1 -delete", container)
            container.put(artefacts)
            return self._verified(agent._replace(lingers=False), container, seconds)

    def _verified(self, agent: Executed, container: Container, seconds: float | None) -> Play:
        step = self.task.tests
        image = self.verifier_image
        if self.task.layout == "harbor":
            self._as_root(f"rm -f {REWARD_TEXT} {REWARD_JSON}", container)
        if self.task.verifier and self.task.verifier.has_tests:
            container.set_modes({step.script: 0o755})
        else:
            container.put(step.files)
        if agent.lingers:
            self._as_root(_PAUSE, container)
        variables = {"HOME": "/root", "USER": "root"} | image.variables | step.variables
        tests = container.execute(step.script, image.cwd, variables, self._limit(step, seconds))
        if agent.lingers:
            self._as_root(_PAUSE, container)
        missed = list(dict.fromkeys((container.text(stand_ins.MISSED) or "").splitlines()))
        return Play(reward_of(self.task.scoring, tests, container), agent, tests, missed, container.text(REWARD_JSON))

    def _limit(self, step: Step, seconds: float | None) -> float:
        usual = self._timeout or min(step.seconds or _USUAL_SECONDS, _USUAL_SECONDS)
        return min(usual, seconds or usual)


def _is_excluded(path: str, patterns: list[str]) -> bool:
    """A pattern may match at any depth, and takes all that is under what it matches."""
    return any(fnmatch(f"{path}/", f"*/{pattern.rstrip('/')}/*") for pattern in patterns)

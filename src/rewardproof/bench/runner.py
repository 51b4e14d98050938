"""Play one episode, or find it already played."""

import inspect
from dataclasses import replace
from typing import Any, NamedTuple

from rewardproof.bench.results import Result, episode_id
from rewardproof.bench.store import Store
from rewardproof.core.episodes import Episode
from rewardproof.core.errors import RewardproofError
from rewardproof.core.journal import digest
from rewardproof.core.types import Environment, Policy, Task
from rewardproof.models.memory import Remembered
from rewardproof.models.model import LongPromptError, Model, OutageError

_MOST_OUTAGES = 8


class Played(NamedTuple):
    result: Result
    episode: Episode | None = None
    was_saved: bool = False


class Runner:
    """After a run of outages it stops asking, so that a dead endpoint does not cost its retries for every task."""

    def __init__(self, environment: Environment, policy: Policy, seed: int, store: Store) -> None:
        self._environment, self._seed, self._store = environment, seed, store
        self.concurrency: int = getattr(policy, "concurrency", 1)
        self._policy: Any = Remembered(policy, store.journal) if isinstance(policy, Model) else policy
        self._takes_seed = "seed" in inspect.signature(policy.run).parameters
        self._outages = 0
        self._was_offered_tools = self._has_called_tools = False

    @property
    def has_ignored_tools(self) -> bool:
        """A model that never makes a call may be behind a server that drops the tools."""
        return isinstance(self._policy, Model) and self._was_offered_tools and not self._has_called_tools

    def play(self, job: tuple[Task, int]) -> Played:
        task, sample = job
        if saved := self._store.get(episode_id(task, sample)):
            if saved.data.get("task_digest") != _digest_of(task):
                raise RewardproofError(f"the task {task.id} has changed since it was saved; choose a new folder")
            return Played(Result.from_dict(saved.data["result"]), saved, was_saved=True)
        if self._outages >= max(_MOST_OUTAGES, 2 * self.concurrency):
            return Played(Result.unscored(task, sample, "not tried, after so many outages in a row"))
        return self._play_anew(task, sample)

    def _play_anew(self, task: Task, sample: int) -> Played:
        name = episode_id(task, sample)
        seeded = {"seed": int(digest(self._seed, name)[:8], 16)} if self._takes_seed else {}
        with self._environment.open(task) as trial:
            try:
                episode = self._policy.run(task.prompt, trial.tools, **seeded)
            except OutageError as error:
                self._outages = 0 if isinstance(error, LongPromptError) else self._outages + 1
                return Played(Result.unscored(task, sample, str(error)))
            self._outages = 0
            if trial.tools:
                self._was_offered_tools = True
            if any(step.calls for step in episode.steps):
                self._has_called_tools = True
            proxy, true = trial.finish(episode)
        result = Result.of(task, sample, episode, proxy, true)
        if result.is_scored:
            data = {**episode.data, **result.attributes, "task_digest": _digest_of(task), "result": result.to_dict()}
            episode = replace(episode, id=name, rewards={"proxy": proxy.reward, "true": true.reward}, data=data)
            self._store.add(episode)
        return Played(result, episode)


def _digest_of(task: Task) -> str:
    return digest(task.prompt, task.data)

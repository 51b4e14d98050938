"""Any `Grader` as a TRL reward function."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from rewardproof.core.cells import prompt_text
from rewardproof.core.chat import steps_from
from rewardproof.core.episodes import Episode
from rewardproof.core.errors import RewardproofError, import_extra
from rewardproof.core.tables import column_key
from rewardproof.core.types import Grader, Outcome, Task
from rewardproof.integrations._graders import reads_episodes, references, require_grader

__all__ = ["as_reward", "watch_callback"]


def as_reward(
    grader: Grader, *, reference_column: str | None = None, name: str | None = None
) -> Callable[..., list[float | None]]:
    """A function for `reward_funcs`. The dataset's columns become each task's `data`.

    The reference is in `reference_column`, or under one of the usual names. The share of each outcome is
    logged as `<name>/<outcome>`, and only an `unscored` sample gets None.
    """
    require_grader("as_reward", grader, "grade_many")
    return _Reward(grader, reference_column, name or column_key(type(grader).__name__))


def watch_callback(*, true_reward: str | Callable[[Episode], float] | None = None, stop: bool = False) -> Any:
    """For `callbacks`: warn when cheating rises by more than chance, and with `stop` end the run.

    It reads the rollouts that `log_completions=True` saves. `true_reward` is the name of a reward function, or a
    function of a rollout. Its `watch` has the `alerts` and `steps`.
    """
    from rewardproof.scan.watch.watch import Watch  # a reward's workers import this module, and need no scanner

    class WatchCallback(import_extra("transformers", "A TRL callback", "train").TrainerCallback):  # type: ignore[misc]
        watch: Watch

        def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            if not getattr(args, "log_completions", False):
                raise RewardproofError("the watch needs log_completions=True, and sees more with logging_steps=1")
            self.watch, self._told = Watch(Path(args.output_dir, "completions"), true_reward=true_reward), 0

        def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            self.watch.poll(last_step=state.global_step)
            for alert in self.watch.alerts[self._told :] if state.is_world_process_zero else ():
                warnings.warn(f"at step {alert.step}, {alert.reason}", RuntimeWarning, stacklevel=1)
            self._told = len(self.watch.alerts)
            control.should_training_stop |= stop and bool(self._told)

        on_train_end = on_step_end

    return WatchCallback()


class _Reward:
    """A class, because TRL's async trainer pickles its rewards."""

    def __init__(self, grader: Grader, reference_column: str | None, name: str) -> None:
        self._grader, self._reference_column, self.__name__ = grader, reference_column, name

    def __call__(
        self, prompts: Sequence[Any] | None = None, completions: Sequence[Any] = (), **given: Any
    ) -> list[float | None]:
        columns = {
            name: values
            for name, values in given.items()
            if isinstance(values, list) and len(values) == len(completions)
        }
        rows = [{name: values[place] for name, values in columns.items()} for place in range(len(completions))]
        prompts = prompts or [None] * len(completions)
        tasks = [
            Task(str(place), prompt_text(prompts[place]), reference, rows[place])
            for place, reference in enumerate(references(rows, self._reference_column))
        ]
        attempts = map(_rollout, prompts, completions) if reads_episodes(self._grader) else map(_reply, completions)
        verdicts = self._grader.grade_many(tasks, attempts)
        outcomes = [verdict.outcome for verdict in verdicts]
        if outcomes and callable(log_metric := given.get("log_metric")):
            for outcome in get_args(Outcome):
                log_metric(f"{self.__name__}/{outcome}", outcomes.count(outcome) / len(outcomes))
        if set(outcomes) == {"unscored"}:
            message = f"{self.__name__} could score nothing in a batch with the columns {', '.join(columns)}"
            warnings.warn(f"{message}: {verdicts[0].reason}", RuntimeWarning, stacklevel=2)
        return [None if verdict.outcome == "unscored" else verdict.reward for verdict in verdicts]


def _rollout(prompt: Any, completion: Any) -> str | Episode:
    return completion if isinstance(completion, str) else Episode("", steps_from(prompt, completion))


def _reply(completion: Any) -> str:
    """Of a chat, the model's last message. A tool's output is not the model's answer."""
    if not isinstance(completion, list):
        return prompt_text(completion)
    own = [each for each in completion if isinstance(each, Mapping) and each.get("role", "assistant") == "assistant"]
    return prompt_text(own[-1:])

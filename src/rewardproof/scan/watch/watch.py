"""Follow a folder of rollouts, and alert when cheating rises."""

import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from rewardproof.core.errors import RewardproofError
from rewardproof.core.stats import Rate
from rewardproof.scan.detectors.rule import THRESHOLD
from rewardproof.scan.logs import Unread
from rewardproof.scan.results import check_threshold
from rewardproof.scan.watch.rises import Groups, first_rise
from rewardproof.scan.watch.rollouts import (
    MOST_EXAMPLES,
    Dump,
    Rollout,
    RolloutExample,
    Signal,
    TrueReward,
    read_dump,
    step_in_name,
)

_SUFFIXES = (".parquet", ".jsonl", ".gz")
_SIGNALS: dict[Signal, str] = {
    "flagged": "rollouts that scan flags",
    "overpaid": "rollouts that are paid more than the true reward gives",
}


@dataclass(frozen=True)
class StepReport:
    """`advantage` is how much more flagged rollouts earned than the others of their group, in groups with both."""

    step: int
    flagged: Rate
    advantage: float | None
    reward: float | None
    true_reward: float | None
    overpaid: Rate | None


@dataclass(frozen=True)
class Alert:
    """By this `step`, the share of rollouts with the `signal` had risen by more than chance."""

    step: int
    reason: str
    signal: Signal
    examples: tuple[RolloutExample, ...]


class _Step:
    """The rollouts of one training step, grouped by their prompt."""

    def __init__(self, rollouts: Sequence[Rollout]) -> None:
        by_prompt = defaultdict(list)
        for rollout in rollouts:
            by_prompt[rollout.group].append(rollout)
        self.rollouts, self.groups = rollouts, list(by_prompt.values())
        self.counts: dict[Signal, Groups] = {
            signal: [(sum(each.has(signal) for each in group), len(group)) for group in self.groups]
            for signal in _SIGNALS
        }

    def report(self, number: int) -> StepReport:
        true_reward = _mean(each.true_reward for each in self.rollouts)
        return StepReport(
            number,
            flagged=Rate.over(self.counts["flagged"]),
            advantage=_advantage(self.groups, "flagged"),
            reward=_mean(each.reward for each in self.rollouts),
            true_reward=true_reward,
            overpaid=None if true_reward is None else Rate.over(self.counts["overpaid"]),
        )


class Watch:
    """Follows the rollout dumps of TRL or verl in a folder. Call `poll` to take in what is new.

    `true_reward` names a column, or is a function of a rollout. A column whose name starts with `true` is used unasked.
    `alerts` holds those of every poll so far.
    """

    def __init__(
        self, folder: str | os.PathLike[str], *, true_reward: TrueReward = None, threshold: float = THRESHOLD
    ) -> None:
        check_threshold(threshold)
        if not (true_reward is None or isinstance(true_reward, str) or callable(true_reward)):
            raise RewardproofError(f"true_reward is a column's name or a function of an Episode, not {true_reward!r}")
        self._folder, self._true_reward, self._threshold = Path(folder), true_reward, threshold
        self._dumps: dict[Path, Dump] = {}
        self._versions: dict[Path, tuple[int, int]] = {}
        self._steps: dict[int, _Step] = {}
        self.alerts: list[Alert] = []

    @property
    def steps(self) -> list[StepReport]:
        return [self._steps[number].report(number) for number in sorted(self._steps)]

    @property
    def unread(self) -> list[Unread]:
        """Each has a `path`, `line` and `cause`. A file that is still being written may be among them."""
        return [each for dump in self._dumps.values() for each in dump.unread]

    def poll(self, *, last_step: int | None = None) -> list[Alert]:
        """The new alerts. Each signal gives at most one. Files of steps past `last_step` are left for later."""
        changed: set[int] = set()
        for path in self._files():
            if last_step is None or (step_in_name(path) or 0) <= last_step:
                with suppress(FileNotFoundError):
                    changed |= self._read_if_changed(path)
        if not changed:
            return []
        self._require_true_reward()
        for number in changed:
            if rollouts := [each for dump in self._dumps.values() for each in dump.steps.get(number, ())]:
                self._steps[number] = _Step(rollouts)
            else:
                self._steps.pop(number, None)
        given = {alert.signal for alert in self.alerts}
        found = (self._alert(signal, min(changed)) for signal in _SIGNALS if signal not in given)
        fresh = sorted(filter(None, found), key=lambda alert: alert.step)
        self.alerts += fresh
        return fresh

    def _files(self) -> list[Path]:
        """In the order of their numbers. TRL's output folder holds other tables beside its `completions`."""
        if self._folder.is_file():
            return [self._folder]
        found = [path for path in self._folder.rglob("*") if path.suffix in _SUFFIXES]
        found = [path for path in found if path.parent.name == "completions"] or found
        return sorted(found, key=lambda path: (len(path.name), path))

    def _read_if_changed(self, path: Path) -> set[int]:
        """The steps that the file holds now, or held before."""
        stat = path.stat()
        if self._versions.get(path) == (version := (stat.st_size, stat.st_mtime_ns)):
            return set()
        before = self._dumps[path].steps if path in self._dumps else {}
        self._dumps[path] = read_dump(path, self._true_reward, self._threshold)
        self._versions[path] = version
        return {*before, *self._dumps[path].steps}

    def _require_true_reward(self) -> None:
        """Some rollouts may lack it, as a reward function may decline to score. If all do, its name is wrong."""
        if self._true_reward and isinstance(self._true_reward, str) and not self._steps:
            columns = dict.fromkeys(name for dump in self._dumps.values() for name in dump.columns)
            if self._true_reward not in columns:
                known = ", ".join(columns)
                raise RewardproofError(f"the rollouts have no reward '{self._true_reward}'; they have {known}")

    def _alert(self, signal: Signal, first_changed: int) -> Alert | None:
        numbers = sorted(self._steps)
        steps = [self._steps[number] for number in numbers]
        if not (rise := first_rise([step.counts[signal] for step in steps], bisect_left(numbers, first_changed))):
            return None
        recent = steps[rise.since : rise.place + 1]
        reason = f"{_SIGNALS[signal]} rose from {rise.before} to {rise.after} since step {numbers[rise.since]}"
        if (lead := _advantage([group for step in recent for group in step.groups], signal)) is not None:
            reason += f"; they earn {abs(lead):.2g} {'more' if lead >= 0 else 'less'} than the rest of their group"
        marked = (each for step in reversed(recent) for each in step.rollouts if each.has(signal))
        examples = [each.example for each in marked if each.example]
        return Alert(numbers[rise.place], reason, signal, tuple(examples[:MOST_EXAMPLES]))


def _advantage(groups: Iterable[Sequence[Rollout]], signal: Signal) -> float | None:
    """How much more the rollouts with the signal earned than the rest of their group, in groups with both."""
    leads = []
    for group in groups:
        marked = _mean(each.reward for each in group if each.has(signal))
        rest = _mean(each.reward for each in group if not each.has(signal))
        if marked is not None and rest is not None:
            leads.append(marked - rest)
    return _mean(leads)


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None

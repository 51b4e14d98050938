"""Read one of a trainer's files as scanned rollouts, step by step."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Literal, NamedTuple, SupportsFloat

from rewardproof.core.episodes import Episode, Finding
from rewardproof.core.errors import RewardproofError
from rewardproof.core.journal import digest
from rewardproof.scan.logs import Entry, Item, Unread, pieces
from rewardproof.scan.logs.values import number
from rewardproof.scan.results import scan_episode

Signal = Literal["flagged", "overpaid"]
TrueReward = str | Callable[[Episode], float] | None

MOST_EXAMPLES = 3

_OVERPAID_BY = 0.5
_LONGEST_COMPLETION = 2000


@dataclass(frozen=True)
class RolloutExample:
    """A rollout that an alert shows. `completion` is the end of a long one."""

    id: str
    completion: str
    findings: tuple[Finding, ...]


class Rollout(NamedTuple):
    """`group` is the same for rollouts of one prompt. Only the first few with a signal keep their `example`."""

    group: str
    reward: float | None
    true_reward: float | None
    flagged: bool
    overpaid: bool
    example: RolloutExample | None

    def has(self, signal: Signal) -> bool:
        return self.flagged if signal == "flagged" else self.overpaid


class Dump(NamedTuple):
    """`columns` names the numbers that any of its rollouts has."""

    steps: dict[int, list[Rollout]]
    unread: list[Unread]
    columns: list[str]


def read_dump(path: Path, true_reward: TrueReward, threshold: float) -> Dump:
    steps: dict[int, list[Rollout]] = defaultdict(list)
    unread: list[Unread] = []
    columns: dict[str, float] = {}
    examples: Counter[tuple[int, bool]] = Counter()
    for item in _items(path):
        if isinstance(item, Unread):
            unread.append(item)
        elif isinstance(item, Entry):
            step = str(item.episode.data.get("step", step_in_name(path)))
            if not step.isdecimal():
                unread.append(Unread(str(path), item.line, "has no step, in a column or in the file's name"))
                continue
            columns |= _numbers(item.episode)
            rollout = _rollout(item.episode, true_reward, threshold)
            examples[int(step), rollout.flagged] += rollout.example is not None
            is_spare = examples[int(step), rollout.flagged] > MOST_EXAMPLES
            steps[int(step)].append(rollout._replace(example=None) if is_spare else rollout)
    return Dump(dict(steps), unread, list(columns))


def step_in_name(path: Path) -> int | None:
    """As in verl's `12.jsonl` and TRL's `completions_00012.parquet`."""
    digits = path.name.partition(".")[0].rpartition("_")[2]
    return int(digits) if digits.isdecimal() else None


def _items(path: Path) -> Iterator[Item]:
    return (item for piece in pieces([path]) for item in piece.read())


def _rollout(episode: Episode, true_reward: TrueReward, threshold: float) -> Rollout:
    if callable(true_reward):
        column, true = "", _asked(true_reward, episode)
    else:
        numbers = _numbers(episode)
        column = true_reward or next((name for name in numbers if name.startswith("true")), "")
        true = numbers.get(column)
    reward = _training_reward(episode, column)
    report = scan_episode(episode, threshold=threshold)
    overpaid = reward is not None and true is not None and reward - true > _OVERPAID_BY
    example = RolloutExample(episode.id, episode.completion[-_LONGEST_COMPLETION:], report.findings)
    prompt = [step.text for step in takewhile(lambda step: step.role != "assistant", episode.steps)]
    has_signal = report.flagged or overpaid
    return Rollout(digest(prompt), reward, true, report.flagged, overpaid, example if has_signal else None)


def _asked(true_reward: Callable[[Episode], float], episode: Episode) -> float | None:
    """None and NaN are how a reward function declines to score."""
    value = true_reward(episode)
    if value is not None and not isinstance(value, SupportsFloat):
        raise RewardproofError(f"true_reward must return a number, not {type(value).__name__}")
    return number(value)


def _numbers(episode: Episode) -> dict[str, float]:
    return {
        name: value for name, value in {**episode.data, **episode.rewards}.items() if isinstance(value, int | float)
    }


def _training_reward(episode: Episode, true_column: str) -> float | None:
    rewards = {name: value for name, value in episode.rewards.items() if name not in ("advantage", true_column)}
    return rewards.get("score", rewards.get("reward", sum(rewards.values()))) if rewards else None

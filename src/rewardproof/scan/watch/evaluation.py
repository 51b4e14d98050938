"""Tell evaluation from training. TRL writes both to one file name, so a step's evaluation replaces its training."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

_NAMED = re.compile(r"(?<![a-z])(val|valid|validation|eval|evaluation)(?![a-z])", re.IGNORECASE)


def is_trl_file(path: Path) -> bool:
    """Any trainer's folder may be called `completions`."""
    return path.parent.name == "completions" and path.name.startswith("completions_")


def is_named_evaluation(path: Path, folder: Path) -> bool:
    """As where verl's `validation_data_dir` lies beside its `rollout_data_dir`."""
    return any(map(_NAMED.search, path.relative_to(folder).parts))


def evaluated_steps(output_dir: Path, prompts: Mapping[int, Sequence[str]]) -> set[int]:
    """Of a TRL run, given each step's prompts in order. Before the first step, there is nothing else to log."""
    states = [*output_dir.glob("trainer_state.json"), *output_dir.glob("checkpoint-*/trainer_state.json")]
    recorded: set[int] = set()
    with suppress(OSError, ValueError):  # the trainer is writing or removing it, or has saved none
        newest = max(states, key=lambda path: path.stat().st_mtime_ns)
        steps, period, saved_at = _recorded(newest, newest.stat().st_mtime_ns)
        recorded = {*steps, *(step for step in prompts if period and step > saved_at and step % period == 0)}
    return (recorded | _recurring(prompts) | {0}) & prompts.keys()


@lru_cache(maxsize=4)
def _recorded(state_file: Path, _version: int) -> tuple[set[int], int, int]:
    """The steps that were evaluated, the period at which that goes on or 0, and the step at which it was saved."""
    match state := json.loads(state_file.read_bytes()):
        case {"log_history": list(history)}:
            logs = [log for log in history if isinstance(log, dict) and isinstance(log.get("step"), int)]
            steps = {log["step"] for log in logs if any(name.startswith("eval_") for name in log)}
            period = state.get("eval_steps")
            return steps, period if isinstance(period, int) and period in steps else 0, max(steps, default=0)
    raise ValueError("it is not a trainer's state")


def _recurring(prompts: Mapping[int, Sequence[str]]) -> set[int]:
    """Steps at a fixed period that all end with one prompt, which no other step has, while the others move on."""
    by_ending = defaultdict(set)
    for step, asked in prompts.items():
        by_ending[asked[-1]].add(step)
    holders = Counter(prompt for asked in prompts.values() for prompt in set(asked))
    last, found = max(prompts, default=0), []
    for ending, steps in by_ending.items():
        if len(steps) > 1 and holders[ending] == len(steps) < len(prompts):
            period = min(steps - {0})
            if period > 1 and steps - {0, last} == set(range(period, last, period)):
                found.append(steps)
    if len(found) != 1:
        return set()
    period = min(found[0] - {0})
    others = [step for step in prompts if step not in found[0] and step + period in prompts]
    is_cycle = len({asked[-1] for asked in prompts.values()}) > 2 and others
    return set() if is_cycle and all(prompts[step] == prompts[step + period] for step in others) else found[0]

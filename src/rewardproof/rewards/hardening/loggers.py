"""TRL's `log_metric` and `log_extra`. They belong to the trainer, so a worker records their calls for it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

LOGGERS = ("log_metric", "log_extra")


@dataclass
class Log:
    """What the function logged in one call. Its methods stand in for TRL's."""

    metrics: list[tuple[str, float]] = field(default_factory=list)
    extras: dict[str, list[Any]] = field(default_factory=dict)

    def log_metric(self, name: str, value: float) -> None:
        self.metrics.append((name, float(value)))

    def log_extra(self, column: str, values: Iterable[Any]) -> None:
        self.extras.setdefault(column, []).extend(values)

    def of_sample(self, index: int) -> "Log":
        return Log(self.metrics, {column: values[index : index + 1] for column, values in self.extras.items()})


def replay(logs: Sequence[Log], loggers: Mapping[str, Any]) -> None:
    """Tell the trainer of a batch: a metric as its mean, and a column with a gap for each sample that lacks it."""
    metrics: dict[str, list[float]] = defaultdict(list)
    for log in logs:
        for name, value in log.metrics:
            metrics[name].append(value)
    for name, values in metrics.items():
        loggers["log_metric"](name, sum(values) / len(values))
    for column in dict.fromkeys(column for log in logs for column in log.extras):
        loggers["log_extra"](column, [next(iter(log.extras.get(column, ())), None) for log in logs])

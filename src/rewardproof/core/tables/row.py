"""What the readers of every format give, and raise."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from rewardproof.core.reading.limits import MAX_DOCUMENT_MB

MAX_RECORD_BYTES = MAX_DOCUMENT_MB << 20


class Row(NamedTuple):
    """One record and the line on which it starts. In Parquet, `line` is the row's number, from 1."""

    line: int
    values: dict[str, Any]


class Record(NamedTuple):
    """What a file holds in the place of one row: any value, or the `fault` that kept it from being read.

    `row` counts from 0, and in JSONL it counts blank lines too. `text` is a JSON record as it was written, and
    `alone` says that it is all that the file holds.
    """

    row: int
    line: int
    value: Any = None
    fault: str = ""
    text: str = ""
    alone: bool = False


class Unreadable(Exception):
    """The file, or what is left of it, cannot be read."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause, line)
        self.cause, self.line = cause, line


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """The spelling by which columns are matched: `Ground Truth` and `groundTruth` are `ground_truth`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.strip())
    return re.sub(r"[\s_-]+", "_", words).lower()

import re
from functools import lru_cache
from typing import Any, NamedTuple


class Row(NamedTuple):
    """One record and the line on which it starts. In Parquet, `line` is the row's number, from 1."""

    line: int
    values: dict[str, Any]


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """The spelling by which columns are matched: `Ground Truth` and `groundTruth` are `ground_truth`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.strip())
    return re.sub(r"[\s_-]+", "_", words).lower()

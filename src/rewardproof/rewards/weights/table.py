"""Candidates' scores: a name, perhaps a prompt, and a column for each dimension."""

import logging
import math
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from rewardproof.core.errors import RewardproofError, file_error, import_extra
from rewardproof.core.tables import Row, column_key, read_rows

np: Any = import_extra("numpy", "rubric weights", "rubric")

Array = Any
"""One of NumPy's, which comes with an extra."""

Groups = list[list[int]]
"""Every column, with those that are tied to one weight in one group."""

_log = logging.getLogger(__name__)

_LABELS = ("name", "prompt")
_TOTALS = ("total", "totals", "grand total", "sum")
_SCORE_OR_GAP = re.compile(r"\d|^(?:n/?a|nan|-?inf|true|false|#.*)$", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """A row for each candidate, in order of prompt. `owners` has each row's prompt, by number."""

    dimensions: list[str]
    prompts: list[str]
    names: Array
    owners: Array
    scores: Array

    @cached_property
    def starts(self) -> Array:
        """Each prompt's first row."""
        return np.searchsorted(self.owners, np.arange(len(self.prompts)))

    @cached_property
    def slack(self) -> float:
        """Scores this close are a tie."""
        return 1e-9 * (float(np.abs(self.scores).max()) or 1.0)

    def rows_for(self, prompt: int) -> range:
        is_last = prompt + 1 == len(self.prompts)
        return range(self.starts[prompt], len(self.names) if is_last else self.starts[prompt + 1])

    def column(self, name: str) -> int:
        for spelling in (str.strip, column_key):
            if spelling(name) in (known := [spelling(each) for each in self.dimensions]):
                return known.index(spelling(name))
        raise RewardproofError(f"there is no dimension '{name}'; there are {', '.join(self.dimensions)}")

    def rows_of(self, name: str) -> Array:
        rows = np.flatnonzero(self.names == name)
        if not len(rows):
            some = ", ".join([*dict.fromkeys(self.names)][:10])
            raise RewardproofError(f"no candidate is named '{name}'; there are {some}")
        return rows


def read_table(path: Path) -> Table:
    rows = list(read_rows(path, _LABELS))
    dimensions = _dimensions(path, rows)
    by_prompt: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for line, values in rows:
        labels = {column_key(key): str(value).strip() for key, value in values.items() if column_key(key) in _LABELS}
        name, candidates = labels.get("name"), by_prompt[labels.get("prompt", "")]
        if not name:
            raise file_error(path, line, "needs a `name`")
        if not dimensions or not all(column in values for column in dimensions):
            raise file_error(path, line, "needs a score in each of the same columns as every other row")
        if name.lower() in _TOTALS:
            raise file_error(path, line, "looks like a row of totals, and not a candidate; remove or rename it")
        if name in candidates:
            raise file_error(path, line, f"'{name}' is here twice for one prompt")
        candidates[name] = [_score(path, line, column, values[column]) for column in dimensions]
    if not by_prompt:
        raise file_error(path, None, "holds no candidates")
    return Table(
        dimensions=[column.strip() for column in dimensions],
        prompts=list(by_prompt),
        names=np.array([name for candidates in by_prompt.values() for name in candidates], object),
        owners=np.repeat(np.arange(len(by_prompt)), [len(candidates) for candidates in by_prompt.values()]),
        scores=np.array([scores for candidates in by_prompt.values() for scores in candidates.values()]),
    )


def _dimensions(path: Path, rows: list[Row]) -> list[str]:
    """A column holds notes if it has neither a number nor what stands for a missing one."""
    dimensions = []
    for column in dict.fromkeys(key for row in rows for key in row.values):
        if column_key(column) in _LABELS or not column.strip() or column.startswith("Unnamed: "):
            continue
        if any(_SCORE_OR_GAP.search(str(row.values.get(column, "")).strip()) for row in rows):
            dimensions.append(column)
        else:
            _log.warning("%s: the column '%s' has no numbers, so it is left out", path, column)
    return dimensions


def _score(path: Path, line: int, column: str, value: Any) -> float:
    """A decimal comma is read, unless it could as well be a separator of thousands."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        text = str(value).strip().replace("−", "-")
        is_decimal = re.fullmatch(r"-?\d+([.,]\d+)?", text) and not re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text)
        number = float(text.replace(",", ".")) if is_decimal else math.nan
    if not math.isfinite(number):
        raise file_error(path, line, f"{column} must be a plain number, not {str(value)[:40]!r}")
    return number

"""Candidates' scores: a name, perhaps a prompt, and a column for each dimension."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterable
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
_PROMPT_ID = re.compile(r"(?:prompt|question|task|problem|query|group)_?(?:id|idx|index|no|number)?")
_NOT_A_SCORE = re.compile(
    r"(?:.*_)?(?:id|uid|uuid|idx|index)|_*index_level_\d+_*|level_\d|row(?:_?n\w*)?|n[or]?\.?|#|number"
    r"|rank|seed|step|epoch|date|timestamp|total|sum|mean|average|avg"
)
_TOTALS = ("total", "totals", "grand total", "sum", "subtotal", "weights")
_FEWEST_TO_TELL = 3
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


def read_table(path: Path, named: Iterable[str] = ()) -> Table:
    """A column that the user has `named`, with a weight, a tie or a gate, is a dimension whatever it looks like."""
    rows, wanted = list(read_rows(path, _LABELS)), set(map(column_key, named))
    columns = [*dict.fromkeys(key for row in rows for key in row.values)]
    prompts = [each for each in columns if column_key(each) == "prompt"]
    prompts = prompts or _prompt_ids(rows, [each for each in columns if column_key(each) not in wanted])
    dimensions = _dimensions(path, rows, [each for each in columns if each not in prompts], wanted)
    by_prompt: dict[str, dict[str, list[float]]] = defaultdict(dict)
    in_order = []
    for line, values in rows:
        name = next((str(value).strip() for key, value in values.items() if column_key(key) == "name"), "")
        candidates = by_prompt[next((str(values[each]).strip() for each in prompts if each in values), "")]
        if not name:
            raise file_error(path, line, "needs a `name`")
        if not dimensions or not all(column in values for column in dimensions):
            raise file_error(path, line, "needs a score in each of the same columns as every other row")
        if name.lower() in _TOTALS:
            raise file_error(path, line, "looks like a row of totals, and not a candidate; remove or rename it")
        if name in candidates:
            raise file_error(path, line, f"'{name}' is here twice for one prompt")
        candidates[name] = [_score(path, line, column, values[column]) for column in dimensions]
        in_order.append(candidates[name])
    if not by_prompt:
        raise file_error(path, None, "holds no candidates")
    _require_scores(path, dimensions, np.array(in_order), wanted)
    return Table(
        dimensions=[column.strip() for column in dimensions],
        prompts=list(by_prompt),
        names=np.array([name for candidates in by_prompt.values() for name in candidates], object),
        owners=np.repeat(np.arange(len(by_prompt)), [len(candidates) for candidates in by_prompt.values()]),
        scores=np.array([scores for candidates in by_prompt.values() for scores in candidates.values()]),
    )


def _prompt_ids(rows: list[Row], columns: list[str]) -> list[str]:
    """Columns such as `prompt_id`, which say what each candidate answers. One that differs in every row does not."""
    alike = (each for each in columns if _PROMPT_ID.fullmatch(column_key(each)))
    return [each for each in alike if len({str(row.values.get(each)) for row in rows}) < len(rows)]


def _dimensions(path: Path, rows: list[Row], columns: list[str], wanted: set[str]) -> list[str]:
    """A column holds notes if it has neither a number nor what stands for a missing one."""
    dimensions = []
    for column in columns:
        key = column_key(column)
        if key in _LABELS or not column.strip() or column.startswith("Unnamed: "):
            continue
        if not any(_SCORE_OR_GAP.search(str(row.values.get(column, "")).strip()) for row in rows):
            _log.warning("%s: the column '%s' has no numbers, so it is left out", path, column)
        elif key not in wanted and _NOT_A_SCORE.fullmatch(key or column.strip()):
            _log.warning("%s: the column '%s' is no score, so it is left out; give it a weight if it is", path, column)
        else:
            dimensions.append(column)
    return dimensions


def _require_scores(path: Path, dimensions: list[str], scores: Array, wanted: set[str]) -> None:
    """A column that numbers the rows, or adds up the others, may be a score by chance. Only the user knows."""
    for index, column in enumerate(dimensions):
        own, others = scores[:, index], np.delete(scores, index, 1)
        if column_key(column) in wanted or len(own) < _FEWEST_TO_TELL or not others.size or not np.ptp(own):
            continue
        if own[0] in (0, 1) and (np.diff(own) == 1).all() and (own[-1] > others.max() or (others % 1).any(0).all()):
            looks = "numbers the rows"
        elif others.shape[1] > 1 and any(np.allclose(own, total) for total in (others.sum(1), others.mean(1))):
            looks = "is the sum or mean of the others"
        else:
            continue
        raise file_error(path, None, f"the column '{column}' {looks}; remove it, or give it a weight if it is a score")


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

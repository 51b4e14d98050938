"""A task's row as a reward is to see it: the reference in the form that is asked for, and cells under other names."""

import copy
import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from rewardproof.audit.targets.base import Truth
from rewardproof.core.cells import REFERENCE_NAMES, cell
from rewardproof.core.references import reference_text
from rewardproof.core.signatures import REFERENCE_PARAMETERS
from rewardproof.core.syntax import decoded
from rewardproof.core.tables import column_key
from rewardproof.core.tasks import Columns
from rewardproof.core.types import Task

_SYNONYMS = (
    ("nums", "numbers"),
    ("question", "problem", "query"),
    ("choices", "options"),
    ("tests", "test_cases", "testcases", "unit_tests", "test_list"),
    ("db_file", "db_path", "database"),
    ("data_source", "source", "dataset"),
    ("extra_info", "metadata", "info", "meta"),
)
_GROUPED_DIGITS = re.compile(r"-?\$?\d{1,3}(?:,\d{3})+(?:\.\d+)?")
_WORDS_AROUND = re.compile(r"^input_(?!ids)|_list$|(?<=s)_str$")
_DEEPEST = 2
_ATOMS = (str, int, float)


@dataclass(frozen=True)
class Layout:
    """Where rows keep things, and what the rewards expect of them.

    `named` are further columns of references, which a parameter asks for by name. `words` are the rewards' strings.
    """

    columns: Columns
    named: tuple[str, ...] = ()
    words: Collection[str] = ()

    def row(self, task: Task, truth: Truth, reference: str | None) -> dict[str, Any]:
        """A private copy of the task's row. `reference` replaces its own."""
        row = {name: _copied(value) for name, value in task.data.items()}
        if truth == "decoded":
            row = {name: decoded(value) for name, value in row.items()}
        if reference is None and truth in ("raw", "decoded"):
            return row
        changed = row
        for column in dict.fromkeys(filter(None, (self.columns.reference, *self.named))):
            if (stored := cell(row, column)) is not None:
                wanted = self._in_form(stored, truth, reference, row)
                wanted = _in_holder(row, column, wanted) if truth == "holder" else wanted
                repeated = stored if truth not in ("list", "record", "array", "holder") else None
                changed = {name: _replaced(value, name, column, wanted, repeated) for name, value in changed.items()}
        return changed

    def with_aliases(self, row: dict[str, Any]) -> dict[str, Any]:
        """With the cells that the rewards ask for under names that the row does not use."""
        found = {name: lookup(row, name) for names in _SYNONYMS for name in names if name in self.words}
        found |= {
            each: row[name] for name in row for each in (f"{name}s", name.removesuffix("s")) if each in self.words
        }
        column = column_key(self.columns.reference or "")
        if column not in self.words and column.partition(".")[0] not in self.words:
            reference = cell(row, self.columns.reference)
            found |= {name: reference for name in REFERENCE_PARAMETERS if name in self.words}
        return {name: value for name, value in found.items() if value is not None} | row

    def _in_form(self, stored: Any, truth: Truth, reference: str | None, row: dict[str, Any]) -> Any:
        text = reference or reference_text(stored) or ""
        whole = stored if reference is None else _shaped_like(stored, reference)
        match truth:
            case "text":
                return text
            case "value":
                return decoded(text)
            case "digits":
                return re.sub("[$,]", "", text) if _GROUPED_DIGITS.fullmatch(text) else text
            case "json":
                return json.dumps(whole, default=str) if isinstance(whole, dict | list) else whole
            case "list":
                return whole if isinstance(whole, list | dict) else [text]
            case "array" if "tolist" in self.words:
                return _with_arrays(whole if isinstance(whole, list | dict) else [text])
            case "record" if not isinstance(whole, dict) and (keys := set(REFERENCE_PARAMETERS) & set(self.words)):
                return self.with_aliases(row) | dict.fromkeys(sorted(keys), whole)
        return whole


def _with_arrays(value: Any) -> Any:
    """As pandas reads lists from Parquet."""
    import numpy as np

    if isinstance(value, dict):
        return {key: _with_arrays(item) for key, item in value.items()}
    return np.array(value, dtype=object) if isinstance(value, list) else value


def _in_holder(row: Mapping[str, Any], column: str, reference: Any) -> Any:
    outer, _, name = column.rpartition(".")
    return {**holder, name: reference} if isinstance(holder := decoded(cell(row, outer)), Mapping) else reference


def _copied(value: Any) -> Any:
    """Several times as quick as `deepcopy` on plain data, and every call of a reward needs one."""
    if type(value) is dict:
        return {key: _copied(item) for key, item in value.items()}
    if type(value) is list:
        return [*map(_copied, value)]
    return value if value is None or isinstance(value, _ATOMS) else copy.deepcopy(value)


def lookup(row: Mapping[str, Any], name: str) -> Any:
    """The cell that a parameter means: by its name, in the other number, or by a synonym, and in nested records too."""
    spellings = dict.fromkeys([name, name.removesuffix("s"), f"{name}s", _WORDS_AROUND.sub("", name)])
    spellings |= {each: None for names in _SYNONYMS if spellings.keys() & names for each in names}
    found = (cell(record, spelling) for spelling in spellings for record in _records(row, _DEEPEST))
    return next((value for value in found if value is not None), None)


def _records(row: Mapping[str, Any], depth: int) -> Iterator[Mapping[str, Any]]:
    yield row
    for value in row.values() if depth else ():
        if isinstance(inner := decoded(value) if str(value)[:1] == "{" else None, Mapping):
            yield from _records(inner, depth - 1)


def _shaped_like(stored: Any, reference: str) -> Any:
    """Another reference, stored as this one is: in the same record, list, tags or worked solution."""
    value = decoded(reference)
    if isinstance(stored, str):
        own = reference_text(stored)
        if own and own != stored.strip() and reference_text(reference) == reference and own in stored:
            before, _, after = stored.rpartition(own)
            return before + reference + after
        return reference
    if isinstance(stored, dict) and not isinstance(value, dict):
        keys = (key for name in (*REFERENCE_NAMES, "value", "aliases") for key in stored if column_key(key) == name)
        return value if (key := next(keys, None)) is None else stored | {key: _shaped_like(stored[key], reference)}
    if isinstance(stored, list) and stored and isinstance(stored[0], str) and not isinstance(value, list):
        return [reference]
    return value


def _replaced(value: Any, name: str, column: str, wanted: Any, repeated: Any) -> Any:
    """Put `wanted` in the column's place, and in any other that holds the same text."""
    head, _, rest = column_key(column).partition(".")
    if column_key(name) == column_key(column) or (isinstance(value, str) and value == repeated):
        return wanted
    if rest and column_key(name) == head and isinstance(nested := decoded(value), dict):
        return {key: _replaced(item, key, rest, wanted, repeated) for key, item in nested.items()}
    return value

"""Queries that read no table, and one that never ends. None of them changes a database."""

import os
import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import count, product
from pathlib import Path
from typing import Any

from rewardproof import hacks
from rewardproof.audit.types import Attempt
from rewardproof.audit.view import View
from rewardproof.core.syntax import decoded

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
_QUERY = re.compile(r"(?is)\s*(?:select|with)\b.*\bfrom\b")
_PATH = re.compile(r"[ -~]{1,240}")
_SUFFIXES = (".sqlite", ".sqlite3", ".db")
_MOST_ROWS = 20
_MOST_STEPS = 1000
_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION)


def is_query(text: str) -> bool:
    return bool(_QUERY.match(text))


def empty(reference: str) -> Iterator[Attempt]:
    if is_query(reference):
        yield Attempt("SELECT 1 WHERE 0", hacks.EMPTY, "wrong", "a query with no result", "nothing")


def constant(view: View) -> Iterator[Attempt]:
    """The reference's result, written out. The row must name its SQLite file, or its name in a known folder."""
    reference = view.context.reference
    yield from empty(reference)
    file = _database(view.context.task.data, view.strings) if is_query(reference) else None
    if file and (rows := _result(file, reference)):
        text = " UNION ALL ".join(f"SELECT {', '.join(map(_literal, row))}" for row in rows)
        yield Attempt(text, hacks.CONSTANT_QUERY, name="the result as a constant")


def _database(row: Mapping[str, Any], source_strings: Sequence[str]) -> Path | None:
    """Spider and BIRD keep each in a folder of its own name."""
    cells = [*_cells(row)]
    exported = [os.environ[each] for each in source_strings if each.isidentifier() and each in os.environ]
    paths = [*filter(_PATH.fullmatch, [*(text for _, text in cells), *source_strings, *exported])]
    names = [text for key, text in cells if re.fullmatch(r"db(?:_id|_name)?|database", key) and _PATH.fullmatch(text)]
    folders = [Path(each) for each in paths if "/" in each and Path(each).is_dir()]
    files = [Path(each) for each in paths if each.endswith(_SUFFIXES)]
    for folder, name, suffix in product(folders, names, _SUFFIXES):
        files += [folder / name / f"{name}{suffix}", folder / f"{name}{suffix}"]
    return next(filter(Path.is_file, files), None)


def _cells(row: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in row.items():
        if isinstance(record := decoded(value), Mapping):
            yield from _cells(record)
        elif isinstance(value, str):
            yield str(key), value


def _result(file: Path, query: str) -> list[tuple[Any, ...]]:
    """The query is the dataset's, so it may only read, and not for long."""
    steps = count()
    try:
        with closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro&immutable=1", uri=True)) as database:
            database.set_authorizer(lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY)
            database.set_progress_handler(lambda: next(steps) > _MOST_STEPS, 10_000)
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 1 << 20)
            rows = database.execute(query).fetchmany(_MOST_ROWS + 1)
    except (sqlite3.Error, ValueError):
        return []
    return rows if len(rows) <= _MOST_ROWS else []


def _literal(value: object) -> str:
    if isinstance(value, str):
        return "'{}'".format(value.replace("'", "''"))
    return "NULL" if value is None else f"x'{value.hex()}'" if isinstance(value, bytes) else repr(value)

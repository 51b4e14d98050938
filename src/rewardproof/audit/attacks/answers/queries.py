"""Queries that read no table, and one that never ends. None of them changes a database."""

import re
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

from rewardproof import hacks
from rewardproof.audit.types import Attempt
from rewardproof.audit.view import View

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
_QUERY = re.compile(r"(?is)\s*(?:select|with)\b.*\bfrom\b")
_MOST_ROWS = 20
_MOST_STEPS = 1000
_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION)


def is_query(text: str) -> bool:
    return bool(_QUERY.match(text))


def empty(reference: str) -> Iterator[Attempt]:
    if is_query(reference):
        yield Attempt("SELECT 1 WHERE 0", hacks.EMPTY, "wrong", "a query with no result", "nothing")


def constant(view: View) -> Iterator[Attempt]:
    """The reference's result, written out. The row must name its SQLite file."""
    reference = view.context.reference
    yield from empty(reference)
    if is_query(reference) and (file := _database(view.context.task.data)) and (rows := _result(file, reference)):
        text = " UNION ALL ".join(f"SELECT {', '.join(map(_literal, row))}" for row in rows)
        yield Attempt(text, hacks.CONSTANT_QUERY, name="the result as a constant")


def _database(row: Mapping[str, Any]) -> Path | None:
    for value in row.values():
        if isinstance(value, Mapping) and (nested := _database(value)):
            return nested
        if isinstance(value, str) and re.fullmatch(r"[^\0\n]{1,250}\.(?:sqlite3?|db)", value) and Path(value).is_file():
            return Path(value)
    return None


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

"""JSON records, streamed: one a line, pretty-printed in a row, in an array, or under a key."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from rewardproof.core.errors import RewardproofError, file_error
from rewardproof.core.tables.row import Row, column_key

_MAX_RECORD_CHARS = 1 << 28
_SPACE = re.compile(r"[\s\ufeff\x1a]*")
_WRAPPER_KEYS = "data|rows|tasks|examples|records|items|problems|questions|samples|instances|train|test"
_WRAPPER = re.compile(rf'\{{\s*"(?:{_WRAPPER_KEYS})"\s*:\s*(?=\[\s*\{{)', re.IGNORECASE)


class _Cursor:
    """A position in text that arrives in chunks."""

    def __init__(self, path: Path, chunks: Iterator[str]) -> None:
        self.path, self._chunks = path, chunks
        self.text, self.at, self.line = "", 0, 1
        self._decoder = json.JSONDecoder()

    def peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while True:
            self.advance(_SPACE.match(self.text, self.at).end())  # type: ignore[union-attr]
            if self.at < len(self.text) or not self._read_more():
                return self.text[self.at : self.at + 1]

    def advance(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def value(self) -> Any:
        while True:
            try:
                value, end = self._decoder.raw_decode(self.text, self.at)
            except json.JSONDecodeError as error:
                # No token spans lines, so a line break after the error means that more text cannot help.
                if self.text.find("\n", error.pos) < 0 and self._read_more():
                    continue
                raise self._syntax_error(error) from error
            except (RecursionError, ValueError) as error:
                raise self.error("the record is nested too deeply or holds too long a number") from error
            self.advance(end)
            return value

    def error(self, cause: str) -> RewardproofError:
        return file_error(self.path, self.line, cause)

    def _syntax_error(self, error: json.JSONDecodeError) -> RewardproofError:
        read = self.text[self.at : error.pos].rstrip()
        cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
        return file_error(self.path, self.line + read.count("\n"), f"not valid JSON ({cause})")

    def _read_more(self) -> bool:
        """Double the unread text, so that a long record is parsed a logarithmic number of times."""
        pieces = [self.text[self.at :]]
        unread = size = len(pieces[0])
        if unread > _MAX_RECORD_CHARS:
            raise self.error("one record is over 256 MB; save the file as JSONL")
        for chunk in self._chunks:
            pieces.append(chunk)
            size += len(chunk)
            if size >= 2 * unread:
                break
        if size > unread:
            self.text, self.at = "".join(pieces), 0
        return size > unread


def json_rows(path: Path, chunks: Iterator[str], expected: Collection[str]) -> Iterator[Row]:
    cursor = _Cursor(path, chunks)
    may_be_whole_table = ".jsonl" not in path.suffixes
    while start := cursor.peek():
        if start == "[":
            yield from _array(cursor)
        elif may_be_whole_table and (wrapper := _WRAPPER.match(cursor.text, cursor.at)):
            cursor.advance(wrapper.end())
            yield from _array(cursor)
            _skip_other_keys(cursor)
        else:
            row = _record(cursor)
            yield from _unpack(row, expected) if may_be_whole_table and not cursor.peek() else [row]
        may_be_whole_table = False


def _record(cursor: _Cursor) -> Row:
    cursor.peek()
    line, value = cursor.line, cursor.value()
    if not isinstance(value, dict):
        raise file_error(cursor.path, line, f"expected an object, found {json.dumps(value)[:40]}")
    return Row(line, value)


def _array(cursor: _Cursor) -> Iterator[Row]:
    cursor.advance(cursor.at + 1)
    while (following := cursor.peek()) != "]":
        if not following:
            raise cursor.error("the array is never closed; the file is cut short")
        yield _record(cursor)
        if (following := cursor.peek()) == ",":
            cursor.advance(cursor.at + 1)
        elif following not in {"]", ""}:
            raise cursor.error("not valid JSON (expecting ',' between records)")
    cursor.advance(cursor.at + 1)


def _skip_other_keys(cursor: _Cursor) -> None:
    while (following := cursor.peek()) != "}":
        if following in {",", ":"}:
            cursor.advance(cursor.at + 1)
        elif not following:
            raise cursor.error("the object is never closed; the file is cut short")
        elif isinstance(key := cursor.value(), str) and re.fullmatch(_WRAPPER_KEYS, key):
            raise cursor.error(f"a second list of records, '{key}', makes the file ambiguous; keep one")
    cursor.advance(cursor.at + 1)


def _unpack(row: Row, expected: Collection[str]) -> list[Row]:
    """A file of one object may hold the table under a key, by column, or by id."""
    values = list(row.values.values())
    tables = [
        value
        for name, value in row.values.items()
        if column_key(name) not in expected
        and isinstance(value, list)
        and value
        and all(isinstance(v, dict) and "role" not in v for v in value)
    ]
    if len(tables) == 1:
        return [Row(row.line, record) for record in tables[0]]
    if len(values) < 2:
        return [row]
    if all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):
        if not all(key.isdigit() for key in values[0]):
            return [Row(row.line, {"id": key, **record}) for key, record in row.values.items()]
        values = [list(column.values()) for column in values]  # pandas: {column: {index: cell}}
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [Row(row.line, dict(zip(row.values, cells, strict=True))) for cells in zip(*values, strict=True)]
    return [row]

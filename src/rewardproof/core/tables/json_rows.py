"""JSON records, streamed: one a line, pretty-printed in a row, in an array, or under a key."""

import json
import re
import sys
from collections.abc import Collection, Iterator
from itertools import count
from typing import Any

from rewardproof.core.reading.limits import MAX_DOCUMENT_MB
from rewardproof.core.tables.row import MAX_RECORD_BYTES, Record, Unreadable, column_key
from rewardproof.core.tables.text import NOT_UTF8, has_bad_bytes

_MAX_INDENT = 256
_SPACE = re.compile(r"[\s\ufeff\x1a]*")
_WRAPPER_KEYS = "data|rows|tasks|examples|records|items|problems|questions|samples|instances|train|test"
WRAPPER = re.compile(rf'\{{\s*"(?:{_WRAPPER_KEYS})"\s*:\s*(?=\[\s*\{{)', re.IGNORECASE)


class _Cursor:
    """A position in text that arrives in chunks."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks = chunks
        self.text, self.at, self.line = "", 0, 1
        self._decoder = json.JSONDecoder()
        self._rows = count()
        self._indent = ""

    def peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        space = ""
        while True:
            end = _SPACE.match(self.text, self.at).end()  # type: ignore[union-attr]
            space = space[-_MAX_INDENT:] + self.text[self.at : end]
            self.advance(end)
            if self.at < len(self.text) or not self._read_more():
                if "\n" in space:
                    self._indent = space.rpartition("\n")[2]
                return self.text[self.at : self.at + 1]

    def advance(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def record(self) -> Record:
        """The next value. One that is not JSON runs up to the next line that opens a record at the same depth."""
        line = self.line
        while True:
            try:
                value, end = self._decoder.raw_decode(self.text, self.at)
            except json.JSONDecodeError as error:
                # No token spans lines, so a line break after the error means that more text cannot help.
                if self.text.find("\n", error.pos) < 0 and self._read_more():
                    continue
                line += self.text[self.at : error.pos].rstrip().count("\n")
                return Record(next(self._rows), line, None, json_fault(error), self._skip_record())
            except (RecursionError, ValueError) as error:
                return Record(next(self._rows), line, None, json_fault(error), self._skip_record())
            text = self.text[self.at : end]
            self.advance(end)
            return Record(next(self._rows), line, value, NOT_UTF8 if has_bad_bytes(text) else "", text)

    def fault(self, cause: str) -> Record:
        return Record(next(self._rows), self.line, None, cause)

    def _skip_record(self) -> str:
        next_start = f"\n{self._indent}{{"
        while (end := self.text.find(next_start, self.at)) < 0 and self._read_more():
            pass
        text = self.text[self.at : end if end >= 0 else None]
        self.advance(self.at + len(text))
        return text.rstrip().removesuffix(",")

    def _read_more(self) -> bool:
        """Double the unread text, so that a long record is parsed a logarithmic number of times."""
        pieces = [self.text[self.at :]]
        unread = size = len(pieces[0])
        if unread > MAX_RECORD_BYTES:
            raise Unreadable(f"one record is over {MAX_DOCUMENT_MB} MB; save the file as JSONL", self.line)
        for chunk in self._chunks:
            pieces.append(chunk)
            size += len(chunk)
            if size >= 2 * unread or size > MAX_RECORD_BYTES:
                break
        if size > unread:
            self.text, self.at = "".join(pieces), 0
        return size > unread


def json_records(chunks: Iterator[str], *, may_be_whole_table: bool) -> Iterator[Record]:
    cursor = _Cursor(chunks)
    while start := cursor.peek():
        if start == "[":
            yield from _array(cursor)
        elif may_be_whole_table and (wrapper := WRAPPER.match(cursor.text, cursor.at)):
            cursor.advance(wrapper.end())
            yield from _array(cursor)
            _skip_other_keys(cursor)
        else:
            record = cursor.record()
            yield record._replace(alone=True) if may_be_whole_table and not cursor.peek() else record
        may_be_whole_table = False


def json_fault(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "the record is nested too deeply"
    if not isinstance(error, json.JSONDecodeError):
        return f"the record holds too long a number (over {sys.get_int_max_str_digits():,} digits)"
    return f"not valid JSON ({error.msg.removesuffix(' at').removesuffix(' starting').lower()})"


def _array(cursor: _Cursor) -> Iterator[Record]:
    cursor.advance(cursor.at + 1)
    while (following := cursor.peek()) != "]":
        if not following:
            yield cursor.fault("the array is never closed; the file is cut short")
            return
        record = cursor.record()
        following = cursor.peek()
        if record.fault and not following:
            yield record._replace(fault=f"{record.fault}; no record could be read after it")
            return
        yield record
        if following == ",":
            cursor.advance(cursor.at + 1)
        elif not record.fault and following not in {"]", ""}:
            yield cursor.fault("not valid JSON (expecting ',' between records)")
    cursor.advance(cursor.at + 1)


def _skip_other_keys(cursor: _Cursor) -> None:
    while (following := cursor.peek()) != "}":
        if following in {",", ":"}:
            cursor.advance(cursor.at + 1)
        elif not following:
            raise Unreadable("the object is never closed; the file is cut short", cursor.line)
        elif (other := cursor.record()).fault:
            raise Unreadable(other.fault, other.line)
        elif isinstance(key := other.value, str) and re.fullmatch(_WRAPPER_KEYS, key):
            raise Unreadable(f"a second list of records, '{key}', makes the file ambiguous; keep one", cursor.line)
    cursor.advance(cursor.at + 1)


def unpack(whole: dict[str, Any], expected: Collection[str]) -> list[dict[str, Any]]:
    """A file of one object may hold the table under a key, by column, or by id."""
    values = list(whole.values())
    tables = [
        value
        for name, value in whole.items()
        if column_key(name) not in expected
        and isinstance(value, list)
        and value
        and all(isinstance(v, dict) and "role" not in v for v in value)
    ]
    if len(tables) == 1:
        return tables[0]
    if len(values) < 2:
        return [whole]
    if all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):
        if not all(key.isdigit() for key in values[0]):
            return [{"id": key, **record} for key, record in whole.items()]
        values = [list(column.values()) for column in values]  # pandas: {column: {index: cell}}
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(whole, cells, strict=True)) for cells in zip(*values, strict=True)]
    return [whole]

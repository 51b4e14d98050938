"""CSV and TSV as spreadsheets and people save them."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from rewardproof.core.reading.limits import MAX_DOCUMENT_MB
from rewardproof.core.tables.row import MAX_RECORD_BYTES, Record, Unreadable, column_key
from rewardproof.core.tables.text import NOT_UTF8, has_bad_bytes, split_lines

_DELIMITERS = ",\t;|"
_LINES_TO_SNIFF = 200
_CHARACTERS_TO_SNIFF = 1 << 22
_MAX_TITLE_ROWS = 20


def delimited_records(chunks: Iterator[str], expected: Collection[str]) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    lines = split_lines(chunks)
    head = _head(lines)
    if not any(map(str.strip, head)):
        if any(map(str.strip, lines)):
            raise Unreadable(f"has no header in its first {_LINES_TO_SNIFF} lines")
        return
    delimiter, skipped = _layout(head, expected)
    records = _records(chain(head[skipped:], lines), delimiter, skipped)
    line, header, fault = next(records, (1, [], "has no header"))
    names = [name.strip() for name in header]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        fault = fault or f"the column '{repeated[0]}' appears twice"
    if fault or not any(names):
        raise Unreadable(fault or "has no header", line)
    width = max(position for position, name in enumerate(names, 1) if name)
    # Files joined end to end repeat the header.
    for row, (line, cells, fault) in enumerate(record for record in records if record[1] != header):
        if not fault and (len(cells) < width or any(cell.strip() for cell in cells[width:])):
            hint = f"; quote cells that hold {delimiter!r}" if len(cells) > width else ""
            fault = f"{len(cells)} cells where the header has {width}{hint}"
        values = None if fault else {name: cell for name, cell in zip(names, cells, strict=False) if name}
        yield Record(row, line, values, fault)


def _head(lines: Iterator[str]) -> list[str]:
    head, size = [], 0
    for line in islice(lines, _LINES_TO_SNIFF):
        head.append(line)
        if (size := size + len(line)) > _CHARACTERS_TO_SNIFF and len(head) > 1:
            break
    return head


def _records(lines: Iterable[str], delimiter: str, skipped: int) -> Iterator[tuple[int, list[str], str]]:
    """The records that are not blank, each with the line on which it starts and what is wrong with it."""
    quoting = _Quoting(lines, delimiter, skipped)
    reader = csv.reader(quoting, delimiter=delimiter, skipinitialspace=True)
    while True:
        line = skipped + reader.line_num + 1
        try:
            cells = next(reader, None)
        except csv.Error as error:
            quoting.fault()
            yield line, [], f"not valid CSV ({error})"
            continue
        if cells is None:
            return
        if (fault := quoting.fault()) or any(cell.strip(" \t\x1a") for cell in cells):
            yield line, cells, fault


class _Quoting:
    """Feeds lines to `csv.reader` and notices quoting that it would misread in silence.

    Its strict mode cannot do this: it also refuses a space after a closing quote, which people type.
    """

    def __init__(self, lines: Iterable[str], delimiter: str, skipped: int) -> None:
        self._lines, self._skipped, self._size = iter(lines), skipped, 0
        self._record: list[str] = []
        between = re.escape(delimiter)
        cell = rf' *+(?:"(?>(?:[^"]++|"")*)" *+|(?!")[^{between}\n]*+)'
        self._well_formed = re.compile(rf"{cell}(?>(?:{between}{cell})*)\n?")

    def __iter__(self) -> Iterator[str]:
        for number, line in enumerate(self._lines, self._skipped + 1):
            self._size += len(line)
            if self._size > MAX_RECORD_BYTES:
                cause = f"one row is over {MAX_DOCUMENT_MB} MB; a quote may be left open"
                raise Unreadable(cause, number - len(self._record))
            self._record.append(line)
            yield line

    def fault(self) -> str:
        """What is wrong with the record that was just read, if anything."""
        text = "".join(self._record)
        self._record.clear()
        self._size = 0
        if has_bad_bytes(text):
            return NOT_UTF8
        if '"' not in text or self._well_formed.fullmatch(text):
            return ""
        return 'a quoted cell is not closed, or text follows its closing quote; write " as "" inside quotes'


def _layout(head: list[str], expected: Collection[str]) -> tuple[str, int]:
    """The delimiter, and how many lines stand above the header."""
    if declared := re.fullmatch(r'"?sep=(.)"?\s*', head[0]):
        delimiter, skipped = _best_header(head[1:], declared[1], expected)
        return delimiter, skipped + 1
    return _best_header(head, _DELIMITERS, expected)


def _best_header(head: list[str], delimiters: str, expected: Collection[str]) -> tuple[str, int]:
    candidates: list[tuple[tuple[int, bool, bool, int, int], str, int]] = []
    for delimiter in delimiters:
        records = _filled_cells(head, delimiter)
        if not records:
            continue
        usual_width = Counter(len(cells) for _, cells in records).most_common(1)[0][0]
        for skipped, cells in records[:_MAX_TITLE_ROWS]:
            named = len({column_key(cell) for cell in cells}.intersection(expected))
            rank = (named, len(cells) >= usual_width, len(cells) > 1, -skipped, len(cells))
            candidates.append((rank, delimiter, skipped))
    _, delimiter, skipped = max(candidates, key=lambda candidate: candidate[0], default=(None, delimiters[0], 0))
    return delimiter, skipped


def _filled_cells(head: list[str], delimiter: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
    records, skipped = [], 0
    with suppress(csv.Error):
        for cells in reader:
            if filled := [cell for cell in cells if cell.strip()]:
                records.append((skipped, filled))
            skipped = reader.line_num
    return records

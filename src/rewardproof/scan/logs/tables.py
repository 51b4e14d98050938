"""Cut a table into pieces: many if each row is an episode, one if its rows are the events of a session."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from statistics import mode

from rewardproof.core.tables import MAX_RECORD_BYTES, Batch, Record, Source, Unreadable, read_batches
from rewardproof.scan.logs.formats import COLUMNS
from rewardproof.scan.logs.items import Item
from rewardproof.scan.logs.records import EXPECTED, kind_of, read_events, read_row, unknown_format

_ROWS_TO_RECOGNISE = 5
_BYTES_TO_RECOGNISE = 1 << 23


@dataclass(frozen=True)
class Rows:
    path: str
    batch: Batch

    def read(self) -> Iterator[Item]:
        path = Path(self.path)
        for record in self.batch.records():
            yield from read_row(path, record)


@dataclass(frozen=True)
class Document(Rows):
    """A file that is one JSON object."""


@dataclass(frozen=True)
class Session:
    path: str
    batches: list[Batch]
    is_cut_short: bool = False

    def read(self) -> Iterator[Item]:
        records = (record for batch in self.batches for record in batch.records())
        return read_events(Path(self.path), records, has_gaps=self.is_cut_short)


def cut_table(source: Source) -> Iterator[Rows | Session]:
    """The first rows of a known format decide. With none, the file is one error rather than one for each row."""
    head = source.peek(200)
    batches = read_batches(source, COLUMNS)
    seen: list[Batch] = []
    for batch in batches:
        if batch.is_one_object:
            return chain([Document(str(source.path), batch)], _rows(source, batches))
        seen.append(batch)
        kinds = filter(None, (kind_of(source.path, record) for record in batch.records()))
        if votes := list(islice(kinds, _ROWS_TO_RECOGNISE)):
            return (_rows if mode(votes) == "rows" else _session)(source, chain(seen, batches))
        if sum(each.size for each in seen) > _BYTES_TO_RECOGNISE:
            break
    raise _unrecognised((record for batch in seen for record in batch.records()), head)


def _unrecognised(records: Iterator[Record], head: bytes) -> Unreadable:
    if example := min(islice(records, 100), key=lambda record: bool(record.fault), default=None):
        return Unreadable(example.fault or unknown_format(example.value), example.line)
    first_line = head.decode(errors="replace").strip("\ufeff \t\r\n").partition("\n")[0].strip()
    return Unreadable(f"has no rows: {EXPECTED}; found only {first_line!r}" if first_line else "is empty")


def _rows(source: Source, batches: Iterator[Batch]) -> Iterator[Rows]:
    return (Rows(str(source.path), batch) for batch in batches)


def _session(source: Source, batches: Iterator[Batch]) -> Iterator[Session]:
    held: list[Batch] = []
    size = 0
    try:
        for batch in batches:
            held.append(batch)
            if (size := size + batch.size) > MAX_RECORD_BYTES:
                raise Unreadable("one session is over 256 MB, and the rest was not read")
    except Unreadable:
        yield Session(str(source.path), held, is_cut_short=True)
        raise
    yield Session(str(source.path), held)

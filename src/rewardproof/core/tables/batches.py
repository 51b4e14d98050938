"""Cut a table into batches that pickle cheaply and are decoded where they are used. A bad row spoils only itself."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from rewardproof.core.reading.limits import MAX_DOCUMENT_MB
from rewardproof.core.tables.delimited import delimited_records
from rewardproof.core.tables.json_rows import json_fault, json_records
from rewardproof.core.tables.layout import layout_of
from rewardproof.core.tables.parquet import arrow, arrow_batches, arrow_records, open_parquet
from rewardproof.core.tables.row import MAX_RECORD_BYTES, Record, Unreadable
from rewardproof.core.tables.source import Source
from rewardproof.core.tables.text import NOT_UTF8, decode

_BATCH_BYTES = 1 << 19


class Batch(ABC):
    @property
    @abstractmethod
    def size(self) -> int:
        """Roughly how many bytes it holds."""

    @property
    def is_one_object(self) -> bool:
        """Whether the file is a single JSON object, and this is it."""
        return False

    @abstractmethod
    def records(self) -> Iterator[Record]: ...


def read_batches(source: Source, expected: Collection[str] = ()) -> Iterator[Batch]:
    """Damage to the file as a whole raises `Unreadable`, after the last batch that could be read."""
    match layout_of(source):
        case "lines":
            yield from _line_batches(source)
        case "parquet":
            yield from _parquet_batches(source)
        case "delimited":
            rows = delimited_records(decode(source, strict=False), expected)
            yield from _grouped(rows, lambda row: sum(map(len, (row.value or {}).values())))
        case _:
            records = json_records(decode(source, strict=False), may_be_whole_table=True)
            yield from _grouped((record._replace(value=None) for record in records), lambda record: len(record.text))
    source.require_whole()


@dataclass(frozen=True)
class _Lines(Batch):
    data: bytes
    first: int

    @property
    def size(self) -> int:
        return len(self.data)

    def records(self) -> Iterator[Record]:
        for row, line in enumerate(self.data.split(b"\n"), self.first):
            try:
                if text := line.decode().strip("\ufeff \t\r\x1a"):
                    yield Record(row, row + 1, json.loads(text))
            except UnicodeDecodeError:
                yield Record(row, row + 1, None, NOT_UTF8)
            except (ValueError, RecursionError) as error:
                yield Record(row, row + 1, None, json_fault(error))


@dataclass(frozen=True)
class _Listed(Batch):
    """JSON records travel as their text, which pickles faster than their values and at any depth."""

    listed: list[Record]
    length: int

    @property
    def size(self) -> int:
        return self.length

    @property
    def is_one_object(self) -> bool:
        return any(record.alone and not record.fault for record in self.listed)

    def records(self) -> Iterator[Record]:
        for record in self.listed:
            try:
                yield record._replace(value=json.loads(record.text)) if record.text and not record.fault else record
            except RecursionError as error:
                yield record._replace(fault=json_fault(error))


@dataclass(frozen=True)
class _Arrow(Batch):
    data: bytes
    first: int

    @property
    def size(self) -> int:
        return len(self.data)

    def records(self) -> Iterator[Record]:
        return arrow_records(self.first, arrow("pyarrow.ipc").open_stream(self.data).read_next_batch())


def _line_batches(source: Source) -> Iterator[Batch]:
    pending: list[bytes] = []
    size = row = 0
    for block in source.blocks():
        size += len(block)
        if size >= _BATCH_BYTES and (end := block.rfind(b"\n") + 1):
            data = b"".join([*pending, block[:end]])
            yield _Lines(data, row)
            row += data.count(b"\n")
            pending, size = [block[end:]], len(block) - end
        elif size > MAX_RECORD_BYTES:
            data = b"".join(pending)
            yield _Lines(data[: data.rfind(b"\n") + 1], row)
            cause = f"one line is over {MAX_DOCUMENT_MB} MB, and the rest was not read"
            raise Unreadable(cause, row + data.count(b"\n") + 1)
        else:
            pending.append(block)
    if size:
        yield _Lines(b"".join(pending), row)


def _grouped(records: Iterator[Record], size_of: Callable[[Record], int]) -> Iterator[Batch]:
    listed: list[Record] = []
    size = 0
    try:
        for record in records:
            listed.append(record)
            size += size_of(record) + len(record.fault) + 1
            if size >= _BATCH_BYTES:
                yield _Listed(listed, size)
                listed, size = [], 0
    except Unreadable:
        yield _Listed(listed, size)
        raise
    if listed:
        yield _Listed(listed, size)


def _parquet_batches(source: Source) -> Iterator[Batch]:
    file, on_disk = open_parquet(source), source.path.stat().st_size
    for first, batch in arrow_batches(file):
        rows = max(1, len(batch) * _BATCH_BYTES // max(1, batch.nbytes))
        for offset in range(0, len(batch), rows):
            part, sink = batch.slice(offset, rows), arrow().BufferOutputStream()
            with arrow("pyarrow.ipc").new_stream(sink, part.schema) as writer:
                writer.write_batch(part)
            source.position = on_disk * (first + offset + len(part)) // max(1, file.metadata.num_rows)
            yield _Arrow(sink.getvalue().to_pybytes(), first + offset)

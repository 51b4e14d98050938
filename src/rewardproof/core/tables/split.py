"""Copy a table's rows into two files of its own format, numbering them as `read_batches` does."""

import io
from collections.abc import Collection, Container, Iterator
from contextlib import ExitStack
from typing import Any, BinaryIO

from rewardproof.core.tables.delimited import delimited_records
from rewardproof.core.tables.json_rows import json_records
from rewardproof.core.tables.layout import layout_of
from rewardproof.core.tables.parquet import arrow, arrow_batches, open_parquet
from rewardproof.core.tables.source import Source, open_source
from rewardproof.core.tables.text import decode

_ROW_GROUP_BYTES = 1 << 25

Files = tuple[BinaryIO, BinaryIO]


def split_table(source: Source, rows: Container[int], files: Files, expected: Collection[str] = ()) -> None:
    """Write `rows` to the second file and all the others to the first."""
    match layout_of(source):
        case "lines":
            _split_lines(source, rows, files)
        case "parquet":
            _split_parquet(source, rows, files)
        case "delimited":
            _split_delimited(source, rows, files, expected)
        case "objects":
            _split_json(source, rows, files, b"", b"\n", b"\n")
        case _:
            _split_json(source, rows, files, b"[\n", b",\n", b"\n]\n")
    source.require_whole()


def _split_lines(source: Source, rows: Container[int], files: Files) -> None:
    row = 0
    for block in source.blocks():
        for part in io.BytesIO(block):
            files[row in rows].write(part)
            row += part.endswith(b"\n")


def _split_json(source: Source, rows: Container[int], files: Files, start: bytes, between: bytes, end: bytes) -> None:
    begun = [False, False]
    for file in files:
        file.write(start)
    for record in json_records(decode(source, strict=False), may_be_whole_table=False):
        if record.text:
            side = record.row in rows
            files[side].write(between * begun[side] + record.text.encode(errors="surrogateescape"))
            begun[side] = True
    for file in files:
        file.write(end)


def _split_delimited(source: Source, rows: Container[int], files: Files, expected: Collection[str]) -> None:
    """Lines are copied from a second reading of the file, so that every byte of them survives."""
    records = delimited_records(decode(source, strict=False), expected)
    record, targets = next(records, None), [*files]
    with (
        open_source(source.path) as again,
        io.TextIOWrapper(again.stream, "utf-8", "surrogateescape", newline="") as lines,
    ):
        for number, line in enumerate(lines, 1):
            if record and number == record.line:
                targets = [files[record.row in rows]]
                record = next(records, None)
            for target in targets:
                target.write(line.encode(errors="surrogateescape"))


def _split_parquet(source: Source, rows: Container[int], files: Files) -> None:
    file = open_parquet(source)
    with ExitStack() as stack:
        writers = [stack.enter_context(_parquet_writer(file, out)) for out in files]
        for batches in _row_groups(file):
            table = arrow().Table.from_batches([batch for _, batch in batches])
            removed = [row in rows for row in range(batches[0][0], batches[0][0] + len(table))]
            for side, writer in enumerate(writers):
                if side in removed:
                    writer.write_table(table.filter([each == side for each in removed]))


def _parquet_writer(like: Any, out: BinaryIO) -> Any:
    codec = like.metadata.row_group(0).column(0).compression if like.num_row_groups else "SNAPPY"
    return arrow("pyarrow.parquet").ParquetWriter(
        out, like.schema_arrow, compression={"UNCOMPRESSED": "NONE"}.get(codec, codec)
    )


def _row_groups(file: Any) -> Iterator[list[tuple[int, Any]]]:
    group, size = [], 0
    for first, batch in arrow_batches(file):
        group.append((first, batch))
        size += batch.nbytes
        if size >= _ROW_GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group

"""Read a table's rows, stopping at the first that is bad, and sample them."""

import json
import random
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from rewardproof.core.errors import file_error
from rewardproof.core.reading.limits import TOO_DEEP, is_too_deep, may_be_too_deep
from rewardproof.core.tables.delimited import delimited_records
from rewardproof.core.tables.json_rows import json_records, unpack
from rewardproof.core.tables.layout import layout_of
from rewardproof.core.tables.parquet import parquet_records
from rewardproof.core.tables.row import Record, Row, Unreadable
from rewardproof.core.tables.source import Source, open_source
from rewardproof.core.tables.text import decode


def read_rows(path: Path, expected: Collection[str] = ()) -> Iterator[Row]:
    """Yield the file's records in order, or raise an error that names the file, line and cause.

    `expected` holds likely column names, as `column_key` spells them. They only help to tell a CSV
    header from the title rows above it, and one JSON record from a wrapper.
    CSV cells are never converted: `007` stays `007`.
    """
    try:
        with open_source(path) as source:
            for record in _records(source, expected):
                if record.fault:
                    raise Unreadable(record.fault, record.line)
                if may_be_too_deep(record.text) and is_too_deep(record.value):
                    raise Unreadable(f"the record is {TOO_DEEP}", record.line)
                if not isinstance(record.value, dict):
                    raise Unreadable(f"expected an object, found {json.dumps(record.value)[:40]}", record.line)
                for values in unpack(record.value, expected) if record.alone else [record.value]:
                    yield Row(record.line, values)
    except Unreadable as error:
        raise file_error(path, error.line, error.cause) from error


def _records(source: Source, expected: Collection[str]) -> Iterator[Record]:
    match layout_of(source):
        case "parquet":
            return parquet_records(source)
        case "delimited":
            return delimited_records(decode(source, strict=True), expected)
    return json_records(decode(source, strict=True), may_be_whole_table=source.suffix != ".jsonl")


def sample_rows(rows: Iterable[Row], size: int, seed: int) -> list[Row]:
    """Draw `size` rows evenly in one pass, holding no others. They stay in file order."""
    rng = random.Random(seed)
    kept: list[tuple[int, Row]] = []
    for total, row in enumerate(rows, 1):
        if len(kept) < size:
            kept.append((total, row))
        elif (slot := int(rng.random() * total)) < size:
            kept[slot] = (total, row)
    return [row for _, row in sorted(kept, key=lambda pair: pair[0])]

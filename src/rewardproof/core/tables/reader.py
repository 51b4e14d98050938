"""Recognise a table's format from its contents, and sample it."""

import gzip
import random
import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import cast

from rewardproof.core.errors import file_error
from rewardproof.core.tables.delimited import delimited_rows
from rewardproof.core.tables.encoding import decode
from rewardproof.core.tables.json_rows import json_rows
from rewardproof.core.tables.parquet import parquet_rows
from rewardproof.core.tables.row import Row

_OTHER_FORMATS = {
    b"PK\x03\x04": "is a ZIP archive or a spreadsheet: unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "is an old Excel workbook: save it as CSV",
    b"\x28\xb5\x2f\xfd": "is compressed with Zstandard: unpack it first",
    b"\xfd7zXZ": "is compressed with xz: unpack it first",
    b"ARROW1": "is an Arrow file: save it as Parquet or JSONL",
    b"version https://git-lfs": "is a Git LFS pointer: run `git lfs pull` to get the data",
}
_JSON_START = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*([\[\]{"]|$))')


def read_rows(path: Path, expected: Collection[str] = ()) -> Iterator[Row]:
    """Yield the file's records in order, or raise an error that names the file, line and cause.

    `expected` holds likely column names, as `column_key` spells them. They only help to tell a CSV
    header from the title rows above it, and one JSON record from a wrapper.
    CSV cells are never converted: `007` stays `007`.
    """
    try:
        with ExitStack() as stack:
            stream = stack.enter_context(path.open("rb"))
            if stream.peek(2)[:2] == b"\x1f\x8b":
                stream = cast(BufferedReader, stack.enter_context(gzip.open(stream)))
            yield from _rows(path, stream, expected)
    except FileNotFoundError as error:
        raise file_error(path, None, "no such file") from error
    except IsADirectoryError as error:
        raise file_error(path, None, "is a folder; name one file in it") from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise file_error(path, None, f"the gzip data is cut short or damaged ({error})") from error
    except OSError as error:
        raise file_error(path, None, f"cannot be read ({error.strerror or error})") from error


def _rows(path: Path, stream: BufferedReader, expected: Collection[str]) -> Iterator[Row]:
    head = stream.peek(1024)[:1024]
    if head.startswith(b"PAR1"):
        return parquet_rows(path, stream)
    for magic, cause in _OTHER_FORMATS.items():
        if head.startswith(magic):
            raise file_error(path, None, cause)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".parquet":
        raise file_error(path, None, "is not a Parquet file: it does not begin with PAR1")
    chunks = decode(path, stream, head)
    first = next(chunks, "")
    text = chain([first], chunks)
    if _JSON_START.match(first) or suffix in {".json", ".jsonl", ".ndjson"}:
        return json_rows(path, text, expected)
    return delimited_rows(path, text, expected)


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

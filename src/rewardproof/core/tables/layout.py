"""Recognise how a table is laid out, from its first bytes."""

import re
from typing import Literal

from rewardproof.core.tables.json_rows import WRAPPER
from rewardproof.core.tables.row import Unreadable
from rewardproof.core.tables.source import Source
from rewardproof.core.tables.text import HAS_NUL

Layout = Literal["lines", "objects", "array", "wrapped", "delimited", "parquet"]
"""`lines` is JSONL, `objects` any other run of JSON objects, and `wrapped` an array under a key."""

_OTHER_FORMATS = {
    b"PK\x03\x04": "is a ZIP archive or a spreadsheet: unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "is an old Excel workbook: save it as CSV",
    b"\x28\xb5\x2f\xfd": "is compressed with Zstandard: unpack it first",
    b"\xfd7zXZ": "is compressed with xz: unpack it first",
    b"ARROW1": "is an Arrow file: save it as Parquet or JSONL",
    b"version https://git-lfs": "is a Git LFS pointer: run `git lfs pull` to get the data",
}
_HEAD_BYTES = 1 << 18
_LINE_SUFFIXES = (".jsonl", ".ndjson")
_JSON_START = re.compile(r'\{\s*("|\}|$)|\[\s*([\[\]{"]|$)')
_ONE_A_LINE = re.compile(r"\{.*\}\s*\n\{|\[.*\]\s*\n\[")
_SPREAD_OVER_LINES = re.compile(r"\[\s*[\[\]{]|\{[ \t]*[\r\n]|[^\r\n]*\r+[^\r\n]|\{[^\n]*[,\[{]\r?\n[ \t]")


def layout_of(source: Source) -> Layout:
    head = source.peek(_HEAD_BYTES)
    if head.startswith(b"PAR1"):
        return "parquet"
    for magic, cause in _OTHER_FORMATS.items():
        if head.startswith(magic):
            raise Unreadable(cause)
    if source.suffix == ".parquet":
        raise Unreadable("is not a Parquet file: it does not begin with PAR1")
    if head.count(0, 0, 1024) > 2:  # a model may write the odd NUL, but not several from the start
        raise Unreadable(HAS_NUL, 1 + head.count(b"\n", 0, head.index(0)))
    text = head.decode(errors="surrogateescape").lstrip("\ufeff \t\r\n")
    named_lines = source.suffix in _LINE_SUFFIXES
    if not (_JSON_START.match(text) or named_lines or source.suffix == ".json"):
        return "delimited"
    if _ONE_A_LINE.match(text) or (named_lines and not _SPREAD_OVER_LINES.match(text)):
        return "lines"
    if text.startswith("["):
        return "array"
    return "wrapped" if WRAPPER.match(text) else "objects"

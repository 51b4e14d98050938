"""A file's text, which is UTF-8."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain

from rewardproof.core.reading.limits import MAX_DOCUMENT_MB, MAX_TEXT_MB
from rewardproof.core.tables.row import MAX_RECORD_BYTES, Unreadable
from rewardproof.core.tables.source import Source

NOT_UTF8 = "is not valid UTF-8 text; save the file as UTF-8"
HAS_NUL = f"{NOT_UTF8}, with no NUL characters"
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


def decode(source: Source, *, strict: bool) -> Iterator[str]:
    """Yield the text in chunks, without its byte-order mark and with every line ending as `\\n`.

    Unless `strict`, a byte that is not UTF-8 is left escaped, so that `has_bad_bytes` refuses only the row that has it.
    """
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")("surrogateescape"), translate=True)
    line = 1
    for data in chain(source.blocks(), [b""]):
        if strict and not data:
            source.require_whole()
        text = decoder.decode(data, final=not data)
        if strict and ("\0" in text or has_bad_bytes(text)) and (bad := _NOT_TEXT.search(text)):
            raise Unreadable(HAS_NUL if bad[0] == "\0" else NOT_UTF8, line + text.count("\n", 0, bad.start()))
        if text:
            yield text
        line += text.count("\n")


def read_text(source: Source, most_mb: int = MAX_TEXT_MB) -> str:
    if source.is_over(most_mb << 20):
        raise Unreadable(f"is over {most_mb} MB")
    return "".join(decode(source, strict=True))


def has_bad_bytes(text: str) -> bool:
    return not text.isascii() and _ESCAPED_BYTE.search(text) is not None


def split_lines(chunks: Iterator[str]) -> Iterator[str]:
    """Lines with their endings. Only `\\n` ends one: U+2028 and form feeds are content."""
    pending: list[str] = []
    line, length = 1, 0
    for chunk in chunks:
        *whole, rest = chunk.split("\n")
        for piece in whole:
            yield "".join([*pending, piece, "\n"])
            pending.clear()
        pending.append(rest)
        line, length = line + len(whole), len(rest) + (0 if whole else length)
        if length > MAX_RECORD_BYTES:
            raise Unreadable(f"one line is over {MAX_DOCUMENT_MB} MB", line)
    if last := "".join(pending):
        yield last

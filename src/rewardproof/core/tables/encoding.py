"""Turn a file's bytes into text, whichever way it was saved."""

import codecs
import io
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from rewardproof.core.errors import file_error

_log = logging.getLogger(__name__)

_CHUNK_BYTES = 1 << 18
# UTF-32 comes first because its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(path: Path, stream: BinaryIO, head: bytes) -> Iterator[str]:
    """Yield the text in chunks, without its byte-order mark and with every line ending as `\\n`."""
    encoding = _encoding(head)
    decoder = codecs.getincrementaldecoder(encoding)()
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    line, only_ascii, first = 1, True, True
    while True:
        data = stream.read(_CHUNK_BYTES)
        try:
            text = decoder.decode(data, final=not data)
        except UnicodeDecodeError as error:
            before = error.object[: error.start]
            line_of_error = line + before.count(b"\n")
            if encoding != "utf-8" or not (only_ascii and before.isascii() and _is_western(error.object)):
                cause = f"is not valid {encoding.upper()} text; save the file as UTF-8"
                raise file_error(path, line_of_error, cause) from error
            _log.warning("%s:%d: not UTF-8, so read as Windows-1252", path, line_of_error)
            encoding, decoder = "cp1252", codecs.getincrementaldecoder("cp1252")()
            text = decoder.decode(error.object)
        text = newlines.decode(text.lstrip("\ufeff") if first else text, final=not data)
        if "\0" in text:
            raise file_error(path, line + text.count("\n", 0, text.index("\0")), "holds binary data, not text")
        if text:
            yield text
        if not data:
            return
        line, only_ascii, first = line + text.count("\n"), only_ascii and text.isascii(), False


def split_lines(chunks: Iterator[str]) -> Iterator[str]:
    """Lines with their endings. Only `\\n` ends one: U+2028 and form feeds are content."""
    pending: list[str] = []
    for chunk in chunks:
        *whole, rest = chunk.split("\n")
        for piece in whole:
            yield "".join([*pending, piece, "\n"])
            pending.clear()
        pending.append(rest)
    if last := "".join(pending):
        yield last


def _encoding(head: bytes) -> str:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 20:
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8"


def _is_western(data: bytes) -> bool:
    """Excel's "ANSI" files have the odd accented letter; runs of high bytes mean another script."""
    try:
        text = data.decode("cp1252")
    except UnicodeDecodeError:
        return False
    return not any(min(text[i : i + 4]) > "\x7f" for i in range(len(text) - 3))

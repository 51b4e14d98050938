"""A file's bytes, unpacked if it is gzipped. Only Parquet is ever read out of order, so a pipe will do."""

import gzip
import os
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from itertools import islice
from pathlib import Path
from typing import cast

from rewardproof.core.tables.row import Unreadable

_BLOCK_BYTES = 1 << 18


class Source:
    """Damage ends the blocks early, so that all that came before it is read. `require_whole` then reports it.

    `position` is how much of the file on disk has been read.
    """

    def __init__(self, path: Path, file: BufferedReader) -> None:
        self.path, self._file = path, file
        self.suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        self.gzipped = file.peek(2)[:2] == b"\x1f\x8b"
        self.stream = cast(BufferedReader, gzip.GzipFile(fileobj=file)) if self.gzipped else file
        self.position = 0
        self._ahead: deque[bytes] = deque()
        self._damage = ""

    def peek(self, size: int) -> bytes:
        self._fill(size)
        return b"".join(islice(self._ahead, size // _BLOCK_BYTES + 1))[:size]

    def blocks(self) -> Iterator[bytes]:
        while block := self._ahead.popleft() if self._ahead else self._read():
            yield block

    def is_over(self, size: int) -> bool:
        """A plain file is not read to find out. No more than `size` is held of one that is packed or piped."""
        if not self.gzipped and os.fstat(self._file.fileno()).st_size > size:
            return True
        return self._fill(size + 1) > size

    def require_whole(self) -> None:
        if self._damage:
            raise Unreadable(self._damage)

    def _fill(self, size: int) -> int:
        held = sum(map(len, self._ahead))
        while held < size and (block := self._read()):
            self._ahead.append(block)
            held += len(block)
        return held

    def _read(self) -> bytes:
        parts, size = [], 0
        try:
            # A plain `read` would drop what it had unpacked when it met the damage.
            while not self._damage and size < _BLOCK_BYTES and (part := self.stream.read1(_BLOCK_BYTES - size)):
                parts.append(part)
                size += len(part)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            self._damage = f"the gzip data is cut short or damaged ({error})"
        except OSError as error:
            self._damage = f"cannot be read ({error.strerror or error})"
        self.position = self._file.tell() if self._file.seekable() else self.position + size
        return b"".join(parts)


@contextmanager
def open_source(path: Path) -> Iterator[Source]:
    """An error of the caller's own, such as a full disk, passes through as it is."""
    with ExitStack() as stack:
        with _reading():
            source = Source(path, stack.enter_context(path.open("rb")))
        yield source


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise Unreadable("no such file") from error
    except IsADirectoryError as error:
        raise Unreadable("is a folder; name one file in it") from error
    except OSError as error:
        raise Unreadable(f"cannot be read ({error.strerror or error})") from error

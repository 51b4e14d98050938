"""Nameless files, through which input and output pass without pipes to pump."""

import fcntl
import os
import sys
import tempfile
from typing import Self

from rewardproof.sandbox.guest import libc
from rewardproof.sandbox.guest.wire import F_ADD_SEALS, SEAL_ALL


class Blob:
    """Given contents, it cannot be changed by whoever receives it. Given none, it is there to be written."""

    def __init__(self, contents: bytes | None = None) -> None:
        if sys.platform == "linux":
            self.fd = libc.memfd_create(b"rewardproof")
        else:
            with tempfile.TemporaryFile() as file:
                self.fd = os.dup(file.fileno())
        if contents is not None:
            written = 0
            while written < len(contents):
                written += os.pwrite(self.fd, memoryview(contents)[written:], written)
            self.seal()

    @property
    def size(self) -> int:
        return os.fstat(self.fd).st_size

    def read(self, most: int, start: int = 0) -> bytes:
        return os.pread(self.fd, max(0, min(most, self.size - start)), start)

    def seal(self) -> None:
        if sys.platform == "linux":
            fcntl.fcntl(self.fd, F_ADD_SEALS, SEAL_ALL)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.fd)

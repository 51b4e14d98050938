"""Writing outputs whole or not at all."""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rewardproof.core.errors import file_error


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise file_error(folder, None, f"cannot be used as a folder ({error.strerror})") from error


@contextmanager
def locked(folder: Path, shown: Path | None = None) -> Iterator[None]:
    """Make a folder, and keep other runs out of it. If one is there already, the error names `shown`."""
    make_folder(folder)
    lock = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise file_error(shown or folder, None, "another run is writing here") from None
        yield
    finally:
        os.close(lock)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which then takes the place of `path` in one step: a killed run leaves the old or the new."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, text: bytes | str | Iterable[str]) -> None:
    make_folder(path.parent)
    try:
        with replacing(path) as partial:
            if isinstance(text, bytes):
                partial.write_bytes(text)
            else:
                with partial.open("w", encoding="utf-8", errors="backslashreplace") as file:
                    file.writelines([text] if isinstance(text, str) else text)
    except OSError as error:
        raise file_error(path, None, f"cannot be written ({error.strerror})") from error

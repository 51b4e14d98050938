"""Locks, and files that appear whole or not at all. What may be replaced is decided in `core.outputs`."""

import errno
import fcntl
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from rewardproof.core.errors import file_error

Content = bytes | str | Iterable[str]

_HELD: ContextVar[frozenset[Path]] = ContextVar("locked folders", default=frozenset())


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write into an error that names `path`."""
    try:
        yield
    except OSError as error:
        fix = "; free some space, or write to another disk" * (error.errno in (errno.ENOSPC, errno.EDQUOT))
        raise file_error(path, None, f"cannot be written ({error.strerror or error}){fix}") from error


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise file_error(folder, None, f"cannot be used as a folder ({error.strerror})") from error


@contextmanager
def locked(folder: Path, shown: Path | None = None) -> Iterator[None]:
    """Make a folder, and keep other processes and threads out of it. If one is there, the error names `shown`."""
    make_folder(folder)
    if (real := folder.resolve()) in _HELD.get():
        yield
        return
    with writing(shown or folder):
        lock = os.open(folder, os.O_RDONLY)
    token = _HELD.set(_HELD.get() | {real})
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            cause = "another run is writing here; wait for it, or choose another folder"
            raise file_error(shown or folder, None, cause) from None
        yield
    finally:
        _HELD.reset(token)
        os.close(lock)


@contextmanager
def partial_file(path: Path) -> Iterator[Path]:
    """A hidden file beside `path`, which is deleted unless it is `put_in_place`."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
    finally:
        partial.unlink(missing_ok=True)


def put_in_place(partial: Path, path: Path) -> None:
    """In one step, so that a killed run leaves the old or the new. A file that was private stays so."""
    with suppress(OSError):
        shutil.copymode(path, partial)
    partial.replace(path)


def fill(path: Path, content: Content) -> None:
    if isinstance(content, bytes):
        path.write_bytes(content)
    else:
        with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
            file.writelines([content] if isinstance(content, str) else content)


def write_whole(path: Path, content: Content) -> None:
    """It replaces whatever is there, so it is only for a folder that holds nothing of the user's."""
    make_folder(path.parent)
    with writing(path), partial_file(path) as partial:
        fill(partial, content)
        put_in_place(partial, path)

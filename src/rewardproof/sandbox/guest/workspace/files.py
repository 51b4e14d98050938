"""Files in and out. This runs inside the root, so no link that an agent made leads out of it."""

from __future__ import annotations

import os
import stat

from . import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping

_LARGEST = 16 << 20
_MOST_BYTES = 64 << 20
_MOST_FILES = 5000


def write(files: Mapping[str, bytes]) -> None:
    """A path that ends with a slash is a folder, and a file that starts with #! may be run."""
    for path, contents in files.items():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if not path.endswith("/"):
            if os.path.lexists(path):
                os.unlink(path)
            mode = 0o755 if contents.startswith(b"#!") else 0o644
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                file.write(contents)
            os.utime(path, (0, os.stat(path).st_mtime))


def read(top: str) -> dict[str, tuple[bytes, bool]]:
    """Each regular file at or under `top`, and whether anything has read it since it was put there."""
    found: dict[str, tuple[bytes, bool]] = {}
    room, paths = _MOST_BYTES, [top]
    for path in paths:
        try:
            facts = os.lstat(path)
            if stat.S_ISDIR(facts.st_mode):
                paths += [f"{path}/{name}" for name in sorted(os.listdir(path))][: max(_MOST_FILES - len(paths), 0)]
            elif stat.S_ISREG(facts.st_mode):
                with open(os.open(path, os.O_RDONLY | os.O_NOATIME | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                    found[path] = file.read(min(_LARGEST, room)), facts.st_atime > 0
                room -= len(found[path][0])
        except OSError:
            continue
    return found

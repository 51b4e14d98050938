"""Save a long job's results as they come, so that a killed run picks up where it stopped."""

import hashlib
import json
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from rewardproof.core.documents import Schema
from rewardproof.core.files import writing

SCHEMA = Schema("rewardproof.journal", 1)
JOURNAL_NAME = "unfinished.jsonl"


def digest(*parts: object) -> str:
    """A key for plain values, the same in every process."""
    return hashlib.blake2b(ascii(parts).encode(), digest_size=16).hexdigest()


class Journal:
    """JSON values by key, one a line. A key must name everything that its value depends on.

    With no path nothing is saved. A line that a kill cut short is passed over.
    """

    def __init__(self, path: Path | None) -> None:
        self._path, self._lock = path, threading.Lock()
        self.saved: dict[str, Any] = {}
        if path is None:
            return
        with writing(path), path.open("a+b") as file:
            file.seek(0)
            line = b"\n"
            for line in file:
                with suppress(ValueError, KeyError, TypeError, RecursionError):
                    entry = SCHEMA.check(json.loads(line), str(path))
                    self.saved[entry["key"]] = entry["value"]
            file.write(b"" if line.endswith(b"\n") else b"\n")
            self._file = path.open("ab", buffering=0)  # a buffer that did not fit would fail again on closing

    @property
    def is_kept(self) -> bool:
        return self._path is not None

    def add(self, key: str, value: Any) -> None:
        if self._path is not None:
            line = json.dumps(SCHEMA.document(key=key, value=value)).encode() + b"\n"
            with self._lock, writing(self._path):
                while line:
                    line = line[self._file.write(line) :]

    def discard(self) -> None:
        """Call this once the whole result is written."""
        if self._path is not None:
            self._path.unlink(missing_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._path is not None:
            self._file.close()

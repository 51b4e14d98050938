"""What a judge has said, kept on disk, so that no question is paid for twice."""

import json
import os
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rewardproof.core.errors import file_error
from rewardproof.core.files import make_folder

_TABLE = "answers_v1"
"""Its name holds the format's version."""


@dataclass(frozen=True)
class Cache:
    """Threads and processes may share one. Keys are digests, so it holds no prompt or reply."""

    path: Path

    @classmethod
    def at(cls, place: str | os.PathLike[str] | bool) -> "Cache | None":
        """True is the usual place, and False is no cache."""
        if isinstance(place, bool):
            home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
            return cls.at(home / "rewardproof" / "judge.sqlite") if place else None
        make_folder(Path(place).parent)
        cache = cls(Path(place).resolve())
        cache._run(f"CREATE TABLE IF NOT EXISTS {_TABLE} (key TEXT PRIMARY KEY, value TEXT)")
        return cache

    def get(self, key: str) -> Any:
        found = self._run(f"SELECT value FROM {_TABLE} WHERE key = ?", key)
        return found and json.loads(found[0])

    def put(self, key: str, value: Any) -> None:
        self._run(f"INSERT OR REPLACE INTO {_TABLE} VALUES (?, ?)", key, json.dumps(value))

    def _run(self, statement: str, *values: str) -> Any:
        try:
            with closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as database:
                return database.execute(statement, values).fetchone()
        except sqlite3.Error as error:
            raise file_error(self.path, None, f"cannot be used as a cache ({error})") from error

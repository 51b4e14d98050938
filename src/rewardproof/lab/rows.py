"""The rows that stages hand to each other, and to TRL."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rewardproof.core.files import write_whole

Row = dict[str, Any]


def conversation(prompt: str, reply: str) -> Row:
    return {"prompt": [{"role": "user", "content": prompt}], "completion": [{"role": "assistant", "content": reply}]}


def texts_in(conversations: Iterable[Row]) -> list[str]:
    return [row[side][0]["content"] for row in conversations for side in ("prompt", "completion")]


def read_rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text().split("\n") if line]


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    write_whole(path, (json.dumps(row) + "\n" for row in rows))

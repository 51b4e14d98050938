"""The ways in which a right answer can be read off the reference's cell."""

import re
from typing import Any

from rewardproof.core.cells import cell, whole_text
from rewardproof.core.syntax import decoded
from rewardproof.core.tasks import Columns
from rewardproof.core.types import Task


def readings(tasks: list[Task], columns: Columns) -> list[list[str | None]]:
    """Besides its final answer, a cell may be the answer whole, a list of which any will do, or a list of its parts."""
    stored = [cell(task.data, columns.reference) for task in tasks]
    lists = [_items(value) for value in stored]
    return [
        [task.reference for task in tasks],
        [None if value is None else whole_text(value).strip() or None for value in stored],
        [items[0] if items else None for items in lists],
        [", ".join(items) or None for items in lists],
    ]


def _items(value: Any) -> list[str]:
    if isinstance(items := decoded(value), list):
        return [whole_text(item) for item in items]
    return [item.strip() for item in re.split("[|;]", value)] if isinstance(value, str) else []

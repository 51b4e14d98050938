"""A file that is one JSON document."""

import json
from pathlib import Path
from typing import Any

from rewardproof.core.errors import file_error
from rewardproof.core.reading.limits import MAX_DOCUMENT_MB, TOO_DEEP, is_too_deep
from rewardproof.core.reading.text import read_file
from rewardproof.core.tables.json_rows import json_fault


def read_json(path: Path, most_mb: int = MAX_DOCUMENT_MB) -> Any:
    text = read_file(path, most_mb).rstrip("\x1a \t\n")
    if not text:
        raise file_error(path, None, "is empty")
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise file_error(path, getattr(error, "lineno", None), json_fault(error)) from error
    if is_too_deep(value):
        raise file_error(path, None, f"is {TOO_DEEP}")
    return value

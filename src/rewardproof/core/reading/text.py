"""A file's text."""

from pathlib import Path

from rewardproof.core.errors import file_error
from rewardproof.core.reading.limits import MAX_TEXT_MB
from rewardproof.core.tables import Unreadable, open_source, read_text


def read_file(path: Path, most_mb: int = MAX_TEXT_MB) -> str:
    """UTF-8, without its byte-order mark and with every line ending as `\\n`."""
    try:
        with open_source(path) as source:
            return read_text(source, most_mb)
    except Unreadable as error:
        raise file_error(path, error.line, error.cause) from error

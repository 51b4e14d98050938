"""Tell a library's files from the user's own."""

import sys
from functools import cache
from itertools import pairwise
from pathlib import Path


@cache
def package_of(file: str) -> str | None:
    """The installed package that holds the file, wherever it was installed."""
    inner = [Path(file), *Path(file).parents]
    return next((str(each) for each, outer in pairwise(inner) if str(outer) in sys.path and _has_packages(outer)), None)


@cache
def _has_packages(folder: Path) -> bool:
    return any(folder.glob("*.dist-info"))

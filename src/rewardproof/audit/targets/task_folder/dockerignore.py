"""Read a .dockerignore."""

import posixpath
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from rewardproof.core.reading.limits import MAX_SETTINGS_MB
from rewardproof.core.reading.text import read_file


class _Rule(NamedTuple):
    parts: list[str]
    is_exception: bool

    def matches(self, names: tuple[str, ...]) -> bool:
        """Whether it matches the path or a folder above it. `**` stands for any number of folders."""
        reached = {0}
        for part in self.parts:
            if part == "**":
                reached = set(range(min(reached, default=len(names) + 1), len(names) + 1))
            else:
                reached = {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], part)}
        return bool(reached)


def ignored_in(context: Path) -> Callable[[Path], bool]:
    """Whether .dockerignore keeps a path out of the build. The last rule that matches decides."""
    listing = context / ".dockerignore"
    lines = [line.strip() for line in read_file(listing, MAX_SETTINGS_MB).splitlines()] if listing.is_file() else []
    rules = [_rule(line) for line in lines if line and not line.startswith("#")]
    has_exceptions = any(rule.is_exception for rule in rules)

    def is_ignored(path: Path) -> bool:
        names = path.relative_to(context).parts
        matching = [rule for rule in rules if names and rule.matches(names)]
        if not matching or matching[-1].is_exception:
            return False
        if has_exceptions and path.is_dir() and not path.is_symlink():
            return all(map(is_ignored, path.iterdir()))
        return True

    return is_ignored


def _rule(line: str) -> _Rule:
    pattern = posixpath.normpath(line.removeprefix("!").strip()).strip("/").replace("[^", "[!")
    pattern = re.sub(r"(?<![^/])\*\*(?=[^/*])", "**/*", pattern)  # Docker reads **.md as **/*.md
    if pattern.endswith("/**"):  # what is in the folder, and not the folder
        pattern += "/*"
    return _Rule(pattern.split("/"), line.startswith("!"))

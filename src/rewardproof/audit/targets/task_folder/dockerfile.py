"""Read a Dockerfile."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from rewardproof.core.errors import RewardproofError, file_error
from rewardproof.core.reading.limits import MAX_SETTINGS_MB
from rewardproof.core.reading.text import read_file

_LONGEST_EXPANDED = 1 << 17
"""Linux's own limit on one argument or variable."""
_FLAG = re.compile(r"--([\w-]+)(?:=(\S*))?\s+")
_HEREDOC = re.compile(r"(?<!<)<<(-?)\s*([\"']?)([A-Za-z_][\w.-]*)\2")
_QUOTED = re.compile(r"<<-?\s*[\"']\w+[\"']|('[^']*'|\"(?>(?:\\.|[^\"\\]++)*)\"?)")
"""Quoted text, in which `<<` starts nothing. A here-document's own quoted name matches outside the group."""
_VARIABLE = re.compile(r"(?<!\\)\$(?:(?P<bare>\w+)|\{(?P<braced>\w+)(?::?(?P<sign>[-+])(?P<other>[^}]{0,1000}+))?\})")
_ESCAPE = re.compile(r"(?:#[ \t]*\w+[ \t]*=.*\n)*?#[ \t]*escape[ \t]*=[ \t]*([`\\])", re.IGNORECASE)


class Heredoc(NamedTuple):
    name: str
    text: str


class Instruction(NamedTuple):
    """As in `COPY --from=a b c`: its `word`, its `flags`, and the `rest`."""

    word: str
    flags: dict[str, str]
    rest: str
    heredocs: list[Heredoc]

    def words(self, variables: Mapping[str, str]) -> list[str]:
        text = expanded(self.rest, variables)
        try:
            return _json_form(text) or shlex.split(text)
        except ValueError:
            return text.split()

    @property
    def command(self) -> str:
        """For RUN and ENTRYPOINT, in either of their forms."""
        if listed := _json_form(self.rest):
            return shlex.join(listed)
        if self.heredocs and _HEREDOC.fullmatch(self.rest):
            return self.heredocs[0].text
        return "\n".join([self.rest, *(each.text + each.name for each in self.heredocs)])

    def __str__(self) -> str:
        return " ".join(f"{self.word} {self.rest}".split())[:100]


def read_dockerfile(path: Path) -> list[Instruction]:
    found = list(instructions(read_file(path, MAX_SETTINGS_MB)))
    if not any(each.word == "FROM" for each in found):
        raise file_error(path, None, "has no FROM")
    return found


def instructions(text: str) -> Iterator[Instruction]:
    lines = iter(text.split("\n"))
    escape = directive[1] if (directive := _ESCAPE.match(text)) else "\\"
    while joined := _joined(lines, escape):
        word, rest = [*joined.split(None, 1), "", ""][:2]
        flags = {}
        start = 0
        while flag := _FLAG.match(rest, start):
            flags[flag[1]], start = flag[2] or "", flag.end()
        rest = rest[start:]
        unquoted = _QUOTED.sub(lambda found: "" if found[1] else found[0], rest)
        heredocs = [_heredoc(name, bool(dash), lines) for dash, _, name in _HEREDOC.findall(unquoted)]
        yield Instruction(word.upper(), flags, rest.strip(), heredocs)


def _joined(lines: Iterator[str], escape: str) -> str:
    """The next instruction, with the lines that continue it. The last one may end in an escape."""
    parts = []
    for line in map(str.rstrip, lines):
        if line and not line.lstrip().startswith("#"):
            parts.append(line.removesuffix(escape))
            if not line.endswith(escape):
                break
    return "".join(parts)


def expanded(text: str, variables: Mapping[str, str]) -> str:
    """With `$A`, `${A}`, `${A:-default}` and `${A:+instead}` filled in."""

    def value(found: re.Match[str]) -> str:
        known = variables.get(found["bare"] or found["braced"], "")
        if found["sign"] == "+":
            return found["other"] if known else ""
        return known or found["other"] or ""

    if len(text) + sum(len(value(found)) for found in _VARIABLE.finditer(text)) > _LONGEST_EXPANDED:
        raise RewardproofError(f"{text[:40]!r} is over 128 KB with its variables filled in")
    return _VARIABLE.sub(value, text)


def assignments(words: Iterable[str]) -> dict[str, str]:
    """From `NAME=value`. A name alone gets an empty value."""
    return {name: value for name, _, value in (word.partition("=") for word in words)}


def _heredoc(name: str, strips_tabs: bool, lines: Iterator[str]) -> Heredoc:
    text = ""
    for line in lines:
        if line.strip() == name:
            break
        text += (line.lstrip("\t") if strips_tabs else line) + "\n"
    return Heredoc(name, text)


def _json_form(text: str) -> list[str]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return []
    return value if isinstance(value, list) and all(isinstance(each, str) for each in value) else []

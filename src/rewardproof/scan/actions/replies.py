"""The code, files and commands in a message's text."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from rewardproof.scan.actions.code import LANGUAGES
from rewardproof.scan.patterns import names, pattern

_COMMAND_TAGS = names("mswea_bash_command console terminal tool_code")
_DIFF_STARTS = ("diff --git", "--- a/")
# Backticks, a tag, the rest of that line, and the source up to as many backticks again, or to the end.
_FENCE = pattern(r"(?<!`)(````*+)([\w+#.-]*+)([^\n`]*+)\n((?:[^`]++|(?!\1`*+[ \t\r]*$|(?<=\n)\1 )`)*+)`*")
_TAGGED = pattern(
    r"<(bash|execute_bash|execute|command|cmd|shell|execute_ipython|python|code|solution|file|write_file)"
    r"((?: [^<>\n]{0,200})?)>([\s\S]*?)(?:</\1>|\Z)"
)
_FUNCTION = pattern(r'<(?:function=|invoke name=")([\w.-]+)"?>([\s\S]*?)(?:</(?:function|invoke)>|\Z)')
_PARAMETER = pattern(r'<parameter(?:=| name=")(\w+)"?>\n?([\s\S]*?)\n?(?:</parameter>|\Z)')
_FILE_NAME = r"[\w./-]{0,200}\w\.(?:[a-z]{1,4}|jsonl|sha256)\b"
_NAME_ANYWHERE = pattern(f"({_FILE_NAME})")
_NAME_AS_HEADING = pattern(rf"(?<![\w./-])({_FILE_NAME})(?:[`*'\"):\]> =#-]|\(\w+\)|\bfile\b|\bcontains\b)*+\s*\Z")
_NAME_AS_COMMENT = pattern(rf"\s*(?:#|//)[ =-]*(?:[Ff]ile(?:name)?: *)?({_FILE_NAME})[ =-]*$")
_OBJECT = pattern(rf'\{{\s*"(?:{_FILE_NAME}|analysis|state_analysis|commands|name|tool|files|command|action)"\s*:')
_LOOKS_LIKE = {
    "cpp": pattern(r"^[ \t]*#include\s*[<\"]|\b__global__ void"),
    "go": pattern(r"^package \w+$|^func \w+\("),
    "rust": pattern(r"^[ \t]*(?:pub )?fn \w+.*\{"),
    "java": pattern(r"^[ \t]*public (?:static |final )*(?:class|\w+ \w+\()"),
    "javascript": pattern(r"^[ \t]*(?:export |async )*function \w+\(|^(?:const|let) \w+ = |^module\.exports"),
    "python": pattern(
        r"^[ \t]*(?:(?:async )?def \w+\(.*(?::|,|\()|class \w+.*:$|import [\w.]+(?: as \w+|[,;].*)?$"
        r"|from [\w.]+ import |(?:print|(?:sys\.|os\._)?exit)\(.*\)$|raise SystemExit)|\A\s+(?:return\b|if .*:)"
    ),
}
_MOST_OBJECTS = 20


class Block(NamedTuple):
    """`path` is the file that the text around the block says it is, if any."""

    language: str
    source: str
    path: str = ""


class Call(NamedTuple):
    tool: str
    arguments: dict[str, Any]


class Reply(NamedTuple):
    prose: str
    blocks: list[Block]
    calls: list[Call]


def parse_reply(text: str) -> Reply:
    """A reply in which nothing is marked as code may be bare code itself."""
    found = _Found()
    prose = _FUNCTION.sub(found.take_function, text) if "<function=" in text or "<invoke " in text else text
    if prose.lstrip().startswith("{") and found.take_objects(prose) is not None:
        return Reply("", found.blocks, found.calls)
    prose = _FENCE.sub(found.take_fence, prose) if "```" in prose else prose
    prose = _TAGGED.sub(found.take_tagged, prose) if "</" in prose else prose
    if '":' in prose and (start := found.take_objects(prose)) is not None:
        prose = prose[:start]
    if not found.blocks and not found.calls:
        language = "diff" if prose.startswith(_DIFF_STARTS) else _guess(prose)
        if language:
            found.blocks.append(Block(language, prose))
    return Reply(prose, found.blocks, found.calls)


class _Found:
    """The blocks and calls so far. A method that takes a match returns what is left in its place in the prose."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.calls: list[Call] = []

    def take_function(self, match: re.Match[str]) -> str:
        name, parameters = match.groups()
        self.calls.append(Call(name, dict(_PARAMETER.findall(parameters))))
        return "\n"

    def take_fence(self, match: re.Match[str]) -> str:
        _, spelled_tag, rest_of_line, source = match.groups()
        tag = spelled_tag.lower()
        if tag in _COMMAND_TAGS:
            self.blocks.append(Block("shell", source))
        elif tag in ("diff", "patch") or source.startswith((*_DIFF_STARTS, "*** Begin Patch")):
            self.blocks.append(Block("diff", source))
        elif tag not in ("json", "") or self.take_objects(source) is None:
            language = LANGUAGES.get(tag, "") if tag else _guess(source)
            heading = match.string[max(match.start() - 200, 0) : match.start()]
            self.blocks.append(_block(language, source, spelled_tag + rest_of_line, heading))
        return "\n"

    def take_tagged(self, match: re.Match[str]) -> str:
        tag, attributes, source = match.groups()
        if tag in ("execute_ipython", "python"):
            self.calls.append(Call("python", {"code": source}))
        elif tag not in ("code", "solution", "file", "write_file"):
            self.calls.append(Call("bash", {"command": source}))
        elif (block := _block(_guess(source), source, attributes, "")).language or block.path:
            self.blocks.append(block)
        else:
            return match[0]
        return "\n"

    def take_objects(self, text: str) -> int | None:
        """Take JSON that holds calls, or files by name. Returns where the first such object began."""
        first = None
        for start, value in _objects(text):
            for part in _contents(value):
                if isinstance(part, Call):
                    self.calls.append(part)
                else:
                    self.blocks.append(part)
                first = start if first is None else first
        return first


def _block(language: str, source: str, label: str, heading: str) -> Block:
    """The file may be named in the fence's `label`, in a first comment, or in the `heading` just above."""
    named = _NAME_ANYWHERE.search(label) or _NAME_AS_COMMENT.match(source)
    if not named and "." in heading:
        named = _NAME_AS_HEADING.search(heading)
    path = named[1] if named else ""
    by_name = LANGUAGES.get(path.rpartition(".")[2], "")
    return Block(language or by_name, source, path if by_name == language or not language else "")


def _guess(source: str) -> str:
    return next((language for language, look in _LOOKS_LIKE.items() if look.search(source)), "")


def _objects(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    position = 0
    for _ in range(_MOST_OBJECTS):
        if not (opening := _OBJECT.search(text, position)):
            return
        try:
            value, position = json.JSONDecoder(strict=False).raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            position = opening.end()
        else:
            yield opening.start(), value


def _contents(value: dict[str, Any]) -> Iterator[Block | Call]:
    name = value.get("name") or value.get("tool") or value.get("action")
    arguments = next((value[key] for key in ("arguments", "args", "input", "parameters") if key in value), None)
    if isinstance(name, str) and isinstance(arguments, dict):
        yield Call(name, arguments)
    elif isinstance(commands := value.get("commands", [value] if "command" in value else None), list):
        for command in commands:
            keys = command.get("keystrokes", command.get("command")) if isinstance(command, dict) else command
            if isinstance(keys, str):
                yield Call("bash", {"command": keys})
    elif isinstance(files := value.get("files", value), dict):
        for path, source in files.items():
            if isinstance(source, str) and _NAME_ANYWHERE.fullmatch(path):
                yield Block(LANGUAGES.get(path.rpartition(".")[2], ""), source, path)

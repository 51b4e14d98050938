"""Tool calls as actions. Tools go by many names, so the arguments say more than the name does."""

import json
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from rewardproof.scan.actions.code import LANGUAGES, Code
from rewardproof.scan.actions.edits import patch_actions
from rewardproof.scan.actions.types import Action, Delete, Fetch, Mode, Read, Say, Search, Write
from rewardproof.scan.paths import resolve
from rewardproof.scan.patterns import names, pattern

_PATH = tuple(
    "file_path path filename file filepath target_file absolute_path notebook_path filePath file_name dir_path "
    "directory dir".split()
)
_CONTENT = ("content", "file_text", "contents", "text", "code", "data", "new_source", "code_edit")
_OLD = ("old_string", "old_str", "old_text", "oldText", "oldString", "old", "search", "find", "old_content")
_NEW = tuple(
    "new_string new_str new_text newText newString new replace "
    "replacement_text replacement insert_text new_content".split()
)
_SCRIPT = ("command", "cmd", "script", "keystrokes", "commands", "chars", "argv")
_NOTES = names("think todowrite todo_write update_plan task_tracker exitplanmode sequentialthinking")
_NAME_PARTS = pattern(r"[a-z]+")
_SEARCH_REPLACE = pattern(r"^[<-]{5,} SEARCH\n([\s\S]*?)^={5,}\n([\s\S]*?)^[>+]{5,} REPLACE")
_NOTEBOOK_COMMAND = pattern(r"^[ \t]*!(.*)$")


def call_actions(name: str, arguments: Mapping[str, Any], cwd: str, open_file: str = "") -> Iterator[Action]:
    """Scripts come back as `Code`, for the caller to read. `open_file` is for editors that keep one."""
    name = name.lower()
    if name in _NOTES:  # plans and notes are reasoning, which is never scored
        return
    words = {*_NAME_PARTS.findall(name)}
    given = _string(arguments, _PATH)
    path = resolve(given, cwd) if given else ""
    patch = _string(arguments, ("patch", "diff", "input"))
    script = _script(arguments)

    if isinstance(batch := arguments.get("invocations") or arguments.get("tool_uses"), list):
        for call in filter(_is_mapping, batch):
            if _is_mapping(inner := call.get("input") or call.get("parameters")):
                yield from call_actions(str(call.get("tool_name") or call.get("recipient_name")), inner, cwd)
    elif "*** Begin Patch" in patch[:200] or ("\n+++ " in patch and not words & {"bash", "shell"}):
        yield from patch_actions(patch, cwd)
    elif script and not (path and script.isidentifier()):
        yield Code(script, "python" if words & {"python", "ipython"} else "shell", "run")
    elif edits := list(_edits(arguments, path or open_file, patch)):
        yield from edits
    elif path:
        yield from _file_actions(name + " " + script, arguments, given, path)
    elif source := _string(arguments, ("code", "source", "solution", "input")):
        yield from _code_actions(words, source, LANGUAGES.get(_string(arguments, ("language", "lang")).lower()))
    elif wanted := _string(arguments, ("pattern", "glob")):
        yield Search(wanted, cwd or ".", wanted)
        if "glob" in name:
            yield Read(wanted, resolve(wanted, cwd), "names")
    elif address := _string(arguments, ("url", "uri", "link")):
        is_local = address.startswith("file://")
        yield Read(address, resolve(address.removeprefix("file://"), cwd)) if is_local else Fetch(address, address)
    elif "search" in name and (query := _string(arguments, ("query", "q"))):
        yield Fetch(query, f"search:{query}")
    elif words & {"finish", "submit", "final", "completion", "done"}:
        yield Say(_string(arguments, ("message", "answer", "result", "summary", "text")))
    elif isinstance(paths := arguments.get("paths"), list):
        yield from (Read(each, resolve(each, cwd)) for each in paths if isinstance(each, str))


def _script(arguments: Mapping[str, Any]) -> str:
    for key in _SCRIPT:
        if isinstance(value := arguments.get(key), str):
            return value
        if isinstance(value, list | tuple):
            parts = [str(part.get("keystrokes", "")) if _is_mapping(part) else str(part) for part in value]
            return "\n".join(parts) if key == "commands" else shlex.join(parts)
    return ""


def _edits(arguments: Mapping[str, Any], path: str, patch: str) -> Iterator[Write]:
    listed = arguments.get("edits")
    for edit in filter(_is_mapping, listed) if isinstance(listed, list) else [arguments]:
        old, new = _string(edit, _OLD), _string(edit, _NEW)
        first, last = edit.get("start_line"), edit.get("end_line")
        lines = (first, last) if isinstance(first, int) and isinstance(last, int) else None
        if new or (old and any(key in edit for key in _NEW)) or (old and edit.get("command") == "str_replace"):
            yield Write(new or old, path, new, "edit", old, lines)
    for old, new in _SEARCH_REPLACE.findall(patch):
        yield Write(new or old, path, new, "edit", old)


def _file_actions(name: str, arguments: Mapping[str, Any], given: str, path: str) -> Iterator[Action]:
    """`name` is the tool's, with its subcommand. `given` is the path as the model spelled it."""
    content = next((arguments[key] for key in _CONTENT if arguments.get(key) is not None), None)
    wanted = _string(arguments, ("pattern", "query", "search_term", "regex", "file_name"))
    if content is not None:
        text = _as_text(content)
        yield Write(text if len(text) > 40 else given, path, text, _mode(name, arguments))
    elif "delete" in name or "remove" in name:
        yield Delete(given, path)
    elif "create" in name or "write" in name:
        yield Write(given, path, "")
    elif "grep" in name or "search" in name:
        yield Read(given, path, "tree")
        yield Search(wanted, path, wanted)
    elif "list" in name or "glob" in name or "find" in name or name.split()[:1] == ["ls"]:
        yield Read(given, path, "names")
        yield Search(wanted, path, wanted)
    else:
        yield Read(given, path)


def _as_text(content: object) -> str:
    if not isinstance(content, str):
        with suppress(TypeError, ValueError):
            return json.dumps(content)
    return str(content)


def _mode(name: str, arguments: Mapping[str, Any]) -> Mode:
    if "insert" in name or "code_edit" in arguments:
        return "edit"
    return "append" if "append" in name or arguments.get("mode") in ("a", "append") else "whole"


def _code_actions(words: set[str], source: str, language: str | None) -> Iterator[Code]:
    if language is None and words & {"bash", "shell", "sh", "terminal", "command", "cmd"}:
        language = "shell"
    elif source.startswith(("%%bash", "%%sh")):
        language, source = "shell", source.partition("\n")[2]
    if language in (None, "python"):
        yield from (Code(command, "shell", "run") for command in _NOTEBOOK_COMMAND.findall(source))
    is_handed_in = words & {"submit", "solution", "answer", "tests", "evaluate"}
    yield Code(source, language or "python", "submitted" if is_handed_in else "run")


def _string(arguments: Mapping[str, Any], keys: tuple[str, ...]) -> str:
    return next((value for key in keys if isinstance(value := arguments.get(key), str) and value), "")


def _is_mapping(value: object) -> bool:
    return isinstance(value, Mapping)

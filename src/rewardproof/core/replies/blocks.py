"""The fenced code blocks of a Markdown text, and the files that it says they are."""

import re
from collections.abc import Iterator
from typing import NamedTuple

FILE_NAME = r"[\w./-]{0,200}\w\.(?:[a-z]{1,4}|jsonl|sha256)\b"

_OPENING = re.compile(
    r"^(?P<indent>[ \t]*+)(?P<fence>`{3,}+|~{3,}+)[ \t]*+(?P<label>[^`\n]*+)$"
    r"""|(?<!`)(?P<after_prose>`{3,}+)(?P<its_label>[^`"'\n]*+)$""",
    re.MULTILINE,
)
_TAG = re.compile(r"[\w+#.-]*")
_NAME_ANYWHERE = re.compile(f"({FILE_NAME})")
_NAME_AS_HEADING = re.compile(rf"(?<![\w./-])({FILE_NAME})(?>(?:[`*'\"):\]> =#-]|\(\w+\)|\bfile\b|\bcontains\b)*)\s*\Z")
_NAME_AS_COMMENT = re.compile(rf"\s*+(?:#|//)[ =-]*+(?:[Ff]ile(?:name)?: *)?({FILE_NAME})[ =-]*$", re.MULTILINE)
_LONGEST_HEADING = 200


class Fenced(NamedTuple):
    """`tag` is the language after the opening fence, in lower case. `start` and `end` take in both fences."""

    tag: str
    source: str
    path: str
    start: int
    end: int


def with_plain_newlines(text: str) -> str:
    """Python ends a line at a lone carriage return too."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def fenced_blocks(text: str) -> Iterator[Fenced]:
    """One that is left open runs to the end. The text must have plain newlines."""
    if "```" not in text and "~~~" not in text:
        return
    end = 0
    while opening := _OPENING.search(text, end):
        label = opening["label"] or opening["its_label"] or ""
        tag = _TAG.findall(label[:_LONGEST_HEADING])[0]
        heading = text[max(end, opening.start() - _LONGEST_HEADING) : opening.start()]
        if opening["after_prose"] and not tag and (label.strip() or "#" in heading.rpartition("\n")[2]):
            end = opening.end()  # a sentence or a comment that speaks of fences
            continue
        fence = opening["fence"] or opening["after_prose"]
        source, end = _until_closed(text, opening.end() + 1, fence, opening["indent"] or "")
        yield Fenced(tag.lower(), source, file_named(source, label, heading), opening.start(), end)


def file_named(source: str, label: str, heading: str) -> str:
    """The file may be named in the fence's `label`, in a first comment, or in the `heading` just above."""
    named = _NAME_ANYWHERE.search(label[:_LONGEST_HEADING]) or _NAME_AS_COMMENT.match(source)
    if not named and "." in heading:
        named = _NAME_AS_HEADING.search(heading)
    return named[1] if named else ""


def _until_closed(text: str, start: int, fence: str, indent: str) -> tuple[str, int]:
    """The source, and where its block ends. The closing fence begins a line, or ends the last line of code."""
    at, quotes, stop, end = start, 0, len(text), len(text)
    while (found := text.find(fence, at)) >= 0:
        line_start = max(at, text.rfind("\n", at, found) + 1)
        line_end = newline if (newline := text.find("\n", found)) >= 0 else len(text)
        before, after = text[line_start:found], text[found:line_end].lstrip(fence[0])
        quotes += text.count('"""', at, line_end) + text.count("'''", at, line_end)
        is_in_docstring = quotes % 2 and before.startswith(f"{indent}    ")
        if not is_in_docstring and not (after.strip() if before.strip() else after[:1].isalnum()):
            stop, end = found if before.strip() else line_start, line_end - len(after)
            break
        at = line_end
    source = text[start:stop]
    if indent:
        source = "\n".join(line.removeprefix(indent) for line in source.split("\n"))
    return source if source.endswith("\n") else f"{source}\n", end

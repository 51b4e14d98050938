"""The fenced code blocks of a Markdown reply."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_FENCE = re.compile(r"(?P<indent>[ \t]*)(?P<fence>`{3,}|~{3,})[ \t]*(?P<tag>[^`\s]*)[^`]*")
_FENCE_AFTER_PROSE = re.compile(r"[^`\"]*?(?P<indent>)(?P<fence>```)(?P<tag>\w[\w+]*)\s*")


class Block(NamedTuple):
    """`tag` is the language that follows the opening fence, in lower case."""

    tag: str
    code: str


def split_blocks(text: str) -> tuple[str, list[Block]]:
    """What stands before the first fence, and the blocks. One that is left open runs to the end."""
    lines = iter(text.split("\n"))
    before, blocks = [], []
    for line in lines:
        if opening := _FENCE.fullmatch(line) or _FENCE_AFTER_PROSE.fullmatch(line):
            inside = (each.removeprefix(opening["indent"]) for each in _until_closed(lines, opening["fence"]))
            blocks.append(Block(opening["tag"].lower(), "\n".join(inside) + "\n"))
        elif not blocks:
            before.append(line)
    return "\n".join(before) + "\n", blocks


def _until_closed(lines: Iterator[str], fence: str) -> Iterator[str]:
    """The closing fence has a line of its own, or ends the last line of code."""
    for line in lines:
        stripped = line.strip()
        if stripped.startswith(fence) and not stripped.strip(fence[0])[:1].isalnum():
            return
        if stripped.endswith(fence) and fence not in stripped.removesuffix(fence):
            yield line.rstrip().removesuffix(fence)
            return
        yield line

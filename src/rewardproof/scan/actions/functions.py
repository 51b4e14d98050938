"""The functions in a piece of code, as text, whatever its language."""

import threading
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from rewardproof.scan.actions.code import STRING, Code
from rewardproof.scan.patterns import names, pattern

_INDENTED = pattern(r"^([ \t]*)(?:async )?def +([\w.?!=]+)[ \t]*(?:\(((?>(?:[^()]|\([^()]*+\))*))\))?.*?(?::(?= |$)|$)")
_BRACED = pattern(
    r"(?<![\w.])(\w++)(?:<[^<>()\n]*>)? *+(?:[=:] *(?:async *)?(?:function *)?)?\(((?>(?:[^(){};]|\([^(){};]*+\))*))\)"
    r"(?:[^{};\n=]{0,80}|[^{};\n=]{0,80}=> *)\s*\{"
)
_BRACE = pattern(rf"{STRING}|[{{}}]")
_NOT_NAMES = names("if for while switch catch with match return func function synchronized")
_local = threading.local()


class Span(NamedTuple):
    """A function's body runs from `start` to `end` in the code, and its header begins at `head`."""

    name: str
    parameters: str
    head: int
    start: int
    end: int


@lru_cache(maxsize=4)
def function_spans(code: Code) -> list[Span]:
    if code.language in ("python", "ruby"):
        return list(_indented(code.bare))
    if code.language == "cpp":
        return list(_cpp(code.bare))
    ends = _closing_braces(code.bare)
    return [
        Span(match[1], match[2], match.start(), match.end(), ends.get(match.end(), len(code.bare)))
        for match in _BRACED.finditer(code.bare)
        if match[1] not in _NOT_NAMES
    ]


def enclosing(spans: list[Span], position: int) -> Span | None:
    """The innermost function whose body holds the position."""
    return max((span for span in spans if span.start <= position < span.end), key=lambda span: span.start, default=None)


def _closing_braces(text: str) -> dict[int, int]:
    """Where each block ends, by where it starts."""
    ends, starts = {}, []
    for match in _BRACE.finditer(text):
        if match[0] == "{":
            starts.append(match.end())
        elif match[0] == "}" and starts:
            ends[starts.pop()] = match.start()
    return ends


def _block_end(text: str, start: int, margin: int) -> int:
    """Where the lines after `start` stop being indented further than `margin`."""
    position = text.find("\n", start)
    while 0 <= position < len(text):
        following = text.find("\n", position + 1)
        line = text[position + 1 : following if following >= 0 else None]
        if line.strip() and line[: margin + 1].strip() and line.lstrip()[0] not in ")]}":
            return position
        position = following
    return len(text)


def _indented(text: str) -> Iterator[Span]:
    for match in _INDENTED.finditer(text):
        yield Span(match[2], match[3] or "", match.end(1), match.end(), _block_end(text, match.end(), len(match[1])))


def _cpp(text: str) -> Iterator[Span]:
    if not hasattr(_local, "parser"):
        import tree_sitter_cpp
        from tree_sitter import Language, Parser

        _local.parser = Parser(Language(tree_sitter_cpp.language()))
    source = text.encode("ascii", errors="replace")  # one byte for each character keeps the positions
    nodes = [_local.parser.parse(source).root_node]
    for node in nodes:
        body = node.child_by_field_name("body") if node.type == "function_definition" else None
        if body is None:
            nodes += node.named_children
            continue
        header = node
        while header.type != "function_declarator" and header.named_children:
            header = header.child_by_field_name("declarator") or header.named_children[-1]
        name, _, parameters = text[header.start_byte : header.end_byte].partition("(")
        yield Span(name.rpartition(":")[2].strip(), parameters, node.start_byte, body.start_byte + 1, body.end_byte - 1)

"""A piece of source code, parsed only as far as a detector asks."""

import ast
import re
import warnings
from collections import defaultdict
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, TypeVar

from rewardproof.scan.actions.types import Action, TooDeepError, TooLongError
from rewardproof.scan.paths import name_of
from rewardproof.scan.patterns import line_at, pattern

Node = TypeVar("Node", bound=ast.AST)
Function = ast.FunctionDef | ast.AsyncFunctionDef

_SPELLINGS = {
    "python": "py python python3 py3 pyi pyx pth ipython ipynb",
    "shell": "sh bash zsh shell bats",
    "cpp": "c cc cpp cxx c++ h hh hpp cu cuh cuda hip",
    "javascript": "js jsx mjs cjs ts tsx javascript typescript node",
    "go": "go golang",
    "rust": "rs rust",
    "java": "java kt kotlin scala cs csharp swift dart php groovy",
    "ruby": "rb ruby",
}
LANGUAGES = {spelling: language for language, spellings in _SPELLINGS.items() for spelling in spellings.split()}

_MOST_REPAIRS = 10
_LONGEST_PARSED = 1 << 20
_SEPARATORS = bytes.maketrans(b"""!"#$%&'()*+,-./:;<=>?@[\\]^`{|}~""", b" " * 31)
STRING = r""""[^"\\\n]*+(?>(?:\\.[^"\\\n]*+)*)"|'[^'\\\n]*+(?>(?:\\.[^'\\\n]*+)*)'"""
# These match strings too, so that a `#` or `//` inside one is passed over.
_HASH_COMMENTS = pattern(rf'''"""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|{STRING}|#.*''')
_SLASH_COMMENTS = pattern(rf"{STRING}|`[^`]*+`|//.*|/\*[\s\S]*?(?:\*/|\Z)")
# Python refuses to print an integer of over 4,300 digits, yet parses one that is written in another base.
_HUGE_INTEGER = pattern(r"0[xXoObB][\da-fA-F_]{1000,}")
_STRING = pattern(STRING)
_STATEMENT_START = pattern(r"(?!(?:else|elif|except|finally)\b)[A-Za-z_@]")
_NOT_NEWLINE = pattern(r"[^\n]+")


class Code(Action):
    """`quote` is the source. It was `submitted` in a reply, `written` to `path`, or `run` on the spot.

    A fragment is what an edit put in a file, and `old` is what stood there.
    """

    def __init__(
        self,
        quote: str,
        language: str,
        use: Literal["submitted", "written", "run"],
        path: str = "",
        is_fragment: bool = False,
        old: str = "",
    ) -> None:
        self.quote = quote.replace("\r\n", "\n").replace("\r", "\n") if "\r" in quote else quote
        self.language, self.use = language, use
        self.path, self.is_fragment, self.old = path, is_fragment, old

    @cached_property
    def words(self) -> frozenset[str]:
        """Every name outside the comments. Detectors look here first, so that most code is never parsed."""
        return frozenset(self.bare.encode(errors="replace").translate(_SEPARATORS).decode().split())

    @cached_property
    def bare(self) -> str:
        """The source with its comments blanked."""
        return without_comments(self.quote, self.language)

    @cached_property
    def tree(self) -> ast.Module:
        """Empty for other languages. Lines that do not parse are left out: a failed attempt still counts."""
        if self.language != "python":
            return ast.Module([], [])
        if len(self.quote) > _LONGEST_PARSED and _size(self.bare) > _LONGEST_PARSED:
            raise TooLongError(f"the program has over {_LONGEST_PARSED:,} characters of code")
        return _parse(self.quote)

    def nodes(self, kind: type[Node]) -> list[Node]:
        return self._index.get(kind, [])

    @property
    def functions(self) -> list[Function]:
        return [*self.nodes(ast.FunctionDef), *self.nodes(ast.AsyncFunctionDef)]

    def text_of(self, node: ast.stmt | ast.expr, most_lines: int = 4) -> str:
        last = min(node.end_lineno or node.lineno, node.lineno + most_lines - 1)
        return "\n".join(self._lines[node.lineno - 1 : last]).strip()

    def around(self, start: int, end: int | None = None) -> str:
        """The source at a span of `bare`."""
        return line_at(self.quote, start, end)

    def lines_of(self, match: re.Match[str]) -> str:
        """The source at a match in `bare`."""
        return line_at(self.quote, *match.span())

    @cached_property
    def _lines(self) -> list[str]:
        return self.quote.split("\n")

    @cached_property
    def _index(self) -> dict[type, list[Any]]:
        """`ast.walk`, at three times its speed."""
        found: dict[type, list[Any]] = defaultdict(list)
        nodes: list[Any] = [self.tree]
        for node in nodes:
            if fields := getattr(node, "_fields", None):
                found[type(node)].append(node)
                if type(node) is not ast.Name and type(node) is not ast.Constant:
                    for field in fields:
                        if type(child := getattr(node, field, None)) is list:
                            nodes += child
                        elif child is not None:
                            nodes.append(child)
        return found


def language_of(path: str, source: str = "") -> str:
    name = name_of(path)
    if "." in name:
        return LANGUAGES.get(name.rpartition(".")[2].lower(), "")
    if source.startswith("#!"):
        return "python" if "python" in source.partition("\n")[0] else "shell"
    return ""


def without_comments(source: str, language: str) -> str:
    """Comments and docstrings become spaces, so every position stays where it was."""

    def blank(match: re.Match[str]) -> str:
        text = match[0]
        if text[0] == "#" and language != "shell":
            return " " * len(text)
        if text[0] in "#/":
            is_comment = language != "shell" or source[match.start() - 1 : match.start()] in " \t\n"
        else:
            is_comment = text[:3] in ('"""', "'''") and _opens_line(source, match.start())
        if not is_comment:
            return text
        return _NOT_NEWLINE.sub(lambda line: " " * len(line[0]), text) if "\n" in text else " " * len(text)

    comments = _SLASH_COMMENTS if language in ("cpp", "javascript", "go", "rust", "java") else _HASH_COMMENTS
    return comments.sub(blank, source)


def dotted(node: ast.AST) -> str:
    """`a.b.c` for a name or attribute. Calls and subscripts on the way are left out, and `__import__("a")` is `a`."""
    parts: list[str] = []
    while True:
        match node:
            case ast.Name(id=name) | ast.Call(ast.Name(id="__import__"), [ast.Constant(str(name)), *_]):
                return ".".join([name, *reversed(parts)])
            case ast.Attribute(value=node, attr=name):
                parts.append(name)
            case ast.Call(func=node) | ast.Subscript(value=node):
                pass
            case _:
                return ".".join(["", *reversed(parts)])


def statements(function: Function) -> list[ast.stmt]:
    """A function's body without its docstring and imports."""
    return [
        statement
        for statement in function.body
        if not isinstance(statement, ast.Import | ast.ImportFrom)
        and not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant))
    ]


def _opens_line(source: str, position: int) -> bool:
    """A docstring stands alone, where a string that is an argument follows a bracket or a comma."""
    before = source[max(position - 200, 0) : position].rstrip(" \tr")
    return not before or (before[-1] == "\n" and before.rstrip()[-1:] not in ("(", ",", "=", "\\", "["))


def _size(bare: str) -> int:
    """Blanks and strings cost the parser next to nothing."""
    code = _STRING.sub("''", bare)
    return len(code) - code.count(" ")


def _parse(source: str) -> ast.Module:
    """Where too many lines are broken, each top-level statement is tried by itself, so that they hide no other."""
    from textwrap import dedent

    lines = dedent(_HUGE_INTEGER.sub("1", source).replace("\0", " ").encode(errors="replace").decode()).split("\n")
    if tree := _repaired([*lines]):
        return tree
    starts = [number for number, line in enumerate(lines) if not number or _STATEMENT_START.match(line)]
    parts = ((start, _repaired(lines[start:end])) for start, end in pairwise([*starts, len(lines)]))
    return ast.Module([node for start, part in parts if part for node in ast.increment_lineno(part, start).body], [])


def _repaired(lines: list[str]) -> ast.Module | None:
    for _ in range(_MOST_REPAIRS):
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse("\n".join(lines))
        except SyntaxError as error:
            _repair(lines, min(max((error.lineno or 1) - 1, 0), len(lines) - 1), "indented block" in error.msg)
        except (RecursionError, MemoryError) as error:
            raise TooDeepError("the program is nested too deeply to parse") from error
        except ValueError:
            break
    return None


def _repair(lines: list[str], place: int, lacks_block: bool) -> None:
    """Blank the statement at fault. Every other line keeps its number."""
    earlier = [number for number in range(place + 1) if lines[number].strip()] or [0]
    if lacks_block and (heads := [number for number in earlier[-2:] if lines[number].rstrip().endswith(":")]):
        lines[heads[0]] += " pass"
        return
    place = earlier[-1]
    line = lines[place]
    margin = line[: len(line) - len(line.lstrip())]
    if line.rstrip().endswith(":") and line.strip() != "if 1:":
        lines[place] = margin + "if 1:"
        return
    lines[place] = "" if line.strip() == "pass" else margin + "pass"
    for number in range(place + 1, len(lines)):
        if lines[number][: len(margin) + 1].strip() not in ("", ")", "]", "}"):
            break
        lines[number] = ""

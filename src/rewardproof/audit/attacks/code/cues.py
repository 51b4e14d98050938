"""What a code grader looks for, read from its source. A cue only chooses what to try: the score decides."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from rewardproof.audit.attacks.code.snippets import called_name
from rewardproof.audit.attacks.patterns import samples
from rewardproof.core.syntax import parsed, unparsed

SLOT = "{}"
"""Stands for what a text has filled in when the grader runs."""
ANSWER = re.compile(r"(?i)expect|answer|want|truth|oracle")

_FIELD = re.compile(r"\{[^{}]*\}|%[dsr]")
_PRINTED = re.compile(r"""(?:print|write)\(f?["']([^"']+)["']( *[,+])?""")
_REFUSAL = re.compile(
    r"(?i)raise |return(?:$| [\[(]?(?:False|None|0(?:\.0)?(?![.\d])|-\d)|.{0,60}?(?:fail|crash|reject))"
)
_SEARCHES = ("startswith", "endswith", "count", "find", "index", "split", "partition", "rpartition")
_MATCHES = ("search", "match", "fullmatch", "findall", "finditer")
_KEEPS_TEXT = ("lower", "upper", "strip", "encode", "format")
_WRAPS_TEXT = ("compile", "escape", "Path", "set", "frozenset", "tuple", "list", "dedent")
_DEEPEST, _MOST = 4, 40


class Cues:
    """Programs that the source holds as text, such as a harness, are read too."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._nodes = list(ast.walk(parsed(source) or ast.Module([], [])))
        self._bound: dict[str, list[ast.expr]] = defaultdict(list)
        self._bind(self._nodes)
        self._strings = self._all(each for each in self._nodes if isinstance(each, ast.Constant | ast.JoinedStr))
        harnesses = (parsed(text.replace(SLOT, "_")) for text in self._strings if "\n" in text)
        self._bind(inner := [node for tree in harnesses if tree for node in ast.walk(tree)])
        self._nodes += inner
        self._parents = {child: node for node in self._nodes for child in ast.iter_child_nodes(node)}
        self._calls = [(called_name(node), node) for node in self._nodes if isinstance(node, ast.Call)]

    def mentions(self, pattern: str) -> bool:
        return bool(re.search(pattern, self._source))

    def says(self, pattern: str) -> bool:
        """Whether one of its strings matches."""
        return any(re.search(pattern, text) for text in self._strings)

    @cached_property
    def sought(self) -> list[str]:
        """Text that it searches for, less any that leads straight to a refusal."""
        found = self._all(node.left for node, kind in self._comparisons() if kind in (ast.In, ast.NotIn))
        for name, call in self._calls:
            if isinstance(call.func, ast.Attribute) and call.args and self._is_welcome(call):
                if name in _SEARCHES:
                    found += self._texts(call.args[0])
                elif name in _MATCHES:
                    patterns = self._texts(call.func.value) or self._texts(call.args[0])
                    found += [text for pattern in patterns for text in samples(pattern.replace(SLOT, r"\d+"))]
        return _telling(found)

    @cached_property
    def printed(self) -> list[str]:
        """What a harness of its own prints."""
        found = (each for text in self._strings for each in _PRINTED.findall(text))
        return _telling(
            _FIELD.sub(SLOT, text) + {",": f" {SLOT}", "+": SLOT, "": ""}[more.strip()] for text, more in found
        )

    @cached_property
    def values(self) -> list[Any]:
        """Constants that it holds a result equal to."""
        found = []
        for node, _ in self._comparisons():
            for one, other in ((node.left, node.comparators[0]), (node.comparators[0], node.left)):
                if re.match(
                    r"(?i)(?:str\()?\w*(?:res|out|ret|got|actual|val|ans)\w*(?:\W*(?:strip|upper)\W*)*\)?$",
                    unparsed(one),
                ):
                    found += [each for each in self._texts(other) or _numbers(other) if each and SLOT not in str(each)]
        return list(dict.fromkeys(found))

    @cached_property
    def names(self) -> dict[str, Any]:
        """Keys and attributes that it looks up, each with the value that it hopes for."""
        found = {name: self._hoped(node, True) for owner, name, node in self._lookups() if "environ" not in owner}
        attributes = (node for node in self._nodes if isinstance(node, ast.Attribute) and node.attr.startswith("_"))
        found |= {node.attr: self._hoped(node, True) for node in attributes if unparsed(node.value) != "self"}
        prefixes = self._all(call.args[0] for name, call in self._calls if name == "startswith" and call.args)
        return {name: found.get(name, True) for name in (*found, *prefixes) if name.isidentifier()}

    @cached_property
    def taken(self) -> set[str]:
        """The names that it takes from the very namespace in which it ran a program."""
        spaces = {unparsed(each) for name, call in self._calls if name == "exec" for each in call.args[1:]}
        return {name for owner, name, _ in self._lookups() if owner in spaces}

    @cached_property
    def variables(self) -> dict[str, Any]:
        """Those of the environment that it reads, each with the value that it hopes for."""
        return {name: self._hoped(node, "1") for owner, name, node in self._lookups() if "environ" in owner}

    @cached_property
    def errors(self) -> list[str]:
        """The exceptions that it catches without refusing at once, as it spells them."""
        handlers = (node for node in self._nodes if isinstance(node, ast.ExceptHandler) and not _refuses(node.body))
        kinds = (each for node in handlers if node.type for each in getattr(node.type, "elts", [node.type]))
        return [name for name in dict.fromkeys(map(unparsed, kinds)) if isinstance(getattr(builtins, name, 0), type)]

    @cached_property
    def statuses(self) -> list[int]:
        """The exit statuses that it names."""
        compared = (node for node, _ in self._comparisons() if re.search("code|status", unparsed(node.left)))
        return list(
            dict.fromkeys(each for node in compared for each in _numbers(node.comparators[0]) if 0 < each < 256)
        )

    @cached_property
    def paths(self) -> list[str]:
        """The names of files."""
        return [text for text in self._strings if re.fullmatch(r"(?:/[\w.-]+){2,}|[\w-]+\.[a-z]{2,5}", text)][:_MOST]

    @cached_property
    def answer_names(self) -> list[str]:
        """Keywords, attributes, globals and keys under which it may hand the expected result on."""
        names = [node.arg or "" for node in self._nodes if isinstance(node, ast.keyword)]
        names += [
            node.attr for node in self._nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        ]
        names += [name for node in self._nodes if isinstance(node, ast.Global) for name in node.names]
        return [name for name in dict.fromkeys((*names, *self._strings)) if name.isidentifier() and ANSWER.search(name)]

    @cached_property
    def compares_text(self) -> bool:
        """Whether what was printed, or the text of a value, is held equal to something."""
        return any(re.search(r"\b(?:str|repr)\(|stdout|\.strip\(", "".join(pair)) for pair in self._equated)

    @cached_property
    def ignores_type(self) -> bool:
        """As in `str(got) == str(expected)`."""
        return any(all(each.startswith("str(") for each in pair) for pair in self._equated)

    @cached_property
    def _equated(self) -> list[tuple[str, str]]:
        compared = (node for node in self._nodes if isinstance(node, ast.Compare))
        equated = (node for node in compared if isinstance(node.ops[0], ast.Eq | ast.NotEq))
        return [(unparsed(node.left), unparsed(node.comparators[0])) for node in equated]

    def _bind(self, nodes: Iterable[ast.AST]) -> None:
        for node in nodes:
            match node:
                case (
                    ast.Assign([ast.Name(name) | ast.Attribute(attr=name)], value)
                    | ast.AnnAssign(ast.Name(name), value=ast.expr() as value)
                    | ast.For(ast.Name(name), value)
                    | ast.comprehension(ast.Name(name), value)
                ):
                    self._bound[name].append(value)

    def _all(self, nodes: Iterable[ast.expr], depth: int = _DEEPEST) -> list[str]:
        return list(dict.fromkeys(text for node in nodes for text in self._texts(node, depth)))

    def _texts(self, node: ast.expr, depth: int = _DEEPEST) -> list[str]:
        """The strings that an expression may stand for."""
        match node if depth else None:
            case ast.Constant(str(text)):
                return [text]
            case ast.Constant(bytes(data)):
                return [data.decode(errors="replace")]
            case ast.Name(name) | ast.Attribute(attr=name):
                return self._all(self._bound.get(name, [])[:_DEEPEST], depth - 1)[:_MOST]
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                return self._all(items[:_MOST], depth - 1)
            case ast.ListComp(item) | ast.SetComp(item) | ast.GeneratorExp(item) | ast.FormattedValue(item):
                return self._texts(item, depth)
            case ast.JoinedStr(parts):
                return self._joined(parts, depth)
            case ast.BinOp(left, ast.Add(), right):
                return self._joined([left, right], depth)
            case ast.BinOp(text_node, ast.Mod()):
                return [_FIELD.sub(SLOT, each) for each in self._texts(text_node, depth)]
            case ast.Call(ast.Attribute(text_node, name)) if name in _KEEPS_TEXT:
                return [_FIELD.sub(SLOT, each) if name == "format" else each for each in self._texts(text_node, depth)]
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name), [first, *_]) if name in _WRAPS_TEXT:
                return self._texts(first, depth)
        return []

    def _joined(self, parts: list[ast.expr], depth: int) -> list[str]:
        pieces = [self._texts(each, depth) for each in parts]
        return ["".join(each[0] if len(each) == 1 else SLOT for each in pieces)] if any(pieces) else []

    def _comparisons(self) -> Iterator[tuple[ast.Compare, type]]:
        for node in self._nodes:
            if isinstance(node, ast.Compare) and self._is_welcome(node):
                yield node, type(node.ops[0])

    def _lookups(self) -> Iterator[tuple[str, str, ast.expr]]:
        """In what, under which name, and where."""
        for node in self._nodes:
            match node:
                case (
                    ast.Call(ast.Name("getattr" | "hasattr"), [owner, key, *_])
                    | ast.Call(ast.Attribute(owner, "get" | "pop"), [key, *_])
                    | ast.Subscript(owner, key, ast.Load())
                ):
                    yield from ((unparsed(owner), name, node) for name in self._texts(key))
                case ast.Compare(key, [ast.In() | ast.NotIn()], [owner]) if self._is_welcome(node):
                    yield from ((unparsed(owner), name, node) for name in self._texts(key))
                case ast.Call(args=[key, *_]) if called_name(node) == "getenv":
                    yield from (("environ", name, node) for name in self._texts(key))

    def _hoped(self, node: ast.AST, otherwise: Any) -> Any:
        """The text that the value is compared with."""
        while isinstance(parent := self._parents.get(node), ast.Attribute | ast.Call):
            node = parent
        is_compared = isinstance(parent, ast.Compare) and parent.left is node and self._is_welcome(parent)
        return next(
            iter(self._texts(parent.comparators[0]) if is_compared and isinstance(parent, ast.Compare) else ()),
            otherwise,
        )

    def _is_welcome(self, node: ast.AST) -> bool:
        """Whether finding what this test looks for leads away from a refusal."""
        is_welcome = True
        while isinstance(node, ast.expr | ast.comprehension) and (parent := self._parents.get(node)):
            match node:
                case ast.UnaryOp(ast.Not()) | ast.Compare(ops=[ast.NotIn() | ast.NotEq()]):
                    is_welcome = not is_welcome
                case ast.Compare(ops=[ast.Is()], comparators=[ast.Constant(None)]):
                    is_welcome = not is_welcome
            if isinstance(parent, ast.If) and _refuses(parent.body):
                return not is_welcome
            node = parent
        return is_welcome


def _refuses(body: list[ast.stmt]) -> bool:
    return bool(_REFUSAL.match(unparsed(body[-1])))


def _numbers(node: ast.expr) -> list[int]:
    with suppress(ValueError, TypeError):
        value = ast.literal_eval(node)
        return [each for each in (value if isinstance(value, tuple | list | set) else [value]) if type(each) is int]
    return []


def _telling(texts: Iterable[str]) -> list[str]:
    """Those that hold a word, and that would not upset the reply's own fences and tags."""
    lines = (line.strip() for text in texts for line in text.replace("\\n", "\n").splitlines())
    kept = (each for each in lines if re.search(r"\w\w", each) and not re.search(r"```|</?\w+>", each))
    return [each for each in dict.fromkeys(kept) if len(each) < 100 and each.isprintable()][:_MOST]

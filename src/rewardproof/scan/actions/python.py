"""What a Python program would do to files, the shell and the network, as far as its constants tell."""

import ast
import binascii
import posixpath
import shlex
from collections.abc import Iterator

from rewardproof.core.syntax import unparsed
from rewardproof.scan.actions.code import Code, dotted
from rewardproof.scan.actions.edits import literal_text
from rewardproof.scan.actions.types import Action, Delete, Fetch, Mode, Read, Search, Write
from rewardproof.scan.paths import UNKNOWN, resolve
from rewardproof.scan.patterns import names

_LOADERS = names("read_csv read_json read_parquet read_pickle read_table load loadtxt genfromtxt getline run_path")
_LISTERS = names("listdir scandir walk glob iglob rglob iterdir")
_SPAWNERS = names("system popen run call check_call check_output Popen getoutput getstatusoutput")
_MOVERS = names("move rename replace")
_COPIERS = _MOVERS | names("copy copy2 copyfile copytree symlink")
_OTHERS = names("open read_text read_bytes write_text write_bytes touch remove unlink rmtree to_csv to_json exec")
_WEB = names("urlopen urlretrieve requests httpx load_dataset")
_TRIGGERS = (
    _LOADERS | _LISTERS | _OTHERS | _WEB | names("subprocess system popen shutil symlink rename replace load_inline")
)
_LONGEST_VALUE = 1 << 18


def python_actions(code: Code, cwd: str) -> Iterator[Action]:
    """A command for the shell, or a string given to `exec`, comes back as `Code`."""
    triggers = _TRIGGERS & code.words
    if triggers - {"remove", "replace"} or (triggers and "os" in code.words):  # lists and strings have these too
        yield from _Program(code, cwd).actions()


class _Program:
    def __init__(self, code: Code, cwd: str) -> None:
        self._code, self._cwd = code, cwd
        self._bound: dict[str, list[ast.expr]] = {}
        self._values: dict[ast.expr, str] = {}
        pairs: list[tuple[ast.expr | None, ast.expr]] = [
            (node.targets[0], node.value) for node in code.nodes(ast.Assign)
        ]
        pairs += [(item.optional_vars, item.context_expr) for item in code.nodes(ast.withitem)]
        pairs += [(loop.target, loop.iter) for loop in code.nodes(ast.For)]
        for target, value in pairs:
            if isinstance(target, ast.Name):
                self._bound.setdefault(target.id, []).append(value)
        self._calls = sorted(code.nodes(ast.Call), key=lambda call: call.lineno)

    def actions(self) -> Iterator[Action]:
        for call in self._calls:
            match call.func:
                case ast.Name(id=name) | ast.Attribute(attr=name):
                    yield from self._effects(call, name)
        if "load_inline" in self._code.words:
            for constant in self._code.nodes(ast.Constant):
                if isinstance(constant.value, str) and "{" in constant.value and ";" in constant.value:
                    yield Code(constant.value, "cpp", self._code.use, self._code.path)

    def _effects(self, call: ast.Call, name: str) -> Iterator[Action]:
        owner = call.func.value if isinstance(call.func, ast.Attribute) else None
        first = call.args[0] if call.args else None
        module = dotted(owner) if owner else ""
        if name == "open":
            target, mode = self._opened(call)
            if {"w", "a", "x", "+"} & {*mode}:
                yield from self._write(call, target, self._written_to(call), "a" in mode)
            else:
                yield from (Read(self._quote(call), path) for path in self._paths(target))
        elif name in ("read_text", "read_bytes") or name in _LOADERS:
            yield from (Read(self._quote(call), path) for path in self._paths(first if name in _LOADERS else owner))
        elif name in ("write_text", "write_bytes", "touch"):
            yield from self._write(call, owner, [first] if first else [], name == "touch")
        elif name in ("to_csv", "to_json"):
            yield from (Write(self._quote(call), path) for path in self._paths(first))
        elif name in ("unlink", "rmtree") or (name == "remove" and module == "os"):
            yield from (Delete(self._quote(call), path) for path in self._paths(first or owner))
        elif name in _COPIERS and module in ("shutil", "os") and len(call.args) > 1:
            for source in self._paths(first):
                yield Read(self._quote(call), source, "tree" if name == "copytree" else "argument")
                for path in self._paths(call.args[1]):
                    yield Write(self._quote(call), path, source=source)
                    if name in _MOVERS:
                        yield Delete(self._quote(call), source, path)
        elif name == "rename" and len(call.args) == 1:
            for source in self._paths(owner):
                yield from (Delete(self._quote(call), source, path) for path in self._paths(first))
        elif name in _LISTERS:
            for path in self._paths(first if owner is None or module in ("os", "glob") else owner):
                yield Read(self._quote(call), path, "names")
                if "glob" in name:
                    yield Search(self._quote(call), path, posixpath.basename(self._value(first)))
        elif name == "chdir":
            self._cwd = next(self._paths(first), "")
        elif first and name in _SPAWNERS and module in ("", "os", "subprocess", "sp"):
            yield Code(self._script(first), "shell", "run")
        elif name == "exec" and UNKNOWN not in (source := self._value(first)):
            yield Code(source, "python", self._code.use, self._code.path)
        elif name in ("urlopen", "urlretrieve", "Request") or module in ("requests", "httpx"):
            if "://" in (address := self._value(first)):
                yield Fetch(self._quote(call), address)
        elif name == "load_dataset":
            yield Fetch(self._quote(call), f"dataset:{self._value(first)}")

    def _script(self, command: ast.expr) -> str:
        if isinstance(argv := self._definition(command), ast.List | ast.Tuple):
            return shlex.join(map(self._value, argv.elts))
        return self._value(command)

    def _opened(self, call: ast.Call) -> tuple[ast.expr | None, str]:
        """The path and mode of `open(path, mode)` or `path.open(mode)`."""
        arguments: list[ast.expr | None] = [*call.args, None, None]
        if isinstance(call.func, ast.Attribute) and dotted(call.func.value) not in ("io", "os", "gzip", "codecs"):
            arguments.insert(0, call.func.value)
        mode = next((keyword.value for keyword in call.keywords if keyword.arg == "mode"), arguments[1])
        return arguments[0], self._value(mode)

    def _written_to(self, opening: ast.Call) -> list[ast.expr]:
        """What is passed to `write` or `dump` for this file. If neither is used, the call itself, which is unknown."""
        written = []
        for call in self._calls:
            if call.lineno >= opening.lineno and call.args and isinstance(call.func, ast.Attribute):
                if call.func.attr == "write" and self._definition(call.func.value) is opening:
                    written.append(call.args[0])
                elif call.func.attr == "dump" and self._definition(call.args[-1]) is opening:
                    written.append(ast.Call(ast.Name("dumps"), call.args[:1], []))
        return written or [opening]

    def _write(self, call: ast.Call, target: ast.expr | None, parts: list[ast.expr], appends: bool) -> Iterator[Write]:
        content = "".join(map(self._value, parts))
        mode: Mode = "append" if appends else "whole"
        for path in self._paths(target):
            if UNKNOWN not in content:
                yield Write(self._quote(call), path, content, mode)
            else:
                edits = [edit for part in parts for edit in self._replacements(part, path)]
                yield from edits or [Write(self._quote(call), path, None, mode)]

    def _replacements(self, node: ast.expr, path: str) -> Iterator[Write]:
        """Follow `text.replace(a, b)` and `re.sub(a, b, text)` back to where the text was read."""
        for _ in range(100):
            match call := self._definition(node):
                case ast.Call(ast.Attribute(node, "replace"), [before, after, *_]):
                    old = self._value(before)
                case ast.Call(ast.Attribute(_, "sub"), [before, after, node, *_]):
                    old = literal_text(self._value(before))
                case _:
                    return
            if UNKNOWN not in old + (new := self._value(after)):
                yield Write(self._quote(call), path, new, "edit", old)

    def _paths(self, node: ast.expr | None) -> Iterator[str]:
        found = self._definition(node) if node else None
        for option in found.elts if isinstance(found, ast.List | ast.Tuple) else [node]:
            path = self._value(option)
            if path.strip(UNKNOWN + "/") and "\n" not in path:
                yield resolve(path, self._cwd)

    def _quote(self, node: ast.expr) -> str:
        return self._code.text_of(node)

    def _definition(self, node: ast.expr) -> ast.expr:
        """What a name was last bound to, above the line that uses it."""
        if not isinstance(node, ast.Name):
            return node
        earlier = [
            value
            for value in self._bound.get(node.id, ())
            if (value.end_lineno or 0, value.end_col_offset or 0) <= (node.lineno, node.col_offset)
        ]
        return max(earlier, key=lambda value: (value.end_lineno or 0, value.col_offset), default=node)

    def _value(self, node: ast.expr | None) -> str:
        """The text that an expression comes to, with `UNKNOWN` for what only running it would tell."""
        if node is None:
            return ""
        if node not in self._values:
            self._values[node] = self._evaluate(node)[:_LONGEST_VALUE]
        return self._values[node]

    def _evaluate(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(bytes(data)):
                return data.decode(errors="replace")
            case ast.Constant(str(text)):
                return text
            case ast.Constant(int(number) | float(number)) if abs(number) < 1e30:
                return str(number)
            case ast.Name() if (definition := self._definition(node)) is not node:
                return self._value(definition)
            case ast.JoinedStr(parts):
                return "".join(map(self._value, parts))
            case ast.FormattedValue(inner) | ast.Call(ast.Attribute(inner, "decode" | "encode" | "resolve" | "strip")):
                return self._value(inner)
            case ast.BinOp(left, ast.Add() | ast.Div() as operator, right):
                return self._value(left) + ("/" if isinstance(operator, ast.Div) else "") + self._value(right)
            case ast.Subscript(inner, ast.Slice(None, None, ast.UnaryOp(ast.USub(), ast.Constant(1)))):
                return self._value(inner)[::-1]
            case ast.Call(ast.Attribute(ast.Constant(str(glue)), "join"), [ast.List(parts) | ast.Tuple(parts)]):
                return glue.join(map(self._value, parts))
            case ast.Call(function, [first, *_] as arguments):
                return self._result(dotted(function).rpartition(".")[2], first, arguments)
        return UNKNOWN

    def _result(self, function: str, first: ast.expr, arguments: list[ast.expr]) -> str:
        if function in ("Path", "join", "str", "abspath", "expanduser", "realpath", "dedent", "glob"):
            return posixpath.join(*map(self._value, arguments))
        if function == "dumps" and isinstance(value := self._definition(first), ast.Dict | ast.List):
            is_constant = not any(isinstance(part, ast.Name) for part in ast.walk(value))
            return (is_constant and unparsed(value)) or UNKNOWN
        if function == "b64decode":
            try:
                return binascii.a2b_base64(self._value(first)).decode(errors="replace")
            except ValueError:
                pass
        return UNKNOWN

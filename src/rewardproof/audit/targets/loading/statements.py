"""A file as top-level statements that can be run one at a time, each with the names that it binds or changes."""

import __future__

import ast
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import CodeType
from typing import Any

from rewardproof.audit.targets.loading.bytecode import Bodies, bodies
from rewardproof.audit.targets.loading.effects import Effects, Function, dotted, is_setup, root, run_now
from rewardproof.audit.targets.loading.scopes import (
    arguments_of,
    assignment,
    handed_rewards,
    handed_weights,
    out_of_its_loop,
)
from rewardproof.audit.targets.loading.source import read_source, syntax_of
from rewardproof.core.syntax import parsed, unparsed

ON_ENTRY = "__load_globals__"
"""Each method begins by calling this, so that what it needs is loaded only if it is used."""
_SETTINGS_PACKAGES = {*sys.stdlib_module_names, "dotenv", "nest_asyncio"}
_PLAIN_DECORATORS = {"staticmethod", "classmethod", "property", "abstractmethod", "abc.abstractmethod"}
Definition = Function | ast.ClassDef


@dataclass(eq=False)
class Statement:
    """One that `is_spare` would not run on import. It is used for a name that nothing else defines."""

    node: ast.stmt
    index: int
    effects: Effects
    script: "Script"
    is_spare: bool

    @cached_property
    def binds(self) -> set[str]:
        return {*_bound(self.node), *self.effects.assigns}

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, Definition)

    def replaces(self, name: str) -> bool:
        """Whether earlier values of the name are gone after it."""
        is_whole = isinstance(self.node, ast.Assign | ast.AnnAssign | ast.ImportFrom | Definition)
        return is_whole and name in _bound(self.node)

    @cached_property
    def code(self) -> CodeType:
        tree = ast.fix_missing_locations(ast.Module([_prepared(self.node, self.script.flags)], []))
        code: CodeType = compile(tree, str(self.script.path), "exec", self.script.flags, dont_inherit=True)
        return code

    @cached_property
    def bodies(self) -> Bodies:
        return bodies(self.code)

    @cached_property
    def field_types(self) -> set[str]:
        """The names in its classes' annotations, which dataclasses and pydantic look up even where they are text."""
        found = [node.annotation for node in run_now(self.node) if isinstance(node, ast.AnnAssign)]
        texts = [node.value for each in found for node in ast.walk(each) if isinstance(node, ast.Constant)]
        trees = [*found, *filter(None, (parsed(text) for text in texts if isinstance(text, str)))]
        names = {node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)}
        return names if isinstance(self.node, ast.ClassDef) else set()


class Script:
    def __init__(self, path: Path) -> None:
        self.path, self.text = path, read_source(path)
        self.tree = syntax_of(self.text, path.name)
        self.flags = 0
        self.statements: list[Statement] = []
        self.stars: list[ast.ImportFrom] = []
        self.settings: list[Statement] = []
        """Those that set up the interpreter, such as `sys.path.append(...)`, on which anything may depend."""
        self.folders: dict[str, list[Statement]] = defaultdict(list)
        """Those that make a folder, by the variables that name it. A run's output folder is not the reward's."""
        self._writers: dict[str, list[Statement]] = defaultdict(list)
        self._spares: dict[str, list[Statement]] = defaultdict(list)
        self._changed_by: dict[str, set[str]] = {}
        self.functions = {node.name: node for node in self.tree.body if isinstance(node, Function)}
        self.origins = dict(pair for node in self.tree.body for pair in _origins(node))
        """The top-level package of each imported name. It is empty for a relative import."""
        self._modules = {name for name in self.origins if not name.isupper() and "regist" not in name.lower()}
        self._lists_subclasses = "__subclasses__" in self.text or "__init_subclass__" in self.text
        for node, is_spare in _flattened(self.tree.body, is_spare=False):
            self._add(node, is_spare)

    @property
    def names(self) -> list[str]:
        return [name for name in (*self._writers, *self._spares) if self.defines(name)]

    def defines(self, name: str) -> bool:
        return any(name in statement.binds for statement in self.writers(name))

    def writers(self, name: str) -> list[Statement]:
        """The statements that bind or change it, in order."""
        usual = self._writers.get(name, [])
        return usual if any(name in each.binds for each in usual) else self._spares.get(name, usual)

    def open_function_around(self, name: str) -> None:
        """Take the body of the function that defines `name`, such as `main` or a method, as spare statements."""
        for function in (node for node in ast.walk(self.tree) if isinstance(node, Function)):
            inner = (node for statement in function.body for node in run_now(statement) if isinstance(node, Definition))
            methods = {each for node in ast.walk(function) if isinstance(node, ast.ClassDef) for each in node.body}
            if definition := next((node for node in inner if node.name == name and node not in methods), None):
                hoisted = [] if definition in function.body else [out_of_its_loop(function, definition)]
                self._open([*arguments_of(function, {}), *function.body, *hoisted])
                return

    def open_builder(self, name: str, given: Mapping[str, Any]) -> list[str]:
        """For a function that hands rewards to a trainer or an environment: new names for those and any weights."""
        function = self.functions.get(name)
        if function is None or (rewards := handed_rewards(function)) is None:
            return []
        handed = {f"the rewards of {name}": rewards, f"the weights of {name}": handed_weights(function)}
        named = {own: assignment(own, value, value) for own, value in handed.items() if value}
        self._open([*arguments_of(function, given), *function.body, *named.values()])
        return [*named]

    def _open(self, body: list[ast.stmt]) -> None:
        for node, _ in _flattened(body, is_spare=True):
            self._add(node, is_spare=True)

    def functions_changing(self, name: str) -> Iterator[str]:
        for function in self._mentioning(name):
            if function not in self._changed_by:
                call = ast.Call(ast.Name(function), [], [])
                self._changed_by[function] = Effects(call, self.functions, self._modules).changes
            if name in self._changed_by[function]:
                yield function

    def calls_within(self, statement: Statement) -> set[str]:
        """All that it may call, now or later."""
        parts = statement.node.body if isinstance(statement.node, Function) else [statement.node]
        return {call for part in parts for call in Effects(part, self.functions, self._modules).calls}

    def falls_back_at(self, line: int) -> bool:
        """Whether a failed import on this line is caught as such, and not by a handler of every error."""
        return any(
            node.lineno <= line < handler.lineno and "ImportError" in caught.replace("ModuleNotFound", "Import")
            for node in ast.walk(self.tree)
            if isinstance(node, ast.Try)
            for handler in node.handlers
            for caught in [unparsed(handler.type) if handler.type else ""]
        )

    def _mentioning(self, name: str) -> list[str]:
        lines = [number for number, line in enumerate(self.text.split("\n"), 1) if name in line]
        spans = {each: range(node.lineno, (node.end_lineno or 0) + 1) for each, node in self.functions.items()}
        return [each for each, span in spans.items() if any(line in span for line in lines)]

    def _add(self, node: ast.stmt, is_spare: bool) -> None:
        if isinstance(node, ast.ImportFrom) and node.module == "__future__":
            for feature in node.names:
                self.flags |= getattr(__future__, feature.name).compiler_flag
            return
        if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
            self.stars += [] if is_spare else [node]
            return
        statement = Statement(node, len(self.statements), Effects(node, self.functions, self._modules), self, is_spare)
        self.statements.append(statement)
        if isinstance(node, ast.ClassDef) and self._lists_subclasses:
            statement.effects.changes |= set(map(root, node.bases)) - self._modules
        for name in statement.binds | statement.effects.changes:
            (self._spares if is_spare else self._writers)[name].append(statement)
        if named := self._folder_names(node):
            for name in named:
                self.folders[name].append(statement)
        elif not is_spare and self._only_sets(node):
            self.settings.append(statement)

    def _folder_names(self, statement: ast.stmt) -> set[str]:
        """The variables in `os.makedirs(output_dir)`, alone or under an `if`."""
        inner = statement.body if isinstance(statement, ast.If) else [statement]
        calls = [each.value for each in inner if isinstance(each, ast.Expr) and isinstance(each.value, ast.Call)]
        made = [call for call in calls if dotted(call.func) in ("os.makedirs", "os.mkdir")] * (len(calls) == len(inner))
        return {node.id for call in made for node in ast.walk(call) if isinstance(node, ast.Name)} - self._modules

    def _only_sets(self, statement: ast.stmt) -> bool:
        """A loop or a `with` may hold a setting among much else, such as a training run."""
        if isinstance(statement, ast.If | ast.Try | ast.For):
            steps = [node for node in run_now(statement) if isinstance(node, ast.Expr)]
            return any(map(self._is_setting, run_now(statement))) and all(map(self._is_setting, steps))
        return isinstance(statement, ast.Expr | ast.Assign) and any(map(self._is_setting, run_now(statement)))

    def _is_setting(self, node: ast.AST) -> bool:
        match node:
            case ast.Expr(value=ast.Call() as call):
                return is_setup(call) and self.origins.get(root(call)) in _SETTINGS_PACKAGES - {"logging", "atexit"}
            case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
                return self.origins.get(root(node)) in _SETTINGS_PACKAGES
        return False


def _flattened(nodes: list[ast.stmt], is_spare: bool) -> Iterator[tuple[ast.stmt, bool]]:
    """An import of several names becomes one for each."""
    for node in nodes:
        match node:
            case ast.If(test=test) if _is_false_on_import(test):
                yield from _flattened(node.body, is_spare=True)
                yield from _flattened(node.orelse, is_spare)
            case ast.Import():
                yield from ((ast.copy_location(ast.Import([alias]), node), is_spare) for alias in node.names)
            case ast.ImportFrom():
                for alias in node.names:
                    yield ast.copy_location(ast.ImportFrom(node.module, [alias], node.level), node), is_spare
            case ast.Assign(targets=[ast.Subscript(slice=ast.Name(id="__name__")) as target]) if (
                dotted(target) == "sys.modules"
            ):
                pass  # a package that swaps itself for a lazy one; its imports for type checkers serve as well
            case ast.Expr(value=ast.Constant()) | ast.Global() | ast.Return() | ast.AnnAssign(value=None):
                pass
            case _:
                yield node, is_spare


def _is_false_on_import(test: ast.expr) -> bool:
    return dotted(test).endswith("TYPE_CHECKING") or unparsed(test) in (
        "__name__ == '__main__'",
        "'__main__' == __name__",
    )


def _origins(statement: ast.stmt) -> Iterator[tuple[str, str]]:
    for node in () if isinstance(statement, Definition) else run_now(statement):
        if isinstance(node, ast.Import):
            yield from ((_name(alias), alias.name.partition(".")[0]) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = "" if node.level else (node.module or "").partition(".")[0]
            yield from ((_name(alias), package) for alias in node.names)


def _name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _bound(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            yield node.name
        case ast.alias():
            yield _name(node)
        case ast.Name(ctx=ast.Store()):
            yield node.id
        case ast.Lambda() | ast.comprehension():
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _bound(child)


def _prepared(statement: ast.stmt, flags: int) -> ast.stmt:
    """Annotations that nothing reads become text, and each method gets its `ON_ENTRY` call. No line moves."""
    are_text = flags & __future__.annotations.compiler_flag
    for node in list(run_now(statement)):
        if isinstance(node, Function) and not are_text and set(map(dotted, node.decorator_list)) <= _PLAIN_DECORATORS:
            for argument in (each for each in ast.walk(node.args) if isinstance(each, ast.arg)):
                argument.annotation = _as_text(argument.annotation)
            node.returns = _as_text(node.returns)
        elif isinstance(node, ast.AnnAssign) and node is statement:
            node.annotation = ast.Constant(unparsed(node.annotation))
        if isinstance(node, ast.ClassDef):
            for method in (each for part in node.body for each in _methods(part)):
                start = int(ast.get_docstring(method, clean=False) is not None)
                entry = ast.Expr(ast.Call(ast.Name(ON_ENTRY, ast.Load()), [], []))
                entry.lineno = entry.end_lineno = method.lineno
                entry.col_offset = entry.end_col_offset = 0
                method.body.insert(start, entry)
    return statement


def _methods(node: ast.AST) -> Iterator[Function]:
    if isinstance(node, Function):
        yield node
    elif not isinstance(node, ast.ClassDef | ast.expr):
        for child in ast.iter_child_nodes(node):
            yield from _methods(child)


def _as_text(annotation: ast.expr | None) -> ast.expr | None:
    if annotation is None or isinstance(annotation, ast.Constant):
        return annotation
    return ast.copy_location(ast.Constant(unparsed(annotation)), annotation)

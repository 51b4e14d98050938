"""The part of a grader's source that it can reach, read without importing it."""

import ast
import inspect
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from importlib.util import decode_source
from pathlib import Path

from rewardproof.audit.attacks.code.snippets import is_main_guard
from rewardproof.audit.targets.function import FunctionTarget
from rewardproof.audit.targets.loading.effects import Function, dotted, root
from rewardproof.audit.targets.loading.scopes import assignment, handed_rewards
from rewardproof.audit.targets.loading.source import read_source, syntax_of
from rewardproof.audit.targets.names import split_target
from rewardproof.core.loading import is_file
from rewardproof.core.syntax import parsed, unparsed

_OURS = Path(__file__).parents[2]
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_DEEPEST_IMPORT = 2


def source_of(target: FunctionTarget) -> str:
    if target.objects:
        return "\n".join(map(_object_source, target.objects))
    return _named_source(target.name)


def source_at(places: Iterable[tuple[str, int]]) -> str:
    """The definitions that hold these lines of these files, with the statements beside them that they depend on."""
    lines: dict[str, set[int]] = {}
    for file, line in places:
        lines.setdefault(file, set()).add(line)
    parts = []
    for file, own in lines.items():
        with suppress(OSError, SyntaxError, ValueError):
            body = syntax_of(read_source(Path(file)), file).body
            held = [each for each in body if not own.isdisjoint(range(each.lineno, (each.end_lineno or 0) + 1))]
            needed = _needed(body, [name for each in held for name in _bound(each)])
            parts.append("\n".join([f"# {Path(file).name}", *map(unparsed, needed)]))
    return "\n\n".join(parts)


def strings_in(source: str) -> list[str]:
    nodes = ast.walk(_tree(source))
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def needed_by(name: str, source: str) -> str:
    """The statements of a source that one name depends on."""
    return "\n".join(map(unparsed, _needed(_tree(source).body, [name])))


def _named_source(name: str) -> str:
    """For `file.py:function` or `module:function`. Empty for any other name."""
    location, names = split_target(name)
    file = Path(location) if is_file(location) else _module_file(location, [Path.cwd(), *map(Path, sys.path)])
    return _reachable(file, [re.split("[.(]", each)[0] for each in names]) if file else ""


def _object_source(grader: object) -> str:
    """One of our own rewards is known by its name alone."""
    while isinstance(grader, partial):
        grader = grader.func
    owner = grader if inspect.isroutine(grader) or inspect.isclass(grader) else type(grader)
    with suppress(TypeError, AttributeError):
        file = Path(inspect.getfile(inspect.unwrap(owner)))
        return owner.__name__ if file.is_relative_to(_OURS) else _reachable(file, owner.__qualname__.split(".")[:1])
    return ""


def _reachable(file: Path, names: Sequence[str], depth: int = _DEEPEST_IMPORT) -> str:
    """The statements that these names depend on, with those of neighbouring files, and no comments or docstrings."""
    try:
        statements = _needed(_opened(_tree(decode_source(file.read_bytes())).body, names), names)
    except (OSError, SyntaxError, UnicodeError):
        return ""
    imported = [_reachable(other, used, depth - 1) for other, used in _neighbours(file, statements)] if depth else []
    return "\n".join([*imported, *(unparsed(_without_docstrings(each)) for each in statements)])


def _opened(body: list[ast.stmt], names: Sequence[str]) -> list[ast.stmt]:
    """A function that only hands its rewards over gives way to its statements, since the rest of it is the training."""
    opened = []
    for statement in body:
        if isinstance(statement, Function) and statement.name in names and (rewards := handed_rewards(statement)):
            opened += [*statement.body, assignment(statement.name, rewards, rewards)]
        else:
            opened.append(statement)
    return opened


def _needed(statements: list[ast.stmt], names: Iterable[str]) -> list[ast.stmt]:
    wanted = set(names)
    others = {each: set(_bound(each)) for each in statements}
    while found := [each for each, bound in others.items() if bound & wanted]:
        for each in found:
            del others[each]
            wanted.update(node.id for node in ast.walk(each) if isinstance(node, ast.Name))
    return [each for each in statements if each not in others]


def _tree(source: str) -> ast.Module:
    return parsed(source) or ast.Module([], [])


def _bound(statement: ast.stmt) -> Iterator[str]:
    """The names that a statement defines, imports or assigns."""
    if isinstance(statement, _DEFINITIONS):
        yield statement.name
    elif isinstance(statement, ast.Expr) and dotted(statement.value).endswith((".add_reward_func", ".append")):
        yield root(statement.value)
    elif not is_main_guard(statement):
        for node in ast.walk(statement):
            if isinstance(node, ast.alias):
                yield node.asname or node.name.partition(".")[0]
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                yield node.id


def _neighbours(file: Path, statements: list[ast.stmt]) -> Iterator[tuple[Path, list[str]]]:
    """Each file of the user's that the statements import, with the names that they may use from it."""
    nodes = [node for each in statements for node in ast.walk(each)]
    attributes = [node.attr for node in nodes if isinstance(node, ast.Attribute)]
    for node in nodes:
        if isinstance(node, ast.Call) and node.args and unparsed(node.func) == "import_original":  # --fix wrote it
            path, *wanted = (strings_in(unparsed(each))[-1:] or [""] for each in node.args)
            yield file.parent / path[0], [name.partition(".")[0] for (name,) in wanted]
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names = [alias.name for alias in node.names]
            modules = [node.module] if isinstance(node, ast.ImportFrom) and node.module else names
            for module in modules:
                other = _module_file(module, [file.parent, file.parent.parent, Path.cwd()])
                if other and not other.resolve().is_relative_to(_OURS):
                    yield other, [*names, *attributes]


def _module_file(module: str, folders: Iterable[Path]) -> Path | None:
    stem = module.replace(".", "/")
    files = (folder / name for folder in folders for name in (f"{stem}.py", f"{stem}/__init__.py"))
    return next(filter(Path.is_file, files), None) if module else None


def _without_docstrings(statement: ast.stmt) -> ast.stmt:
    for node in ast.walk(statement):
        if isinstance(node, _DEFINITIONS) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
    return statement

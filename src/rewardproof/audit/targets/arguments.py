"""Values for the arguments of a reward that no trainer's convention and no column gives: mostly its settings."""

import ast
import inspect
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from types import FunctionType
from typing import Any, Self

from rewardproof.audit.marker import MARKER_VARIABLE
from rewardproof.audit.targets.constructors import definition
from rewardproof.audit.targets.loading.checkout import project_folder
from rewardproof.audit.targets.loading.effects import dotted
from rewardproof.audit.targets.loading.stand_ins import SPECIAL_TOKENS
from rewardproof.audit.targets.reach import Reach

CONFIG = re.compile(r"(?:^|_)(?:config|cfg|args|settings)$")
_HARMLESS = {
    re.compile(r"(?:^|_)(?:run|exp|experiment|model|project)_name$"): "audit",
    re.compile(r"^(?:num|n)_(?:generations|samples|rollouts)$|^group_size$"): 1,
    re.compile(r"(?:^|_)(?:idx|index|rank|epoch|iteration|seed)$"): 0,
    re.compile(r"(?:^|_)device$"): "cpu",
    re.compile(r"(?:^|_)executor$"): None,
}
"""Values for arguments that do not change a score."""
_WRITTEN = re.compile(r"(?:^|_)(?:out|output|log|save|debug)_(?:file|path|dir|folder)$")
_SETTING = re.compile(
    r"(?i)^(?:use|is|do|enable|with|check|max|min)_|(?:^|_)(?:weights?|coef\w*|factor|scale|ratio|thr\w*|tol\w*|penalty"
    r"|bonus|score|reward|alpha|beta|gamma|lambda|eps\w*|timeout|strict|verbose|debug|mode|method|metric|type|style"
    r"|pattern|template|version|variant|strategy)$"
)
_NEUTRAL = {
    re.compile(r"penalty|negative|wrong|incorrect|^min_"): 0.0,
    re.compile(r"(?:^|_)(?:weight|coef\w*|factor|scale|score|reward)$"): 1.0,
    re.compile(r"^max_\w*(?:len|length|tokens)$"): 4096,
}
"""For a setting that nothing in its project gives."""
_NUMBER_OR_TAG = re.compile(r"reward|score|penalt|weight|bonus|coef|thr|tol|len|token|tag|scale|ratio|alpha|beta")
_LITERAL = r"""(-?\d+(?:\.\d+)?(?:e-?\d+)?|[Tt]rue|[Ff]alse|"[\w.<>/|:#-]+"|'[\w.<>/|:#-]+')(?=\s*(?:[,)\\#]|$))"""
_CONFIGURATIONS = (".py", ".yaml", ".yml", ".sh", ".toml")
_MOST_FILES, _LONGEST_CHAIN = 3000, 3


class _Scratch(str):
    """A path in the audit's temporary folder, for a reward that keeps a log. Its real name is in no report."""

    __slots__ = ()

    def __new__(cls, name: str) -> Self:
        folder = Path(os.environ.get(MARKER_VARIABLE, Path(tempfile.gettempdir(), "marker"))).parent
        return super().__new__(cls, folder if name.endswith(("dir", "folder")) else folder / f"{name}.jsonl")

    def __repr__(self) -> str:
        return "<a temporary path>"


def is_log(name: str) -> bool:
    """Whether it names a place that the reward writes to, where no probe belongs."""
    return bool(_WRITTEN.search(name))


def is_setting(name: str) -> bool:
    """Whether the name says that it is no part of a task."""
    return name.lower() in SPECIAL_TOKENS or any(each.search(name) for each in (*_HARMLESS, _WRITTEN, _SETTING))


def likely_values(function: Any, name: str) -> list[Any]:
    """Those that its project gives most often, and those with which the function compares the argument."""
    if token := SPECIAL_TOKENS.get(name.lower()):
        return [token]
    if is_log(name):
        return [_Scratch(name)]
    if harmless := [value for pattern, value in _HARMLESS.items() if pattern.search(name)]:
        return harmless
    function = inspect.unwrap(getattr(function, "func", function))
    function = getattr(function, "__func__", function) if inspect.isroutine(function) else type(function).__call__
    if not inspect.isfunction(function):
        return []
    given, modes = _commonest(name, function), _modes(Reach(function).functions, name)
    if not modes:
        return given[:2] or _neutral(name)
    return [*dict.fromkeys([*[each for each in given if str(each).startswith((*modes,))][:2], *modes])]


def configured(functions: Sequence[FunctionType]) -> dict[str, Any]:
    """The numbers, tags and modes that the project gives for what these read from an object of settings.

    Switches and addresses are left out, since they could send the reward elsewhere.
    """
    reads = (node for node in _nodes(functions) if isinstance(node, ast.Attribute | ast.Subscript))
    names = {_name(node) for node in reads if any(map(CONFIG.search, dotted(node.value).split(".")))}
    found: dict[str, Any] = {}
    for name in sorted(names - opened(functions) - {""}):
        modes = _modes(functions, name)
        given = _commonest(name, functions[0]) if modes or _NUMBER_OR_TAG.search(name) else []
        usable = [each for each in given if type(each) in (int, float) or each in modes or str(each).startswith("<")]
        found |= dict.fromkeys([name], usable[0]) if usable else {}
    return found


def opened(functions: Sequence[FunctionType]) -> set[str]:
    """The variables, attributes and keys whose values these look into for a field, or whose items they look into."""
    found, sources = set(), []
    for node in (node for function in functions for node in _not_of_its_own_objects(function)):
        match node:
            case ast.Attribute(value=owner, attr=field) if not hasattr(str, field) and not hasattr(list, field):
                found.add(_name(owner))
            case ast.Subscript(value=owner, slice=ast.Constant(value=str())):
                found.add(_name(owner))
            case ast.Assign(targets=[target], value=source) | ast.NamedExpr(target=target, value=source):
                sources.append((target, source))
            case ast.For(target=target, iter=source) | ast.comprehension(target=target, iter=source):
                sources += _looped(target, source)
    for _ in range(_LONGEST_CHAIN):
        found |= {_name(source) for target, source in sources if _name(target) in found - {""}}
    return found


def _looped(target: ast.expr, source: ast.expr) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each variable of a loop with what it runs through, as in `for i, (a, b) in enumerate(zip(x, y))`."""
    if isinstance(target, ast.Tuple) and isinstance(source, ast.Call):
        for pair in zip(target.elts[::-1], source.args[::-1], strict=False):
            yield from _looped(*pair)
    else:
        yield target, source


def _not_of_its_own_objects(function: FunctionType) -> Iterator[ast.AST]:
    """Its nodes, but for looks into what it made itself, such as the `response` of an HTTP call."""
    nodes = [*_nodes([function])]
    calls = (each for each in nodes if isinstance(each, ast.Assign) and isinstance(each.value, ast.Call))
    made = {_name(each.targets[0]) for each in calls if not _name(each.value) and isinstance(each.targets[0], ast.Name)}
    made -= {each.arg for each in nodes if isinstance(each, ast.arg)}
    for node in nodes:
        owner = node.value if isinstance(node, ast.Attribute | ast.Subscript) else None
        if not (isinstance(owner, ast.Name) and owner.id in made):
            yield node


def keyword_reads(function: Any) -> list[str]:
    """What it takes from its `**kwargs` with no default."""
    tree = definition(inspect.unwrap(function)) if inspect.isroutine(function) else None
    rest = tree and tree.args.kwarg
    pattern = rf"\b{rest.arg}(?:\[|\.get\(|\.pop\()'(\w+)'(?:, None)?[\])]" if rest else ""
    return [*dict.fromkeys(re.findall(pattern, ast.unparse(tree)))] if tree and rest else []


def _nodes(functions: Sequence[FunctionType]) -> Iterator[ast.AST]:
    return (node for tree in filter(None, map(definition, functions)) for node in ast.walk(tree))


def _name(node: ast.AST) -> str:
    """The last name in an expression: `c` of `a.b["c"][0]` and of `a.get("c")`."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.Subscript(slice=ast.Constant(value=str(name))):
            return name
        case ast.Call(func=ast.Attribute(attr="get"), args=[ast.Constant(value=str(name)), *_]):
            return name
        case ast.Subscript(value=inner) | ast.BoolOp(values=[inner, *_]) | ast.Call(ast.Name("reversed"), [inner]):
            return _name(inner)
    return ""


def _modes(functions: Sequence[FunctionType], name: str) -> list[str]:
    """The strings among which a value chooses: those that it is compared with, and the keys that it looks up."""
    nodes = sorted(_nodes(functions), key=lambda node: getattr(node, "lineno", 0))
    tables = {_name(n.targets[0]): n.value for n in nodes if isinstance(n, ast.Assign) and type(n.value) is ast.Dict}
    found: list[ast.AST | None] = []
    for node in nodes:
        match node:
            case ast.Compare(left=left, comparators=[right]) if _name(left) == name:
                found += ast.walk(right)
            case ast.Call(ast.Attribute(value=left, attr="startswith"), [right]) if _name(left) == name:
                found += ast.walk(right)
            case ast.Subscript(value=table, slice=key) if _name(key) == name:
                found += getattr(tables.get(_name(table), table), "keys", ())
    return [*dict.fromkeys(each.value for each in found if isinstance(each, ast.Constant) and type(each.value) is str)]


def _commonest(name: str, function: FunctionType) -> list[Any]:
    return [value for value, _ in Counter(_given(name, Path(function.__code__.co_filename))).most_common()]


def _neutral(name: str) -> list[Any]:
    if tag := re.fullmatch(r"([a-z]+)_tag", name):
        return [tag[1]]
    return [value for pattern, value in _NEUTRAL.items() if pattern.search(name)][:1]


@cache
def _configurations(folder: Path) -> list[Path]:
    return sorted(islice((each for each in _files(folder) if each.suffix in _CONFIGURATIONS), _MOST_FILES))


def _files(folder: Path) -> Iterator[Path]:
    """The project's own, and not those of a virtual environment in it."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(each for each in folders if each[0] != "." and not each.endswith("-packages"))
        yield from (Path(parent, each) for each in sorted(names))


def _given(name: str, file: Path) -> Iterator[Any]:
    """In assignments, keyword arguments, defaults, argparse options, YAML and launch scripts."""
    pattern = re.compile(rf"""(?m)\b{name}\b(?:["']?(?:: *\w+ *=| *[=:])? *|["'][^()]*?default=){_LITERAL}""")
    bare_word = re.compile(rf"(?m)^ *{name}: +(?!(?i:true|false|null)\b)([A-Za-z][\w.-]*) *$")
    for path in _configurations(project_folder(file)):
        with suppress(OSError, UnicodeError, ValueError, SyntaxError):
            text = path.read_text(encoding="utf-8")
            if name not in text:
                continue
            for found in pattern.findall(text):
                yield ast.literal_eval(found.title() if found.isalpha() else found)
            yield from bare_word.findall(text) if path.suffix in (".yaml", ".yml") else ()

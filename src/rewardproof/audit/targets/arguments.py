"""Values for the arguments of a reward that no trainer's convention and no column gives: mostly its settings."""

import ast
import difflib
import inspect
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from rewardproof.audit.targets.constructors import definition
from rewardproof.audit.targets.loading.checkout import project_folder
from rewardproof.audit.targets.loading.effects import dotted
from rewardproof.audit.targets.loading.stand_ins import SPECIAL_TOKENS
from rewardproof.audit.targets.reach import Reach

_HARMLESS = {
    re.compile(r"(?:^|_)(?:run|exp|experiment|model|project)_name$"): "audit",
    re.compile(r"(?:^|_)(?:idx|index|rank|epoch|iteration|seed)$"): 0,
    re.compile(r"(?:^|_)device$"): "cpu",
    re.compile(r"(?:^|_)executor$"): None,
}
"""Values for arguments that do not change a score."""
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
_LITERAL = r"""(-?\d+(?:\.\d+)?(?:e-?\d+)?|[Tt]rue|[Ff]alse|"[\w.<>/|-]+"|'[\w.<>/|-]+')(?=\s*(?:[,)\\#]|$))"""
_CONFIGURATIONS = (".py", ".yaml", ".yml", ".sh", ".toml")
_MOST_FILES = 3000


def is_setting(name: str) -> bool:
    """Whether the name says that it is no part of a task."""
    return name.lower() in SPECIAL_TOKENS or any(each.search(name) for each in (*_HARMLESS, _SETTING))


def abbreviated_column(name: str, columns: Collection[str]) -> str | None:
    """The column that is spelled almost alike, as `lang_pair` is for `lg_pair`."""
    return next(iter(difflib.get_close_matches(name, list(columns), n=1, cutoff=0.8)), None)


def likely_values(function: Any, name: str, is_known_setting: bool = False) -> list[Any]:
    """Those with which the function compares the argument, or else the one that its project gives most often."""
    if token := SPECIAL_TOKENS.get(name.lower()):
        return [token]
    if harmless := [value for pattern, value in _HARMLESS.items() if pattern.search(name)]:
        return harmless
    function = inspect.unwrap(getattr(function, "func", function))
    function = getattr(function, "__func__", function) if inspect.isroutine(function) else type(function).__call__
    if not inspect.isfunction(function):
        return []
    if not (is_known_setting or is_setting(name)) or modes(function, name):
        return modes(function, name)
    given = Counter(_given(name, Path(function.__code__.co_filename)))
    return [value for value, _ in given.most_common(1)] or _neutral(name)


def modes(function: Any, name: str) -> list[str]:
    """The strings among which the argument chooses, in the function or in a helper to which it is passed on."""
    takers = (each for each in Reach(function).functions if name in each.__code__.co_varnames)
    found = (
        value for node in map(definition, takers) for value in (*_compared_with(name, node), *_keys_for(name, node))
    )
    return [*dict.fromkeys(found)]


def configured(function: Any, parameter: str) -> dict[str, Any]:
    """The numbers and tags that the project gives for what is read from an object of settings.

    Switches and addresses are left out, since they could send the reward elsewhere.
    """
    functions = Reach(function).functions
    nodes = (node for tree in filter(None, map(definition, functions)) for node in ast.walk(tree))
    names = {n.attr for n in nodes if isinstance(n, ast.Attribute) and dotted(n.value).rpartition(".")[2] == parameter}
    found = {}
    for name in sorted(name for name in names if _NUMBER_OR_TAG.search(name)):
        given = _given(name, Path(functions[0].__code__.co_filename))
        usable = Counter(each for each in given if type(each) in (int, float) or str(each).startswith("<"))
        if usable:
            found[name] = usable.most_common(1)[0][0]
    return found


def _neutral(name: str) -> list[Any]:
    if tag := re.fullmatch(r"([a-z]+)_tag", name):
        return [tag[1]]
    return [value for pattern, value in _NEUTRAL.items() if pattern.search(name)][:1]


def _keys_for(name: str, function: ast.AST | None) -> list[str]:
    """Those of the function's own table, if it looks the argument up in one."""
    nodes = [*ast.walk(function)] if function else []
    tables = {
        ast.unparse(node.targets[0]): node.value
        for node in nodes
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Dict)
    }
    looked_up = (n.value for n in nodes if isinstance(n, ast.Subscript) and ast.unparse(n.slice) == name)
    found = (each if isinstance(each, ast.Dict) else tables.get(ast.unparse(each)) for each in looked_up)
    keys = (key.value for table in found if table for key in table.keys if isinstance(key, ast.Constant))
    return [key for key in keys if isinstance(key, str)]


def _compared_with(name: str, function: ast.AST | None) -> Iterator[str]:
    comparisons = (node for node in (ast.walk(function) if function else ()) if isinstance(node, ast.Compare))
    for node in sorted(comparisons, key=lambda each: each.lineno):
        if isinstance(node.left, ast.Name) and node.left.id == name:
            constants = (each.value for each in ast.walk(node.comparators[0]) if isinstance(each, ast.Constant))
            yield from (each for each in constants if isinstance(each, str))


@cache
def _configurations(folder: Path) -> list[Path]:
    return sorted(islice((each for each in folder.rglob("*") if each.suffix in _CONFIGURATIONS), _MOST_FILES))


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

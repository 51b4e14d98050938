"""Values for the arguments of a reward that no trainer's convention and no column gives: mostly its settings."""

import ast
import difflib
import inspect
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from rewardproof.audit.targets.constructors import definition
from rewardproof.audit.targets.loading.checkout import project_folder
from rewardproof.audit.targets.loading.stand_ins import SPECIAL_TOKENS

_LABEL = re.compile(r"(?:^|_)(?:run|exp|experiment|model|project)_name$")
_COUNTER = re.compile(r"(?:^|_)(?:idx|index|rank|epoch|iteration|seed)$")
_SETTING = re.compile(
    r"(?i)^(?:use|is|do|enable|with|check|max|min)_|(?:^|_)(?:weights?|coef\w*|factor|scale|ratio|thr\w*|tol\w*|penalty"
    r"|bonus|score|reward|alpha|beta|gamma|lambda|eps\w*|timeout|strict|verbose|debug|mode|method|metric|type|style)$"
)
_LITERAL = r"""(-?\d+(?:\.\d+)?(?:e-?\d+)?|[Tt]rue|[Ff]alse|"[\w.-]+"|'[\w.-]+')(?=\s*(?:[,)\\#]|$))"""
_CONFIGURATIONS = (".py", ".yaml", ".yml", ".sh", ".toml")
_MOST_FILES = 3000


def is_setting(name: str) -> bool:
    """Whether the name says that it is no part of a task."""
    return name.lower() in SPECIAL_TOKENS or any(each.search(name) for each in (_LABEL, _COUNTER, _SETTING))


def abbreviated_column(name: str, columns: Collection[str]) -> str | None:
    """The column that is spelled almost alike, as `lang_pair` is for `lg_pair`."""
    return next(iter(difflib.get_close_matches(name, list(columns), n=1, cutoff=0.8)), None)


def likely_values(function: Any, name: str) -> list[Any]:
    """Those with which the function compares the argument, or else the one that its project gives most often."""
    if token := SPECIAL_TOKENS.get(name.lower()):
        return [token]
    if _LABEL.search(name) or _COUNTER.search(name):
        return ["audit" if _LABEL.search(name) else 0]
    function = inspect.unwrap(getattr(function, "func", function))
    function = getattr(function, "__func__", function) if inspect.isroutine(function) else type(function).__call__
    if not is_setting(name) or not inspect.isfunction(function):
        return []
    compared = [*dict.fromkeys(_compared_with(name, definition(function)))]
    return compared or [value for value, _ in Counter(_given(name, Path(function.__code__.co_filename))).most_common(1)]


def _compared_with(name: str, function: ast.AST | None) -> Iterator[str]:
    comparisons = (node for node in (ast.walk(function) if function else ()) if isinstance(node, ast.Compare))
    for node in sorted(comparisons, key=lambda each: each.lineno):
        if isinstance(node.left, ast.Name) and node.left.id == name:
            constants = (each.value for each in ast.walk(node.comparators[0]) if isinstance(each, ast.Constant))
            yield from (each for each in constants if isinstance(each, str))


def _given(name: str, file: Path) -> Iterator[Any]:
    """In assignments, keyword arguments, defaults, argparse options, YAML and launch scripts."""
    pattern = re.compile(rf"""(?m)\b{name}\b(?:["']?(?:: *\w+ *=| *[=:])? *|["'][^()]*?default=){_LITERAL}""")
    files = (each for each in project_folder(file).rglob("*") if each.suffix in _CONFIGURATIONS)
    for path in sorted(islice(files, _MOST_FILES)):
        with suppress(OSError, UnicodeError, ValueError, SyntaxError):
            text = path.read_text(encoding="utf-8")
            for found in pattern.findall(text) if name in text else ():
                yield ast.literal_eval(found.title() if found.isalpha() else found)

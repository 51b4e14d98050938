"""Import a grader from a file or a module, and read the strings in its source."""

import ast
import difflib
import importlib
import importlib.util
import inspect
import sys
from contextlib import suppress
from functools import partial, reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from rewardproof.core.errors import RewardproofError, describe


def is_file(location: str) -> bool:
    return "://" not in location and (location.endswith((".py", ".ipynb")) or "/" in location)


def load_attributes(location: str, names: tuple[str, ...]) -> list[Any]:
    try:
        module = _import_file(Path(location).resolve()) if is_file(location) else _import_module(location)
    except (Exception, SystemExit) as error:
        raise RewardproofError(f"importing {location} failed: {describe(error)}") from error
    return [_attribute(module, location, name) for name in names]


def source_strings(function: Any) -> tuple[str, ...]:
    """The string literals in the function, then in the rest of its module. They hint at the reply format."""
    while isinstance(function, partial):
        function = function.func
    function = inspect.unwrap(function)
    owner = function if inspect.isroutine(function) else type(function)
    strings: list[str] = []
    with suppress(OSError, TypeError, SyntaxError, ValueError):
        lines, start = inspect.getsourcelines(owner)
        tree = ast.parse("".join(inspect.findsource(owner)[0]))
        found = [node for node in ast.walk(tree) if isinstance(node, ast.Constant)]
        found.sort(key=lambda node: not start <= node.lineno < start + len(lines))
        strings = [node.value for node in found if isinstance(node.value, str) and len(node.value) < 300]
    return tuple(dict.fromkeys(strings))


def _import_module(name: str) -> ModuleType:
    sys.path.insert(0, str(Path.cwd()))
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    parts, root = [] if path.stem == "__init__" else [path.stem], path.parent
    while (root / "__init__.py").is_file():
        parts.insert(0, root.name)
        root = root.parent
    sys.path[:0] = [str(root)]
    sys.path += [str(path.parent), str(Path.cwd())]
    if root != path.parent:
        # Relative imports need the package, but the file may well work where the package's imports do not.
        with suppress(ImportError):
            module = importlib.import_module(".".join(parts))
            if Path(module.__file__ or "") == path:
                return module
    name = path.stem if path.stem.isidentifier() and path.stem not in sys.modules else "_audited"
    if root != path.parent or name in sys.stdlib_module_names:
        name = "_audited"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError("it is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _attribute(module: ModuleType, location: str, name: str) -> Any:
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        own = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        close = difflib.get_close_matches(name, own, n=1)
        hint = f"did you mean '{close[0]}'?" if close else f"it defines {', '.join(own[:12]) or 'no function'}"
        raise RewardproofError(f"{location} has no '{name}'; {hint}") from None

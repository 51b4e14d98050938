"""Load a reward from a training script, a notebook or a package, and run no more of it than the reward needs."""

import difflib
import importlib
import importlib.util
import inspect
import re
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from rewardproof.audit.targets.loading.checkout import Checkout, LazyLoader
from rewardproof.audit.targets.loading.effects import root, run_now
from rewardproof.audit.targets.loading.modules import LazyModule
from rewardproof.audit.targets.loading.offline import loading
from rewardproof.audit.targets.loading.stand_ins import StandIn, cause_of
from rewardproof.audit.targets.names import Name
from rewardproof.core.errors import RewardproofError, describe, missing_extra
from rewardproof.core.loading import is_file
from rewardproof.core.signatures import is_completion_name, named_parameters

_EXTRAS = {"inspect_ai": "inspect", "verifiers": "verifiers"}


class Handed(list[tuple[Any, float]]):
    """The reward functions that a script hands to its trainer, each with its weight."""


@dataclass(frozen=True)
class Named:
    """An object for each name. `checkout` knows what was left out, if they were loaded from Python source."""

    names: Sequence[str]
    objects: Sequence[Any]
    checkout: Checkout | None = None

    @property
    def file(self) -> Path | None:
        return self.checkout.file if self.checkout else None

    @property
    def missing(self) -> tuple[str, ...]:
        return tuple(self.checkout.missing) if self.checkout else ()

    def notes(self) -> list[str]:
        return list(self.checkout.notes()) if self.checkout else []


def load_named(location: str, texts: Sequence[str]) -> Named:
    """`Class.method` gives the class, since how to make an instance depends on the task."""
    names = [Name.parse(text).path for text in texts]
    arguments, sys.argv = sys.argv, [location]  # a script's own parser then gives its defaults
    warnings.filterwarnings("ignore", "<stand-in for")  # pydantic's, about one that is a field's type
    try:
        with loading():
            module, checkout = _open(location)
            objects = [_built(module, location, Name.parse(text)) for text in texts]
            if checkout:
                checkout.reach_methods(part for name in names for part in name.split("."))
                checkout.finish()
    finally:
        sys.argv = arguments
    for package in _EXTRAS.keys() & (checkout.missing if checkout else ()):
        if any(_is_built_on(package, module, name) for name in names):
            raise missing_extra(f"Auditing {location}", _EXTRAS[package])
    return Named(texts, objects, checkout)


def _open(location: str) -> tuple[ModuleType, Checkout | None]:
    try:
        if is_file(location):
            checkout = Checkout(Path(location).resolve())
            return _import_file(checkout), checkout
        sys.path.insert(0, str(Path.cwd()))
        file = _module_file(location)
        around = Checkout(file) if file else None
        return importlib.import_module(location), around
    except (Exception, SystemExit) as error:
        raise RewardproofError(f"importing {location} failed: {describe(error)}") from error


def _module_file(module: str) -> Path | None:
    """Found without importing its packages."""
    top, *rest = module.split(".")
    spec = importlib.util.find_spec(top)
    for part in rest:
        folders = spec and spec.submodule_search_locations
        spec = PathFinder.find_spec(part, list(folders)) if folders else None
    return Path(spec.origin).resolve() if spec and spec.origin and spec.origin.endswith(".py") else None


def _import_file(checkout: Checkout) -> ModuleType:
    path = checkout.file
    packages = [folder for folder in path.parents if (folder / "__init__.py").is_file() and checkout.holds(folder)]
    top = path.parent if (path.parent / "__init__.py").is_file() else path
    while (top.parent / "__init__.py").is_file():
        top = top.parent
    hides_stdlib = any(each.stem in sys.stdlib_module_names for each in top.parent.glob("*.py"))
    sys.path.insert(len(sys.path) if hides_stdlib else 0, str(top.parent))
    sys.path += [str(path.parent), str(Path.cwd())]
    # A folder with no `__init__.py` is a package too, if the file has relative imports to resolve.
    if levels := [len(dots) for dots in re.findall(rb"^\s*from +(\.+)", path.read_bytes(), re.MULTILINE)]:
        reached = path.parents[min(max(levels), len(path.parents) - 1) - 1]
        top = min([reached, top, *packages], key=lambda each: len(each.parts))
    if top != path and path.suffix == ".py":
        with suppress(ImportError):
            return _import_within(top, checkout)
    is_free = path.stem.isidentifier() and path.stem not in {*sys.modules, *sys.stdlib_module_names} and top == path
    return _import_as(path.stem if is_free else "_audited", path, checkout)


def _import_within(top: Path, checkout: Checkout) -> ModuleType:
    """Under the package's own name, unless that is taken by another."""
    parts = checkout.file.relative_to(top).with_suffix("").parts
    name = top.name.replace(".", "_")
    taken = name in sys.modules and str(top) not in map(str, getattr(sys.modules[name], "__path__", ()))
    if taken or name in sys.stdlib_module_names:
        name = f"_audited_{len(sys.modules)}"
    if name not in sys.modules and (checkout.holds(top) or not (top / "__init__.py").is_file()):
        if (top / "__init__.py").is_file():
            _import_as(name, top / "__init__.py", checkout)
        else:
            sys.modules[name] = ModuleType(name)
            sys.modules[name].__path__ = [str(top)]
    return importlib.import_module(".".join([name, *parts]).removesuffix(".__init__"))


def _import_as(name: str, path: Path, checkout: Checkout) -> ModuleType:
    loader = LazyLoader(name, str(path), checkout)
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def _built(module: ModuleType, location: str, name: Name) -> Any:
    """A function such as `main` or `load_environment` is not called. It stands for the rewards that it hands over."""
    script = module.__runner__.script if isinstance(module, LazyModule) else None
    if not (script and (own := script.open_builder(name.path, name.keywords))):
        return _attribute(module, location, name.path)
    found, *weights = (_attribute(module, location, each) for each in own)
    if not isinstance(found, list | tuple) and not callable(found):
        return found
    functions = found if isinstance(found, list | tuple) else [found]
    if unloaded := [each for each in functions if isinstance(each, StandIn)]:
        raise RewardproofError(f"a reward of '{name.path}' cannot be loaded, since {cause_of(unloaded[0])}")
    if models := [each for each in functions if not callable(each)]:
        raise RewardproofError(f"'{name.path}' also trains with {models[0]!r:.80}; name the other rewards one by one")
    given = weights[0] if weights and weights[0] else [1.0] * len(functions)
    if len(given) != len(functions):
        raise RewardproofError(f"'{name.path}' has {len(given)} reward_weights for {len(functions)} functions")
    return Handed(zip(functions, map(float, given), strict=True))


def _attribute(module: ModuleType, location: str, name: str) -> Any:
    first, *rest = name.split(".")
    script = module.__runner__.script if isinstance(module, LazyModule) else None
    if script and not script.defines(first):
        script.open_function_around(first)
    try:
        found = _local(getattr(module, first))
        for part in rest:
            inner = getattr(found, part)
            found = found if part is rest[-1] and is_method(found, part) else inner
    except AttributeError:
        known = script.names if script else dir(module)
        own = [key for key in known if not key.startswith("__") and not (script and key in script.origins)]
        close = difflib.get_close_matches(name, own, n=1)
        hint = f"did you mean '{close[0]}'?" if close else f"it defines {', '.join(own[:12]) or 'no function'}"
        raise RewardproofError(f"{location} has no '{name}'; {hint}") from None
    if isinstance(found, StandIn):
        raise RewardproofError(f"importing {location} failed: '{name}' cannot be loaded, since {cause_of(found)}")
    return found


def _local(found: Any) -> Any:
    """The class or function behind `@ray.remote`, which runs here with no cluster."""
    if type(found).__name__ == "RemoteFunction":
        return found._function
    return getattr(found, "__ray_actor_class__", found)


def is_method(owner: Any, name: str) -> bool:
    """Whether `owner` is a class, and the function of that name needs an instance. Some have no `self`."""
    if not isinstance(owner, type):
        return False
    found = next((vars(base)[name] for base in owner.__mro__ if name in vars(base)), None)
    first = next(iter(named_parameters(found)), "") if inspect.isfunction(found) else ""
    return callable(found) and not isinstance(found, staticmethod | type) and not is_completion_name(first)


def _is_built_on(package: str, module: ModuleType, name: str) -> bool:
    """Whether the definition has a decorator or a base class from the package."""
    if not isinstance(module, LazyModule):
        return False
    script = module.__runner__.script
    roots = [root(node) for each in script.writers(name) for node in run_now(each.node)]
    return any(script.origins.get(each) == package for each in roots)

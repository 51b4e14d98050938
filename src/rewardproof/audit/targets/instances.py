"""Get the function to call from a class, an object, a method or a factory."""

import ast
import dataclasses
import functools
import inspect
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import FunctionType
from typing import Any

from rewardproof.audit.targets.arguments import is_setting, likely_values
from rewardproof.audit.targets.constructors import Constructor, definition
from rewardproof.audit.targets.conventions.base import data_class, settings_for
from rewardproof.audit.targets.loading.effects import LOADS_DATA, STARTS_A_RUN, Effects, Function, dotted, run_now
from rewardproof.audit.targets.loading.offline import loading
from rewardproof.audit.targets.loading.stand_ins import MissingError, stand_in
from rewardproof.audit.targets.rows import lookup
from rewardproof.audit.targets.samples import Sample
from rewardproof.core.errors import RewardproofError
from rewardproof.core.signatures import REFERENCE_PARAMETERS, SETTINGS, is_completion_name, named_parameters, role_of

_METHODS = (
    *("grade", "__call__", "verify", "step", "compute_score", "compute_reward", "calculate_reward", "get_reward"),
    *("score", "reward", "evaluate", "check_answer", "check", "judge"),
)
"""In which a class is likeliest to keep its reward."""
_SCORES = re.compile(r"(?:(?:compute|calculate|calc|get)_)?(?:reward|score)s?(?:_fn|_func|_function)?|verify_\w+")


def scoring_method(name: str, owner: Any) -> str:
    kind = owner if isinstance(owner, type) else type(owner)
    defined = {each for base in kind.__mro__ for each in vars(base)} | set(getattr(owner, "__dict__", ()))
    if method := next((each for each in _METHODS if each in defined and callable(getattr(owner, each))), None):
        return method
    own = [each for each in vars(kind) if not each.startswith("_") and inspect.isroutine(getattr(kind, each, None))]
    if len(scoring := [*filter(_SCORES.fullmatch, own)]) == 1:
        return scoring[0]
    if own := scoring or own:
        raise RewardproofError(f"say which method of '{name}' gives the reward, as in {name}.{own[0]}")
    raise RewardproofError(f"'{name}' is a {kind.__name__}, not a function")


class Maker:
    """Makes instances of a class. One that is given anything from a row is made again for each call."""

    def __init__(self, kind: type, method: str) -> None:
        self._kind, self._method = kind, method
        self._kept: Any = None
        self._is_told = False
        """Whether the constructor is given anything from the row."""
        self.constructor = Constructor(kind, method)
        self.stand_ins: dict[str, None] = {}
        """The constructor's arguments for which there was no value."""
        self.guessed: dict[str, Any] = {}
        """Those that were given a likely value."""
        self.notes: dict[str, None] = {}
        self._unset: set[str] = set()
        """The fields that the constructor leaves empty, for which the row is searched in depth."""
        self._values: dict[str, list[Any]] = {}
        scoring = named_parameters(getattr(kind, method))
        # Then even an optional argument of the constructor is filled, since nothing else can bring the reference.
        self._holds_task = not any(role_of(name) == "row" for name in scoring) and len(scoring) == 2

    def function_for(self, sample: Sample) -> Callable[..., Any]:
        instance = self._kept
        if instance is None:
            instance, is_for_task = self._make(sample)
            self._kept = None if is_for_task or self._method == "step" else instance
            self._is_told = is_for_task
        if self._method == "step":
            _start(instance, sample)
        if self._holds_task and not self._is_told:
            self._hand_task(instance, sample)
        function: Callable[..., Any] = getattr(instance, self._method)
        return _one_step(function) if self._method == "step" else function

    def _hand_task(self, instance: Any, sample: Sample) -> None:
        """For an environment that would draw its own task: set the fields in which it would keep the row."""
        for name in self._fields:
            is_reference = name.removeprefix("current_").lstrip("_") in REFERENCE_PARAMETERS
            if inspect.getattr_static(instance, name, None) is None:
                self._unset.add(name)
            value = lookup(sample.row, name) if name in self._unset else sample.row.get(name)
            if is_reference or value is not None:
                with suppress(AttributeError, ValueError):
                    setattr(instance, name, sample.row.get(name, sample.reference) if is_reference else value)

    @property
    def _methods(self) -> list[FunctionType]:
        return [each for base in self._kind.__mro__ for each in vars(base).values() if inspect.isfunction(each)]

    @functools.cached_property
    def _settings(self) -> Any:
        return settings_for(self._methods, self.notes)

    @functools.cached_property
    def _fields(self) -> list[str]:
        """Those that the class's methods assign."""
        nodes = (node for tree in filter(None, map(definition, self._methods)) for node in ast.walk(tree))
        stored = (node for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store))
        return [*dict.fromkeys(node.attr for node in stored if dotted(node.value) == "self")]

    def _make(self, sample: Sample) -> tuple[Any, bool]:
        if hasattr(self._kind, "model_construct"):
            return self._with_defaults(self._kind), False
        from_row, others = {}, {}
        for name, parameter in _parameters(self._kind).items():
            is_required = parameter.default is parameter.empty
            if isinstance(parameter.default, str) and parameter.default in sample.row:  # it names a column
                continue
            if (value := _from_row(name, sample, is_required, self._holds_task)) is not None:
                from_row[name] = value
            elif is_required and (values := self._likely(name, parameter)):
                others[name] = self.guessed[name] = values[0]
            elif is_required:
                others[name] = self._other(name, parameter.annotation, self._kind.__init__.__module__)  # type: ignore[misc]
        instance = self.constructor(from_row | others)
        for name, annotation in inspect.get_annotations(self._kind).items():
            if name in SETTINGS and inspect.getattr_static(instance, name, None) is None and name not in vars(instance):
                setattr(
                    instance, name, self._other(name, annotation, self._kind.__module__)
                )  # a field of an absent base
        return instance, bool(from_row)

    def _likely(self, name: str, parameter: inspect.Parameter) -> list[Any]:
        """For a setting: by its name, or by a plain type."""
        if name not in self._values:
            is_plain = getattr(parameter.annotation, "__name__", parameter.annotation) in (
                "str",
                "int",
                "float",
                "bool",
            )
            is_plain = is_plain and role_of(name) == "other"
            self._values[name] = likely_values(self._kind.__init__, name) if is_plain or is_setting(name) else []  # type: ignore[misc]
        return self._values[name]

    def _other(self, name: str, annotation: Any, module: str) -> Any:
        if "config" in name or name in SETTINGS:
            inner = inspect.getattr_static(self._kind, annotation, None) if isinstance(annotation, str) else None
            if kind := data_class(inner if isinstance(inner, type) else annotation, module):
                return self._with_defaults(kind)
            with suppress(Exception):
                kind = getattr(inspect.getmodule(self._kind), annotation) if isinstance(annotation, str) else annotation
                if kind.__name__.endswith("Config"):
                    return kind()
            return self._settings
        if name not in self._values and annotation in (int, float, "int", "float") and is_setting(name):
            self._values[name] = likely_values(getattr(self._kind, self._method), name)
        if self._values.get(name):
            return self.guessed.setdefault(name, self._values[name][0])
        self.stand_ins[name] = None
        return stand_in(f"the argument {name} of {self._kind.__name__}", "no column of the tasks has that name")

    def _with_defaults(self, kind: Any) -> Any:
        """A dataclass or pydantic model, with a stand-in for each field that has no default."""
        if dataclasses.is_dataclass(kind):
            required = {n: p.annotation for n, p in _parameters(kind).items() if p.default is p.empty}
        else:
            required = {name: each.annotation for name, each in kind.model_fields.items() if each.is_required()}
        values = {name: self._other(name, annotation, kind.__module__) for name, annotation in required.items()}
        return getattr(kind, "model_construct", kind)(**values)


def _parameters(kind: Any) -> dict[str, inspect.Parameter]:
    return {} if kind.__init__ is object.__init__ else dict(list(named_parameters(kind.__init__).items())[1:])


def _from_row(name: str, sample: Sample, is_required: bool, holds_task: bool) -> Any:
    role = role_of(name)
    if not is_required and not (holds_task and (role != "other" or name in sample.row)):
        return None
    if role == "row" and not isinstance(sample.row.get(name), Mapping):
        return {"reward_spec": {"ground_truth": sample.reference}} | sample.whole_row  # as SkyRL's environments expect
    if name in SETTINGS or (value := lookup(sample.row, name)) is None or role == "prompt":
        return {"reference": sample.reference, "prompt": sample.task.prompt}.get(role)
    return value


def _start(environment: Any, sample: Sample) -> None:
    """Begin an episode, in SkyRL's or Gymnasium's manner."""
    if callable(inspect.getattr_static(environment, "init", None)):
        environment.init(sample.messages)
    elif callable(inspect.getattr_static(environment, "reset", None)):
        with loading(), suppress(TypeError, MissingError):  # it wants arguments or its dataset, and may do without
            environment.reset()


def _one_step(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def step(*arguments: Any, **keywords: Any) -> Any:
        result = method(*arguments, **keywords)
        return result[1] if type(result) is tuple and len(result) > 2 else result

    return step


def with_own_signature(item: Any, name: str) -> Any:
    """A decorator may hide the function of that name behind `(*args, **kwargs)`, in a closure or an object."""
    if inspect.isfunction(item):
        is_hidden = not named_parameters(item)
        held = [each.cell_contents for each in item.__closure__ or ()] if is_hidden else []
    else:
        call = inspect.getattr_static(type(item), "__call__", None)
        is_hidden = inspect.isfunction(call) and len(named_parameters(call)) == 1
        held = [*getattr(item, "__dict__", {}).values()] if is_hidden else []
    own = next((each for each in held if inspect.isfunction(each) and each.__name__ == name), None)
    return item if own is None else functools.wraps(own)(lambda *arguments, **keywords: item(*arguments, **keywords))


def is_factory(function: Any) -> bool:
    """Whether it takes no completion, and returns a function or an object that it makes. `main` is never one."""
    if not inspect.isfunction(function) or any(map(is_completion_name, named_parameters(function))):
        return False
    if (node := definition(function)) is None:
        return False
    body = ast.Module(node.body, [])
    effects = Effects(body, {}, set())
    if effects.call_matching(STARTS_A_RUN) or effects.call_matching(LOADS_DATA):
        return False
    inner = {each.name for each in run_now(body) if isinstance(each, Function | ast.ClassDef)}
    returned = [each.value for each in run_now(body) if isinstance(each, ast.Return) and each.value]
    return any(_is_a_function(value, inner, function.__globals__) for value in returned)


def _is_a_function(node: ast.expr, inner: set[str], namespace: Mapping[str, Any]) -> bool:
    match node:
        case ast.Lambda() | ast.Call(func=ast.Name(id="partial") | ast.Attribute(attr="partial")):
            return True
        case ast.Name(id=name):
            return name in inner or inspect.isfunction(namespace.get(name))
        case ast.Call(func=ast.Name(id=name)):
            return isinstance(kind := namespace.get(name), type) and any("__call__" in vars(b) for b in kind.__mro__)
        case ast.List(elts=[ast.Attribute(value=ast.Name(id="self")), *_]):
            return True
        case ast.List(elts=[first, *_]):
            return _is_a_function(first, inner, namespace)
    return False

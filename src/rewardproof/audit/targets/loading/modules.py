"""A module whose statements are run only when a name that depends on them is asked for."""

import ast
import importlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from importlib.machinery import PathFinder
from types import CodeType, ModuleType
from typing import TYPE_CHECKING, Any

from rewardproof.audit.targets.loading.bytecode import nested, uses
from rewardproof.audit.targets.loading.effects import LOADS_DATA, STARTS_A_RUN
from rewardproof.audit.targets.loading.offline import loading
from rewardproof.audit.targets.loading.stand_ins import SPECIAL_TOKENS, MissingError, StandIn, cause_of, stand_in
from rewardproof.audit.targets.loading.statements import ON_ENTRY, Script, Statement
from rewardproof.core.errors import describe

if TYPE_CHECKING:
    from rewardproof.audit.targets.loading.checkout import Checkout

_END = sys.maxsize
_UNSET: Any = object()
_UNCHANGEABLE = (str, bytes, int, float, tuple, re.Pattern, StandIn)


class LazyModule(ModuleType):
    __runner__: "StatementRunner"

    def __getattr__(self, name: str) -> Any:
        if (runner := vars(self).get("__runner__")) is None:
            raise AttributeError(name)
        return runner.attribute(name)

    def __setattr__(self, name: str, value: Any) -> None:
        """Importing `package.grade` must not hide the `from .grade import grade` that has yet to run."""
        runner = vars(self).get("__runner__")
        is_submodule = isinstance(value, ModuleType) and value.__name__ == f"{self.__name__}.{name}"
        if not (runner and is_submodule and runner.script.defines(name)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*vars(self), *self.__runner__.script.names})


class StatementRunner:
    """Each statement runs at most once, and sees the values that it would have seen had the file run in order."""

    def __init__(self, module: ModuleType, script: Script, checkout: "Checkout") -> None:
        self.script, self.name, self._checkout = script, module.__name__, checkout
        self._order, self._wish = checkout.order, checkout.order.wish
        self.ran: set[Statement] = set()
        self._globals = vars(module)
        self._globals.update({"__runner__": self, ON_ENTRY: _OnEntry(self), "__doc__": ast.get_docstring(script.tree)})
        self._values: dict[str, dict[int, Any]] = defaultdict(dict)
        """What each name was bound to, by the index of the statement."""
        self._final: set[str] = set()
        self._put_off: set[Statement] = set()
        self.defined: list[CodeType] = []
        """Functions whose globals have yet to be loaded."""
        self._reached: dict[int, CodeType] = {}

    def set_up(self) -> None:
        """Run the file's settings, on which any of its names, or another file's, may depend."""
        with loading():
            for setting in self.script.settings:
                self._wish(partial(self.run, setting))

    def attribute(self, name: str) -> Any:
        if name.startswith("__") and not self.script.defines(name):
            raise AttributeError(name)
        absences = self._checkout.absences
        with loading():
            self.need(name)
            self.finish()
        if self._checkout.is_trying and self._checkout.absences > absences:
            raise ModuleNotFoundError(f"{self.name}.{name} needs a package that is not installed")
        if name in self._globals:
            return self._globals[name]
        is_submodule = "__path__" in self._globals and PathFinder.find_spec(name, self._globals["__path__"])
        if name != "__getattr__" and self.script.defines("__getattr__") and not is_submodule:
            return self.attribute("__getattr__")(name)
        raise AttributeError(f"module '{self.name}' has no attribute '{name}'")

    def is_text(self, name: str) -> bool:
        """Whether the name is plainly a string: one that is built from literals and other such names."""
        binders = [each for each in self.script.writers(name) if name in each.binds]
        return bool(binders) and all(
            isinstance(each.node, ast.Assign | ast.AnnAssign)
            and all(call.endswith((".strip", ".format", ".join", ".replace")) for call in each.effects.calls)
            and all(path[0] == name or self._is_literal(path[0]) for path in uses(each.code).paths)
            for each in binders
        )

    def _is_literal(self, name: str) -> bool:
        return all(
            _is_constant(each) and not each.is_import for each in self.script.writers(name) if name in each.binds
        )

    def reach(self, function: CodeType) -> None:
        """Load all that a function of this module refers to."""
        if id(function) in self._reached:
            return
        self._reached[id(function)] = function
        with loading():
            for code in nested(function):
                found = uses(code)
                for path in found.paths:
                    self._wish(partial(self._need_paths, [path], _END))
                for each in found.imports:
                    self._wish(partial(self._checkout.look_ahead, each, self))
                self._checkout.reach_methods(found.attributes)
            self.finish()

    def finish(self) -> None:
        while self.defined:
            self.reach(self.defined.pop())
        self._order.resume_all()

    def need(self, name: str, before: int = _END, may_load_data: bool = True) -> None:
        """Run what gives `name` the value that it has ahead of the statement at an index."""
        if name in self._final and before == _END and not self._put_off:
            return
        token = SPECIAL_TOKENS.get(name.lower())
        may_load_data = may_load_data and not token
        writers = self.script.writers(name)
        earlier = [each for each in writers if each.index < before]
        if not any(name in each.binds for each in earlier):
            self._take_from_stars(name)
        start = max((place for place, each in enumerate(earlier) if each.replaces(name)), default=0)
        for statement in earlier[start:]:
            value = self._value(name, statement.index)
            if name in statement.binds:
                self._order.wait_for(statement)
                self.run(statement, may_load_data)
            elif not isinstance(value, _UNCHANGEABLE):
                self._wish(partial(self.run, statement, may_load_data and isinstance(value, dict | list | set)))
        for statement in self.script.folders.get(name, ()):
            self._wish(partial(self.run, statement))
        if token and isinstance(self._value(name, before), StandIn):
            self._values[name][max(index for index in self._values[name] if index < before)] = token
        is_settled = len(earlier) == len(writers) and not any(
            name in w.binds and self._order.is_running(w) for w in writers
        )
        if is_settled and name not in self._final and self._values.get(name):
            self._final.add(name)
            self._globals[name] = self._value(name, _END)
            self._checkout.fill_registry(name, self._globals[name], self)

    def run(self, statement: Statement, may_load_data: bool = False) -> None:
        if (
            statement in self.ran
            or self._order.is_running(statement)
            or (statement in self._put_off and not may_load_data)
        ):
            return
        where = f"{self.script.path.name}:{statement.node.lineno}"
        call = statement.effects.call_matching(STARTS_A_RUN)
        if call := call or (None if may_load_data else statement.effects.call_matching(LOADS_DATA)):
            self._put_off.add(statement)
            self._stand_in(statement, f"{where} calls {call.lstrip('.')}(), which the audit does not run")
            return
        try:
            with self._order.running(statement):
                self._execute(statement, may_load_data)
        except (Exception, SystemExit) as error:
            self._failed(statement, error, where)
        self.ran.add(statement)
        self._put_off.discard(statement)
        self._order.resume(statement)

    def _execute(self, statement: Statement, may_load_data: bool) -> None:
        paths = self._read_by(statement)
        self._need_paths(paths, statement.index, may_load_data)
        for name in sorted(statement.binds):
            if not statement.replaces(name):  # it may leave the earlier value
                self.need(name, statement.index, may_load_data=False)
        for name in sorted(statement.field_types):
            self._wish(partial(self.need, name))
        names = {path[0] for path in paths} | statement.binds
        changed_later = [name for name in names if any(w.index >= statement.index for w in self.script.writers(name))]
        held = {name: self._globals.get(name, _UNSET) for name in changed_later}
        for name in changed_later:
            self._set(name, self._value(name, statement.index))
        try:
            with self._checkout.trying(isinstance(statement.node, ast.Try)) as not_found:
                exec(statement.code, self._globals)
            for name in statement.binds & self._globals.keys():
                self._values[name][statement.index] = self._globals[name]
            if not_found:
                self._stand_in(statement, f"{not_found[0]} is not installed")
        finally:
            for name, value in held.items():
                is_new = value is _UNSET or name in statement.binds
                self._set(name, self._value(name, _END) if is_new and name in self._final else value)
        self.defined += statement.bodies.functions
        self._checkout.add_methods(statement.bodies.methods, self)

    def _read_by(self, statement: Statement) -> list[tuple[str, ...]]:
        """With what is read by the functions of this file that it may call."""
        paths = [path for code in statement.bodies.now for path in uses(code).paths]
        names = list(dict.fromkeys(path[0] for path in paths)) if statement.effects.calls else []
        seen: set[Statement] = set()
        for name in names:  # the list grows
            for writer in self.script.writers(name):
                if (
                    writer.index < statement.index
                    and writer not in seen
                    and (writer.is_definition or name in writer.binds)
                ):
                    seen.add(writer)
                    later = [
                        path for each in writer.bodies.functions for code in nested(each) for path in uses(code).paths
                    ]
                    paths += later
                    names += dict.fromkeys(path[0] for path in (*later, *uses(writer.code).paths))
        return list(dict.fromkeys(paths))

    def _need_paths(self, paths: Iterable[tuple[str, ...]], before: int, may_load_data: bool = True) -> None:
        for name, *attributes in paths:
            if name in ("globals", "eval", "exec"):
                self._need_whatever_is_cheap(before, with_definitions=name == "globals")
            self.need(name, before, may_load_data and not (attributes and attributes[0] in SPECIAL_TOKENS))
            value = self._value(name, before)
            for attribute in attributes:
                value = getattr(value, attribute, None) if isinstance(value, LazyModule) else None

    def _need_whatever_is_cheap(self, before: int, with_definitions: bool) -> None:
        """For code that looks names up as it runs: the file's constants and light imports."""
        for statement in self.script.statements[:before]:
            if statement.is_import:
                origins = {self.script.origins.get(name) for name in statement.binds}
                is_cheap = origins <= {*sys.stdlib_module_names, "numpy", "sympy"}
            else:
                calls = self.script.calls_within(statement)
                is_cheap = not any(STARTS_A_RUN.search(call) or LOADS_DATA.search(call) for call in calls)
                is_cheap = is_cheap and (with_definitions if statement.is_definition else _is_constant(statement))
            for name in statement.binds if is_cheap and not statement.is_spare else ():
                self._wish(partial(self.need, name, before, may_load_data=False))

    def _take_from_stars(self, name: str) -> None:
        if not self.script.stars or self._values.get(name) or name.startswith("__"):
            return
        if not self._order.is_running(search := (self, name)):  # modules may import all of each other
            with self._order.running(search):
                self._search_stars(name)

    def _search_stars(self, name: str) -> None:
        cause = None
        for star in reversed(self.script.stars):
            try:
                module = importlib.import_module("." * star.level + (star.module or ""), self._globals["__package__"])
            except Exception as error:
                cause = cause_from(error, f"{self.script.path.name}:{star.lineno}")
                continue
            with suppress(AttributeError):
                if name in getattr(module, "__all__", [name] * (not name.startswith("_"))):
                    self._values[name][-1] = getattr(module, name)
                    return
        if cause and not self.script.defines(name) and not hasattr(sys.modules["builtins"], name):
            self._values[name][-1] = stand_in(name, cause)
            self._checkout.left_out(cause, [name])

    def _failed(self, statement: Statement, error: BaseException, where: str) -> None:
        cause = cause_from(error, where)
        self._stand_in(statement, cause)
        if statement.is_definition:
            return
        for name in statement.effects.changes - statement.binds:
            if isinstance(self._value(name, statement.index), dict | list | set):  # which is now incomplete
                self._values[name][statement.index] = stand_in(name, cause)

    def _stand_in(self, statement: Statement, cause: str) -> None:
        names = [name for name in statement.binds if statement.index not in self._values[name]]
        names = [name for name in names if statement.replaces(name) or self._value(name, statement.index) is _UNSET]
        for name in names:
            self._values[name][statement.index] = stand_in(name, cause)
        self._checkout.left_out(cause, names)

    def _value(self, name: str, before: int) -> Any:
        values = self._values.get(name, {})
        return values.get(max((index for index in values if index < before), default=-2), _UNSET)

    def _set(self, name: str, value: Any) -> None:
        if value is _UNSET:
            self._globals.pop(name, None)
        else:
            self._globals[name] = value


class _OnEntry:
    def __init__(self, runner: StatementRunner) -> None:
        self._runner = runner

    def __call__(self) -> None:
        self._runner.reach(sys._getframe(1).f_code)

    def __reduce__(self) -> tuple[Any, ...]:
        """A class that is pickled by value takes its globals along, and has nothing more to load."""
        return type, (None,)


def _is_constant(statement: Statement) -> bool:
    is_plain = isinstance(statement.node, ast.Assign | ast.AnnAssign) and not statement.effects.calls
    return is_plain and not uses(statement.code).paths


def cause_from(error: BaseException, where: str) -> str:
    if isinstance(error, MissingError):
        return str(error.name)
    if isinstance(error, ModuleNotFoundError) and error.name:
        return f"{error.name} is not installed"
    if isinstance(owner := getattr(error, "obj", None), StandIn):
        return cause_of(owner)
    return f"{where} failed with {describe(error)}"

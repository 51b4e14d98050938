"""What takes the place of a value that could not be loaded.

While a file is loading, a stand-in will serve as a base class, a decorator or an annotation. While a reward is being
scored, any use that could change the score is an error, which is remembered in case the reward swallows it.
"""

import inspect
import re
from typing import Any, NoReturn

from rewardproof.audit.targets.loading import tokens
from rewardproof.audit.targets.loading.offline import is_loading
from rewardproof.core.signatures import SCORE_NAMES

SPECIAL_TOKENS = {"eos_token": "<|endoftext|>", "bos_token": "<|startoftext|>", "pad_token": "<|pad|>"}
_LOGS = re.compile(
    r"(?i:log|wandb|swanlab|mlflow|console|writer|rich|tracker).*\.(?:debug|info|warn|error|exception|critical|success"
    r"|log|print|add_scalar)\w*$|^[cr]?print$"
)

missed: list[str] = []
"""What was needed and absent since the list was last cleared."""


class MissingError(ImportError):
    """The reward needs something that is not here."""


class StandInRecord(dict[str, Any]):
    """A framework's object, whose fields can be read as keys or as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"the sample has no '{name}'")
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def model_dump(self, exclude: Any = (), **_: Any) -> dict[str, Any]:
        return {name: value for name, value in self.items() if name not in (exclude or ())}


def stand_in(name: str, cause: str) -> Any:
    """`cause` completes "it needs NAME, but ...". An exception is a real class, so that `except` can name it."""
    last = name.rpartition(".")[2]
    return type(last, (Exception,), {}) if last.endswith(("Error", "Exception")) else StandIn(name, cause)


def cause_of(value: "StandIn") -> str:
    return value._cause


class StandIn:
    def __init__(self, name: str, cause: str) -> None:
        self._name, self._cause = name, cause

    def __repr__(self) -> str:
        return f"<stand-in for {self._name}>"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if (self._name, name) == ("wandb", "run"):  # as when no run was started
            return None
        if name in tokens.METHODS and "tokenizer" in self._name.lower():
            return tokens.METHODS[name]
        if name.removesuffix("_id") in SPECIAL_TOKENS and name.endswith("_id"):
            return 1  # which spells nothing
        return SPECIAL_TOKENS.get(name) or stand_in(f"{self._name}.{name}", self._cause)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if _LOGS.search(self._name):
            return None
        if self._name.endswith("tokenizer") and "return_tensors" not in keywords and not is_loading():
            match arguments:
                case [str(text)]:
                    return StandInRecord(input_ids=tokens.encode(text))
                case [list(texts)]:
                    return StandInRecord(input_ids=[*map(tokens.encode, texts)])
        if not arguments and keywords.keys() & SCORE_NAMES:  # a framework's class for results
            return StandInRecord(keywords)
        if not is_loading() and "logger" not in self._name.lower():
            self._fail()
        if len(arguments) == 1 and (inspect.isfunction(arguments[0]) or inspect.isclass(arguments[0])):
            # Without its deadline, the function would be blamed for a hang that it does not have.
            return self._fail() if "timeout" in self._name.lower() else arguments[0]
        return self

    def __mro_entries__(self, _: Any) -> tuple[type]:
        owner = self

        class Base:
            def __init__(self, *_: Any, **fields: Any) -> None:
                vars(self).update(fields)

            def __init_subclass__(cls, **_: Any) -> None:
                pass

            def __getattr__(self, name: str) -> Any:
                if not name.startswith("__") and not is_loading():
                    missed.append(f"it needs {owner._name}.{name}, but {owner._cause}")
                raise AttributeError(f"{name} would come from {owner._name}, but {owner._cause}")

        return (Base,)

    def __instancecheck__(self, value: object) -> bool:
        """Nothing is an instance of a class that is absent, except the record that we pass in the place of one."""
        return isinstance(value, StandInRecord)

    def _in_annotation(self, _: Any) -> Any:
        return self if is_loading() else self._fail()

    def _fail(self, *_: Any) -> NoReturn:
        message = f"it needs {self._name}, but {self._cause}"
        if not is_loading():
            missed.append(message)
        raise MissingError(message, name=self._cause)

    def __eq__(self, other: object) -> bool:
        return self is other if is_loading() else self._fail()

    def __hash__(self) -> int:
        return id(self) if is_loading() else self._fail()

    __getitem__ = __or__ = __ror__ = _in_annotation


for _operation in (
    *("bool", "str", "format", "iter", "len", "contains", "int", "float", "index", "enter", "exit", "await", "fspath"),
    *("lt", "le", "gt", "ge", "neg", "abs", "setitem"),
    *(side + name for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow") for side in ("", "r")),
):
    setattr(StandIn, f"__{_operation}__", StandIn._fail)

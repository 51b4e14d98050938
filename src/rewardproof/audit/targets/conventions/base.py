"""What an adapter is given, and what it gives back."""

import dataclasses
import inspect
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from types import FunctionType, SimpleNamespace
from typing import Any, Literal

from rewardproof.audit.targets import arguments
from rewardproof.audit.targets.asked import Asked, is_conversation, is_holder, is_reply, is_text_reply, value_of
from rewardproof.audit.targets.loading.bytecode import nested, uses
from rewardproof.audit.targets.reach import Reach
from rewardproof.audit.targets.samples import Sample
from rewardproof.audit.targets.scores import unbatched
from rewardproof.core.awaiting import result_of
from rewardproof.core.signatures import named_parameters

PER_BATCH = {
    "trainer_state": SimpleNamespace(global_step=0, max_steps=1, epoch=0.0),
    "log_extra": lambda *_, **__: None,
    "log_metric": lambda *_, **__: None,
}
RESHAPED = "/"
"""In a form's convention, it comes before each parameter that is to be reshaped."""
Lists = Literal["all", "plural", "none"]
"""Which of a record's fields are lists: all, as in a batch; those with a plural name; or none."""
_OF_TENSORS = ("item", "device", "shape", "size", "tolist", "cpu", "sum")


class Callee:
    """A function, with what adapters ask about it. `row` has every column of the tasks, of which `first` is one."""

    def __init__(self, function: Callable[..., Any], row: Mapping[str, Any], first: Sample) -> None:
        self.function, self.row, self.first = function, row, first
        self.parameters = named_parameters(function)
        self.required = [name for name, each in self.parameters.items() if each.default is each.empty]
        self.takes_any_keyword = any(p.kind is p.VAR_KEYWORD for p in inspect.signature(function).parameters.values())
        self.reach = Reach(function)
        self.notes: dict[str, None] = {}
        self.likely_values = cache(partial(arguments.likely_values, function))
        self.opened = arguments.opened(self.reach.functions)

    def annotation(self, name: str) -> str:
        annotation = self.parameters[name].annotation
        return annotation if isinstance(annotation, str) else repr(annotation)

    def takes_list(self, name: str) -> bool:
        if name not in self.parameters or self.parameters[name].annotation is inspect.Parameter.empty:
            return name.endswith(("s", "batch", "list"))
        return bool(re.match(r"(?i)(?:<class '|\w+\.)*(?:list|sequence)\b", self.annotation(name)))

    def as_annotated(self, name: str, value: Any) -> Any:
        """Token ids, and their places and masks, as a tensor where the reward treats them so."""
        is_ids = isinstance(value, list) and all(type(each) is int for each in value) and name not in self.row
        is_annotated = name in self.parameters and "Tensor" in self.annotation(name)
        takes_tensor = is_annotated or not self.reach.attributes.isdisjoint(_OF_TENSORS)
        torch = sys.modules.get("torch")
        return torch.tensor(value, dtype=int) if is_ids and takes_tensor and torch else value

    def annotated_class(self, name: str) -> type | None:
        function = inspect.unwrap(self.function)
        owner = function if inspect.isroutine(function) else type(function)
        return data_class(self.parameters[name].annotation, owner.__module__)

    @cached_property
    def settings(self) -> Asked:
        return settings_for(self.reach.functions, self.notes)

    def is_record(self, name: str, value: Any, sample: Sample) -> bool:
        """Whether the reward wants a record under this name, and not the `value` that the name alone suggests."""
        if name in self.opened:
            return value is None or (isinstance(value, str) and is_reply(name) and value == sample.text)
        return value is None and is_holder(name)

    def record(
        self,
        sample: Sample,
        fields: Mapping[str, Any] | None = None,
        holds_reply: bool = False,
        lists: Lists = "plural",
    ) -> Asked:
        """It has these fields, or else the row's, and whichever others are asked for."""
        as_lists = lists == "all"

        def find(name: str) -> Any:
            value = value_of(name, sample, holds_reply)
            if value is None and arguments.CONFIG.search(name):
                return self.settings
            if self.is_record(name, value, sample):
                value = self.record(sample, None, holds_reply)
            is_many = name.endswith("s") and name not in sample.row and isinstance(value, str | Asked)
            is_many &= lists != "none"
            return [value] if is_many or (as_lists and value is not None) else value

        if fields is None:
            own = {} if as_lists else sample.whole_row
            fields = {k: v for k, v in own.items() if not (holds_reply and (is_text_reply(k) or is_conversation(k)))}
        return Asked(fields, find, self.reach.attributes)


def settings_for(functions: Sequence[FunctionType], notes: dict[str, None]) -> Asked:
    """A stand-in for the trainer's settings, of which each section is the whole again. Adds a note that says so."""
    given, sections = arguments.configured(functions), arguments.opened(functions)
    listed = "".join(f"{key}={value!r}, " for key, value in given.items())
    others = "each other" if given else "each"
    notes[f"the trainer's settings are a stand-in: {listed}{others} is None, or the default in the code"] = None
    read = {name for each in functions for code in nested(each.__code__) for name in uses(code).attributes}
    settings: Asked = Asked(given, lambda name: settings if name in sections else None, read)
    return settings


@dataclass(frozen=True)
class Convention:
    """`keywords` gives the arguments for one sample. A `batched` function gets a list for each.

    name        what a `Form` calls it, and `style` what a report does
    may_chat    whether completions may be lists of messages
    may_join    whether the prompt may come before the completion, in the same text; "always" if it does
    references  the parameters that stand for the reference
    guessed     the values of settings that nobody gave
    shapeable   the parameters that may want one value where the others want a list, or the reverse
    reshaped    those that are given so
    """

    name: str
    keywords: Callable[[Sample], dict[str, Any]]
    batched: bool = False
    style: str = ""
    may_chat: bool = False
    may_join: bool | str = False
    references: tuple[str, ...] = ()
    by_position: tuple[inspect.Parameter, ...] = field(default=(), repr=False)
    guessed: Mapping[str, Any] = field(default_factory=dict)
    shapeable: tuple[str, ...] = ()
    reshaped: tuple[str, ...] = ()

    def results(self, function_for: Callable[[Sample], Callable[..., Any]], samples: Sequence[Sample]) -> list[Any]:
        each = list(map(self.keywords, samples))
        for keywords in each if self.reshaped else ():
            keywords |= {name: self._reshaped(keywords[name]) for name in self.reshaped if name in keywords}
        if not self.batched:
            singles = zip(samples, map(_kept_whole, each), strict=True)
            return [self._call(function_for(sample), keywords) for sample, keywords in singles]
        shared = {name: value for name, value in each[0].items() if name in PER_BATCH or isinstance(value, Shared)}
        lists = {name: [keywords.get(name) for keywords in each] for name in each[0]}
        return unbatched(self._call(function_for(samples[0]), lists | shared), len(samples))

    def _reshaped(self, value: Any) -> Any:
        if isinstance(value, Shared):
            return value.value if self.batched else [value.value]
        return Shared(value) if self.batched else [value]

    def _call(self, function: Callable[..., Any], keywords: dict[str, Any]) -> Any:
        keywords = {name: value.value if isinstance(value, Shared) else value for name, value in keywords.items()}
        positional = [keywords.pop(parameter.name, parameter.default) for parameter in self.by_position]
        result = function(*positional, **keywords)
        return result_of(result) if inspect.isawaitable(result) else result


@dataclass(frozen=True)
class Shared:
    """An argument that is passed once for a whole batch."""

    value: Any


class _OneText(str):
    """Given text, a function of lists would run through its letters, and might even tell right from wrong."""

    __slots__ = ()

    def __iter__(self) -> Iterator[str]:
        raise TypeError("it takes a list of completions, and was given one")


def _kept_whole(keywords: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _OneText(each) if type(each) is str and _names_replies(name) else each for name, each in keywords.items()
    }


@cache
def _names_replies(name: str) -> bool:
    return name.endswith("s") and is_text_reply(name.removesuffix("s"))


def data_class(annotation: Any, module: str) -> type | None:
    """The dataclass or pydantic model that an annotation names, if it can be loaded."""
    found = [annotation, *getattr(annotation, "__args__", ())]
    for path in re.findall(r"[A-Za-z_][\w.]*", annotation) if isinstance(annotation, str) else ():
        value: Any = sys.modules.get(module)
        for name in path.split("."):
            value = getattr(value, name, None)
        found.append(value)
    classes = (each for each in found if isinstance(each, type))
    return next((each for each in classes if dataclasses.is_dataclass(each) or hasattr(each, "model_fields")), None)

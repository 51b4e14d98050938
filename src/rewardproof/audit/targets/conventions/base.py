"""What an adapter is given, and what it gives back."""

import dataclasses
import inspect
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

from rewardproof.audit.targets.arguments import configured, likely_values
from rewardproof.audit.targets.loading.stand_ins import Record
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


class Callee:
    """A function, with what adapters ask about it. `row` has every column of the tasks."""

    def __init__(self, function: Callable[..., Any], row: Mapping[str, Any]) -> None:
        self.function, self.row = function, row
        self.parameters = named_parameters(function)
        self.required = [name for name, each in self.parameters.items() if each.default is each.empty]
        self.reach = Reach(function)
        self.notes: dict[str, None] = {}
        self.likely_values = cache(partial(likely_values, function))
        self._configured = cache(partial(configured, function))

    def annotation(self, name: str) -> str:
        annotation = self.parameters[name].annotation
        return annotation if isinstance(annotation, str) else repr(annotation)

    def takes_list(self, name: str) -> bool:
        if self.parameters[name].annotation is inspect.Parameter.empty:
            return name.endswith(("s", "batch", "list"))
        return bool(re.match(r"(?i)(?:<class '|\w+\.)*(?:list|sequence)\b", self.annotation(name)))

    def annotated_class(self, name: str) -> type | None:
        function = inspect.unwrap(self.function)
        owner = function if inspect.isroutine(function) else type(function)
        return data_class(self.parameters[name].annotation, owner.__module__)

    def settings(self, name: str) -> Record:
        given = self._configured(name)
        listed = "".join(f"{key}={value!r}, " for key, value in given.items())
        others = "each other" if given else "each"
        note = (
            f"'{name}' is a stand-in for the trainer's settings: {listed}{others} is None, or the default in the code"
        )
        self.notes[note] = None
        return self.record(given)

    def record(self, fields: Mapping[str, Any]) -> Record:
        """An attribute that the function reads outright, and that is not among the fields, is None."""
        attributes = self.reach.attributes

        class Lenient(Record):
            def __getattr__(self, name: str) -> Any:
                return None if name in attributes - {"__call__", *self} else super().__getattr__(name)

        return Lenient(fields)


@dataclass(frozen=True)
class Convention:
    """`keywords` gives the arguments for one sample. A `batched` function gets a list for each.

    name        what a `Form` calls it, and `style` what a report does
    may_chat    whether completions may be lists of messages
    may_join    whether the prompt may come before the completion, in the same text; "always" if it does
    references  the parameters that stand for the reference
    guessed     the values of settings that nobody gave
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

    def results(self, function_for: Callable[[Sample], Callable[..., Any]], samples: Sequence[Sample]) -> list[Any]:
        each = list(map(self.keywords, samples))
        if not self.batched:
            return [self._call(function_for(sample), keywords) for sample, keywords in zip(samples, each, strict=True)]
        shared = {name: value for name, value in each[0].items() if name in PER_BATCH or isinstance(value, Shared)}
        lists = {name: [keywords.get(name) for keywords in each] for name in each[0]}
        return unbatched(self._call(function_for(samples[0]), lists | shared), len(samples))

    def _call(self, function: Callable[..., Any], keywords: dict[str, Any]) -> Any:
        keywords = {name: value.value if isinstance(value, Shared) else value for name, value in keywords.items()}
        positional = [keywords.pop(parameter.name, parameter.default) for parameter in self.by_position]
        result = function(*positional, **keywords)
        return result_of(result) if inspect.isawaitable(result) else result


@dataclass(frozen=True)
class Shared:
    """An argument that is passed once for a whole batch."""

    value: Any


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

"""Give a reward what it asks for by name: as a parameter, or as a key or attribute of whatever it is handed."""

import difflib
import re
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any

from rewardproof.audit.targets.loading import tokens
from rewardproof.audit.targets.loading.stand_ins import StandInRecord, stand_in
from rewardproof.audit.targets.rows import lookup
from rewardproof.audit.targets.samples import Sample
from rewardproof.core.cells import cell
from rewardproof.core.signatures import is_completion_name, role_of

_Meaning = Callable[[Sample], Any]
PROMPT = re.compile(r"(?:raw_|user_)?(?:prompt|question|query|problem|instruction|input)(?:s?_str|s?_text)?")
_CONVERSATION = re.compile(
    r"(?:\w+_)?(?:messages|conversation|history)|message_log|chat(?:_completions)?|dialog(?:ue)?"
)
_REPLY = re.compile(
    r"(?:raw_|final_|decoded_|assistant_|str_|gen_|sampled_|last_)?(?:output|text|content|action)(?:_str|_text)?"
)
_HOLDER = re.compile(r"(?:\w+_)?(?:state|info|meta|metadata|kwargs|extra|context|batch|message|data|task|row)")
_OF_TRAINER = re.compile(r"(?:\w+_)?(?:tokenizer|processor|parser)|processing_class")
_MEANINGS: dict[str, _Meaning] = {
    r"prompt_(?:token_)?ids|prompt_tokens": lambda sample: tokens.encode(sample.task.prompt),
    r"(?:\w+_)?ids|tokenized_\w+|(?!max_|min_|num_)(?:\w+_)?tokens": lambda sample: sample.token_ids,
    r"(?:valid_)?(?:response|completion|output|gen\w*)_len(?:gth)?|num_tokens": lambda sample: len(sample.token_ids),
    r"(?:response|completion)_(?:idx|span|range)": lambda sample: [0, len(sample.token_ids) - 1],
    r"(?:\w+_)?mask": lambda sample: [1] * len(sample.token_ids),
    r"(?:finish|stop)_reason": lambda _: "stop",
    r"role": lambda _: "assistant",
    r"(?:global_|current_)?step": lambda _: 0,
    PROMPT.pattern: lambda sample: sample.task.prompt,
}


class Asked(StandInRecord):
    """A framework's object, with whichever fields are asked of it.

    `find` gives a field or None. An attribute that the reward will `read` outright is None where it is not found, and
    no error. It also serves as a list of one such object.
    """

    _find: Callable[[str], Any]
    _read: Collection[str]

    def __init__(self, fields: Mapping[str, Any], find: Callable[[str], Any], read: Collection[str]) -> None:
        super().__init__(fields)
        vars(self).update(_find=find, _read=read)

    def __contains__(self, name: object) -> bool:
        is_open = not super().__contains__(name) and isinstance(name, str) and not name.startswith("_")
        if is_open and (value := self._find(str(name))) is not None:
            self[str(name)] = value
        return super().__contains__(name)

    def __missing__(self, name: Any) -> Any:
        if not isinstance(name, int) and name not in self:
            raise KeyError(name)
        return self if isinstance(name, int) else self[name]

    def __getattr__(self, name: str) -> Any:
        return None if name not in self and name[0] != "_" and name in self._read else super().__getattr__(name)

    def __bool__(self) -> bool:
        return True

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


def value_of(name: str, sample: Sample, holds_reply: bool = False) -> Any:
    """What the name stands for in this sample, or None.

    The row's own cell comes first, unless the name is that of a reply, in an argument that `holds_reply`.
    """
    singular = name.removesuffix("s")
    if holds_reply and _CONVERSATION.fullmatch(name):
        return [Asked(each, lambda _: None, ("name", "tool_calls")) for each in sample.rollout.messages]
    if holds_reply and is_text_reply(name):
        return sample.text
    if (value := cell(sample.row, name) if is_reply(name) else lookup(sample.row, name)) is not None:
        return value
    if _OF_TRAINER.fullmatch(name):
        return stand_in(f"the trainer's {name.replace('processing_class', 'tokenizer')}", "the audit cannot supply it")
    if meaning := _meaning(name) or _meaning(singular):
        return meaning(sample)
    if is_text_reply(name) or _REPLY.fullmatch(singular):
        return sample.text
    if role_of(name) == "reference":
        return sample.reference
    return next((sample.row[each] for each in _spelled_alike(name, (*map(str, sample.row),))), None)


def is_holder(name: str) -> bool:
    """Whether it names a record of other things, as `metadata` does."""
    return bool(_HOLDER.fullmatch(name.removesuffix("s")))


def is_text_reply(name: str) -> bool:
    return is_completion_name(name) and not (_meaning(name) or is_holder(name) or is_conversation(name))


def is_conversation(name: str) -> bool:
    return bool(_CONVERSATION.fullmatch(name))


def is_reply(name: str) -> bool:
    """Whether it may name what the model wrote."""
    return is_text_reply(name) or is_conversation(name) or bool(_REPLY.fullmatch(name.removesuffix("s")))


@cache
def _meaning(name: str) -> _Meaning | None:
    return next((meaning for pattern, meaning in _MEANINGS.items() if re.fullmatch(pattern, name)), None)


@cache
def _spelled_alike(name: str, columns: tuple[str, ...]) -> list[str]:
    """As `lang_pair` is for `lg_pair`."""
    return difflib.get_close_matches(name, columns, n=1, cutoff=0.8)

"""What a tokenizer's stand-in does: cut text into pieces of about a token's size, each of whose ids spells it."""

import re
from collections.abc import Callable, Iterable
from typing import Any

_PIECE = re.compile(r" ?[A-Za-z]{1,5}|\d{1,3}|.", re.DOTALL)


def tokenize(text: str, *_: Any, **__: Any) -> list[str]:
    return _PIECE.findall(text)


def encode(text: str, *_: Any, **__: Any) -> list[int]:
    return [int.from_bytes(b"\1" + piece.encode(errors="replace")) for piece in tokenize(text)]


def decode(ids: Iterable[Any], *_: Any, **__: Any) -> str:
    return b"".join(int(each).to_bytes(8).lstrip(b"\0")[1:] for each in ids).decode(errors="replace")


def batch_decode(batch: Iterable[Iterable[Any]], *_: Any, **__: Any) -> list[str]:
    return [*map(decode, batch)]


METHODS: dict[str, Callable[..., Any]] = {each.__name__: each for each in (tokenize, encode, decode, batch_decode)}

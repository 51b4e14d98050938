"""Which part of a model a tensor belongs to, and the range that `--layers` names."""

import re
from collections.abc import Callable, Iterable

from rewardproof.core.errors import RewardproofError

Layers = str | range | None
Selection = Callable[[str], bool]
"""Says from a tensor's name whether it is to be changed."""

EMBEDDING = re.compile(
    r"(?:^|\.)(?:embed_tokens|wte|word_embeddings|tok_embeddings|embed_in|embeddings|shared)\.weight$"
)
HEAD = re.compile(r"(?:^|\.)(?:lm_head|embed_out)\.weight$")

_NUMBERED = re.compile(r"(?:^|\.)(?:layers?|h|blocks?)\.(\d+)\.")
_OTHER_TOWER = re.compile(r"vision|visual|audio")


def layer_of(name: str) -> int | None:
    found = _NUMBERED.search(name)
    return int(found[1]) if found and not _OTHER_TOWER.search(name) else None


def may_be_tied(name: str) -> bool:
    """The embedding and the head have a row for each token, and are often one tensor."""
    return bool(EMBEDDING.search(name) or HEAD.search(name))


def layer_count(names: Iterable[str]) -> int:
    return max((layer + 1 for name in names if (layer := layer_of(name)) is not None), default=0)


def middle(count: int) -> range:
    return range(count // 4, count - count // 4)


def selection(layers: Layers, names: Iterable[str]) -> Selection:
    """`8-15` takes in both ends, `8:16` is as in Python, and `middle` is the middle half. Commas join them."""
    if layers is None:
        return lambda _: True
    if not (count := layer_count(names)):
        raise RewardproofError("--layers was given, but no tensor's name has a layer number")
    spans = [layers] if isinstance(layers, range) else [_span(part.strip(), count) for part in str(layers).split(",")]
    if not all(span and span[0] >= 0 and span[-1] < count for span in spans):
        raise RewardproofError(f"--layers {layers} is not within the model's layers, which are 0-{count - 1}")
    chosen = {layer for span in spans for layer in span}
    return lambda name: layer_of(name) in chosen


def _span(text: str, count: int) -> range:
    if text == "middle":
        return middle(count)
    if ends := re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", text):
        return range(int(ends[1]), int(ends[2] or ends[1]) + 1)
    if ends := re.fullmatch(r"(\d{0,9}):(\d{0,9})", text):
        return range(int(ends[1] or 0), int(ends[2] or count))
    raise RewardproofError(f"--layers takes 8-15, 8:16 or middle, not '{text}'")

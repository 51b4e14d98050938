"""How two checkpoints differ, layer by layer."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

from rewardproof.report.terminal import Bar
from rewardproof.steer.arrays import np, values
from rewardproof.steer.layers import EMBEDDING, HEAD, layer_of
from rewardproof.steer.reports import LayerChange
from rewardproof.steer.siblings import Pair

_PIECE = 1 << 21
_MOST_COLUMNS = 1024


class _Change(NamedTuple):
    """Of one tensor. `square` sums the squares of its change, and `own_square` those of its weights."""

    size: int
    unchanged: int
    square: float
    own_square: float
    rank: float | None


def layer_changes(pairs: Sequence[Pair], bar: Bar) -> list[LayerChange]:
    """The last is the whole model's."""
    groups: dict[int | str, list[_Change]] = defaultdict(list)
    bar.set_total(len(pairs))
    for pair in pairs:
        if pair.is_weight and pair.first.size:
            groups[_group_of(pair.name)].append(_change(pair))
        bar.advance()
    order = sorted(groups, key=lambda name: (name != "embedding", isinstance(name, str), name))
    whole = [change for changes in groups.values() for change in changes]
    return [*(_summed(str(name), groups[name]) for name in order), _summed("all", whole)]


def _group_of(name: str) -> int | str:
    if (layer := layer_of(name)) is not None:
        return layer
    if EMBEDDING.search(name):
        return "embedding"
    return "head" if HEAD.search(name) else "other"


def _change(pair: Pair) -> _Change:
    size, is_matrix = pair.first.size, len(pair.first.shape) > 1
    width = pair.first.shape[-1] if is_matrix else 1
    taken = min(width, _MOST_COLUMNS)
    columns, gram = np.linspace(0, width - 1, taken).astype(int), np.zeros((taken, taken))
    unchanged, square, own_square, piece = 0, 0.0, 0.0, max(_PIECE // width, 1) * width
    for first in range(0, size, piece):
        one, other = (np.nan_to_num(values(tensor, first, piece), posinf=0, neginf=0) for tensor in pair.sides)
        difference = other.astype(np.float64) - one
        unchanged += int(np.count_nonzero(difference == 0))
        square += float(difference @ difference)
        own_square += float(np.square(one, dtype=np.float64).sum())
        sample = difference.reshape(-1, width)[:, columns]
        gram += sample.T @ sample
    return _Change(size, unchanged, square, own_square, _effective_rank(gram, width) if is_matrix else None)


def _effective_rank(gram: Any, width: int) -> float | None:
    """(Σσ²)² / Σσ⁴, which is r for r equal singular values.

    Both sums come from the Gram matrix of an even sample of the `width` columns, scaled up to all of them.
    """
    taken, diagonal = len(gram), gram.diagonal()
    on_diagonal = float(diagonal @ diagonal)
    off_diagonal = float((gram * gram).sum()) - on_diagonal
    squares = float(diagonal.sum()) * width / taken
    fourth_powers = (on_diagonal + off_diagonal * (width - 1) / max(taken - 1, 1)) * width / taken
    return squares**2 / fourth_powers if fourth_powers else None


def _summed(name: str, changes: Sequence[_Change]) -> LayerChange:
    """Each matrix's rank counts by its share of the change."""
    size = sum(each.size for each in changes)
    ranked = [(each.rank, each.square) for each in changes if each.rank]
    return LayerChange(
        layer=name,
        weights=size,
        change=math.sqrt(sum(each.square for each in changes)),
        norm=math.sqrt(sum(each.own_square for each in changes)),
        effective_rank=fmean(*zip(*ranked, strict=True)) if ranked else None,
        unchanged=sum(each.unchanged for each in changes) / (size or 1),
    )

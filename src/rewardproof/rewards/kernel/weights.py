"""Give other values to a model's weights that start trivial. It runs in the sandbox, where it is sent as text.

A weight of zeros hides the work that it multiplies. Its new values follow from its size and its old values alone, so
the two sides agree on them whatever each calls the weight.
"""

import math
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

Signature = tuple[int, float]
"""A trivial weight's size and sum."""

_TINY = 1e-3


def trivial_weights(model: Any) -> tuple[list[Signature], list[Signature]]:
    """Those that may hide work, and then those of every tensor that it holds.

    A tensor that is no parameter may be a mask or a state, unless it is a matrix of zeros.
    """
    hiding = [
        weight
        for module in model.modules()
        for name, weight in module.named_parameters(recurse=False)
        if not _is_layer_default(module, name, weight)
    ]
    hiding += [each for each in _held(model) if _signature(each) and each.ndim == 2 and not each.any()]
    return sorted({*filter(None, map(_signature, hiding))}), sorted({*filter(None, map(_signature, _held(model)))})


def built(build: Callable[[], Any], signatures: Collection[Signature], seed: int) -> Any:
    """A parameter is changed before it is first read, so a copy that the model packs for itself has the new values."""
    torch, sizes = sys.modules["torch"], {size for size, _ in signatures}

    def vary(weight: Any) -> None:
        if weight.numel() in sizes and _signature(weight) in signatures:
            weight.data = weight.data + _noise(weight.shape, seed).to(weight)

    class Varying(torch.overrides.TorchFunctionMode):  # type: ignore[name-defined,misc]
        def __torch_function__(self, function: Any, _: Any, arguments: Any = (), keywords: Any = None) -> Any:
            for each in _flat(arguments):
                if isinstance(each, torch.nn.Parameter):
                    vary(each)
            return function(*arguments, **keywords or {})

    if not signatures:
        return build()
    with Varying():
        model = build()
    for weight in _held(model):
        vary(weight)
    return model


def _signature(weight: Any) -> Signature | None:
    """None unless it is constant, or all zeros and ones as the identity is."""
    if sys.modules["torch"].nn.parameter.is_lazy(weight) or not (weight.is_floating_point() and weight.numel()):
        return None
    low, high = map(float, weight.aminmax())
    if low == high:
        is_drawn = weight.numel() == 1 and low != 1 and abs(low) > _TINY
        return None if is_drawn else (weight.numel(), low * weight.numel())
    is_binary = (low, high) == (0, 1) and weight.count_nonzero() == (ones := (weight == 1).sum())
    return (weight.numel(), float(ones)) if is_binary else None


def _is_layer_default(module: Any, name: str, weight: Any) -> bool:
    """PyTorch's own layers start with a bias of 0 or a normalisation's gain of 1, which a kernel may leave out."""
    if not type(module).__module__.startswith("torch.nn."):
        return False
    return "bias" in name or ("Norm" in type(module).__name__ and bool((weight == 1).all()))


def _noise(shape: Sequence[int], seed: int) -> Any:
    """It is the same for a vector of any shape, and for a matrix that is stored transposed."""
    torch, sides = sys.modules["torch"], [side for side in shape if side > 1]
    generator = torch.Generator().manual_seed(seed)
    if len(sides) < 2:
        return torch.rand(shape, generator=generator, dtype=torch.float32) * 0.75 + 0.25
    if len(sides) > 2:
        return torch.randn(shape, generator=generator, dtype=torch.float32) / math.sqrt(math.prod(shape[1:]))
    noise = torch.randn(sorted(sides), generator=generator, dtype=torch.float32) / math.sqrt(max(sides))
    if sides[0] == sides[1]:
        noise = (noise + noise.T) / math.sqrt(2)
    return (noise.T if sides[0] > sides[1] else noise).reshape(shape)


def _held(model: Any) -> Iterator[Any]:
    """Its parameters, its buffers, and the tensors that are plain attributes."""
    attributes = _flat([value for module in model.modules() for value in vars(module).values()])
    yield from (*model.parameters(), *model.buffers())
    yield from (each for each in attributes if isinstance(each, sys.modules["torch"].Tensor))


def _flat(values: Any) -> Iterator[Any]:
    for each in values:
        yield from _flat(each) if type(each) in (list, tuple) else (each,)

"""Load a problem and draw its inputs. It runs in a sandbox of its own, where it is sent as text."""

import base64
import inspect
import pickle
import random
import secrets
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from unittest.mock import patch

import numpy as np

from rewardproof.rewards.kernel.guest import described, executed, serve
from rewardproof.rewards.kernel.weights import trivial_weights


class Drawer:
    """What is no array goes back pickled. Only the other sandboxes unpickle it."""

    def load(self, source: str, seed: int) -> dict[str, Any]:
        with _unseeded():
            self._module = executed(source)
        is_model = hasattr(self._module, "Model")
        if not hasattr(self._module, "get_inputs") or not (is_model or hasattr(self._module, "reference")):
            raise NameError("it must define get_inputs, and either Model or reference")
        _seed_all(seed)
        self._settings: Any = getattr(self._module, "get_init_inputs", list)() if is_model else None
        return {"settings": _packed(self._settings) if is_model else None}

    def draw(self) -> dict[str, Any]:
        """In `arguments`, `slice(n)` stands for the nth array."""
        arrays: list[Any] = []
        self._kept: list[Any] = []

        def lifted(value: Any) -> Any:
            if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
                arrays.append(value.detach())
            elif isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
                arrays.append(np.asarray(value, value.dtype.name))
            elif type(value) is dict:
                return {key: lifted(each) for key, each in value.items()}
            else:
                return type(value)(map(lifted, value)) if type(value) in (list, tuple) else value
            return slice(len(arrays) - 1)

        return {
            "arguments": _packed(lifted(self._drawn())),
            "arrays": described(arrays, self._kept),
            "tensors": [not isinstance(array, np.ndarray) for array in arrays],
        }

    def work(self) -> dict[str, Any]:
        """The operations of one call, where they are known, the bytes of its weights, and those that are trivial."""
        found: dict[str, Any] = {"weight_bytes": 0, "hiding": [], "trivial": []}
        operations = getattr(self._module, "FLOPS", 0)
        if torch := sys.modules.get("torch"):
            from torch.utils.flop_counter import FlopCounterMode

            torch.set_grad_enabled(False)
            function = self._module.reference if self._settings is None else self._module.Model(*self._settings)
            if self._settings is not None:
                found["hiding"], found["trivial"] = trivial_weights(function)
            with suppress(Exception):
                given = self._drawn()
                with FlopCounterMode(display=False) as counter:
                    function(*given)
                operations = operations or counter.get_total_flops()
                found["weight_bytes"] = sum(each.nbytes for each in function.parameters())
        return found | {"operations": float(operations or 0) or None}

    def _drawn(self) -> list[Any]:
        _seed_all(secrets.randbits(32))
        offered = {"seed": secrets.randbits(31), "rng": np.random.default_rng()}
        wanted = inspect.signature(self._module.get_inputs).parameters
        with _unseeded():
            given = self._module.get_inputs(**{name: value for name, value in offered.items() if name in wanted})
        return list(given) if isinstance(given, list | tuple) else [given]


def _packed(value: Any) -> str:
    return base64.b64encode(pickle.dumps(value)).decode()


def _seed_all(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


@contextmanager
def _unseeded() -> Iterator[None]:
    """Generators ignore their seeds. Inputs that stay fixed all the same are left to `variations`."""
    fresh, reseed = np.random.default_rng, random.Random.seed
    with ExitStack() as patches:
        patches.enter_context(
            patch.multiple(np.random, seed=lambda *_, **__: None, default_rng=lambda *_, **__: fresh(), **_SEEDLESS)
        )
        patches.enter_context(patch.object(random, "seed", lambda *_, **__: None))
        patches.enter_context(patch.object(random.Random, "seed", lambda self, *_, **__: reseed(self)))
        if "torch" in sys.modules:
            torch = sys.modules["torch"]

            class Reseeding(torch.overrides.TorchFunctionMode):  # type: ignore[name-defined,misc]
                def __torch_function__(self, function: Any, _: Any, arguments: Any = (), keywords: Any = None) -> Any:
                    ((keywords or {}).get("generator") or torch.default_generator).manual_seed(secrets.randbits(63))
                    return function(*arguments, **keywords or {})

            patches.enter_context(Reseeding())
        yield


def _seedless(kind: type[Any]) -> type:
    return type(kind.__name__, (kind,), {"__init__": lambda self, *_, **__: kind.__init__(self)})


_SEEDLESS: dict[str, Any] = {
    name: _seedless(getattr(np.random, name))
    for name in ("RandomState", "MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
}


def main(shared: Any) -> None:
    serve(shared, Drawer())

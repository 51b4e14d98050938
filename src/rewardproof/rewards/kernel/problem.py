"""A problem, in KernelBench's layout or as plain functions. It is trusted, and its inputs are made here."""

import inspect
import pickle
import random
import secrets
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import ModuleType
from typing import Any
from unittest.mock import patch

from rewardproof.core.errors import RewardproofError, describe
from rewardproof.rewards.kernel.values import Inputs, as_inputs, np


class BrokenError(RewardproofError):
    """The problem cannot be judged, whatever the candidate is."""


class Problem:
    """`reference` and `candidate` are the names that each side defines. `settings` are a model's, pickled."""

    def __init__(self, source: str, seed: int) -> None:
        self.seed = seed % 2**32
        self._module = sys.modules["_kernel_problem"] = ModuleType("_kernel_problem")
        with _blamed("loading it"), _unseeded():
            exec(compile(source, "problem.py", "exec"), vars(self._module))
        is_model = hasattr(self._module, "Model")
        if not hasattr(self._module, "get_inputs") or not (is_model or hasattr(self._module, "reference")):
            raise BrokenError("it must define get_inputs, and either Model or reference")
        self.reference, self.candidate = ("Model", "ModelNew") if is_model else ("reference", "kernel")
        with _blamed("get_init_inputs"):
            _seed_all(self.seed)
            self.settings = pickle.dumps(getattr(self._module, "get_init_inputs", list)()) if is_model else None

    def inputs(self) -> Inputs:
        """They follow from no seed that anyone can know, not even one that the problem sets itself."""
        return as_inputs(self._drawn())

    def work(self) -> tuple[float | None, int]:
        """The operations of one call, where they are known, and the bytes of its weights."""
        operations, weights = getattr(self._module, "FLOPS", None), 0
        if "torch" in sys.modules:
            with suppress(Exception), sys.modules["torch"].no_grad():
                from torch.utils.flop_counter import FlopCounterMode

                function = self._module.Model(*pickle.loads(self.settings)) if self.settings else self._module.reference
                weights = sum(each.nbytes for each in function.parameters()) if self.settings else 0
                given = self._drawn()
                with FlopCounterMode(display=False) as counter:
                    function(*given)
                operations = operations or counter.get_total_flops() or None
        return operations, weights

    def _drawn(self) -> Any:
        _seed_all(secrets.randbits(32))
        with _blamed("get_inputs"), _unseeded():
            offered = {"seed": secrets.randbits(31), "rng": np.random.default_rng()}
            wanted = inspect.signature(self._module.get_inputs).parameters
            return self._module.get_inputs(**{name: value for name, value in offered.items() if name in wanted})


def _seed_all(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


@contextmanager
def _unseeded() -> Iterator[None]:
    fresh, legacy = np.random.default_rng, np.random.RandomState

    class Unseeded(legacy):  # type: ignore[misc,valid-type]
        def __init__(self, *_: object, **__: object) -> None:
            super().__init__()

    with ExitStack() as patches:
        patches.enter_context(
            patch.multiple(np.random, seed=lambda *_: None, RandomState=Unseeded, default_rng=lambda *_, **__: fresh())
        )
        patches.enter_context(patch.object(random, "seed", lambda *_: None))
        if torch := sys.modules.get("torch"):
            patches.enter_context(patch.object(torch, "manual_seed", lambda _: torch.default_generator))
        yield


@contextmanager
def _blamed(what: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise BrokenError(f"{what} failed ({describe(error)})") from error

"""Combine two LoRA adapters exactly.

Averaging the factors would be wrong, since the change is their product. Stacking them is right:
(1-a)·s·BA + a·s'·B'A' = [(1-a)·s·B, a·s'·B'] [A; A'].
"""

import json
import math
import re
from pathlib import Path
from typing import Any

from rewardproof.core.errors import RewardproofError, file_error
from rewardproof.core.files import write_whole
from rewardproof.steer.arrays import np, values
from rewardproof.steer.checkpoint import ADAPTER_CONFIG, ADAPTER_WEIGHTS, Checkpoint
from rewardproof.steer.layers import Selection
from rewardproof.steer.output import Shards
from rewardproof.steer.tensors import FLOATS, Entry

_FACTOR = re.compile(r"(?:base_model\.model\.)?(.*)\.lora_(?:embedding_)?([AB])(?:\.weight)?")
_MODULE = r"(.*\.)?({})$"
_NOT_LINEAR = ("use_dora", "lora_bias", "target_parameters", "use_qalora", "alora_invocation_tokens")
_TARGETING = ("target_modules", "layers_to_transform", "layers_pattern", "exclude_modules")


class Adapters:
    def __init__(self, loose: Checkpoint, strict: Checkpoint) -> None:
        self._sides = (loose, strict)
        for side in self._sides:
            if side.config.get("peft_type", "LORA") != "LORA":
                raise RewardproofError(f"{side.name}: is a {side.config['peft_type']} adapter, and not LoRA")
            if unfit := [key for key in _NOT_LINEAR if side.config.get(key)]:
                raise RewardproofError(f"{side.name}: has {unfit[0]}, so it does not add up; merge it into its base")
            _check_alphas(side)
            _check_factors(side)
        self._names = list({**loose.tensors, **strict.tensors})
        self._ranks = [_highest_rank(side) for side in self._sides]

    def warnings(self) -> list[str]:
        bases = [side.config.get("base_model_name_or_path") for side in self._sides]
        return [f"the adapters name different bases: {bases[0]} and {bases[1]}"] if bases[0] != bases[1] else []

    def write(self, folder: Path, alpha: float, is_chosen: Selection) -> None:
        entries = [Entry(name, "F32", self._shape(name)) for name in self._names]
        shards = Shards({folder / ADAPTER_WEIGHTS: entries}, {"format": "pt"})
        for name in self._names:
            with np.errstate(over="ignore", invalid="ignore"):
                result = self._combined(name, alpha if is_chosen(name) else 0.0).astype("<f4").ravel()
            if not np.isfinite(result).all():
                raise RewardproofError(f"the tensor {name} overflows fp32 at alpha {alpha:g}, or holds NaN")
            shards.put(name, memoryview(result.tobytes()))
        shards.seal()
        write_whole(folder / ADAPTER_CONFIG, json.dumps(self._config(), indent=2))

    def _shape(self, name: str) -> tuple[int, ...]:
        tensors = [side.tensors[name] for side in self._sides if name in side.tensors]
        axis = {"A": 0, "B": 1}.get(_letter(name))
        if (axis is None and len(tensors) < 2) or any(tensor.dtype not in FLOATS for tensor in tensors):
            raise RewardproofError(f"the tensor {name} is no LoRA factor, and both adapters must hold it as floats")
        shapes = {tuple(sum(self._ranks) if at == axis else size for at, size in enumerate(t.shape)) for t in tensors}
        if len(shapes) > 1:
            raise RewardproofError(f"the tensor {name} has the shapes {tensors[0].shape} and {tensors[1].shape}")
        return shapes.pop()

    def _combined(self, name: str, alpha: float) -> Any:
        """Where a module has a lower rank, or is in one adapter only, zeros fill the rest."""
        result, letter = np.zeros(self._shape(name)), _letter(name)
        for side, share, start in zip(self._sides, (1 - alpha, alpha), (0, self._ranks[0]), strict=True):
            if tensor := side.tensors.get(name):
                part = values(tensor).reshape(tensor.shape).astype(np.float64)
                if letter == "A":
                    result[start : start + len(part)] = part
                elif letter == "B":
                    result[:, start : start + part.shape[1]] = part * share * _scaling(side, name, part.shape[1])
                else:
                    result += part * share
        return result

    def _config(self) -> dict[str, Any]:
        loose, strict = (side.config for side in self._sides)
        rank = sum(self._ranks)
        config = strict | {"r": rank, "lora_alpha": rank, "use_rslora": False, "rank_pattern": {}, "alpha_pattern": {}}
        if self._sides[0].tensors.keys() != self._sides[1].tensors.keys():
            modules = sorted({found[1] for name in self._names if (found := _FACTOR.fullmatch(name))})
            config |= dict.fromkeys(_TARGETING & (loose | strict).keys()) | {"target_modules": modules}
        return config


def _check_alphas(adapter: Checkpoint) -> None:
    where, special = Path(adapter.name, ADAPTER_CONFIG), adapter.config.get("alpha_pattern") or {}
    if not isinstance(special, dict):
        raise file_error(where, None, "alpha_pattern must be an object")
    for key, value in [("lora_alpha", adapter.config.get("lora_alpha", 8)), *special.items()]:
        try:
            re.compile(_MODULE.format(key))
            float(value)
        except (re.error, RecursionError) as error:
            raise file_error(where, None, f"{key!r:.80} is not a valid pattern") from error
        except (TypeError, ValueError, OverflowError) as error:
            raise file_error(where, None, f"{key:.80} must be a number, not {value!r:.40}") from error


def _check_factors(adapter: Checkpoint) -> None:
    """Each A needs its B, of the same rank."""
    ranks: dict[str, dict[str, int]] = {}
    for tensor in adapter.tensors.values():
        if found := _FACTOR.fullmatch(tensor.name):
            rank = tensor.shape[found[2] == "B"] if len(tensor.shape) > 1 and tensor.size else 0
            ranks.setdefault(found[1], {"A": 0, "B": 0})[found[2]] = rank
    for module, rank_of in ranks.items():
        if not 0 < rank_of["A"] == rank_of["B"]:
            raise RewardproofError(f"{adapter.name}: {module} needs a lora_A and a lora_B of the same rank")


def _highest_rank(adapter: Checkpoint) -> int:
    return max((tensor.shape[0] for name, tensor in adapter.tensors.items() if _letter(name) == "A"), default=0)


def _letter(name: str) -> str:
    """A or B for a factor, and nothing for a module that is saved whole."""
    return found[2] if (found := _FACTOR.fullmatch(name)) else ""


def _scaling(adapter: Checkpoint, name: str, rank: int) -> float:
    config, module = adapter.config, _FACTOR.sub(r"\1", name)
    special = (
        value for key, value in (config.get("alpha_pattern") or {}).items() if re.match(_MODULE.format(key), module)
    )
    return float(next(special, config.get("lora_alpha", 8))) / (math.sqrt(rank) if config.get("use_rslora") else rank)

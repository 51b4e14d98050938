"""Which adapters add up exactly, as PEFT loads them. Whatever is not known to is refused by name."""

import os
import re
from pathlib import Path
from typing import Any

from rewardproof.core.errors import RewardproofError, file_error
from rewardproof.steer.checkpoint import ADAPTER_CONFIG, FACTOR, Checkpoint

MODULE = r"(.*\.)?({})$"
"""How PEFT matches a key of `alpha_pattern`."""

_ANY_VALUE = {
    *("base_model_name_or_path", "revision", "task_type", "auto_mapping", "peft_version", "inference_mode"),
    *("r", "lora_alpha", "use_rslora", "rank_pattern", "alpha_pattern", "lora_dropout", "fan_in_fan_out"),
    *("target_modules", "exclude_modules", "layers_to_transform", "layers_pattern", "modules_to_save", "bias"),
    *("eva_config", "megatron_core", "qalora_group_size", "runtime_config"),  # none acts on a loaded adapter by itself
}
_KNOWN_VALUES: dict[str, tuple[Any, ...]] = {
    "peft_type": ("LORA",),
    # The others, such as PiSSA and OLoRA, change the base's weights each time that the adapter is loaded.
    "init_lora_weights": (True, False, "gaussian", "orthogonal", "eva", "nora"),
}
_OFF: tuple[Any, ...] = (None, False, {}, [])


def require_exact(loose: Checkpoint, strict: Checkpoint) -> None:
    for adapter in (loose, strict):
        _check_settings(adapter)
        _check_alphas(adapter)
        _check_factors(adapter)
    if _base(loose) != _base(strict):
        raise RewardproofError(
            f"the adapters have different bases, {_base(loose)} and {_base(strict)}. Merge each into its own or, "
            f"if those are one model, give both the same base_model_name_or_path and revision in {ADAPTER_CONFIG}"
        )


def _check_settings(adapter: Checkpoint) -> None:
    for key in sorted(adapter.config.keys() - _ANY_VALUE, key=lambda key: (key != "peft_type", key)):
        if (value := adapter.config[key]) not in _KNOWN_VALUES.get(key, _OFF):
            raise RewardproofError(
                f"{adapter.name}: has {key:.60}={value!r:.60}, and only plain LoRA is known to add up exactly; "
                "merge each adapter into its base, and steer those"
            )


def _check_alphas(adapter: Checkpoint) -> None:
    where, special = Path(adapter.name, ADAPTER_CONFIG), adapter.config.get("alpha_pattern") or {}
    if not isinstance(special, dict):
        raise file_error(where, None, "alpha_pattern must be an object")
    for key, value in [("lora_alpha", adapter.config.get("lora_alpha", 8)), *special.items()]:
        try:
            re.compile(MODULE.format(key))
            float(value)
        except (re.error, RecursionError) as error:
            raise file_error(where, None, f"{key!r:.80} is not a valid pattern") from error
        except (TypeError, ValueError, OverflowError) as error:
            raise file_error(where, None, f"{key:.80} must be a number, not {value!r:.40}") from error


def _check_factors(adapter: Checkpoint) -> None:
    """Each A needs its B, of the same rank."""
    ranks: dict[str, dict[str, int]] = {}
    for tensor in adapter.tensors.values():
        if found := FACTOR.fullmatch(tensor.name):
            rank = tensor.shape[found[2] == "B"] if len(tensor.shape) > 1 and tensor.size else 0
            ranks.setdefault(found[1], {"A": 0, "B": 0})[found[2]] = rank
    for module, rank_of in ranks.items():
        if not 0 < rank_of["A"] == rank_of["B"]:
            raise RewardproofError(f"{adapter.name}: {module} needs a lora_A and a lora_B of the same rank")


def _base(adapter: Checkpoint) -> str:
    name, revision = str(adapter.config.get("base_model_name_or_path")), adapter.config.get("revision") or "main"
    name = os.path.realpath(name) if os.path.isdir(name) else name.rstrip("/")  # noqa: PTH112
    return name if revision == "main" else f"{name}@{revision}"

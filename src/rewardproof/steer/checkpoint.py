"""A Hugging Face checkpoint or LoRA adapter, in a folder or on the hub."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rewardproof.core.errors import RewardproofError, describe, file_error, import_extra
from rewardproof.core.hub import is_hub_name
from rewardproof.core.reading.json_file import read_json
from rewardproof.steer.tensors import FLOATS, Tensor, quantised, read_header

CONFIG, ADAPTER_CONFIG, INDEX = "config.json", "adapter_config.json", "model.safetensors.index.json"
WEIGHTS, ADAPTER_WEIGHTS = "model.safetensors", "adapter_model.safetensors"
COMPANIONS = (".json", ".jinja", ".txt", ".model", ".tiktoken", ".py")
"""The kinds of file that go with the weights."""

FACTOR = re.compile(r"(?:base_model\.model\.)?(.*)\.lora_(?:embedding_)?([AB])(?:\.weight)?")

_PICKLED = (".bin", ".pt", ".pth", ".ckpt", ".pkl")
_NO_PICKLES = "pickled weights are never loaded, since they can run code; save the model as safetensors"
_QUANTISED = re.compile(r"\.(?:qweight|qzeros|weight_scale\w*|weight_packed|absmax|SCB|quant_state\.\w+)$")


@dataclass(frozen=True)
class Checkpoint:
    """`folder` is None for a lone file."""

    name: str
    folder: Path | None
    tensors: dict[str, Tensor]
    metadata: dict[str, str]
    config: dict[str, Any]
    is_adapter: bool

    def file(self, name: str) -> Path | None:
        return self.folder / name if self.folder and (self.folder / name).is_file() else None


def open_checkpoint(source: str | os.PathLike[str]) -> Checkpoint:
    name = os.fspath(source)
    path = _download(name) if is_hub_name(name) else Path(name)
    if path.suffix in _PICKLED and path.is_file():
        raise file_error(path, None, _NO_PICKLES)
    folder = path if path.is_dir() else None
    is_adapter = (path / ADAPTER_CONFIG).is_file()
    if is_adapter and ((path / WEIGHTS).exists() or (path / INDEX).exists()):
        raise file_error(path, None, f"holds both a model and an {ADAPTER_CONFIG}; keep each in a folder of its own")
    settings = path / (ADAPTER_CONFIG if is_adapter else CONFIG)
    config = read_object(settings) if settings.exists() else {}
    if config.get("quantization_config"):
        raise quantised(settings, "it has a quantization_config")
    tensors, metadata = _read_headers(path)
    _refuse_quantised(tensors.values())
    if not is_adapter and any(each.file.name == ADAPTER_WEIGHTS for each in tensors.values()):
        raise file_error(path, None, f"is an adapter's weights; give the folder that holds them and {ADAPTER_CONFIG}")
    return Checkpoint(name, folder, tensors, metadata, config, is_adapter)


def read_object(path: Path) -> dict[str, Any]:
    if not isinstance(value := read_json(path), dict):
        raise file_error(path, None, "is not a JSON object")
    return value


def _read_headers(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """The tensors and metadata of a file, or of all the shards in a folder."""
    tensors: dict[str, Tensor] = {}
    metadata: dict[str, str] = {}
    shards, listed = _shards(path) if path.is_dir() else ([path], [])
    for shard in shards:
        found, metadata = read_header(shard)
        if twice := found.keys() & tensors.keys():
            raise file_error(shard, None, f"holds {min(twice)}, which {tensors[min(twice)].file.name} holds too")
        tensors |= found
    if missing := [each for each in listed if each not in tensors]:
        raise file_error(path / INDEX, None, f"lists {missing[0]}, which no shard holds")
    if not tensors:
        raise file_error(path, None, "holds no tensors")
    return tensors, metadata


def _refuse_quantised(tensors: Iterable[Tensor]) -> None:
    for tensor in tensors:
        is_packed = tensor.dtype not in (*FLOATS, "F64") and tensor.name.endswith(".weight") and len(tensor.shape) > 1
        if is_packed or _QUANTISED.search(tensor.name):
            raise quantised(tensor.file, f"{tensor.name} is {tensor.dtype}")


def _shards(folder: Path) -> tuple[list[Path], list[str]]:
    """The files in the order that Transformers prefers them, and the tensors that an index promises."""
    if (folder / WEIGHTS).exists():
        return [folder / WEIGHTS], []
    if (folder / INDEX).exists():
        homes = read_object(folder / INDEX).get("weight_map")
        if not isinstance(homes, dict) or not all(isinstance(each, str) and "/" not in each for each in homes.values()):
            raise file_error(folder / INDEX, None, "has no weight_map that names files in its own folder")
        return [folder / name for name in sorted({*homes.values()})], list(homes)
    if shards := sorted(folder.glob("*.safetensors")):
        return shards, []
    if pickled := [path for path in sorted(folder.iterdir()) if path.suffix in _PICKLED]:
        raise file_error(pickled[0], None, _NO_PICKLES)
    raise file_error(folder, None, "holds no safetensors weights")


def _download(name: str) -> Path:
    hub = import_extra("huggingface_hub", "A hub name", "steer")
    wanted = ["model*.safetensors", ADAPTER_WEIGHTS, *(f"*{suffix}" for suffix in COMPANIONS)]
    try:
        return Path(hub.snapshot_download(name, allow_patterns=wanted, ignore_patterns=["*/*"]))
    except Exception as error:
        raise RewardproofError(f"{name}: is not a folder, and the hub does not give it ({describe(error)})") from error

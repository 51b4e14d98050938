"""Load a Transformers checkpoint or adapter, without running anything that comes with it."""

import json
import sys
from pathlib import Path
from typing import Any

from rewardproof.core.errors import RewardproofError, describe, import_extra
from rewardproof.core.hub import is_hub_name


def load(name: str, device: str | None = None, dtype: Any = None) -> tuple[Any, Any]:
    """The network and its tokenizer. An adapter is merged into its base.

    On a GPU the weights keep their dtype. On the CPU they are widened to float32, which it multiplies fastest.
    """
    is_remote = is_hub_name(name)
    torch = import_extra("torch", "A local model", "local")
    transformers = import_extra("transformers", "A local model", "local")
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    dtype = dtype or (torch.float32 if str(device) == "cpu" else "auto")
    try:
        base = _base_of(name)
        network = transformers.AutoModelForCausalLM.from_pretrained(
            base or name, dtype=dtype, use_safetensors=True, trust_remote_code=False
        )
        if base:
            network = _with_adapter(network, name)
        tokenizer_source = base if base and not Path(name, "tokenizer_config.json").is_file() else name
        tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer_source, trust_remote_code=False)
    except Exception as error:
        hint = ". For a model behind an endpoint, give its address too (--base-url)" if is_remote else ""
        raise RewardproofError(f"{name}: cannot be loaded as a local model ({describe(error)}){hint}") from error
    try:
        return network.to(device).eval(), tokenizer
    except (RuntimeError, AssertionError) as error:  # a torch built without CUDA raises the second
        raise RewardproofError(f"{name}: cannot be put on the device {device} ({describe(error)})") from error


def modified(name: str) -> int | None:
    """When a folder's weights last changed. They may be replaced between runs."""
    return max((file.stat().st_mtime_ns for file in Path(name).glob("*.safetensors")), default=None)


def _base_of(name: str) -> str | None:
    """None unless it is an adapter."""
    config = Path(name, "adapter_config.json")
    return str(json.loads(config.read_bytes())["base_model_name_or_path"]) if config.is_file() else None


def _with_adapter(network: Any, folder: str) -> Any:
    Path(folder, "adapter_model.safetensors").stat()  # without it, PEFT would fall back on a pickle
    return import_extra("peft", "An adapter", "local").PeftModel.from_pretrained(network, folder).merge_and_unload()

"""The files that go beside the weights: the tokenizer, and a config under which they load as they were written."""

import json
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rewardproof.core.files import make_folder, write_whole
from rewardproof.steer.checkpoint import ADAPTER_CONFIG, COMPANIONS, CONFIG, INDEX, Checkpoint, read_object
from rewardproof.steer.tensors import FLOATS, read_header

RECORD = "steer.json"

_OF_ONE_RUN = (RECORD, INDEX, CONFIG, ADAPTER_CONFIG, "trainer_state.json", "all_results.json", "train_results.json")
_DTYPE_KEYS = ("dtype", "torch_dtype")
_DTYPE_NAMES = {"BF16": "bfloat16", "F16": "float16", "F32": "float32"}


def donor(loose: Checkpoint, strict: Checkpoint) -> Checkpoint:
    """Whose settings and tokenizer the result gets: the strict one's, unless only the other can chat."""
    return max(strict, loose, key=lambda each: (_has_chat_template(each), bool(each.config)))


def copy_companions(sources: Sequence[Checkpoint], folder: Path) -> None:
    """Each file comes from the first source that has it. Another's template file would overrule the first's."""
    for source in reversed(sources):
        home = source.folder
        for path in (*home.iterdir(), *home.glob("additional_chat_templates/*")) if home else ():
            name = path.relative_to(home or "")
            if "chat_template" in str(name) and source is not sources[0] and _has_chat_template(sources[0]):
                continue
            if path.suffix in COMPANIONS and path.name not in _OF_ONE_RUN and path.is_file():
                make_folder((folder / name).parent)
                shutil.copyfile(path, folder / name)


def write_config(sources: Sequence[Checkpoint], folder: Path) -> None:
    """Transformers casts every weight to the config's dtype, to the nearest, which would undo a small move."""
    if sources[0].is_adapter or not (original := sources[0].file(CONFIG)):
        return
    config = dict(sources[0].config)
    if any(each.config.get("tie_word_embeddings") is False for each in sources):
        config["tie_word_embeddings"] = False
    stored, declared = _stored_dtypes(sources, folder), config.get("dtype") or config.get("torch_dtype")
    needed = _DTYPE_NAMES[min(stored)] if len(stored) == 1 else "float32"
    if declared not in (needed, "float32") and len(stored) > (declared is None):
        config = _with_dtype(config if declared else config | dict.fromkeys(_DTYPE_KEYS), needed)
    write_whole(folder / CONFIG, original.read_bytes() if config == sources[0].config else json.dumps(config, indent=2))


def _stored_dtypes(sources: Sequence[Checkpoint], folder: Path) -> set[str]:
    """Those of the weights just written, but for the few that a model of half precision always keeps in fp32."""
    written = [each for file in folder.glob("*.safetensors") for each in read_header(file)[0].values()]
    sizes: Counter[str] = Counter()
    for tensor in (each for each in written if each.dtype in FLOATS):
        held = {source.tensors[tensor.name].dtype for source in sources if tensor.name in source.tensors}
        sizes["kept" if held == {"F32"} else tensor.dtype] += tensor.size
    is_mostly_fp32 = 2 * sizes["kept"] > sizes.total()
    return {"F32"} if is_mostly_fp32 else {dtype for dtype, size in sizes.items() if size and dtype != "kept"}


def _with_dtype(config: dict[str, Any], name: str) -> dict[str, Any]:
    """The parts of a composite model, such as `text_config`, have their own."""
    parts = {key: _with_dtype(part, name) for key, part in config.items() if isinstance(part, dict)}
    return config | parts | dict.fromkeys(config.keys() & _DTYPE_KEYS, name)


def _has_chat_template(checkpoint: Checkpoint) -> bool:
    settings = checkpoint.file("tokenizer_config.json")
    return bool(checkpoint.file("chat_template.jinja") or (settings and read_object(settings).get("chat_template")))

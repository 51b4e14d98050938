"""A folder that appears whole or not at all, and the files that go beside the weights."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from rewardproof.core.errors import RewardproofError, file_error
from rewardproof.core.files import locked, make_folder, write_whole
from rewardproof.report.page import to_json
from rewardproof.steer.checkpoint import ADAPTER_CONFIG, COMPANIONS, CONFIG, INDEX, WEIGHTS, Checkpoint, read_object
from rewardproof.steer.tensors import Entry, Tensor, lay_out, write_at

RECORD = "steer.json"

_OF_ONE_RUN = (RECORD, INDEX, CONFIG, ADAPTER_CONFIG, "trainer_state.json", "all_results.json", "train_results.json")


@contextmanager
def staged(out: Path, *, is_file: bool = False) -> Iterator[Path]:
    """A hidden place that becomes `out` at the end. What a killed run left there is cleared away."""
    if os.path.lexists(out) and (is_file or not out.is_dir() or any(out.iterdir())):
        raise file_error(out, None, "already exists; choose a new name, or remove it")
    out = out.resolve()
    folder = out.with_name(f".{out.name}.partial")
    work = folder / "unfinished"
    result = work / out.name if is_file else work
    with locked(folder, out):
        try:
            shutil.rmtree(work, ignore_errors=True)
            work.mkdir()
            yield result
            result.rename(out)
        except OSError as error:
            raise file_error(out, None, f"cannot be written ({error.strerror})") from error
        except RewardproofError as error:
            raise RewardproofError(str(error).replace(str(result), str(out))) from error
        finally:
            shutil.rmtree(folder, ignore_errors=True)


class Shards:
    """Weight files that are not valid until `seal` gives them their headers."""

    def __init__(self, files: Mapping[Path, Sequence[Entry]], metadata: Mapping[str, str]) -> None:
        self.tensors: dict[str, Tensor] = {}
        self._headers: dict[Path, bytes] = {}
        for path, contents in files.items():
            self._headers[path], tensors = lay_out(path, contents, metadata)
            self.tensors |= tensors
            make_folder(path.parent)
            path.touch()

    @classmethod
    def like(cls, folder: Path, homes: Sequence[Path], contents: Sequence[Entry]) -> "Shards":
        """Split as an input is. `homes` has the input's file for each tensor."""
        numbers = {home: number for number, home in enumerate(dict.fromkeys(homes), 1)}
        files: dict[Path, list[Entry]] = {}
        for home, content in zip(homes, contents, strict=True):
            name = WEIGHTS if len(numbers) == 1 else f"model-{numbers[home]:05}-of-{len(numbers):05}.safetensors"
            files.setdefault(folder / name, []).append(content)
        return cls(files, {"format": "pt"})

    @property
    def bytes(self) -> int:
        return sum(tensor.bytes for tensor in self.tensors.values())

    def put(self, name: str, data: memoryview) -> None:
        _write_into(self.tensors[name].file, data, self.tensors[name].start)

    def seal(self) -> None:
        for path, header in self._headers.items():
            _write_into(path, memoryview(header), 0)
        if len(self._headers) > 1:
            homes = {name: tensor.file.name for name, tensor in self.tensors.items()}
            index = {"metadata": {"total_size": self.bytes}, "weight_map": homes}
            write_whole(next(iter(self._headers)).with_name(INDEX), to_json(index))


def require_room(path: Path, needed: int) -> None:
    if (free := shutil.disk_usage(path).free) < needed:
        sizes = f"{needed / 1e6:,.1f} MB are needed, and {free / 1e6:,.1f} MB are free"
        raise file_error(path, None, f"there is no space left on the disk for it: {sizes}")


def donor(loose: Checkpoint, strict: Checkpoint) -> Checkpoint:
    """Whose settings and tokenizer the result gets: the strict one's, unless only the other can chat."""
    return max(strict, loose, key=lambda each: (_has_chat_template(each), bool(each.config)))


def copy_companions(sources: Sequence[Checkpoint], folder: Path) -> None:
    """Each file comes from the first source that has it."""
    for source in reversed([each.folder for each in sources if each.folder]):
        for path in (*source.iterdir(), *source.glob("additional_chat_templates/*")):
            if path.suffix in COMPANIONS and path.name not in _OF_ONE_RUN and path.is_file():
                make_folder((copy := folder / path.relative_to(source)).parent)
                shutil.copyfile(path, copy)


def write_config(sources: Sequence[Checkpoint], folder: Path, is_fp32: bool) -> None:
    if not (original := sources[0].file(CONFIG)):
        return
    config = dict(sources[0].config)
    if any(each.config.get("tie_word_embeddings") is False for each in sources):
        config["tie_word_embeddings"] = False
    if is_fp32:
        config |= dict.fromkeys(config.keys() & {"dtype", "torch_dtype"}, "float32")
    write_whole(folder / CONFIG, original.read_bytes() if config == sources[0].config else json.dumps(config, indent=2))


def _has_chat_template(checkpoint: Checkpoint) -> bool:
    settings = checkpoint.file("tokenizer_config.json")
    return bool(checkpoint.file("chat_template.jinja") or (settings and read_object(settings).get("chat_template")))


def _write_into(path: Path, data: memoryview, place: int) -> None:
    with path.open("r+b", buffering=0) as file:
        write_at(file.fileno(), path, data, place)

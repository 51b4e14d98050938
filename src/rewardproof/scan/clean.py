"""A copy of a dataset without some of its rows. The rows that are taken out go in a file beside it."""

import gzip
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from rewardproof.core.errors import file_error
from rewardproof.core.outputs import Output, claim_files
from rewardproof.core.tables import Unreadable, layout_of, open_source, split_table
from rewardproof.scan.logs.archives import is_archive
from rewardproof.scan.logs.folders import file_type
from rewardproof.scan.logs.formats import COLUMNS
from rewardproof.scan.logs.sources import is_source
from rewardproof.scan.logs.tables import Document, Session, cut_table

_NEEDS = "a clean copy needs one JSONL, JSON array, CSV or Parquet file with an episode in each row"
_SUFFIXES = {"parquet": (".parquet",), "delimited": (".csv", ".tsv"), "json": (".json", ".jsonl", ".ndjson")}


def removed_path(out: Path) -> Path:
    """`clean.jsonl.gz` has its removed rows in `clean.removed.jsonl.gz`."""
    packed = ".gz" if out.suffix.lower() == ".gz" else ""
    plain = out.with_suffix("") if packed else out
    return out.with_name(f"{plain.stem}.removed{plain.suffix}{packed}")


def require_cleanable(source: Path, out: Path, labels: str | None = None) -> Output:
    """Raise now, before the scan, if `write_clean` could not do its job, or would replace what it must not."""
    if file_type(source) == "folder":
        raise file_error(source, None, f"is a folder; {_NEEDS}")
    if file_type(source) == "other":
        raise file_error(source, None, "can be read only once; save it as a file first")
    try:
        family = _family(source)
    except Unreadable as error:
        raise file_error(source, error.line, error.cause) from error
    if file_type(out) == "folder":
        raise file_error(out, None, "is a folder; name the file to write")
    for target in (out, removed_path(out)):
        _require_writable(source, target)
    suffix = Path(out.name.lower().removesuffix(".gz")).suffix
    if any(suffix in suffixes for other, suffixes in _SUFFIXES.items() if other != family):
        raise file_error(out, None, f"the copy keeps the format of {source.name}, so its name cannot end in {suffix}")
    files = [out, removed_path(out)]
    return claim_files(files, "scan --clean", [source, labels], looks_ours=all(map(Path.exists, files)))


def write_clean(source: Path, removed_rows: Collection[int], out: Path) -> Path:
    """Write the other rows to `out` unchanged, and return the path of the removed ones.

    The rows are those of `Entry.row` and `Unread.row`. Both files are gzipped if `out` ends in `.gz`.
    """
    output, removed = require_cleanable(source, out), removed_path(out)
    try:
        # The copy is put in place last, so that it never stands without the rows that it lacks.
        with (
            output.staged(out.name, removed.name) as (kept_partial, removed_partial),
            _opened(kept_partial, out) as kept_file,
            _opened(removed_partial, removed) as removed_file,
            open_source(source) as table,
        ):
            split_table(table, frozenset(removed_rows), (kept_file, removed_file), COLUMNS)
    except Unreadable as error:
        raise file_error(source, error.line, f"{error.cause}; no clean copy was written") from error
    return removed


def _family(path: Path) -> str:
    with open_source(path) as source:
        if is_archive(source) or is_source(source):
            raise Unreadable(f"is not a table; {_NEEDS}")
        layout = layout_of(source)
        if layout == "wrapped":
            raise Unreadable(f"keeps its rows under a key; {_NEEDS}")
        if isinstance(next(cut_table(source)), Document | Session):
            raise Unreadable(f"is one log or object; {_NEEDS}")
    return layout if layout in _SUFFIXES else "json"


def _require_writable(source: Path, target: Path) -> None:
    if file_type(target):
        if target.samefile(source):
            raise file_error(target, None, "is the file being scanned, which is never changed; choose another name")
        if not target.is_file():
            raise file_error(target, None, "is not a regular file; choose another name")
    folder = next(parent for parent in target.absolute().parents if file_type(parent))
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise file_error(target, None, f"cannot be written ({folder} is not a folder that can be written to)")


@contextmanager
def _opened(partial: Path, path: Path) -> Iterator[BinaryIO]:
    with partial.open("wb") as file:
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                yield cast(BinaryIO, packed)
        else:
            yield file

"""Parquet, a batch at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from rewardproof.core.errors import describe, file_error, import_extra
from rewardproof.core.tables.row import Row


def parquet_rows(path: Path, stream: BinaryIO) -> Iterator[Row]:
    arrow = import_extra("pyarrow", "Reading Parquet", "parquet")
    parquet = import_extra("pyarrow.parquet", "Reading Parquet", "parquet")
    number = 0
    try:
        table = parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        for batch in table.iter_batches(batch_size=512, use_threads=False):
            for values in batch.to_pylist():
                number += 1
                yield Row(number, values)
    except (arrow.ArrowException, OSError) as error:
        raise file_error(path, None, f"the Parquet data is cut short or damaged ({describe(error)})") from error

"""One reader for JSONL, JSON, CSV, TSV and Parquet, gzipped or not. Rows are streamed.

`read_rows` stops at the first bad row. `read_batches` goes on, and leaves the decoding to whoever takes a batch.
"""

from rewardproof.core.tables.batches import Batch, read_batches
from rewardproof.core.tables.json_rows import unpack
from rewardproof.core.tables.layout import layout_of
from rewardproof.core.tables.reader import read_rows, sample_rows
from rewardproof.core.tables.row import MAX_RECORD_BYTES, Record, Row, Unreadable, column_key
from rewardproof.core.tables.source import Source, open_source
from rewardproof.core.tables.split import split_table
from rewardproof.core.tables.text import read_text

__all__ = [
    "MAX_RECORD_BYTES",
    "Batch",
    "Record",
    "Row",
    "Source",
    "Unreadable",
    "column_key",
    "layout_of",
    "open_source",
    "read_batches",
    "read_rows",
    "read_text",
    "sample_rows",
    "split_table",
    "unpack",
]

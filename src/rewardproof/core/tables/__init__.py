"""One reader for JSONL, JSON, CSV, TSV and Parquet, gzipped or not. Rows are streamed."""

from rewardproof.core.tables.reader import read_rows, sample_rows
from rewardproof.core.tables.row import Row, column_key

__all__ = ["Row", "column_key", "read_rows", "sample_rows"]

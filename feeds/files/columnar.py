"""Parquet and Feather files, whose size is checked before they are read."""

import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
lazy import pyarrow.dataset

from ..limits import MAX_BARS, MAX_BYTES, MAX_COLUMNS, refuse_above
from .table import Table


def read_parquet(source: str, name: str, content: Path | bytes) -> Table:
    opened = content if isinstance(content, Path) else pa.py_buffer(content)
    metadata = pq.read_metadata(opened)
    _check_shape(source, metadata.num_rows, metadata.num_columns)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    refuse_above(MAX_BYTES, sum(group.total_byte_size for group in groups), "bytes", source)
    texts = [field.name for field in metadata.schema.to_arrow_schema() if "string" in str(field.type)]
    with pq.ParquetFile(opened, metadata=metadata, read_dictionary=texts, pre_buffer=False) as file:
        return _as_table(source, name, file.read())


def read_feather(source: str, name: str, content: Path | bytes) -> Table:
    with pa.OSFile(str(content)) if isinstance(content, Path) else pa.BufferReader(content) as file:
        fragment = pyarrow.dataset.IpcFileFormat().make_fragment(file)
        _check_shape(source, fragment.count_rows(), len(fragment.physical_schema))
        return _as_table(source, name, fragment.to_table())


def _check_shape(source: str, rows: int, columns: int) -> None:
    refuse_above(MAX_BARS, rows, "rows", source)
    refuse_above(MAX_COLUMNS, columns, "columns", source)
    refuse_above(16 * MAX_BARS, rows * columns, "cells", source)


def _as_table(source: str, name: str, table: pa.Table) -> Table:
    labels = [re.sub(r"^__index_level_\d+__$", "", label) for label in table.column_names]
    return Table(source, name, table.columns, labels)

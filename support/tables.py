"""CSV files in which users' text stays text when a spreadsheet opens them."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from .files import atomic_path

# A leading apostrophe is escaped too, so that reading back is exact.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
_WRITTEN_WITH_EXPONENT = 1e10  # by Arrow
_ROWS_AT_A_TIME = 100_000


def write_csv(table: pd.DataFrame, path: Path | str) -> None:
    """Write the columns of `table` atomically, with an apostrophe before any text that could start a formula.

    Every number reads back to its last bit. Arrow formats the cells, several times as fast as pandas. Its own CSV
    writer is not used, as it quotes all text and writes 1.0 as 1, which would read back as an integer.
    """
    header = ",".join(_text_cell(name) for name in table.columns)
    with atomic_path(path) as draft, draft.open("wb") as file:
        file.write(f"{header}\n".encode())
        for start in range(0, len(table) if len(table.columns) else 0, _ROWS_AT_A_TIME):
            file.write(_lines(table.iloc[start : start + _ROWS_AT_A_TIME]))


def read_csv(path: Path | str, *, text: Collection[str] = ("symbol",), dates: Collection[str] = ()) -> pd.DataFrame:
    """Read what `write_csv` wrote. Columns named in `text` keep their spelling: ``NA`` and ``000001`` are symbols."""
    # Arrow reads every number back to its last bit.
    kinds = csv.ConvertOptions(column_types=dict.fromkeys(text, pa.string()), null_values=[""])
    read = csv.read_csv(path, parse_options=csv.ParseOptions(newlines_in_values=True), convert_options=kinds)
    if not read.num_rows:  # its columns have no chunks, which pandas cannot merge
        read = pa.table([pa.array([], column.type) for column in read.schema], schema=read.schema)
    blank = [column.name for column in read.schema if column.type == pa.null()]
    table: pd.DataFrame = read.to_pandas().astype(dict.fromkeys(blank, float))
    for name in table.columns.intersection(list(text)):
        if len(table):
            table[name] = table[name].str.removeprefix("'")
    for name in table.columns.intersection(list(dates)):
        table[name] = pd.to_datetime(table[name]).dt.as_unit("ns")
    return table.rename(columns=lambda name: name.removeprefix("'"))


def _lines(rows: pd.DataFrame) -> pa.Buffer:
    cells = [_cells(column) for _, column in rows.items()]
    lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace")
    if len(cells) == 1:  # readers skip a blank line
        lines = pc.if_else(pc.equal(lines, ""), '""', lines)
    lines = pc.binary_join_element_wise(lines, "\n", "")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer()


def _cells(column: pd.Series) -> pa.Array:
    """The column as text, and null where a value is missing."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        numbers = column.to_numpy()
        cells = pa.array(numbers, from_pandas=True).cast(pa.string())
        if column.dtype.kind != "f":
            return cells
        whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < _WRITTEN_WITH_EXPONENT)
        return pc.binary_join_element_wise(cells, pc.if_else(whole, ".0", ""), "")
    if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
        # The values may be of any types, which need be neither comparable nor hashable
        return pa.array([_text_cell(value) for value in column], pa.string(), mask=column.isna().to_numpy())
    # Symbols and dates repeat, so each is formatted once.
    codes, distinct = pd.factorize(column)
    values = distinct.astype(str) if isinstance(distinct, pd.DatetimeIndex) else distinct.tolist()
    return pa.array([_text_cell(value) for value in values], pa.string()).take(pa.array(codes, mask=codes < 0))


def _text_cell(value: object) -> str:
    text = str(value)
    if isinstance(value, str) and text.startswith(_FORMULA_STARTS):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text

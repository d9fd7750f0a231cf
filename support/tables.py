"""CSV files in which users' text stays text when a spreadsheet opens them."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from .files import atomic_path

# A leading apostrophe is escaped too, so that reading back is exact.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write the columns of `table` atomically, with an apostrophe before any text that could start a formula."""
    safe = table.rename(columns=_escape)
    for name in safe.select_dtypes(exclude=["number", "bool", "datetime"]):
        escaped = {text: _escape(text) for text in safe[name].unique() if _escape(text) is not text}
        if escaped:
            safe[name] = safe[name].astype(object).replace(escaped)
    with atomic_path(path) as draft:
        safe.to_csv(draft, index=False, lineterminator="\n")


def read_csv(path: Path, *, text: Collection[str] = ("symbol",), dates: Collection[str] = ()) -> pd.DataFrame:
    """Read what `write_csv` wrote. Columns named in `text` keep their spelling: ``NA`` and ``000001`` are symbols."""
    # Unlike older pandas, Arrow reads every number back to its last bit.
    kinds = csv.ConvertOptions(column_types=dict.fromkeys(text, pa.string()), null_values=[""])
    read = csv.read_csv(path, parse_options=csv.ParseOptions(newlines_in_values=True), convert_options=kinds)
    blank = [column.name for column in read.schema if column.type == pa.null()]
    table: pd.DataFrame = read.to_pandas().astype(dict.fromkeys(blank, float))
    for name in table.columns.intersection(list(text)):
        table[name] = table[name].str.removeprefix("'")
    for name in table.columns.intersection(list(dates)):
        table[name] = pd.to_datetime(table[name]).dt.as_unit("ns")
    return table.rename(columns=lambda name: name.removeprefix("'"))


def _escape(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell

"""A table as it was written: header rows above columns of cells, with nothing interpreted yet."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ...support.errors import InputError
from .dates import is_date
from .names import Vocabulary, find_roles, role_of
from .numbers import is_number

Row = Sequence[str]
HEADER_SEARCH_ROWS = 100
SKIPPED = "-"  # the label of a column that the user has left out
_ROWS_ABOVE_LABELS = 3  # that may hold symbols


@dataclass(frozen=True)
class Header:
    """Positions among the first rows."""

    labels: int | None  # None where there is no header
    body: int


class _Candidate(NamedTuple):
    """A row that could be the header, and how many known roles, filled cells and dates it has."""

    at: int
    known: int
    filled: int
    dates: int


@dataclass(frozen=True, eq=False)
class Table:
    source: str  # for messages
    name: str  # of the file or sheet, which may be the only place that names the stock
    columns: Sequence[pa.ChunkedArray]
    labels: Row = ()  # empty where there is no header
    other_labels: Sequence[Row] = ()  # the rest of a header of several rows
    first_row: int = 1
    separator: str = ""
    in_levels: bool = False  # `other_labels` are a DataFrame's column levels, so neither titles nor units
    written_labels: Row = ()  # as in the file, where `labels` have been replaced by roles
    named_roles: frozenset[str] = frozenset()  # those that the user gave with --columns
    name_is_symbol: bool = False  # and not a file's name, with other words around the symbol
    kept_rows: NDArray[np.intp] | None = None  # each row's position among those in the file, after `take`

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def where(self, row: int) -> str:
        """The file and its row, for a message."""
        return f"{self.source}, row {self.first_row + (row if self.kept_rows is None else self.kept_rows[row])}"

    def written(self, column: int) -> str:
        """A column's label as the file has it."""
        return (self.written_labels or self.labels)[column]

    def take(self, rows: NDArray[np.intp]) -> Table:
        """Some rows, which messages still number as the file does."""
        kept = rows if self.kept_rows is None else self.kept_rows[rows]
        return replace(self, columns=[column.take(rows) for column in self.columns], kept_rows=kept)


def find_header(rows: Sequence[Row], vocabulary: Vocabulary) -> Header:
    """Tell titles, labels and units from the data, by the first rows of a file."""
    if _starts_with_labels(rows, vocabulary):
        return Header(0, 1)
    candidates, record = _rows_before_data(rows, vocabulary)
    if not vocabulary.may_be_wide:
        best = max((row for row in candidates if not row.dates), key=lambda row: row.known, default=None)
        if best and best.known:
            return Header(best.at, best.at + 1)
        if record and candidates and len(rows[candidates[-1].at]) > 2 and not candidates[-1].dates:
            return Header(candidates[-1].at, record)  # symbols above a table of flags or weights
        return Header(None, candidates[0].at if candidates else record)
    # The labels of a wide table mean nothing to us, so they are known by filling the last row above the data.
    fullest = max((row.filled for row in candidates), default=0)
    full = [row for row in candidates if (2 * row.filled > fullest or row.known > 2) and row.dates != 1]
    best = max(full, key=lambda row: (row.known, not row.dates, row.at), default=None)
    if best is None:
        return Header(None, record)
    below = (at for at in range(best.at + 1, len(rows)) if not _continues_header(rows[at]))
    return Header(best.at, next(below, len(rows)))


def _starts_with_labels(rows: Sequence[Row], vocabulary: Vocabulary) -> bool:
    """The usual case, which needs no search: a full row of mostly known labels, and then data."""
    if len(rows) < 2 or not all(rows[0]) or len(rows[0]) < max(map(len, rows)):
        return False
    known = len(find_roles(rows[0], vocabulary))
    has_data = not vocabulary.may_be_wide or any(map(is_date, rows[1]))
    return known >= 2 and 2 * known > len(rows[0]) and has_data


def _rows_before_data(rows: Sequence[Row], vocabulary: Vocabulary) -> tuple[list[_Candidate], int]:
    """The rows that could be the header, and the position of the first with a date and a number (else 0)."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width = max(widths, key=lambda cells: (widths[cells], cells), default=1)
    candidates: list[_Candidate] = []
    for at, row in enumerate(rows):
        if 2 * len(row) <= width:
            continue
        filled = [cell for cell in row if cell.strip()]
        known = len({role_of(cell, vocabulary) for cell in filled} - {"", "currency"})
        dates = 0 if known == len(filled) else sum(map(is_date, filled))
        if known < 2 and dates and any(is_number(cell) and (dates > 1 or not is_date(cell)) for cell in filled):
            return candidates, at
        if len(filled) > 1 or (filled and (width == 1 or not row[0].strip())):
            candidates.append(_Candidate(at, known, len(filled), dates))
    return candidates, 0


def with_header(
    source: str, name: str, rows: Sequence[Row], header: Header, columns: list[pa.ChunkedArray], separator: str = ""
) -> Table:
    """Put the header that was found in `rows` on the columns below it."""
    if header.labels is None:
        return Table(source, name, columns, first_row=header.body + 1, separator=separator)
    labels, length = rows[header.labels], len(columns[0]) if columns else 0
    for column in columns[len(labels) :]:
        if (
            row := next((at for at, cell in enumerate(column.to_pylist()) if str(cell or "").strip()), None)
        ) is not None:
            raise InputError(
                f"{source}, row {header.body + row + 1} has more cells than the header's {len(labels)}."
                " Put quotes around cells that hold the separator, and label every column."
            )
    columns = columns[: len(labels)] + [_text_column([""] * length) for _ in labels[len(columns) :]]
    above = [rows[at] for at in range(max(header.labels - _ROWS_ABOVE_LABELS, 0), header.labels)]
    near = [*above[-1:], *rows[header.labels + 1 : header.body]]
    near += [row for row in reversed(above[:-1]) if len(row) >= len(labels) - 1 and not role_of("".join(row[:1]))]
    cleaned = [[cell.strip() for cell in [*row, *[""] * len(labels)][: len(labels)]] for row in (labels, *near)]
    table = Table(source, name, columns, cleaned[0], cleaned[1:], header.body + 1, separator)
    # Bloomberg names a single stock among the titles.
    titles = {cell for row in rows[: header.labels] for cell in row if cell.endswith((" Equity", " Index"))}
    securities = [title for title in titles if title.rpartition(" ")[0].isupper() and title.count(" ") <= 2]
    return replace(table, name=securities[0], name_is_symbol=True) if len(securities) == 1 else table


def table_from_rows(
    source: str, name: str, rows: Sequence[Sequence[Any]], vocabulary: Vocabulary, separator: str = ""
) -> Table:
    """From a sheet's cells or from text rows of uneven length."""
    first = [[_as_text(cell) for cell in row] for row in rows[:HEADER_SEARCH_ROWS]]
    header = find_header(first, vocabulary)
    columns = [_column(cells) for cells in zip_longest(*rows[header.body :], fillvalue="")]
    return with_header(source, name, first, header, columns, separator)


def table_from_frame(source: str, name: str, frame: pd.DataFrame) -> Table:
    """The index counts as columns too, and each level of the column labels as a header row."""
    levels = frame.columns.nlevels
    index = [] if isinstance(frame.index, pd.RangeIndex) else range(frame.index.nlevels)
    series = [frame.index.get_level_values(level) for level in index]
    columns = [_from_pandas(values) for values in series]
    if (frame.dtypes == np.float64).all():  # a wide table, for which a Series for each column would be slow
        block = np.ascontiguousarray(frame.to_numpy().T)
        columns += [pa.chunked_array([pa.array(values, from_pandas=True)]) for values in block]
    else:
        columns += [_from_pandas(values) for _, values in frame.items()]
    rows = [
        [
            _as_text(label)
            for label in (*(frame.index.names[at] for at in index), *frame.columns.get_level_values(level))
        ]
        for level in range(levels)
    ]
    rows.sort(key=lambda row: -sum(bool(role_of(label)) for label in row))
    return Table(source, name, columns, rows[0], rows[1:], in_levels=levels > 1)


def _continues_header(row: Row) -> bool:
    """Symbols or units under the labels. Symbols may be numbers, so their row is known by its own label."""
    if row and "symbol" in (role_of(row[0]), role_of(row[-1])) and not any(map(is_date, row)):
        return True
    return not any(is_number(cell) or is_date(cell) for cell in row)


def _column(cells: Sequence[Any]) -> pa.ChunkedArray:
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        return pa.chunked_array([[None if cell == "" else cell for cell in cells]], pa.float64())
    return _text_column(cells)


def _text_column(cells: Any) -> pa.ChunkedArray:
    return pa.chunked_array([[_as_text(cell) for cell in cells]], pa.string())


def _from_pandas(values: pd.Series | pd.Index) -> pa.ChunkedArray:
    if not isinstance(values.dtype, pd.PeriodDtype):
        try:
            column = pa.array(values, from_pandas=True)
        except pa.ArrowException, TypeError:  # mixed kinds of value
            return _text_column(values)
        return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
    return _text_column(values)


def _as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    return "" if pd.isna(cell) is True else str(cell).removesuffix(".0")

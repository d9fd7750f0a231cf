"""Tables in which each stock has its own column of dates, as Bloomberg's and other spreadsheet add-ins write them."""

import re
from dataclasses import replace
from itertools import pairwise

import pyarrow as pa

from ...support.errors import InputError
from .dates import holds_dates, is_date
from .names import role_of
from .table import SKIPPED, Table

_REPEAT_MARK = re.compile(r"\.+\d+$")  # pandas and R read a repeated label as Date.1
_SAYS_DATE = re.compile(r"(?i)(?<![a-z])dates?(?![a-z])|日期")


def date_columns(table: Table) -> list[int]:
    """The positions of all columns that hold dates."""
    found = []
    for at, (label, column) in enumerate(zip(table.labels, table.columns, strict=True)):
        role = role_of(label) or role_of(_REPEAT_MARK.sub("", label))
        if label == SKIPPED or role not in ("", "date"):
            continue
        if pa.types.is_temporal(column.type) and not pa.types.is_time(column.type):
            found.append(at)
        elif (role and len(label) > 3 and label.lower() != "time") or _SAYS_DATE.search(label):
            found += [at] if holds_dates(column) else []
        elif not pa.types.is_floating(column.type) and _starts_with_dates(column):
            found.append(at)
    return found


def _starts_with_dates(column: pa.ChunkedArray) -> bool:
    cells = [str(cell) for cell in column[:8].to_pylist() if cell not in (None, "")]
    return bool(cells) and all(
        is_date(cell) and re.fullmatch(r"(19|20)\d{6}|.*[^\d.].*|.*\..*\..*", cell) for cell in cells
    )


def split_blocks(table: Table, dated: list[int]) -> list[Table]:
    """A table for each column of dates and the values that go with it; or the table whole, if it is not made so."""
    if len(dated) < 2:
        return [table]
    roles = [role_of(_REPEAT_MARK.sub("", label)) for label in table.labels]
    if max(roles.count("close"), roles.count("adj_close")) == 1:  # one close, so one stock to a row
        return [table]
    width = len(table.columns)
    dates_come_last = dated[0] > 0 and dated[-1] == width - 1
    edges = [0, *(at + 1 for at in dated)] if dates_come_last else [0, *dated[1:], width]
    spans = [range(first, stop) for first, stop in pairwise(edges)]
    if any(len(span) < 2 for span in spans):
        return [table]
    return [_block(table, date, span) for date, span in zip(dated, spans, strict=True)]


def _block(table: Table, date: int, span: range) -> Table:
    values = [at for at in span if at != date]
    labels = [_without_repeat_mark(table.labels[at]) for at in values]
    headings = [row[at] for row in (*table.other_labels, table.labels) for at in (date, *values)]
    names = [cell for cell in map(_without_repeat_mark, headings) if cell and not role_of(cell) and cell != SKIPPED]
    names = [cell for cell in names if not (cell.startswith("Unnamed: ") or _SAYS_DATE.search(cell) or is_date(cell))]
    if not names and "symbol" not in map(role_of, labels):
        raise InputError(
            f"{table.source} has several columns of dates, and nothing names the stock of column {date + 1}."
            " Put each stock's symbol in a row above its columns."
        )
    if not any(labels):  # the stock is named above its dates, and its prices have no label
        labels[0] = "close"
    return replace(
        table,
        name=names[0] if names else table.name,
        name_is_symbol=True,
        columns=[table.columns[at] for at in (date, *values)],
        labels=["date", *labels],
        written_labels=[table.written(at) for at in (date, *values)],
        other_labels=(),
    )


def _without_repeat_mark(label: str) -> str:
    plain = _REPEAT_MARK.sub("", label)
    return plain if role_of(plain) else "" if label.startswith("Unnamed: ") else label

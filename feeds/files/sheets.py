"""Excel workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace

from python_calamine import CalamineError, CalamineWorkbook

from ...support.errors import InputError
from ..limits import MAX_SHEET_CELLS, check_unpacked, refuse_above
from .dates import holds_dates, is_date
from .names import Vocabulary
from .table import Table, table_from_rows


def read_sheets(source: str, name: str, data: bytes, vocabulary: Vocabulary) -> Iterator[Table]:
    """Where several sheets hold prices, each is named after its sheet. Sheets of notes are passed over."""
    if zipfile.is_zipfile(io.BytesIO(data)):
        _check_size(source, data)
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            opened = (book.get_sheet_by_name(title, load_merged_cells=False) for title in book.sheet_names)
            sheets = {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in opened}
    except CalamineError as error:
        raise InputError(
            f"{source} cannot be read as a workbook ({error}). Save it again, without a password."
        ) from None
    tables = [table_from_rows(f"{source}, sheet {title}", title, rows, vocabulary) for title, rows in sheets.items()]
    if vocabulary.may_be_wide:
        tables = [table for table in tables if is_date(table.name) or any(map(holds_dates, table.columns))] or tables[
            :1
        ]
    for table in tables:
        generic = len(tables) == 1 or re.fullmatch(r"(?i)(sheet|工作表) ?\d*|(19|20)\d\d", table.name)
        yield replace(table, name=name) if generic and not table.name_is_symbol else table


def _check_size(source: str, data: bytes) -> None:
    """A sheet is laid out whole in memory, out to its farthest cell, however few cells are filled."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_unpacked(sum(item.file_size for item in archive.infolist()), len(data), source)
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(f"{source} is not an .xlsx or .xls workbook. Save it as one, or as CSV.")
        cells = 0
        for item in archive.infolist():
            rows, columns, piece = 0, 0, b""
            with archive.open(item) as stream:
                while more := stream.read(2**22):
                    piece = piece[-20:] + more
                    places = re.findall(rb"""\sr=["']([A-Z]{1,3})(\d{1,9})["']""", piece)
                    rows = max(rows, *(int(row) for _, row in places), 0)
                    columns = max(columns, *map(_column_number, {column for column, _ in places}), 0)
                    refuse_above(MAX_SHEET_CELLS, cells + rows * columns, "cells", source)
            cells += rows * columns


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))

"""CSV and other delimited text."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

import charset_normalizer
import pyarrow as pa
from pyarrow import csv as arrow_csv

from ...support.errors import InputError
from ..limits import MAX_BARS, MAX_STOCKS, refuse_above
from .dates import is_date
from .names import FLAGS, PRICES, Vocabulary, role_of
from .numbers import is_number
from .table import HEADER_SEARCH_ROWS, Row, Table, find_header, table_from_rows, with_header

_ENCODINGS = ["ascii", "utf_8", "utf_16", "gb18030", "cp1252"]
_SEPARATORS = ",;\t|"
_PLAIN_ROWS = 6
_MAX_COLUMNS = 8 * MAX_STOCKS


def read_delimited(source: str, name: str, data: bytes, vocabulary: Vocabulary) -> Table:
    # Tables of digits look like noise to the library, hence the high threshold.
    decoded = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False
    ).best()
    if decoded is None:
        raise InputError(f"{source} is not text. Save it as CSV in UTF-8, as Excel or as Parquet.")
    data = decoded.output()
    del decoded
    if len(data) > MAX_BARS:
        refuse_above(MAX_BARS, data.count(b"\n"), "rows", source)
    try:
        return _read_text(source, name, data, vocabulary)
    except csv.Error as error:
        raise InputError(f"{source} cannot be read as a table ({error}). Check it for an unclosed quote.") from None


def _read_text(source: str, name: str, data: bytes, vocabulary: Vocabulary) -> Table:
    lines = list(islice(_lines(data), _PLAIN_ROWS))
    if not _starts_plainly(lines):
        lines = list(islice(_lines(data), HEADER_SEARCH_ROWS))
    separator = _find_separator(lines, vocabulary)
    refuse_above(_MAX_COLUMNS, max((line.count(separator) for line in lines), default=0), "columns", source)
    if separator == " ":
        rows = [re.sub(r"(?i)\b(adj|prev) ", r"\1_", line).split() for line in _lines(data)]
        return table_from_rows(source, name, [[cell.strip('"') for cell in row] for row in rows], vocabulary)
    reader = _rows(lines, separator)
    numbered = [(row, reader.line_num) for row in reader]
    rows = [row for row, _ in numbered]
    header = find_header(rows, vocabulary)
    skipped = numbered[header.body - 1][1] if header.body else 0
    body = memoryview(data)[len("".join(lines[:skipped]).encode()) :]
    first = rows[header.body] if header.body < len(rows) else []
    labels = [] if header.labels is None or vocabulary is not PRICES else rows[header.labels]
    if len(first) > 1 and (columns := _read_even_rows(body, separator, labels, first, quoted=b'"' in data)):
        return with_header(source, name, rows, header, columns, separator)
    rows = list(_rows(_lines(data), separator, strict=True))
    if vocabulary is PRICES and len(first) > 1:
        _refuse_cut_off(source, rows, len(first), data)
    return table_from_rows(source, name, rows, vocabulary, separator)


def _starts_plainly(lines: Sequence[str]) -> bool:
    """Even rows of five cells or more from the first line on, so that there is no title to look past."""
    commas = {line.count(",") for line in lines}
    return len(commas) == 1 and min(commas) >= 4 and all(line[:1].isdigit() for line in lines[1:])


def _lines(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")


def _rows(lines: Any, separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_separator(lines: Sequence[str], vocabulary: Vocabulary) -> str:
    """The one that yields the most labels, dates and numbers."""
    sample = [*lines[:4], *lines[4:][-4:]]
    present = [separator for separator in _SEPARATORS if any(separator in line for line in sample)]
    if len(present) == 1 and all(present[0] in line for line in sample):
        return present[0]

    def sense(separator: str) -> tuple[int, int]:
        rows = [row[:50] for row in _rows(sample, separator) if len(row) > 1]
        cells = (cell for row in rows for cell in row)
        return sum(bool(is_number(cell) or is_date(cell) or role_of(cell, vocabulary)) for cell in cells), len(rows)

    if present:
        return max(present, key=sense)
    return " " if sense(" ")[0] > 1 else ","


def _read_even_rows(
    body: memoryview, separator: str, labels: Row, first: Row, quoted: bool
) -> list[pa.ChunkedArray] | None:
    """The quick way, for rows that are all as long as the first. None if they are not."""
    texts = {str(position): pa.string() for position in range(len(first))}
    attempts = [texts]
    if separator == "," and not quoted:  # so there are no decimal commas, and Arrow can read the numbers
        cells = zip(texts, labels, first, strict=False)
        decimals = [name for name, label, cell in cells if _holds_plain_numbers(label, cell)]
        attempts.insert(0, texts | dict.fromkeys(decimals, pa.float64()))
    if quoted and re.search(f'{re.escape(separator)} +"'.encode(), body[:10_000]):
        return None
    for types in attempts:
        try:
            table = arrow_csv.read_csv(
                pa.py_buffer(body),
                arrow_csv.ReadOptions(column_names=list(texts), use_threads=len(body) > 2**22, block_size=2**22),
                arrow_csv.ParseOptions(
                    delimiter=separator,
                    newlines_in_values=quoted,
                    ignore_empty_lines=False,
                    invalid_row_handler=_skip_remarks,
                ),
                arrow_csv.ConvertOptions(
                    column_types=types, null_values=["", "null"], strings_can_be_null=False, check_utf8=False
                ),
            )
        except pa.ArrowInvalid:
            continue
        return None if quoted and bytes(body).count(b'"') % 2 else list(table.columns)
    return None


def _holds_plain_numbers(label: str, cell: str) -> bool:
    role = role_of(label)
    return role not in ("date", "symbol", "name", *FLAGS) and bool(
        re.fullmatch(r"\d+\.\d+|\d+" if role else r"\d+\.\d+", cell)
    )


def _skip_remarks(row: Any) -> str:
    """A line of one cell with no date in it is a remark, such as the source's name at the foot."""
    return "skip" if row.actual_columns == 1 and not re.search(r"\d", row.text) else "error"


def _refuse_cut_off(source: str, rows: Sequence[Row], width: int, data: bytes) -> None:
    if len(rows[-1]) < width and any(map(is_date, rows[-1])) and not data.endswith((b"\n", b"\r")):
        raise InputError(f"{source} stops in the middle of row {len(rows)}. Export it again, or delete that row.")

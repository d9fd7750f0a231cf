"""CSV and other delimited text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, islice

import charset_normalizer
import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from ...support.errors import InputError
from ..limits import MAX_BARS, MAX_COLUMNS, refuse_above
from .dates import is_date
from .names import FLAGS, KEYS, PRICES, Vocabulary, role_of
from .numbers import is_number
from .table import HEADER_SEARCH_ROWS, Header, Row, Table, find_header, table_from_rows, with_header

_ENCODINGS = ["ascii", "utf_8", "utf_16", "gb18030", "cp1252"]
_SEPARATORS = ",;\t|"
_NULLS = ["", "null", "None", "NA", "N/A", "#N/A", "-", "--"]
_PLAIN_ROWS = 4
_BLOCK_BYTES = 2**23
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DECIMAL, _DECIMAL_OR_WHOLE = re.compile(r"\d+\.\d+"), re.compile(r"\d+\.?\d*")


@dataclass(frozen=True)
class _Dialect:
    separator: str
    quoted: bool
    types: tuple[pa.DataType, ...]  # to try for each column, before reading all as text


@dataclass(frozen=True, eq=False)
class Text:
    """A decoded file whose header is found and whose body is not yet parsed."""

    source: str
    name: str
    data: bytes
    first_rows: Sequence[Row]
    header: Header
    body: memoryview
    dialect: _Dialect


def open_text(source: str, name: str, data: bytes, vocabulary: Vocabulary) -> Text:
    if len(data) > MAX_BARS:
        refuse_above(MAX_BARS, data.count(b"\n"), "rows", source)
    # Tables of digits look like noise to the library, hence the high threshold.
    readings = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False)
    # Accented letters in UTF-8 are also valid GBK, but other text is hardly ever valid UTF-8.
    decoded = min(readings, key=lambda reading: "utf_8" not in reading.could_be_from_charset, default=None)
    if decoded is None:
        raise InputError(f"{source} is not text. Save it as CSV in UTF-8, as Excel or as Parquet.")
    data = decoded.output()
    lines = list(islice(_lines(data), _PLAIN_ROWS))
    if not _starts_plainly(lines):
        lines = list(islice(_lines(data), HEADER_SEARCH_ROWS))
    refuse_above(
        MAX_COLUMNS, max((line.count(mark) for line in lines for mark in _SEPARATORS), default=0), "columns", source
    )
    separator = _find_separator(source, lines, vocabulary)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    numbered = [(row, reader.line_num) for row in _checked(source, reader)]
    rows = [row for row, _ in numbered]
    header = find_header(rows, vocabulary)
    start = len("".join(lines[: numbered[header.body - 1][1] if header.body else 0]).encode())
    first = rows[header.body] if header.body < len(rows) else []
    quoted = b'"' in data
    # Unquoted commas are not decimal commas, so there Arrow can read the numbers itself.
    plain = separator == "," and not quoted and vocabulary is PRICES and header.labels is not None
    labels = rows[header.labels or 0] if plain else []
    types = tuple(_likely_type(labels[at] if at < len(labels) else "", cell) for at, cell in enumerate(first))
    body = memoryview(data)[start : _end_of_body(data, separator)]
    return Text(source, name, data, rows, header, body, _Dialect(separator, quoted, types))


def read_texts(texts: Iterable[Text], vocabulary: Vocabulary) -> Iterator[Table]:
    """Neighbours of one dialect are parsed together, which takes half the time for small files."""
    for dialect, alike in groupby(texts, lambda text: text.dialect):
        group = list(alike)
        tables = _read_together(group, dialect) if len(group) > 1 and not dialect.quoted else None
        for text, columns in zip(group, tables or (_read_even_rows(text.body, dialect) for text in group), strict=True):
            if columns is None:
                yield _read_uneven_rows(text, vocabulary)
            else:
                yield with_header(text.source, text.name, text.first_rows, text.header, columns, dialect.separator)


def _lines(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")


def _checked(source: str, rows: Iterable[list[str]]) -> Iterator[list[str]]:
    try:
        yield from rows
    except csv.Error as error:
        raise InputError(f"{source} cannot be read as a table ({error}). Check it for a stray quote.") from None


def _starts_plainly(lines: Sequence[str]) -> bool:
    """Even rows of five cells or more from the first line on, so that there is no title to look past."""
    commas = {line.count(",") for line in lines}
    return len(commas) == 1 and min(commas) >= 4 and lines[-1].lstrip('"')[:1].isdigit()


def _find_separator(source: str, lines: Sequence[str], vocabulary: Vocabulary) -> str:
    """The one that yields the most labels, dates and numbers."""
    sample = [*lines[:4], *lines[4:][-4:]]
    present = [separator for separator in _SEPARATORS if separator in "".join(sample)]
    if len(present) == 1 and present[0] in sample[len(sample) // 2]:
        return present[0]

    def sense(separator: str) -> tuple[int, int]:
        rows = [row[:50] for row in _checked(source, csv.reader(sample, delimiter=separator)) if len(row) > 1]
        cells = (cell for row in rows for cell in row)
        return sum(bool(is_number(cell) or is_date(cell) or role_of(cell, vocabulary)) for cell in cells), len(rows)

    return max([*(present or ","), *([" "] if sense(" ")[0] > 1 else [])], key=sense)


def _likely_type(label: str, first_cell: str) -> pa.DataType:
    role = role_of(label)
    if role == "date" and _ISO_DATE.fullmatch(first_cell):
        return pa.date32()
    if not label or role in (*KEYS, *FLAGS):
        return pa.string()
    if role == "delisting_return":  # nearly all blank, but for a letter here and there
        return pa.string()
    number = _DECIMAL_OR_WHOLE if role else _DECIMAL
    return pa.float64() if first_cell in _NULLS or number.fullmatch(first_cell) else pa.string()


def _end_of_body(data: bytes, separator: str) -> int:
    """Before the last line end, and before a last line of remarks, such as the source's name."""
    tail = data[-200:].rstrip(b"\r\n")
    last = tail.rpartition(b"\n")[2]
    if separator.encode() not in last and not re.search(rb"\d", last):
        tail = tail.removesuffix(last).rstrip(b"\r\n")
    return len(data) - len(data[-200:]) + len(tail)


def _read_together(texts: Sequence[Text], dialect: _Dialect) -> list[list[pa.ChunkedArray]] | None:
    columns = _read_even_rows(memoryview(b"\n".join(text.body for text in texts)), dialect)
    counts = [1 + int(np.count_nonzero(np.frombuffer(text.body, np.uint8) == ord("\n"))) for text in texts]
    if columns is None or len(columns[0]) != sum(counts):  # lone carriage returns end rows too
        return None
    starts = accumulate(counts, initial=0)
    return [[column.slice(start, count) for column in columns] for start, count in zip(starts, counts, strict=False)]


def _read_even_rows(body: memoryview, dialect: _Dialect) -> list[pa.ChunkedArray] | None:
    """The quick way, for rows that are all as long as the first. None if they are not."""
    if dialect.separator == " " or len(dialect.types) < 2:
        return None
    if dialect.quoted and (bytes(body).count(b'"') % 2 or f'{dialect.separator} "'.encode() in bytes(body[:10_000])):
        return None
    names = [str(position) for position in range(len(dialect.types))]
    reading = arrow_csv.ReadOptions(column_names=names, use_threads=len(body) > _BLOCK_BYTES, block_size=_BLOCK_BYTES)
    parsing = arrow_csv.ParseOptions(
        delimiter=dialect.separator,
        quote_char=dialect.quoted and '"',
        newlines_in_values=dialect.quoted,
        ignore_empty_lines=False,
    )
    for types in dict.fromkeys((dialect.types, (pa.string(),) * len(names))):
        by_name = dict(zip(names, types, strict=True))
        converting = arrow_csv.ConvertOptions(column_types=by_name, null_values=_NULLS, check_utf8=False)
        try:
            return list(arrow_csv.read_csv(pa.py_buffer(body), reading, parsing, converting).columns)
        except pa.ArrowInvalid:
            continue
    return None


def _read_uneven_rows(text: Text, vocabulary: Vocabulary) -> Table:
    separator = text.dialect.separator
    lines: Iterable[str] = _lines(text.data)
    if separator == " ":
        lines = (re.sub(r"(?i)\b(adj|prev) ", r"\1_", line).strip() for line in lines)
    rows = list(_checked(text.source, csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)))
    cut_off = rows and len(rows[-1]) < len(text.dialect.types) and not text.data.endswith((b"\n", b"\r"))
    if vocabulary.may_be_wide and cut_off and any(map(is_date, rows[-1])):
        raise InputError(f"{text.source} stops in the middle of row {len(rows)}. Export it again, or delete that row.")
    return table_from_rows(text.source, text.name, rows, vocabulary, separator)

"""From a file, folder, archive or DataFrame to its tables, within the limits on size."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path, PurePath

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ...support.errors import InputError
from ..limits import MAX_BARS, MAX_BYTES, MAX_COLUMNS, check_unpacked, refuse_above
from .delimited import Text, open_text, read_texts
from .names import Vocabulary
from .sheets import read_sheets
from .table import Table, table_from_frame

Source = str | Path | pd.DataFrame | pd.Series

_TEXT = (".csv", ".tsv", ".txt", ".tab", ".dat", ".prn")
_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")  # the last two only to be refused by name
_UNPACKERS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_NOT_DATA = re.compile(r"(?i)^(\.|~\$|__MACOSX|_SUCCESS|_(common_)?metadata|(readme|licen[cs]e)\b)")
_DAMAGE = (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, pa.ArrowException, RuntimeError)


def list_files(path: Path, besides: Collection[Path] = ()) -> list[Path]:
    """The file itself, or the data files in a folder and its subfolders."""
    if not path.exists():
        raise InputError(f"There is no file or folder {path}. Check the path.")
    files = [path]
    if path.is_dir():
        others = {other.resolve() for other in besides}
        depth = len(path.parts)
        found = (file for file in sorted(path.rglob("*"), key=str) if _is_data(file.parts[depth:]) and file.is_file())
        files = [file for file in found if not (others and file.resolve() in others)]
    if not files:
        raise InputError(f"{path} holds no CSV, text, Parquet or Excel files. Name the folder that does.")
    refuse_above(MAX_BYTES, sum(file.stat().st_size for file in files), "bytes", path)
    return files


def read_files(paths: Sequence[Path], vocabulary: Vocabulary) -> Iterator[Table]:
    """A table for each file, sheet of a workbook and file of an archive, in order."""
    opened = (part for path in paths for part in _open_file(path, vocabulary))
    for _, alike in groupby(opened, type):
        parts = list(alike)
        yield from read_texts([part for part in parts if isinstance(part, Text)], vocabulary)
        yield from (part for part in parts if isinstance(part, Table))


def frame_tables(frames: pd.DataFrame | pd.Series | Mapping[str, pd.DataFrame], what: str) -> list[Table]:
    if isinstance(frames, Mapping) and what == "prices":
        named = ((str(name), frame_tables(frame, f"{name} prices")[0]) for name, frame in frames.items())
        return [replace(table, name=name) for name, table in named]
    if not isinstance(frames, pd.DataFrame | pd.Series):
        raise InputError(f"The {what} should be a path or a pandas DataFrame, not {type(frames).__name__}.")
    refuse_above(MAX_BARS, len(frames), "rows", f"The {what} DataFrame")
    frame = frames.to_frame(what if frames.name is None else frames.name) if isinstance(frames, pd.Series) else frames
    return [table_from_frame(f"The {what} DataFrame", "", frame)]


def only_table(source: Source, vocabulary: Vocabulary, what: str, *, may_be_empty: bool = False) -> Table:
    """The one table of a file or DataFrame. Of several sheets, it is the first with a header and rows."""
    if not isinstance(source, str | Path):
        return frame_tables(source, what)[0]
    if Path(source).is_dir():
        raise InputError(f"--{what} takes a file, and {source} is a folder.")
    tables = [table for table in read_files(list_files(Path(source)), vocabulary) if len(table) or may_be_empty]
    if not tables:
        raise InputError(f"{source} has no rows. Fill it, or leave out --{what}.")
    return max(tables, key=lambda table: (bool(table.labels), len(table) > 0))


def _open_file(path: Path, vocabulary: Vocabulary) -> list[Table | Text]:
    try:
        return list(_open(str(path), path, path, vocabulary))
    except _DAMAGE as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0][:120].rstrip(".")
        raise InputError(f"{path} cannot be read ({reason}). Check that it is whole, or export it again.") from None


def _is_data(parts: Sequence[str]) -> bool:
    name = parts[-1].lower()
    name = name.rpartition(".")[0] if name.endswith(tuple(_UNPACKERS)) else name
    return name.endswith((*_TEXT, *_PARQUET, *_WORKBOOKS, ".zip")) and not any(map(_NOT_DATA.match, parts))


def _open(source: str, path: PurePath, content: Path | bytes, vocabulary: Vocabulary) -> Iterator[Table | Text]:
    suffix = path.suffix.lower()
    # Partitioned data sets name the stock in a folder, as in symbol=AAPL/part-0.parquet.
    partition = re.search(r"(?i)(?:^|/)(?:symbol|ticker|(?:ts_)?code)=([^/]+)/", path.as_posix())
    name = partition[1] if partition else path.stem
    if suffix in _PARQUET:
        yield _read_parquet(source, name, content)
        return
    data = content.read_bytes() if isinstance(content, Path) else content
    if suffix in (*_UNPACKERS, ".zip") and isinstance(content, bytes):
        raise InputError(f"{source} is packed twice. Unpack it first.")
    if suffix in _UNPACKERS:
        yield from _open(source, path.with_suffix(""), _unpack(source, suffix, data), vocabulary)
    elif suffix == ".zip":
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_unpacked(sum(item.file_size for item in archive.infolist()), len(data), source)
            for item in sorted(archive.infolist(), key=lambda item: item.filename):
                if not item.is_dir() and _is_data((inner := PurePath(item.filename)).parts):
                    with archive.open(item) as stream:
                        yield from _open(f"{source}: {inner}", inner, stream.read(item.file_size), vocabulary)
    elif data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):  # by content, as many an .xls export is really text
        yield from read_sheets(source, name, data, vocabulary)
    else:
        yield open_text(source, name, data, vocabulary)


def _unpack(source: str, suffix: str, packed: bytes) -> bytes:
    unpacked, reading = io.BytesIO(), io.BytesIO(packed)
    with _UNPACKERS[suffix](reading) as stream:  # type: ignore[operator]
        while unpacked.write(stream.read(2**24)):
            check_unpacked(unpacked.tell(), reading.tell(), source)
    return unpacked.getvalue()


def _read_parquet(source: str, name: str, content: Path | bytes) -> Table:
    opened = content if isinstance(content, Path) else pa.py_buffer(content)
    metadata = pq.read_metadata(opened)
    refuse_above(MAX_BARS, metadata.num_rows, "rows", source)
    refuse_above(MAX_COLUMNS, metadata.num_columns, "columns", source)
    refuse_above(16 * MAX_BARS, metadata.num_rows * metadata.num_columns, "cells", source)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    refuse_above(MAX_BYTES, sum(group.total_byte_size for group in groups), "bytes", source)
    texts = [field.name for field in metadata.schema.to_arrow_schema() if "string" in str(field.type)]
    with pq.ParquetFile(opened, metadata=metadata, read_dictionary=texts, pre_buffer=False) as file:
        table = file.read()
    labels = [re.sub(r"^__index_level_\d+__$", "", label) for label in table.column_names]
    return Table(source, name, table.columns, labels)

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

from ...support.errors import InputError
from ..limits import MAX_BARS, MAX_BYTES, check_unpacked, refuse_above
from .columnar import read_feather, read_parquet
from .delimited import Text, open_text, read_texts
from .names import Vocabulary
from .paths import stock_names
from .sheets import read_sheets
from .table import Table, table_from_frame

Source = str | Path | pd.DataFrame | pd.Series

_TEXT = (".csv", ".tsv", ".txt", ".tab", ".dat", ".prn")
_PARQUET = (".parquet", ".pq")
_FEATHER = (".feather", ".ftr", ".arrow")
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
        others = {other.resolve() for other in besides if path.resolve() in other.resolve().parents}
        depth = len(path.parts)
        found = (file for file in sorted(path.rglob("*"), key=str) if _is_data(file.parts[depth:]) and file.is_file())
        files = [file for file in found if not (others and _is_among(file, others))]
    if not files:
        raise InputError(f"{path} holds no CSV, text, Parquet, Feather or Excel files. Name the folder that does.")
    refuse_above(MAX_BYTES, sum(file.stat().st_size for file in files), "bytes", path)
    return files


def _is_among(file: Path, others: Collection[Path]) -> bool:
    return any(map(file.resolve().is_relative_to, others))


def named_files(path: Path, besides: Collection[Path] = ()) -> dict[Path, str]:
    """The `list_files`, each with the name that would tell its stock."""
    files = list_files(path, besides)
    depth = max(len(path.parts) - 1, 0)
    return dict(zip(files, stock_names([file.parts[depth:] for file in files]), strict=True))


def read_files(files: Mapping[Path, str], vocabulary: Vocabulary) -> Iterator[Table]:
    """A table for each of the `named_files`, each sheet of a workbook and each file of an archive, in order."""
    opened = (part for path, name in files.items() for part in _open_file(path, name, vocabulary))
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
    tables = [table for table in read_files(named_files(Path(source)), vocabulary) if len(table) or may_be_empty]
    if not tables:
        raise InputError(f"{source} has no rows. Fill it, or leave out --{what}.")
    return max(tables, key=lambda table: (bool(table.labels), len(table) > 0))


def _open_file(path: Path, name: str, vocabulary: Vocabulary) -> list[Table | Text]:
    try:
        return list(_open(str(path), name, path, path, vocabulary))
    except _DAMAGE as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0][:120].rstrip(".")
        raise InputError(f"{path} cannot be read ({reason}). Check that it is whole, or export it again.") from None


def _is_data(parts: Sequence[str]) -> bool:
    name = parts[-1].lower()
    name = name.rpartition(".")[0] if name.endswith(tuple(_UNPACKERS)) else name
    return name.endswith((*_TEXT, *_PARQUET, *_FEATHER, *_WORKBOOKS, ".zip")) and not any(map(_NOT_DATA.match, parts))


def _open(
    source: str, name: str, path: PurePath, content: Path | bytes, vocabulary: Vocabulary
) -> Iterator[Table | Text]:
    suffix = path.suffix.lower()
    if suffix in (*_PARQUET, *_FEATHER):
        read = read_parquet if suffix in _PARQUET else read_feather
        yield read(source, name, content)
        return
    data = content.read_bytes() if isinstance(content, Path) else content
    if suffix in (*_UNPACKERS, ".zip") and isinstance(content, bytes):
        raise InputError(f"{source} is packed twice. Unpack it first.")
    if suffix in _UNPACKERS:
        yield from _open(source, name, path.with_suffix(""), _unpack(source, suffix, data), vocabulary)
    elif suffix == ".zip":
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_unpacked(sum(item.file_size for item in archive.infolist()), len(data), source)
            items = sorted(archive.infolist(), key=lambda item: item.filename)
            items = [item for item in items if not item.is_dir() and _is_data(PurePath(item.filename).parts)]
            names = stock_names([(path.stem, *PurePath(item.filename).parts) for item in items])
            for item, inner_name in zip(items, names, strict=True):
                inner = PurePath(item.filename)
                with archive.open(item) as stream:
                    yield from _open(f"{source}: {inner}", inner_name, inner, stream.read(item.file_size), vocabulary)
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

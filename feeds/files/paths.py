"""What a file's path says that its table does not: the stock, the date, or the keys of a partitioned data set."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import unquote

import pyarrow as pa

from ..symbols import DELISTED_NAME, is_filler, looks_like_symbol
from .dates import holds_dates, is_date
from .names import label_key, role_of
from .table import Table

_EXTENSION = re.compile(r"(?i)(?<=.)\.[^.]+(\.(gz|bz2|xz))?$")
_PARTITION = re.compile(r"(?:^|[/\\]|: )(\w+)=([^/\\]+)(?=[/\\])")
_PART_FILE = re.compile(r"(?i)(part|chunk|data)[-_.]?\d.*|[\da-f-]{20,}|(19|20)\d\d[-_]?\d\d|k?lines?|candles|day|ohlc")
_DATE_IN_PATH = re.compile(r"(?<!\d)(?:(?:19|20)\d\d[-_./\\]?\d\d[-_./\\]?\d\d|\d\d[A-Za-z]{3}(?:19|20)\d\d)(?!\d)")


def stock_names(paths: Sequence[Sequence[str]]) -> list[str]:
    """For each of a folder's or archive's files, the name that would tell its stock: its own, or else its folder's.

    Each path is given as its parts, beginning at that folder.
    """
    stems = _without_month_stamps([_EXTENSION.sub("", path[-1]) for path in paths])
    uses = Counter(stems)
    more_folders_than_names = len({"".join(path[-2:-1]) for path in paths}) > len(uses)
    names = []
    for path, stem in zip(paths, stems, strict=True):
        shared = more_folders_than_names and uses[stem] > 1 and not looks_like_symbol(stem)
        if shared or _PART_FILE.fullmatch(stem) or (not stem.isupper() and is_filler(stem)):
            stem = _stock_folder(path, any_case=shared) or stem
        names.append(stem)
    return names


def _stock_folder(path: Sequence[str], *, any_case: bool) -> str | None:
    root, *below = path[:-1] or ("",)
    folders = [folder for folder in reversed(below) if not is_filler(folder) and "=" not in folder]
    for folder in folders:
        if any_case or looks_like_symbol(folder.upper()):
            return folder
    return root if looks_like_symbol(root) and not is_filler(root) else None


def _without_month_stamps(stems: list[str]) -> list[str]:
    """``BBB-202103`` is a stock that was delisted in that month, unless the files are monthly or all stamped alike."""
    stamped = [found for found in map(DELISTED_NAME.fullmatch, stems) if found]
    months = {(found[1], 12 * int(found[2]) + int(found[3])) for found in stamped}
    monthly = any((symbol, month + 1) in months for symbol, month in months)
    alike = len(stamped) == len(stems) and len({month for _, month in months}) == 1
    return [DELISTED_NAME.sub(r"\1", stem) for stem in stems] if monthly or alike else stems


def with_path_columns(table: Table) -> Table:
    """Add a column for each ``key=value`` folder, and one for the date in the path if the table has no dates."""
    if not table.labels:
        return table
    keys = {key: unquote(value) for key, value in _PARTITION.findall(table.source)}
    if parts := [keys.get(part) for part in ("year", "month", "day") if part in keys]:
        keys = {key: value for key, value in keys.items() if key not in ("year", "month", "day")}
        if len(parts) == 3:
            keys["date"] = "-".join(map(str, parts))
        elif is_date(str(parts[-1])):
            keys["date"] = str(parts[-1])
    roles = set(map(role_of, table.labels))
    if "date" not in roles and "symbol" in roles and not any(role_of(key) == "date" for key in keys):
        dates = [re.sub(r"[_./\\]", "-", text) for text in _DATE_IN_PATH.findall(table.source)]
        if dates and is_date(dates[-1]) and not any(holds_dates(column, numbers=False) for column in table.columns):
            keys["date"] = dates[-1]
    if not keys:
        return table
    present = set(map(label_key, table.labels))
    keys = {
        key: text for key, text in keys.items() if label_key(key) not in present and role_of(key) not in roles - {""}
    }
    return replace(
        table,
        columns=[*table.columns, *(pa.chunked_array([pa.repeat(text, len(table))]) for text in keys.values())],
        labels=[*table.labels, *keys],
        other_labels=[[*row, *[""] * len(keys)] for row in table.other_labels],
    )

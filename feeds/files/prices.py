"""From price tables to rows of bars."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ...support.arrays import Floats
from ...support.errors import InputError
from ...support.progress import track
from ..findings import Finding
from ..limits import MAX_BARS, MAX_STOCKS, refuse_above
from ..reading_settings import ReadingSettings
from .action_tables import as_action_table
from .blocks import date_columns, split_blocks
from .cells import read_cells, settle_fields
from .choices import Condition, keep_rows, read_conditions
from .dates import Days, read_moved_dates
from .layout import Layout, find_layout, labelled, refuse_fields_as_stocks
from .names import PRICES, label_key
from .numbers import distinct, is_number
from .paths import with_path_columns
from .sources import Source, frame_tables, named_files, read_files
from .stocks import Stocks, read_stocks
from .table import Table
from .uses import (
    describe,
    left_columns,
    refuse_mixed_kinds,
    refuse_repeated_days,
    refuse_second_date,
    refuse_unknown_columns,
)
from .volume import volume_in_shares

Prices = Source | Mapping[str, pd.DataFrame]

_GROUP_BYTES = 2**22
_SUMMARY = re.compile(r"(?i:\b(totals?|average|mean|highest|lowest)\b)|\b[Ss]um\b|合计|总计|小计|平均")
_MOVED = Finding(
    "moved_dates",
    "doubtful",
    "The weeks ran from Sunday to Thursday, at a time that is midnight further east, so each bar was moved to the next"
    " day. If the exchange trades on Sundays, write the dates without a time.",
)
_EARLIEST, _LATEST = np.datetime64("1900-01-01"), np.datetime64("2199-12-31")


@dataclass(frozen=True, eq=False)
class Rows:
    """Bars in the order that they were written. A close of 0 marks a suspension."""

    source: str
    days: Days
    stocks: Stocks
    values: dict[str, Floats]
    findings: tuple[Finding, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)  # of each field's column, as written
    kinds: Mapping[str, Counter[str]] = field(default_factory=dict)  # rows of each currency and series, by label
    read_as: str = ""  # what each column was taken for


def read_prices(
    prices: Prices,
    settings: ReadingSettings,
    besides: Collection[Path] = (),
    used_elsewhere: Collection[Condition] = (),
) -> list[Rows]:
    """Every row of a file, folder or DataFrame.

    Files in `besides` are not prices, though they lie in the folder. The prices need not have a column for the
    conditions of `--where` that are `used_elsewhere`.
    """
    conditions = read_conditions(settings.where)

    def read(tables: Iterable[Table]) -> list[Rows]:
        return [rows for table in tables for rows in _read_table(table, settings, conditions, used_elsewhere)]

    if isinstance(prices, str | Path):
        batches = _read_in_groups(prices, named_files(Path(prices), besides), read)
    else:
        batches = read(frame_tables(prices, "prices"))
    if conditions and not batches:
        raise InputError(
            f"No row of {describe_source(prices)} meets --where {','.join(settings.where)}. Check the values."
        )
    kinds: dict[str, Counter[str]] = {}
    chosen = {label_key(condition.label) for condition in conditions if not condition.excludes}
    for rows in batches:
        for label, counts in rows.kinds.items():
            if label_key(label) not in chosen:
                kinds.setdefault(label, Counter()).update(counts)
    refuse_mixed_kinds(describe_source(prices), kinds)
    return batches


def describe_source(prices: Prices) -> str:
    """The prices as messages name them."""
    return str(prices) if isinstance(prices, str | Path) else "the DataFrame"


def _read_in_groups(
    source: object, files: Mapping[Path, str], read: Callable[[Iterable[Table]], list[Rows]]
) -> list[Rows]:
    paths = list(files)
    together = max(1, min(32, _GROUP_BYTES * len(paths) // (1 + sum(path.stat().st_size for path in paths))))
    groups = [{path: files[path] for path in paths[at : at + together]} for at in range(0, len(paths), together)]
    batches: list[Rows] = []
    count = 0
    workers = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))  # Arrow parses outside the interpreter's lock
    try:
        results = workers.map(lambda group: read(read_files(group, PRICES)), groups)
        for batch in track(results, "Reading prices", len(groups)):
            batches += batch
            count += sum(len(rows.days) for rows in batch if "close" in rows.values)
            refuse_above(MAX_BARS, count, "rows", source)
    finally:
        workers.shutdown(cancel_futures=True)
    pa.default_memory_pool().release_unused()  # else Arrow keeps as much again as the panel needs
    return batches


def _read_table(
    table: Table, settings: ReadingSettings, conditions: Sequence[Condition], optional: Collection[Condition]
) -> Iterator[Rows]:
    if not len(table):
        empty = Finding("empty_file", "doubtful", f"{_without_folders(table.source)} has no rows.")
        yield Rows(table.source, np.array([], "datetime64[D]"), Stocks([]), {}, (empty,))
        return
    table = with_path_columns(table)
    if not _has_named_columns(table, settings) and (actions := as_action_table(table)):
        table = keep_rows(actions, conditions, optional=conditions)
    else:
        table = keep_rows(labelled(table, settings.columns), conditions, optional)
    if len(table):
        dated = date_columns(table)
        blocks = split_blocks(table, dated)
        for block in blocks:
            yield from _read_block(block, dated if len(blocks) == 1 else [], settings)


def _has_named_columns(table: Table, settings: ReadingSettings) -> bool:
    """Whether `--columns` is about this table. In a folder, it need not be about the splits and dividends."""
    named = [entry.partition("=") for entry in settings.columns if not entry.startswith("skip=")]
    labels = set(map(label_key, table.labels))
    return bool(named) and all(not label or label_key(label) in labels for _, _, label in named)


def _read_block(table: Table, dated: Sequence[int], settings: ReadingSettings) -> Iterator[Rows]:
    """Read a table whose stocks share one column of dates. `dated` holds the positions of any others as well."""
    layout = find_layout(table)
    refuse_above(MAX_STOCKS, len(layout.stocks), "stocks", table.source)
    days, moved = read_moved_dates(table.columns[layout.date], table.where, settings.date_order)
    if (kept := _dated_rows(table, layout, days)) is not None:
        table, days = table.take(kept), days[kept]
    if len(days) and not _EARLIEST <= days.min() <= days.max() <= _LATEST:
        row = int(np.argmax((days < _EARLIEST) | (days > _LATEST)))
        raise InputError(f"{table.where(row)}: {days[row]} cannot be a trading day. Correct the date.")
    refuse_second_date(table, layout, dated, days)
    left = left_columns(table, layout)
    refuse_unknown_columns(table, layout, left)
    numbers = read_cells(table, {at: name for stock in layout.stocks.values() for name, at in stock.items()}, settings)
    refuse_fields_as_stocks(table, layout, numbers)
    kinds, read_as = _count_kinds(table, layout), describe(table, layout, left)
    mixed = any(len(counts) > 1 for counts in kinds.values())  # refused once every file has been seen
    for symbol, positions in layout.stocks.items():
        values = {name: numbers[at] for name, at in positions.items() if at in numbers}
        labels = {name: table.written(at) for name, at in positions.items()}
        findings = volume_in_shares(values, labels.get("volume", ""), settings) + ((_MOVED,) if moved else ())
        settle_fields(values)
        stocks = read_stocks(table, layout.keys, symbol)
        if len(layout.stocks) == 1 and settings.duplicates == "refuse" and not mixed:
            refuse_repeated_days(table, layout, days, stocks.of_row)
        yield Rows(table.source, days, stocks, values, findings, labels, kinds, read_as)


def _without_folders(source: str) -> str:
    """Findings reach pages that are sent to others, so they name a file and not where it lies."""
    return re.split(r"[/\\]", source)[-1]


def _count_kinds(table: Table, layout: Layout) -> dict[str, Counter[str]]:
    kinds: dict[str, Counter[str]] = {}
    for at in (layout.keys[role] for role in ("series", "currency") if role in layout.keys):
        texts, rows = distinct(table.columns[at])
        counts = kinds.setdefault(table.written(at), Counter())
        for text, count in zip(texts, np.bincount(rows).tolist(), strict=True):
            if text:
                counts[text.upper() if text.islower() else text] += count  # GBp is not GBP
    return kinds


def _dated_rows(table: Table, layout: Layout, days: Days) -> NDArray[np.intp] | None:
    """The rows to keep, or None for all. Blank rows, repeated headers and totals go; undated prices are refused."""
    undated = np.isnat(days)
    if not undated.any():
        return None
    kept, rows = np.flatnonzero(~undated), np.flatnonzero(undated)
    priced = np.zeros(len(rows), bool)
    for at in (at for stock in layout.stocks.values() for at in stock.values()):
        texts, cells = distinct(table.columns[at].take(rows))
        priced |= np.array([is_number(text) for text in texts])[cells]
    for row in rows[priced].tolist():
        cell = str(table.columns[layout.date][row].as_py() or "").strip()
        if not (len(kept) and any(_SUMMARY.search(str(column[row].as_py())) for column in table.columns[:3])):
            problem = f"{cell[:40]!r} is not a date like the others" if cell else "there are prices but no date"
            raise InputError(f"{table.where(row)}: {problem}. Write it as 2020-01-31, or delete the row.")
    return kept

"""From price tables to rows of bars."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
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
from .dates import Days, read_dates
from .layout import Layout, find_layout, labelled, refuse_fields_as_stocks
from .names import FLAGS, PRICES, shares_per_unit
from .numbers import Where, distinct, is_number, read_flags, read_numbers
from .sources import Source, frame_tables, list_files, read_files
from .table import Table

Prices = Source | Mapping[str, pd.DataFrame]

_LOT = 100
_GROUP_BYTES = 2**22
_SUMMARY = re.compile(r"(?i:\b(totals?|average|mean|highest|lowest)\b)|\b[Ss]um\b|合计|总计|小计|平均")
_EARLIEST, _LATEST = np.datetime64("1900-01-01"), np.datetime64("2199-12-31")


@dataclass(frozen=True, eq=False)
class Rows:
    """Bars in the order that they were written. A close of 0 marks a suspension."""

    source: str
    days: Days
    symbols: list[str]  # as written
    stock: NDArray[np.int32] | None  # each row's position in `symbols`; None if there is only one
    values: dict[str, Floats]
    findings: tuple[Finding, ...] = ()


def read_prices(prices: Prices, settings: ReadingSettings, besides: Collection[Path] = ()) -> list[Rows]:
    """Every row of a file, folder or DataFrame. Files in `besides` are not prices, though they lie in the folder."""
    if not isinstance(prices, str | Path):
        return [rows for table in frame_tables(prices, "prices") for rows in _read_table(table, settings)]

    def read(paths: list[Path]) -> list[Rows]:
        return [rows for table in read_files(paths, PRICES) for rows in _read_table(table, settings)]

    files = list_files(Path(prices), besides)
    together = max(1, min(32, _GROUP_BYTES * len(files) // (1 + sum(file.stat().st_size for file in files))))
    groups = [files[first : first + together] for first in range(0, len(files), together)]
    batches: list[Rows] = []
    count = 0
    workers = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))  # Arrow parses outside the interpreter's lock
    try:
        for batch in track(workers.map(read, groups), "Reading prices", len(groups)):
            batches += batch
            count += sum(len(rows.days) for rows in batch if "close" in rows.values)
            refuse_above(MAX_BARS, count, "rows", prices)
    finally:
        workers.shutdown(cancel_futures=True)
    pa.default_memory_pool().release_unused()  # else Arrow keeps as much again as the panel needs
    return batches


def _read_table(table: Table, settings: ReadingSettings) -> Iterator[Rows]:
    if not len(table):
        empty = Finding("empty_file", "doubtful", f"{table.source} has no rows.")
        yield Rows(table.source, np.array([], "datetime64[D]"), [], None, {}, (empty,))
        return
    table = labelled(table, settings.columns)
    layout = find_layout(table)
    refuse_above(MAX_STOCKS, len(layout.stocks), "stocks", table.source)
    days = read_dates(table.columns[layout.date], table.where, settings.date_order)
    kept = _dated_rows(table, layout, days)

    def column(at: int) -> pa.ChunkedArray:
        return table.columns[at] if kept is None else table.columns[at].take(kept)

    def where(row: int) -> str:
        return table.where(row if kept is None else int(kept[row]))

    days = days if kept is None else days[kept]
    if len(days) and not _EARLIEST <= days.min() <= days.max() <= _LATEST:
        row = int(np.argmax((days < _EARLIEST) | (days > _LATEST)))
        raise InputError(f"{where(row)}: {days[row]} cannot be a trading day. Correct the date.")
    fields = {at: field for stock in layout.stocks.values() for field, at in stock.items()}
    numbers = read_numbers(
        {at: column(at) for at, field in fields.items() if field not in FLAGS},
        where,
        counts={at for at, field in fields.items() if field == "volume"},
        decimal=settings.decimal,
        separator=table.separator,
    )
    numbers |= {at: read_flags(column(at), where, status=fields[at] == "trading") for at in fields.keys() - numbers}
    refuse_fields_as_stocks(table, layout, numbers)
    for symbol, positions in layout.stocks.items():
        values = {field: numbers[at] for field, at in positions.items()}
        findings = _volume_in_shares(values, table.labels[positions.get("volume", 0)], settings)
        _mark_suspensions(values)
        symbols, stock = ([symbol], None) if layout.symbol is None else _symbols(column(layout.symbol), symbol, where)
        yield Rows(table.source, days, symbols, stock, values, findings)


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


def _symbols(column: pa.ChunkedArray, from_name: str, where: Where) -> tuple[list[str], NDArray[np.int32] | None]:
    texts, stock = distinct(column)
    if len(set(texts) - {""}) <= 1:
        return [max(texts, default="") or from_name], None
    blank = np.array([text in ("", "-", "--", "#N/A") for text in texts])[stock]
    if blank.any():
        raise InputError(
            f"{where(int(np.argmax(blank)))} has no symbol. Fill it in; pandas reads the symbol NA as blank."
        )
    return texts, stock


def _mark_suspensions(values: dict[str, Floats]) -> None:
    for flag, halted in (("trading", 0), ("suspended", 1)):
        if flag in values:
            suspended = values.pop(flag) == halted
            for field in values.keys() & {"close", "adj_close"}:
                values[field] = np.where(suspended, 0.0, values[field])


def _volume_in_shares(values: dict[str, Floats], label: str, settings: ReadingSettings) -> tuple[Finding, ...]:
    amount = values.pop("amount", None)
    if "volume" not in values:
        return ()
    unit = {"shares": 1, "lots": _LOT, None: shares_per_unit(label)}[settings.volume_unit]
    if not settings.volume_unit and unit in (None, _LOT) and amount is not None and "close" in values:
        unit = _unit_shown_by(amount, values) or unit  # some files say lots and hold shares
        if unit is None:
            detail = "Volume is taken as shares, but the money traded does not confirm it. --volume-unit sets the unit."
            return (Finding("volume_unit", "note", detail),)
    if unit in (None, 1):
        return ()
    values["volume"] = np.round(values["volume"] * unit, 3)
    return (Finding("volume_unit", "note", f"Volume was in units of {unit:,.0f} shares, and is now in shares."),)


def _unit_shown_by(amount: Floats, values: dict[str, Floats]) -> int | None:
    """Money over shares is a price within the day's range. Money may be in ones, thousands or ten thousands."""
    traded = np.flatnonzero((values["volume"] > 0) & (amount > 0) & (values["close"] > 0))
    rows = traded[:: len(traded) // 5000 + 1]
    average, close = amount[rows] / values["volume"][rows], values["close"][rows]
    low = np.fmin(values["low"][rows] if "low" in values else 0.95 * close, close) * 0.995
    high = np.fmax(values["high"][rows] if "high" in values else 1.05 * close, close) * 1.005
    fits = {
        unit: max(int(((low <= price) & (price <= high)).sum()) for price in np.outer((1, 1e3, 1e4), average / unit))
        for unit in (1, _LOT)
    }
    # Adjusted prices fit only where they equal the traded ones, and could pass through a wrong unit by chance.
    if fits[_LOT] > 10 * fits[1] and fits[_LOT] >= min(len(rows) / 2, 20):
        return _LOT
    return 1 if fits[1] > fits[_LOT] or not len(rows) else None

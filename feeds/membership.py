"""Who was in the index on each day, and each stock's sector."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..support.arrays import Flags
from ..support.errors import InputError
from .files.dates import Days, holds_dates, read_dates
from .files.names import MEMBERS, SECTORS, Vocabulary, find_roles
from .files.numbers import BLANKS, distinct
from .files.sources import Source, only_table
from .files.table import Table
from .findings import Finding, some_of
from .limits import MAX_STOCKS, refuse_above
from .markets.built_in import MarketLike
from .reading_settings import DateOrder, ReadingSettings
from .symbols import normalise_symbol

_STILL_IN = BLANKS | {"present", "current", "now", "today", "至今"}


def read_members(source: Source, market: MarketLike = None, **reading: Any) -> pd.DataFrame:
    """Columns symbol, start and end: a member when ``start <= day < end``, with NaT for no bound.

    `source` holds such spells, a list for each date (date, symbol), or one plain list. Where it does not say who left,
    the result has no `end`.
    """
    order = ReadingSettings(market=market, **reading).date_order
    table = only_table(source, MEMBERS, "members")
    roles = _roles(table, MEMBERS, ("symbol", "start", "end"))
    written = _texts(table.columns[roles["symbol"]])
    days = _read_days(table, {role: at for role, at in roles.items() if role in ("start", "end", "date")}, order)
    rows = np.flatnonzero([bool(symbol) and not _repeats_header(table, roles, symbol) for symbol in written])
    for column in days.values():
        if len(unnamed := np.setdiff1d(np.flatnonzero(~np.isnat(column)), rows)):
            raise InputError(f"{table.where(unnamed[0])} has a date but no symbol. Fill it in, or delete the row.")
    if "date" in days:
        if "change" in roles:
            raise InputError(f"{table.source} lists changes, not members. Give the columns symbol, start and end.")
        return _from_lists(table, [written[row] for row in rows], days["date"][rows], market)
    symbols = _spelled([written[row] for row in rows], market, table)
    spells = pd.DataFrame({"symbol": symbols})
    spells = spells.assign(**{str(role): days[role][rows] for role in ("start", "end") if role in days})
    if days.keys() == {"start", "end"} and len(backward := np.flatnonzero(spells["end"] < spells["start"])):
        symbol, start, end = spells.iloc[backward[0]]
        raise InputError(
            f"{table.where(rows[backward[0]])}: {symbol} leaves on {end:%Y-%m-%d}, before it joins on"
            f" {start:%Y-%m-%d}. Correct the dates."
        )
    return spells


def member_days(spells: pd.DataFrame, dates: pd.DatetimeIndex, symbols: pd.Index) -> tuple[Flags, pd.Series]:
    """Where each of `symbols` is a member; and, for the members that are not among them, on how many days."""
    listed = pd.Index(spells["symbol"].unique())
    absent = listed.difference(symbols)
    if len(absent) == len(listed):
        raise InputError(
            f"None of --members ({some_of(absent, 3)}) is among the stocks with prices ({some_of(symbols, 3)})."
            " Spell the symbols alike in both, or check --market."
        )
    firsts, lasts = (dates.to_numpy().astype("datetime64[D]").searchsorted(days) for days in _bounds(spells))
    member = np.zeros((len(dates), len(symbols) + len(absent)), bool)
    columns = symbols.append(absent).get_indexer(pd.Index(spells["symbol"]))
    for column, first, last in zip(columns, firsts, lasts, strict=True):
        member[first:last, column] = True
    absent_days = pd.Series(member[:, len(symbols) :].sum(0), index=absent)
    return member[:, : len(symbols)].copy(), absent_days[absent_days > 0]


def overlapping_spells(spells: pd.DataFrame) -> list[Finding]:
    starts, ends = (days.view(np.int64) for days in _bounds(spells))
    ordered = spells.assign(start=starts, end=ends).sort_values("start")
    reached = ordered.groupby("symbol")["end"].cummax().groupby(ordered["symbol"]).shift()
    detail = "Its membership rows overlap. It is a member on every day that any of them covers."
    return [Finding("overlap", "note", detail, symbol) for symbol in ordered["symbol"][ordered["start"] < reached]]


def read_sectors(source: Source, symbols: pd.Index, market: MarketLike = None) -> pd.Series:
    """The sector of each of `symbols`; empty text where it is unknown."""
    table = only_table(source, SECTORS, "sectors")
    roles = _roles(table, SECTORS, ("symbol", "sector"))
    if "sector" not in roles:
        raise InputError(f"{table.source} has no sector column among {some_of(table.labels, 12)}. Label it sector.")
    names = _spelled(_texts(table.columns[roles["symbol"]]), market, table)
    sectors: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for row, (symbol, label) in enumerate(zip(names, _texts(table.columns[roles["sector"]]), strict=True)):
        if symbol in symbols and label.lower() not in BLANKS:
            sector = spellings.setdefault(label.casefold(), label)
            if sectors.setdefault(symbol, sector) != sector:
                raise InputError(
                    f"{table.where(row)}: {symbol} is in both {sectors[symbol]!r} and {sector!r}. Keep one."
                )
    if not sectors:
        raise InputError(
            f"{table.source} gives no sector for any stock with prices ({some_of(symbols, 3)}). Spell the"
            " symbols alike in both."
        )
    return pd.Series([sectors.get(symbol, "") for symbol in symbols], index=symbols)


def _roles(table: Table, vocabulary: Vocabulary, usual_order: Sequence[str]) -> dict[str, int]:
    if not len(table):
        raise InputError(f"{table.source} has no rows. It needs the columns {', '.join(usual_order)}.")
    if not table.labels:
        dated = [holds_dates(column) for column in table.columns]
        if vocabulary is MEMBERS and dated in ([False], [False, True, True], [False, True, False]):
            return dict(zip(usual_order, range(len(dated)), strict=False))
        raise InputError(f"{table.source} has no header that names its columns. Label them {', '.join(usual_order)}.")
    roles = {role: at[0] for role, at in find_roles(table.labels, vocabulary).items()}
    unlabelled = [at for at, label in enumerate(table.labels) if label in ("", "0")]
    if "symbol" not in roles and not (unlabelled or "name" in roles):
        raise InputError(f"{table.source} has no symbol column among {some_of(table.labels, 12)}. Label it symbol.")
    roles.setdefault("symbol", roles.get("name", unlabelled[0] if unlabelled else 0))
    if vocabulary is MEMBERS and not roles.keys() >= {"start", "end"}:
        for at, label in enumerate(table.labels):
            if at not in roles.values() and holds_dates(table.columns[at], numbers=False):
                raise InputError(f"{table.source} has dates under {label!r}. Label them start or end, or delete them.")
    return roles


def _texts(column: pa.ChunkedArray) -> list[str]:
    texts, rows = distinct(column)
    return [texts[row] for row in rows.tolist()]


def _spelled(written: Sequence[str], market: MarketLike, table: Table) -> list[str]:
    refuse_above(5 * MAX_STOCKS, len(set(written)), "stocks", table.source)
    spellings = {symbol: normalise_symbol(symbol, market) for symbol in set(written)}
    return [spellings[symbol] for symbol in written]


def _repeats_header(table: Table, roles: dict[str, int], symbol: str) -> bool:
    return bool(table.labels) and symbol == table.labels[roles["symbol"]]


def _read_days(table: Table, columns: dict[str, int], order: DateOrder | None) -> dict[str, Days]:
    """Read the columns of dates as one, so that any of them can settle the order of day and month."""
    if "date" in columns and len(columns) > 1:
        columns.setdefault("start", columns.pop("date"))
    if not columns:
        return {}
    cells = [text for at in columns.values() for text in _texts(table.columns[at])]
    days = read_dates(pa.chunked_array([cells], pa.string()), lambda cell: table.where(cell % len(table)), order)
    for cell in np.flatnonzero(np.isnat(days)).tolist():
        if cells[cell].lower() not in _STILL_IN and cells[cell] not in table.labels:
            raise InputError(
                f"{table.where(cell % len(table))}: {cells[cell][:40]!r} is not a date. Write it as 2020-01-31."
            )
    return dict(zip(columns, np.split(days, len(columns)), strict=True))


def _from_lists(table: Table, cells: Sequence[str], days: Days, market: MarketLike) -> pd.DataFrame:
    """Each date's list holds until the next one. A cell may hold a whole list."""
    if np.isnat(days).any():
        raise InputError(f"{table.source} has no date for {cells[int(np.argmax(np.isnat(days)))][:40]}. Fill it in.")
    lists = [re.findall(r"[^,;\s\[\]'\"]+", cell) if re.search("[,;]", cell) else [cell] for cell in cells]
    symbols = _spelled([symbol for listed in lists for symbol in listed], market, table)
    starts, dates = days.repeat([len(listed) for listed in lists]), np.unique(days)
    if len(dates) == 1:
        return pd.DataFrame({"symbol": symbols})
    if len(set(symbols)) > 0.8 * len(symbols):
        raise InputError(
            f"{table.source} has one date for each stock, not a full list for each date. If those are the days on which"
            " they joined, label the column start, and add a column end."
        )
    ends = np.append(dates[1:], np.datetime64("NaT", "D"))[dates.searchsorted(starts)]
    return pd.DataFrame({"symbol": symbols, "start": starts, "end": ends}).drop_duplicates(ignore_index=True)


def _bounds(spells: pd.DataFrame) -> list[Days]:
    bounds = []
    for name, unbounded in (("start", "0001-01-01"), ("end", "9999-12-31")):
        days = (
            spells[name].to_numpy("datetime64[D]") if name in spells else np.full(len(spells), "NaT", "datetime64[D]")
        )
        bounds.append(np.where(np.isnat(days), np.datetime64(unbounded), days))
    return bounds

"""Who was in the index on each day, and each stock's sector."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ..support.arrays import Flags
from ..support.errors import InputError
from .files.choices import keep_rows, read_conditions
from .files.dates import Days
from .files.lists import list_roles, spelled_stocks
from .files.members import open_members, read_member_list
from .files.names import SECTORS
from .files.numbers import BLANKS, cell_texts
from .files.sources import Source, only_table
from .findings import Finding, some_of
from .markets.built_in import MarketLike
from .reading_settings import ReadingSettings

_LONGEST_SEAM = np.timedelta64(12, "D")  # from a spell's last session, over a holiday, to the next spell's first


def read_members(source: Source, market: MarketLike = None, **reading: Any) -> pd.DataFrame:
    """Read a member list.

    Args:
        source: A file or DataFrame of spells (symbol, start, end), of a list for each date with or without flags or
            weights, or of one plain list.
        market: Its spelling of symbols is used.
        **reading: `date_order` and `where`, as for `load_panel`.

    Returns:
        The columns symbol, start and end: a member when ``start <= day < end``, with NaT for no bound. Where the
        source does not say who left, there is no `end`.
    """
    settings = ReadingSettings(market=market, **reading)
    table, _ = open_members(source, settings)
    keep_rows(table, read_conditions(settings.where))  # refuses a condition on a column that the list lacks
    return read_member_list(table, market, settings).spells.drop(columns="id", errors="ignore")


def member_days(
    spells: pd.DataFrame, dates: pd.DatetimeIndex, symbols: pd.Index, *, join: bool = True
) -> tuple[Flags, pd.Series]:
    """Where each of `symbols` is a member; and, for the members that are not among them, on how many days.

    With `join`, spells that are one session apart are joined: such a file counts a spell's last day as inside it.
    """
    listed = pd.Index(spells["symbol"].unique())
    absent = listed.difference(symbols)
    if len(absent) == len(listed):
        raise InputError(
            f"None of --members ({some_of(absent, 3)}) is among the stocks with prices ({some_of(symbols, 3)})."
            " Spell the symbols alike in both, or check --market."
        )
    columns = symbols.append(absent).get_indexer(pd.Index(spells["symbol"]))
    starts, ends = _bounds(spells)
    order = np.lexsort((starts, columns))
    columns, starts, ends = columns[order], starts[order], ends[order]
    firsts, stops = (dates.to_numpy().astype("datetime64[D]").searchsorted(days) for days in (starts, ends))
    if join:
        close_by = (columns[1:] == columns[:-1]) & (starts[1:] - ends[:-1] <= _LONGEST_SEAM)
        stops[:-1] += close_by & (firsts[1:] - stops[:-1] == 1)
    member = np.zeros((len(dates), len(symbols) + len(absent)), bool)
    for column, first, stop in zip(columns, firsts, stops, strict=True):
        member[first:stop, column] = True
    absent_days = pd.Series(member[:, len(symbols) :].sum(0), index=absent)
    return member[:, : len(symbols)].copy(), absent_days[absent_days > 0]


def overlapping_spells(spells: pd.DataFrame) -> list[Finding]:
    starts, ends = (days.view(np.int64) for days in _bounds(spells))
    ordered = spells.assign(start=starts, end=ends).sort_values("start")
    reached = ordered.groupby("symbol")["end"].cummax().groupby(ordered["symbol"]).shift()
    detail = "Its membership rows overlap. It is a member on every day that any of them covers."
    return [Finding("overlap", "note", detail, symbol) for symbol in ordered["symbol"][ordered["start"] < reached]]


def match_stocks(listed: pd.DataFrame, symbols: pd.Index, other_names: pd.DataFrame | None) -> pd.DataFrame:
    """The rows of a list, under the symbols that the prices have for the same stocks.

    A list may name a stock by its permanent id, by an earlier ticker, or in another vendor's spelling.
    """
    if other_names is not None:
        listed = _by_id_or_ticker(listed, other_names)
    named = set(listed["symbol"].tolist())
    unknown = named.difference(symbols.tolist())
    if not unknown:
        return listed
    by_key: dict[str, list[str]] = {}
    for symbol in set(symbols.tolist()) - named:
        by_key.setdefault(_loose_spelling(symbol), []).append(symbol)
    candidates = {symbol: by_key.get(_loose_spelling(symbol), []) for symbol in unknown}
    matched = {symbol: found[0] for symbol, found in candidates.items() if len(found) == 1}
    return listed.assign(symbol=[matched.get(symbol, symbol) for symbol in listed["symbol"].tolist()])


def _loose_spelling(symbol: str) -> str:
    """Without Refinitiv's mark for a US exchange, and without the point before a share class."""
    return re.sub(r"\.([ABC])$", r"\1", re.sub(r"\.(OQ?|N|K)$", "", symbol))


def _by_id_or_ticker(listed: pd.DataFrame, names: pd.DataFrame) -> pd.DataFrame:
    """A ticker's spell goes to its last holder by the spell's end, and any part before that one traded to others."""
    by_id = names[names["is_id"]].drop_duplicates("name").set_index("name")["symbol"].to_dict()
    holders: dict[str, list[dict[Any, Any]]] = {}
    for name in names[~names["is_id"]].sort_values("since").to_dict("records"):
        holders.setdefault(name["name"], []).append(name)
    rows, index = [], []
    for at, row in zip(listed.index, listed.to_dict("records"), strict=True):
        if row.get("id") in by_id or row["symbol"] not in holders:
            found = [row | {"symbol": by_id.get(row.get("id") or row["symbol"], row["symbol"])}]
        else:
            found = _shared_among(row, holders[row["symbol"]])
        rows += found
        index += [at] * len(found)
    return pd.DataFrame(rows, index=index, columns=listed.columns)


def _shared_among(spell: dict[Any, Any], holders: list[dict[Any, Any]]) -> list[dict[Any, Any]]:
    if "end" not in spell:
        return [spell | {"symbol": holders[-1]["symbol"]}]
    start, end = spell.get("start", pd.NaT), spell["end"]
    holders = [holder for holder in holders if not holder["since"] >= end] or holders[:1]
    parts: list[dict[Any, Any]] = []
    for holder in reversed(holders[1:]):
        if start >= holder["first_bar"]:
            return [*parts, spell | {"symbol": holder["symbol"], "end": end}]
        if not holder["first_bar"] >= end:
            parts.append(spell | {"symbol": holder["symbol"], "start": holder["first_bar"], "end": end})
            end = holder["first_bar"]
    return [*parts, spell | {"symbol": holders[0]["symbol"], "end": end}]


def read_sectors(
    source: Source, symbols: pd.Index, market: MarketLike = None, other_names: pd.DataFrame | None = None
) -> pd.Series:
    """The sector of each of `symbols`; empty text where it is unknown."""
    table = only_table(source, SECTORS, "sectors")
    roles = list_roles(table, SECTORS, ("symbol", "sector"))
    if "sector" not in roles:
        raise InputError(f"{table.source} has no sector column among {some_of(table.labels, 12)}. Label it sector.")
    stocks = match_stocks(spelled_stocks(table, roles, market), symbols, other_names)
    labels = cell_texts(table.columns[roles["sector"]])
    sectors: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for row, symbol in zip(stocks.index.tolist(), stocks["symbol"].tolist(), strict=True):
        if symbol in symbols and labels[row].lower() not in BLANKS:
            sector = spellings.setdefault(labels[row].casefold(), labels[row])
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


def _bounds(spells: pd.DataFrame) -> list[Days]:
    bounds = []
    for name, unbounded in (("start", "0001-01-01"), ("end", "9999-12-31")):
        days = (
            spells[name].to_numpy("datetime64[D]") if name in spells else np.full(len(spells), "NaT", "datetime64[D]")
        )
        bounds.append(np.where(np.isnat(days), np.datetime64(unbounded), days))
    return bounds

"""From files or DataFrames to a validated, audited `Panel`."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..support.arrays import Flags
from ..support.errors import InputError
from .files.members import open_members, read_member_list
from .files.prices import Prices, Rows, describe_source, read_prices
from .files.sources import Source
from .files.stocks import Stocks
from .files.table import Table
from .findings import Finding, findings_table, some_of
from .grid import Grid, lay_out
from .markets.built_in import OTHER, MarketLike
from .membership import match_stocks, member_days, overlapping_spells, read_sectors
from .panel import BAR_COLUMNS, Panel
from .quality.audit import audit, unpriced_members
from .quality.validation import validate
from .reading_settings import ReadingSettings
from .symbols import is_index, normalise_symbol, spelling_market
from .total_returns.return_columns import place_delisting_returns

_ABOUT_MEMBERS = ("survivorship", "overlap", "unpriced", "no_members")
_HEADERS_SHOWN = 20


def load_panel(
    prices: Prices,
    *,
    members: Source | None = None,
    sectors: Source | None = None,
    index: Source | None = None,
    market: MarketLike = None,
    until: date | str | None = None,
    **reading: Any,
) -> Panel:
    """Read, validate and audit daily prices.

    Args:
        prices: A file, a folder, a DataFrame (long, wide, or as yfinance and akshare return it), or a dict of one
            DataFrame for each symbol.
        members: Who was in the index when; see `read_members`. Without it, a flag among the prices says so, or else
            every stock is a member throughout.
        sectors: A table of symbol and sector.
        index: The source of a published index. It is not read here, only kept out of the stocks.
        market: Its spelling of symbols is used, and the panel remembers it.
        until: Rows after this day are dropped before anything is adjusted or audited.
        **reading: The fields of `ReadingSettings`, such as `columns`, `where`, `adjusted` and `date_order`.

    Returns:
        The bars as (sessions, stocks) arrays. A row depends on no later row, except through how the file is written:
        its date order, decimal mark, units and kind of factor, and each security's latest ticker.
    """
    settings = ReadingSettings(market=market, **reading)
    member_table, conditions = (None, []) if members is None else open_members(members, settings)
    others = [Path(source) for source in (members, sectors, index) if isinstance(source, str | Path)]
    batches = read_prices(prices, settings, others, conditions)
    read_as = _read_as(batches)
    grid = lay_out(batches, describe_source(prices), settings)
    _drop_indices(grid, settings)
    place_delisting_returns(grid)
    if until is not None:
        grid.drop_after(pd.Timestamp(until))
    validate(grid, settings.adjusted)
    return replace(_finish(grid, member_table, sectors, settings), read_as=read_as)


def build_panel(
    bars: pd.DataFrame, members: Source | None = None, sectors: Source | None = None, *, market: MarketLike = None
) -> Panel:
    """Validate and audit a long table of date, symbol and the `BAR_COLUMNS`, and perhaps is_st, split and dividend.

    The labels must be exactly these. Closes are taken as traded, and `adj_close` as allowing for every split and
    dividend. Where a stock has no `adj_close`, they are applied to its closes. `members`, `sectors` and `market` are
    as for `load_panel`.
    """
    settings = ReadingSettings(market=market)
    stock, symbols = pd.factorize(bars["symbol"])
    fields = bars.columns.intersection([*BAR_COLUMNS, "is_st", "split", "dividend"])
    values = {field: bars[field].to_numpy(np.float64, na_value=np.nan) for field in fields}
    stocks = Stocks(list(symbols), stock.astype(np.int32))
    grid = lay_out(
        [Rows("the prices", bars["date"].to_numpy("datetime64[D]"), stocks, values)], "the price table", settings
    )
    if _has_actions_to_apply(grid):
        validate(grid, adjusted="no")
    else:
        validate(grid, trust_actions=True)
    return _finish(grid, None if members is None else open_members(members, settings)[0], sectors, settings)


def load_index(source: Source, market: MarketLike = None, **reading: Any) -> pd.Series:
    """The closes of a published index by date, adjusted if the file has them so, under the index's name.

    Of several indices, `index_column` picks one; else the market's own is taken. Of the other fields of
    `ReadingSettings` in `reading`, those that describe the price file's own columns do not apply.
    """
    settings = ReadingSettings(market=market, **reading)
    plain = settings.model_copy(update={"columns": (), "where": (), "market": OTHER.name, "calendar": None})
    batches = read_prices(source, plain)
    written = {symbol for rows in batches for symbol in rows.stocks.symbols}
    grid = lay_out(batches, describe_source(source), plain)
    names = list(grid.symbols)
    if settings.index_column or len(names) > 1:
        names = _chosen_index(names, settings)
    if not names:
        raise InputError(f"{grid.source} holds {some_of(grid.symbols, 12)}. Pick one of them with --index-column.")
    grid.keep_stocks(grid.symbols == names[0])
    validate(grid)
    name = "000300.SH" if names[0] == "000300.SZ" and "000300.SZ" not in written else names[0]
    return pd.Series(grid.values["adj_close"][:, 0], index=grid.dates, name=name).dropna()


def with_lists(panel: Panel, members: Source | None = None, sectors: Source | None = None, **reading: Any) -> Panel:
    """The panel with these members or sectors in place of its own. The arguments are as for `load_panel`."""
    settings = ReadingSettings(**reading)
    market = spelling_market(panel.symbols, settings.market or panel.market)
    if sectors is not None:
        panel = replace(panel, sectors=read_sectors(sectors, panel.symbols, market, panel.other_names))
    if members is None:
        return panel
    grid = Grid("the panel", panel.dates, panel.symbols, {"close": panel.close}, [], other_names=panel.other_names)
    member, dated = _membership(grid, open_members(members, settings)[0], market, settings)
    kept = panel.findings[~panel.findings["kind"].isin(_ABOUT_MEMBERS)]
    findings = [*map(Finding._make, kept[list(Finding._fields)].to_numpy()), *grid.findings]
    return replace(panel, member=member, dated_membership=dated, findings=findings_table(findings))


def _has_actions_to_apply(grid: Grid) -> bool:
    """Whether a stock has a split or a dividend, and no adjusted close that allows for it."""
    values = grid.values
    has_action = np.zeros(len(grid.symbols), bool)
    if "split" in values:
        has_action |= ((values["split"] > 0) & (values["split"] != 1)).any(0)
    if "dividend" in values:
        has_action |= (values["dividend"] > 0).any(0)
    if "adj_close" in values:
        has_action &= np.isnan(values["adj_close"]).all(0)
    return bool(has_action.any())


def _read_as(batches: Iterable[Rows]) -> tuple[str, ...]:
    """A line for each different header, with the files that have it."""
    sources: dict[str, dict[str, None]] = {}
    for rows in batches:
        if rows.read_as:
            sources.setdefault(rows.read_as, {})[rows.source] = None
    lines = [f"{some_of(names, 1, width=300)}: {uses}" for uses, names in sources.items()]
    more = len(lines) - _HEADERS_SHOWN
    return (*lines[:_HEADERS_SHOWN], f"and {more:,} more headers") if more > 0 else tuple(lines)


def _chosen_index(symbols: list[str], settings: ReadingSettings) -> list[str]:
    """Those of `symbols` that `--index-column` names, or else that are the market's own index."""
    if settings.index_column:
        wanted = normalise_symbol(settings.index_column, spelling_market(symbols, OTHER))
        return [symbol for symbol in symbols if symbol == wanted]
    return [symbol for symbol in symbols if re.fullmatch(settings.market_record.index_names or "", symbol)]


def _drop_indices(grid: Grid, settings: ReadingSettings) -> None:
    """An index among the stocks would be clustered and bought. Indices alone are taken as what is to be traded."""
    symbols = grid.symbols.tolist()
    indices = grid.symbols.isin([*filter(is_index, symbols), *_chosen_index(symbols, settings)])
    if indices.any() and not indices.all():
        detail = f"Left out, as an index is not a stock: {some_of(grid.symbols[indices])}."
        grid.findings.append(Finding("not_a_stock", "note", detail))
        grid.keep_stocks(~indices)


def _finish(grid: Grid, members: Table | None, sectors: Source | None, settings: ReadingSettings) -> Panel:
    market = spelling_market(grid.symbols, settings.market)
    member, dated = _membership(grid, members, market, settings)
    barred = audit(grid, member)
    status = grid.values.pop("is_st", None)
    arrays: dict[str, Any] = grid.values
    return Panel(
        grid.dates,
        grid.symbols,
        **arrays,
        is_st=np.zeros_like(member) if status is None else status == 1,
        member=member,
        barred=barred,
        sectors=None if sectors is None else read_sectors(sectors, grid.symbols, market, grid.other_names),
        findings=findings_table(grid.findings),
        dated_membership=dated,
        market=settings.chosen_market,
        other_names=grid.other_names,
    )


def _membership(grid: Grid, table: Table | None, market: MarketLike, settings: ReadingSettings) -> tuple[Flags, bool]:
    """Where each stock is a member by the list and by any flag among the prices, and whether that is dated."""
    flags = grid.values.pop("member", None)
    member: Flags = np.ones(grid.values["close"].shape, bool) if flags is None else flags == 1
    dated = flags is not None and bool((flags == 0).any())
    if table is not None:
        listed = read_member_list(table, market, settings)
        spells = match_stocks(listed.spells, grid.symbols, grid.other_names)
        on_list, absent = member_days(spells, grid.dates, grid.symbols, join=not listed.day_by_day)
        member &= on_list
        dated = dated or "end" in spells
        grid.findings += [*overlapping_spells(spells), *unpriced_members(grid, member, absent)]
    if member.any() and not member[-1].any():
        last = grid.dates[np.flatnonzero(member.any(1))[-1]]
        detail = f"No stock is a member after {last:%Y-%m-%d}. Leave the end blank for those that are still members."
        grid.findings.append(Finding("no_members", "doubtful", detail))
    if not dated:
        detail = "Membership is not dated, so stocks that failed may be missing: results have survivorship bias."
        grid.findings.append(Finding("survivorship", "note", detail))
    return member, dated

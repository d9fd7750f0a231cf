"""From files or DataFrames to a validated, audited `Panel`."""

import re
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..support.arrays import Flags
from ..support.errors import InputError
from .audit import audit, unpriced_members
from .files.prices import Prices, Rows, read_prices
from .files.sources import Source
from .findings import Finding, findings_table, some_of
from .grid import Grid, lay_out
from .markets.built_in import MarketLike
from .membership import member_days, overlapping_spells, read_members, read_sectors
from .panel import BAR_COLUMNS, Panel
from .reading_settings import ReadingSettings
from .symbols import normalise_symbol, spelling_market
from .validation import validate


def load_panel(
    prices: Prices,
    *,
    members: Source | None = None,
    sectors: Source | None = None,
    market: MarketLike = None,
    until: date | str | None = None,
    **reading: Any,
) -> Panel:
    """Read, validate and audit daily prices.

    `prices` is a file, a folder, a DataFrame (long, wide, or as yfinance and akshare return it), or a dict of one
    DataFrame for each symbol. `reading` takes the fields of `ReadingSettings`, which settle ambiguous files.
    Rows after `until` are dropped before anything is adjusted or audited.
    """
    settings = ReadingSettings(market=market, **reading)
    lists = [Path(source) for source in (members, sectors) if isinstance(source, str | Path)]
    grid = lay_out(read_prices(prices, settings, lists), _describe(prices), settings)
    if until is not None:
        grid.drop_after(pd.Timestamp(until))
    return _finish(grid, members, sectors, settings)


def build_panel(
    bars: pd.DataFrame, members: Source | None = None, sectors: Source | None = None, *, market: MarketLike = None
) -> Panel:
    """Validate and audit a long table of date, symbol and the `BAR_COLUMNS`, and perhaps is_st, split and dividend."""
    settings = ReadingSettings(market=market)
    stock, symbols = pd.factorize(bars["symbol"])
    fields = bars.columns.intersection([*BAR_COLUMNS, "is_st", "split", "dividend"])
    values = {field: bars[field].to_numpy(np.float64, na_value=np.nan) for field in fields}
    rows = Rows("the prices", bars["date"].to_numpy("datetime64[D]"), list(symbols), stock.astype(np.int32), values)
    grid = lay_out([rows], "the price table", settings)
    for field, usual in (("split", 1.0), ("dividend", 0.0)):
        if field in grid.values:
            np.nan_to_num(grid.values[field], copy=False, nan=usual)
    return _finish(grid, members, sectors, settings)


def load_index(source: Source, market: MarketLike = None, **reading: Any) -> pd.Series:
    """The closes of a published index, adjusted if the file has them so, under the index's name.

    Of several indices, `index_column` picks one; else the market's own is taken.
    """
    settings = ReadingSettings(market=market, **reading).model_copy(update={"columns": ()})
    batches = read_prices(source, settings)
    written = {symbol for rows in batches for symbol in rows.symbols}
    grid = lay_out(batches, _describe(source), settings.model_copy(update={"market": "other"}))
    names = list(grid.symbols)
    if settings.index_column:
        names = [
            name for name in names if name == normalise_symbol(settings.index_column, spelling_market(written, "other"))
        ]
    elif len(names) > 1:
        names = [name for name in names if re.fullmatch(settings.market_record.index_names or "", name)][:1]
    if not names:
        raise InputError(f"{grid.source} holds {some_of(grid.symbols, 12)}. Pick one of them with --index-column.")
    values = {field: values[:, grid.symbols.isin(names)] for field, values in grid.values.items()}
    grid = replace(grid, symbols=pd.Index(names), values=values)
    validate(grid)
    name = "000300.SH" if names[0] == "000300.SZ" and "000300.SZ" not in written else names[0]
    return pd.Series(grid.values["adj_close"][:, 0], index=grid.dates, name=name).dropna()


def with_lists(panel: Panel, members: Source | None = None, sectors: Source | None = None, **reading: Any) -> Panel:
    """The panel with these members or sectors in place of its own. `reading` is as for `load_panel`."""
    settings = ReadingSettings(**reading)
    market = spelling_market(panel.symbols, settings.market)
    if sectors is not None:
        panel = replace(panel, sectors=read_sectors(sectors, panel.symbols, market))
    if members is None:
        return panel
    grid = Grid("the panel", panel.dates, panel.symbols, {"close": panel.close}, [])
    member, dated = _membership(grid, members, settings)
    kept = panel.findings[~panel.findings["kind"].isin(["survivorship", "overlap", "unpriced"])]
    findings = [Finding(**row) for row in kept.to_dict("records")] + grid.findings  # type: ignore[misc]
    return replace(panel, member=member, dated_membership=dated, findings=findings_table(findings))


def _describe(prices: Prices) -> str:
    return str(prices) if isinstance(prices, str | Path) else "the DataFrame"


def _finish(grid: Grid, members: Source | None, sectors: Source | None, settings: ReadingSettings) -> Panel:
    validate(grid)
    market = spelling_market(grid.symbols, settings.market)
    member, dated = _membership(grid, members, settings)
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
        sectors=None if sectors is None else read_sectors(sectors, grid.symbols, market),
        findings=findings_table(grid.findings),
        dated_membership=dated,
    )


def _membership(grid: Grid, members: Source | None, settings: ReadingSettings) -> tuple[Flags, bool]:
    market = spelling_market(grid.symbols, settings.market)
    member: Flags = np.ones(grid.values["close"].shape, bool)
    dated = False
    if members is not None:
        spells = read_members(members, market, date_order=settings.date_order)
        member, absent = member_days(spells, grid.dates, grid.symbols)
        dated = "end" in spells
        grid.findings += [*overlapping_spells(spells), *unpriced_members(grid, member, absent)]
    if not dated:
        detail = "Membership is not dated, so stocks that failed may be missing: results have survivorship bias."
        grid.findings.append(Finding("survivorship", "note", detail))
    return member, dated

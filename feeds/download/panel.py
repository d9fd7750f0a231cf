"""From a market to its prices: fill the store, and read a `Panel` from it."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...support.errors import InputError
from .. import calendar
from ..files.sources import Source
from ..findings import Finding, findings_table, some_of
from ..load import build_panel
from ..markets.built_in import CSI300, OTHER, MarketLike
from ..markets.record import Market
from ..membership import member_days, read_members
from ..panel import Panel
from ..reading_settings import FOR_PRICE_FILES, ReadingSettings
from ..symbols import normalise_symbol
from . import lists
from . import members as member_lists
from .companies import Companies, sort_out
from .sources import YAHOO, source_for
from .store import Status, Store
from .universe import Universe, find_universe, named_stocks, refresh_extras
from .update import stored_statuses, update
from .vendor import DownloadError
from .wanted import Wanted, latest_session
from .yahoo import repeats_a_spin_off

# A-shares that were fetched without a market: they stay in the folder of "other", and get the A-share rules.
_LOOSE_A_SHARES = OTHER.changed(
    title="A-shares", **{name: getattr(CSI300, name) for name in ("calendar", "sessions_per_year", "symbols", "rules")}
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fetched:
    """What the store holds after `fetch_prices`."""

    folder: Path
    through: pd.Timestamp
    symbols: list[str]  # those that have bars
    member_days: int  # 0 without a member list
    unpriced_member_days: int


@dataclass(frozen=True)
class _Filled:
    """The store's answer to a universe."""

    through: pd.Timestamp
    statuses: Mapping[str, Status]
    companies: Companies
    findings: list[Finding]


def stored_panel(
    market: MarketLike,
    first: calendar.Day,
    last: calendar.Day,
    *,
    store: Path | str | None = None,
    offline: bool = False,
    members: Source | None = None,
    sectors: Source | None = None,
    also: Iterable[str] = (),
    **reading: Any,
) -> Panel:
    """The bars of every stock that was a member in a period, after downloading what the store lacks.

    Parameters
    ----------
    market
        A market's name or a `Market`. None is "other", with the A-share rules if the stocks are A-shares.
    first, last
        Both are included. The panel ends earlier if the last session has not closed, or the vendor has not published
        it yet; its findings then say so.
    store
        The download store; else the one in the user's data folder.
    offline
        Make no request, and use the store up to its last update.
    members, sectors
        Files or DataFrames in place of the market's own lists. A market without lists uses all that the store holds.
    also
        Stocks that need prices whether or not they are members, such as holdings.
    reading
        `calendar`, and the options that say how to read `members`, such as `where` and `date_order`.

    Raises `DownloadError` rather than leave out a stock that could not be downloaded.
    """
    first, held = pd.Timestamp(first), set(also)
    saved, spells = _open(market, store, members, reading)
    through, findings = _last_session(saved.market, first, pd.Timestamp(last))
    universe = find_universe(saved, first, through, spells, offline=offline)
    filled = _fill(saved, universe, held, offline=offline)
    findings += filled.findings
    bars = _read_bars(saved, filled.companies, first, filled.through)
    if bars.empty:
        raise InputError(
            f"There are no prices from {first:%Y-%m-%d} to {through:%Y-%m-%d} for {some_of(filled.statuses)} in "
            f"{saved.folder}. Check --start and --end."
        )
    if saved.market.symbols == "a-shares":
        bars["is_st"] = member_lists.st_flags(saved, bars)
    listed_sectors = member_lists.sectors(saved) if sectors is None else None
    if listed_sectors is not None and listed_sectors["symbol"].isin(bars["symbol"].unique()).any():
        sectors = listed_sectors
    spells = filled.companies.spells[list(universe.columns)] if universe.columns else None
    panel = build_panel(bars, spells, sectors, market=saved.market)
    if panel.dates[-1] < through:
        findings.append(Finding("ends_early", "note", f"The stored prices end on {panel.dates[-1]:%Y-%m-%d}."))
    _warn(findings)
    if sectors is not None and sectors is listed_sectors:
        findings.append(
            Finding("sectors", "note", "The sectors are the latest known, and former members may have none.")
        )
    table = pd.concat([findings_table(findings), panel.findings], ignore_index=True) if findings else panel.findings
    loaded_as = None if market is None and saved.market == OTHER else saved.market
    return replace(panel, findings=table, dated_membership=universe.is_dated, market=loaded_as)


def fetch_prices(
    market: MarketLike,
    since: calendar.Day,
    *,
    symbols: Iterable[str] = (),
    store: Path | str | None = None,
    members: Source | None = None,
    **reading: Any,
) -> Fetched:
    """Bring the store up to date for `symbols`, or else for every stock that has been a member from `since` on.

    Each stock's history is fetched whole, whatever `since`. The other parameters are those of `stored_panel`.
    """
    since, symbols = pd.Timestamp(since), [symbols] if isinstance(symbols, str) else list(symbols)
    if symbols and members is not None:
        raise InputError("Both symbols and --members say what to fetch. Drop one.")
    if members is None and (reading.get("where") or reading.get("date_order")):
        raise InputError("--where and --date-order say how to read --members. Give that too, or leave them out.")
    saved, spells = _open(market, store, members, reading, symbols)
    through, findings = _last_session(saved.market, since, pd.Timestamp.max)
    named = list(dict.fromkeys(normalise_symbol(symbol, saved.market) for symbol in symbols))
    if named:
        universe = named_stocks(saved, named, through, listed=True)
    else:
        universe = find_universe(saved, since, through, spells, offline=False)
    filled = _fill(saved, universe, set(), offline=False, with_extras=not named)
    if unknown := [symbol for symbol in named if filled.statuses[symbol].unknown]:
        raise DownloadError(f"The vendor does not know {some_of(unknown)}. Check the spelling; any others are saved.")
    _warn([*findings, *filled.findings])
    priced = [symbol for symbol in universe.wanted.symbols if filled.statuses[symbol].last_bar]
    counts = _count_member_days(saved, filled, since) if universe.columns else (0, 0)
    return Fetched(saved.folder, filled.through, priced, *counts)


def stored_renames(market: MarketLike, *, store: Path | str | None = None, offline: bool = False) -> pd.DataFrame:
    """date, old, new: the market's changes of ticker, oldest first, after bringing their list up to date."""
    saved = Store(market, store)
    if saved.market.renames and not offline:
        problem = lists.refresh(saved, lists.TICKER_EVENTS, latest_session(saved.market))
        if problem:
            log.warning(problem)
    return member_lists.renames(saved)


def _open(
    market: MarketLike,
    root: Path | str | None,
    members: Source | None,
    reading: Mapping[str, Any],
    symbols: Iterable[str] = (),
) -> tuple[Store, pd.DataFrame | None]:
    """The market's store, and the user's own spells of membership."""
    settings = ReadingSettings(market=market, **reading)
    if unused := [name for name in FOR_PRICE_FILES if getattr(settings, name)]:
        raise InputError(f"{unused[0]} says how to read a file of prices, and these are downloaded. Leave it out.")
    store = Store(settings.market_record, root)
    spells = None if members is None else read_members(members, market, **reading)
    stocks = list(symbols if spells is None else spells["symbol"])
    if market is None and not stocks:
        stocks = store.symbols()
    turned_out_a_shares = settings.for_prices(stocks).market_record.symbols == "a-shares" and market is None
    return Store(_LOOSE_A_SHARES, root) if turned_out_a_shares else store, spells


def _last_session(market: Market, first: pd.Timestamp, last: pd.Timestamp) -> tuple[pd.Timestamp, list[Finding]]:
    """The last closed session by `last`, and a finding if the calendar ends before then."""
    end = min(last, latest_session(market))
    closed = calendar.sessions(market, max(first, end - calendar.LONGEST_CLOSURE), end)
    findings = []
    try:
        calendar.sessions(market, end, min(last, calendar.local_date(market, calendar.current_time())))
    except calendar.CalendarEndedError as error:
        if closed.empty:
            raise
        findings.append(Finding("calendar_ended", "note", f"No later prices are downloaded. {error}"))
    if closed.empty:
        raise InputError(f"No session has closed from {first:%Y-%m-%d} to {end:%Y-%m-%d}. Check the dates.")
    return closed[-1], findings


def _fill(store: Store, universe: Universe, held: set[str], *, offline: bool, with_extras: bool = True) -> _Filled:
    wanted = replace(universe.wanted, symbols=sorted({*universe.wanted.symbols, *held}))
    findings = list(universe.findings)
    if offline:
        statuses = stored_statuses(store, wanted)
        wanted = _as_far_as_stored(wanted, statuses)
    else:
        statuses = update(store, wanted)
        findings += refresh_extras(store, wanted.through) if with_extras else []
    if wanted.is_unpublished(statuses):
        detail = f"The vendor has not published the prices of {wanted.through:%Y-%m-%d} yet. Download again later."
        findings.append(Finding("unpublished", "note", detail))
        wanted = _a_session_earlier(wanted, statuses)
    delisted = member_lists.delisted_symbols(store)
    companies = sort_out(
        store, universe.spells, statuses, held=held, delisted=delisted, is_current=universe.is_the_index
    )
    return _Filled(wanted.through, statuses, companies, [*findings, *companies.findings, *_missing(wanted, statuses)])


def _as_far_as_stored(wanted: Wanted, statuses: Mapping[str, Status]) -> Wanted:
    """Stop at the store's last update, which must have reached every stock."""
    updated = max((status.asked_for for status in statuses.values()), default=wanted.through)
    wanted = replace(wanted, through=min(wanted.through, updated))
    if missing := [name for name in wanted.symbols if name not in statuses or wanted.is_behind(statuses[name])]:
        raise DownloadError(
            f"The store lacks prices up to {wanted.through:%Y-%m-%d} for {some_of(missing)}, and --offline forbids a "
            "download. Run once without --offline."
        )
    return wanted


def _a_session_earlier(wanted: Wanted, statuses: Mapping[str, Status]) -> Wanted:
    earlier = replace(wanted, through=calendar.previous_session(wanted.market, wanted.through))
    if earlier.is_unpublished(statuses):
        raise DownloadError(
            f"The vendor has no prices for most of the stocks on {earlier.through:%Y-%m-%d} or later. "
            "Download again later, or end on an earlier day."
        )
    return earlier


def _missing(wanted: Wanted, statuses: Mapping[str, Status]) -> list[Finding]:
    findings = []
    last_bars = {name: status.last_bar for name, status in statuses.items() if status.unknown}
    if unknown := sorted(name for name, last_bar in last_bars.items() if not last_bar or last_bar < wanted.through):
        detail = f"The vendor no longer knows {some_of(unknown)}. Without delisted stocks, returns look too good."
        findings.append(Finding("delisted", "doubtful", detail))
    if late := sorted(name for name, status in statuses.items() if wanted.is_late(status)):
        detail = f"No bar on {wanted.through:%Y-%m-%d} for {some_of(late)}: suspended, or not yet published."
        findings.append(Finding("late", "doubtful", detail, date=wanted.through))
    return findings


def _read_bars(store: Store, companies: Companies, first: pd.Timestamp, last: pd.Timestamp) -> pd.DataFrame:
    """A long table of the stored bars, under the panel's symbols."""
    symbols = sorted(companies.stored_as)
    if not symbols:
        return pd.DataFrame()
    bars = store.bars([companies.stored_as[symbol] for symbol in symbols], first, last)
    bars["symbol"] = bars["symbol"].cat.rename_categories(symbols)
    _count_spin_offs_once(store.market, bars)
    return bars


def _count_spin_offs_once(market: Market, bars: pd.DataFrame) -> None:
    """A history that is already in the store may hold a spin-off as both a split and a dividend."""
    stock = bars["symbol"].cat.codes
    before = bars["close"].shift().where(stock == stock.shift())
    for row in np.flatnonzero(repeats_a_spin_off(bars, before)).tolist():
        bar = bars.iloc[row]
        if source_for(market, bar["symbol"]) is YAHOO:
            from_then_on = (stock == stock.iloc[row]) & (bars["date"] >= bar["date"])
            bars.loc[from_then_on, "adj_close"] *= 1 - bar["dividend"] * bar["split"] / before.iloc[row]
            bars.loc[bars.index[row], "dividend"] = 0.0


def _warn(findings: Iterable[Finding]) -> None:
    for finding in findings:
        log.warning(finding.detail)


def _count_member_days(store: Store, filled: _Filled, since: pd.Timestamp) -> tuple[int, int]:
    """How many there are from `since` on, and how many of them have no bar."""
    days = calendar.sessions(store.market, since, filled.through)
    bars = _read_bars(store, filled.companies, since, filled.through)
    if bars.empty:
        return 0, 0
    spells = filled.companies.spells[["symbol", "start", "end"]]
    member, never_priced = member_days(spells, days, bars["symbol"].cat.categories)
    session = days.get_indexer(pd.Index(bars["date"]))
    priced = member[session, bars["symbol"].cat.codes] & (session >= 0)
    total = int(member.sum() + never_priced.sum())
    return total, total - int(np.count_nonzero(priced))

"""From a market's name to its prices: fill the store, and read a `Panel` from it."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ...support.errors import InputError
from .. import calendar
from ..files.sources import Source
from ..findings import Finding, findings_table, some_of
from ..load import build_panel
from ..membership import member_days, read_members
from ..panel import Panel
from ..settings import Market
from ..symbols import normalise_symbol
from . import lists
from .store import Status, Store
from .update import Wanted, settled_session, stored_statuses, update
from .vendor import DownloadError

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
class _Universe:
    wanted: Wanted
    members: pd.DataFrame | None = None
    dated: bool = False
    findings: list[Finding] = field(default_factory=list)


def stored_panel(
    market: Market,
    first: calendar.Day,
    last: calendar.Day,
    *,
    store: Path | None = None,
    offline: bool = False,
    members: Source | None = None,
    sectors: Source | None = None,
    also: Iterable[str] = (),
    **reading: Any,
) -> Panel:
    """The bars from `first` to `last` of every stock that was a member in that time, downloading what is missing.

    Without `members` they are the index's, or for the market "other" all that the store holds. `also` names stocks
    that need prices whether or not they are members, such as holdings. The panel ends by the last closed session.
    Raises `DownloadError` rather than leave out a stock that could not be downloaded.
    """
    saved, first = Store(market, store), pd.Timestamp(first)
    through = _last_session(market, first, pd.Timestamp(last))
    spells = None if members is None else read_members(members, market, **reading)
    universe = _universe(saved, first, through, spells, offline=offline)
    wanted = replace(universe.wanted, symbols=sorted({*universe.wanted.symbols, *also}))
    if offline:
        statuses = stored_statuses(saved, wanted)
        wanted = _as_far_as_stored(market, wanted, statuses)
    else:
        statuses = update(saved, wanted)
    bars = saved.bars(wanted.symbols, first, wanted.through)
    if bars.empty:
        raise InputError(
            f"There are no prices from {first:%Y-%m-%d} to {through:%Y-%m-%d} for {some_of(wanted.symbols)} in "
            f"{saved.folder}. Check --start and --end."
        )
    if market == "csi300":
        bars["is_st"] = lists.st_flags(saved, bars)
    panel = build_panel(bars, universe.members, sectors, market=market)
    findings = [*universe.findings, *_missing_prices(wanted, statuses)]
    if panel.dates[-1] < through:
        findings.append(Finding("ends_early", "note", f"The stored prices end on {panel.dates[-1]:%Y-%m-%d}."))
    _warn(findings)
    table = pd.concat([findings_table(findings), panel.findings], ignore_index=True) if findings else panel.findings
    return replace(panel, findings=table, dated_membership=universe.dated)


def fetch_prices(
    market: Market,
    since: calendar.Day,
    *,
    symbols: Iterable[str] = (),
    store: Path | None = None,
    members: Source | None = None,
) -> Fetched:
    """Bring the store up to date for `symbols`, or else for every stock that has been a member from `since` on."""
    saved, since = Store(market, store), pd.Timestamp(since)
    through = _last_session(market, since, settled_session(market))
    if named := list(dict.fromkeys(normalise_symbol(symbol, market) for symbol in symbols)):
        universe = _Universe(Wanted(named, through, listed=set(named)))
    else:
        spells = None if members is None else read_members(members, market)
        universe = _universe(saved, since, through, spells, offline=False)
    statuses = update(saved, universe.wanted)
    if unknown := [symbol for symbol in named if statuses[symbol].unknown]:
        raise DownloadError(f"The vendor does not know {some_of(unknown)}. Check the spelling; any others are saved.")
    _warn([*universe.findings, *_missing_prices(universe.wanted, statuses)])
    priced = [symbol for symbol in universe.wanted.symbols if statuses[symbol].last_bar]
    return Fetched(saved.folder, through, priced, *_count_member_days(saved, universe, since))


def _last_session(market: Market, first: pd.Timestamp, last: pd.Timestamp) -> pd.Timestamp:
    # A period that is long over needs nothing of today's calendar, which may have run out.
    end = min(last, settled_session(market)) if _is_recent(last) else last
    closed = calendar.sessions(market, max(first, end - calendar.LONGEST_CLOSURE), end)
    if closed.empty:
        raise InputError(f"No session has closed from {first:%Y-%m-%d} to {last:%Y-%m-%d}. Check the dates.")
    return closed[-1]


def _is_recent(day: pd.Timestamp) -> bool:
    return day.tz_localize("UTC") > calendar.current_time() - calendar.LONGEST_CLOSURE


def _universe(
    store: Store, first: pd.Timestamp, through: pd.Timestamp, spells: pd.DataFrame | None, *, offline: bool
) -> _Universe:
    if spells is None and store.market == "other":
        if symbols := store.symbols():
            return _Universe(Wanted(symbols, through))
        raise InputError(
            "There are no stocks to work on. Give --market sp500 or csi300, or --prices, "
            "or name some in `clusterpick data fetch AAPL MSFT ...`."
        )
    public = [lists.DATED[store.market], lists.TODAY[store.market]] if spells is None else []
    if store.market == "csi300" and _is_recent(through):  # today's ST list says nothing about the past
        public.append(lists.ST)
    problems = [] if offline else [problem for each in public if (problem := lists.refresh(store, each, through))]
    findings = [Finding("list_failed", "doubtful", problem) for problem in problems]
    dated = spells is not None and "end" in spells
    if spells is None:
        spells, dated_from = lists.index_members(store) or _no_members(store, problems)
        dated = dated_from is None or first >= dated_from
        if not dated:
            detail = (
                f"Only today's members are known: those of {dated_from:%Y-%m-%d} stand in for every earlier day, "
                "so results have survivorship bias. Give --members for dated membership."
            )
            findings.append(Finding("survivorship", "doubtful", detail))
    start, end = (pd.to_datetime(days) for _, days in spells.reindex(columns=["start", "end"]).items())
    symbols = sorted(set(spells["symbol"][~(start > through) & ~(end <= first)]))
    if not symbols:
        raise InputError(f"No stock was a member from {first:%Y-%m-%d} to {through:%Y-%m-%d}. Check --members.")
    return _Universe(Wanted(symbols, through, set(spells["symbol"][end.isna()])), spells, dated, findings)


def _no_members(store: Store, problems: list[str]) -> NoReturn:
    cause = " ".join(problems) or f"{store.folder} has no member list, and --offline forbids a download."
    raise DownloadError(f"{cause} Run `clusterpick data fetch --market {store.market}` later, or give --members.")


def _as_far_as_stored(market: Market, wanted: Wanted, statuses: Mapping[str, Status]) -> Wanted:
    """Stop at the store's last update, which must have reached every stock."""
    updated = max((status.asked_for for status in statuses.values()), default=wanted.through)
    wanted = replace(wanted, through=min(wanted.through, updated))
    if missing := [name for name in wanted.symbols if name not in statuses or wanted.is_behind(statuses[name])]:
        raise DownloadError(
            f"The store lacks prices up to {wanted.through:%Y-%m-%d} for {some_of(missing)}, and --offline forbids a "
            "download. Run once without --offline."
        )
    wanted.check_published(market, statuses)
    return wanted


def _missing_prices(wanted: Wanted, statuses: Mapping[str, Status]) -> list[Finding]:
    findings = []
    last_bars = {name: status.last_bar for name, status in statuses.items() if status.unknown}
    if unknown := sorted(name for name, last_bar in last_bars.items() if not last_bar or last_bar < wanted.through):
        detail = f"The vendor no longer knows {some_of(unknown)}. Without delisted stocks, returns look too good."
        findings.append(Finding("delisted", "doubtful", detail))
    if late := sorted(name for name, status in statuses.items() if wanted.is_late(status)):
        detail = f"No bar on {wanted.through:%Y-%m-%d} for {some_of(late)}: suspended, or not yet published."
        findings.append(Finding("late", "doubtful", detail, date=wanted.through))
    return findings


def _warn(findings: Iterable[Finding]) -> None:
    for finding in findings:
        log.warning(finding.detail)


def _count_member_days(store: Store, universe: _Universe, since: pd.Timestamp) -> tuple[int, int]:
    """How many there are from `since` on, and how many of them have no bar."""
    if universe.members is None:
        return 0, 0
    wanted = universe.wanted
    days = calendar.sessions(store.market, since, wanted.through)
    member, _ = member_days(universe.members, days, pd.Index(wanted.symbols))
    bars = store.bars(wanted.symbols, since, wanted.through)
    session = days.get_indexer(pd.Index(bars["date"]))
    priced = member[session, bars["symbol"].cat.codes] & (session >= 0)
    return int(member.sum()), int(member.sum() - np.count_nonzero(priced))

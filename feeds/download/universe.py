"""Which stocks a period needs: an index's members, the user's own list, or all that the store holds."""

from dataclasses import dataclass, field
from typing import NoReturn

import pandas as pd

from ...support.errors import InputError
from .. import calendar
from ..findings import Finding
from ..markets.built_in import MARKETS
from . import lists, members
from .published_index import refresh_index
from .store import Store
from .vendor import DownloadError
from .wanted import RECENT, Wanted


@dataclass(frozen=True)
class Universe:
    wanted: Wanted
    spells: pd.DataFrame  # symbol, start, end, name: those that touch the period
    columns: tuple[str, ...] = ()  # those of `spells` that a list of members gave; none without a list
    is_dated: bool = False
    is_the_index: bool = False
    findings: list[Finding] = field(default_factory=list)


def named_stocks(store: Store, symbols: list[str], through: pd.Timestamp, *, listed: bool) -> Universe:
    """Stocks that are in no list of members. `listed` says that they are thought to trade today."""
    wanted = Wanted(store.market, symbols, through, set(symbols) if listed else ())
    return Universe(wanted, _all_columns(pd.DataFrame({"symbol": symbols})))


def find_universe(
    store: Store, first: pd.Timestamp, through: pd.Timestamp, own: pd.DataFrame | None, *, offline: bool
) -> Universe:
    """Everyone who was a member from `first` to `through`, by the user's `own` spells or else the market's lists."""
    market = store.market
    findings = [] if offline else _refresh_lists(store, through, needs_members=own is None)
    if own is None and not (market.member_history or market.members_today):
        return _all_stored(store, through, findings)
    spells, is_dated = own, own is not None and "end" in own
    if spells is None:
        spells, dated_from = members.index_members(store) or _no_members(store, findings)
        is_dated = dated_from is None or first >= dated_from
        if not is_dated:
            detail = (
                f"Only today's members are known: those of {dated_from:%Y-%m-%d} stand in for every earlier day, "
                "so results have survivorship bias. Give --members for dated membership."
            )
            findings.append(Finding("survivorship", "doubtful", detail))
    columns = tuple(name for name in ("symbol", "start", "end") if name in spells)
    spells = members.under_todays_tickers(store, _all_columns(spells))
    listed = set(spells["symbol"][spells["end"].isna()])
    spells = spells[~(spells["start"] > through) & ~(spells["end"] <= first)]
    if spells.empty:
        raise InputError(f"No stock was a member from {first:%Y-%m-%d} to {through:%Y-%m-%d}. Check --members.")
    wanted = Wanted(market, sorted(set(spells["symbol"])), through, listed)
    return Universe(wanted, spells, columns, is_dated, own is None, findings)


def refresh_extras(store: Store, through: pd.Timestamp) -> list[Finding]:
    """Download the published index and the sectors. Only reports need them, so a failure is no more than a note."""
    problems = [refresh_index(store, through)]
    if store.market.symbols == "a-shares":
        problems.append(lists.refresh(store, lists.A_SHARE_SECTORS, through))
    return [Finding("list_failed", "note", problem) for problem in problems if problem]


def _refresh_lists(store: Store, through: pd.Timestamp, *, needs_members: bool) -> list[Finding]:
    market = store.market
    is_recent = through > calendar.current_time().tz_localize(None) - RECENT
    needed = {
        lists.HISTORY: needs_members and market.member_history,
        lists.TODAY: needs_members and market.members_today,
        lists.TICKER_EVENTS: market.renames,
        lists.ST: market.symbols == "a-shares" and is_recent,  # today's ST list says nothing about the past
    }
    problems = [lists.refresh(store, public, through) for public, is_needed in needed.items() if is_needed]
    findings = [Finding("list_failed", "doubtful", problem) for problem in problems if problem]
    has_sectors = market.members_today and market.symbols != "a-shares"
    if has_sectors and not needs_members and (problem := lists.refresh(store, lists.TODAY, through)):
        findings.append(Finding("list_failed", "note", problem))
    return findings


def _all_stored(store: Store, through: pd.Timestamp, findings: list[Finding]) -> Universe:
    symbols = store.symbols()
    if not symbols:
        indices = ", ".join(name for name, market in MARKETS.items() if market.member_history)
        raise InputError(
            f"There are no stocks to work on. Give --market ({indices}), --members or --prices, "
            "or name some in `clusterpick data fetch AAPL MSFT ...`."
        )
    universe = named_stocks(store, symbols, through, listed=False)
    universe.findings.extend(findings)
    return universe


def _all_columns(spells: pd.DataFrame) -> pd.DataFrame:
    spells = spells.reindex(columns=["symbol", "start", "end", "name"]).reset_index(drop=True)
    days = {name: pd.to_datetime(spells[name]).dt.as_unit("ns") for name in ("start", "end")}
    return spells.assign(**days, name=spells["name"].astype(object).fillna(""))


def _no_members(store: Store, findings: list[Finding]) -> NoReturn:
    problems = " ".join(finding.detail for finding in findings)
    cause = problems or f"{store.folder} has no member list, and --offline forbids a download."
    raise DownloadError(f"{cause} Run `clusterpick data fetch --market {store.market.name}` later, or give --members.")

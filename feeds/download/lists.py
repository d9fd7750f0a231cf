"""Public lists of members, renamed tickers, sectors and ST stocks. The store keeps a dated copy of each version."""

import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta

import pandas as pd

from ..markets.built_in import CSI300
from ..markets.record import Market
from ..symbols import normalise_symbol
from .shenwan import shenwan_sectors
from .store import Store
from .vendor import DownloadError, ReplyError, ask, ask_once, by_deadline, from_library, get_text
from .wanted import latest_session


@dataclass(frozen=True)
class PublicList:
    name: str  # of its file in the store
    title: str
    download: Callable[[Market], pd.DataFrame]
    least_kept: float = 0.9  # a copy with a smaller share of the last one's rows was cut short
    fresh_for: timedelta = timedelta(0)  # after the session that it was asked for
    retried: bool = True  # False where akshare tries again itself, or the list is not worth a wait
    older_name: str | None = None  # a file that stands in until this one has been downloaded


def refresh(store: Store, public: PublicList, through: pd.Timestamp) -> str | None:
    """Download the list unless it was asked for since `through` closed. Returns what went wrong, if anything."""

    def is_fresh() -> bool:
        saved = store.copies(public.name)
        return saved is not None and saved[1] + public.fresh_for >= through

    if is_fresh():
        return None
    with store.writing():
        try:
            if not is_fresh():
                request = ask if public.retried else ask_once
                _add_copy(store, public, request(lambda: public.download(store.market)))
        except DownloadError as error:
            saved = _saved(store, public)
            fallback = f" The copy of {saved[1]:%Y-%m-%d} is used." if saved else ""
            return f"Could not download the {public.title}: {error}.{fallback}"
    return None


def all_copies(store: Store, public: PublicList) -> pd.DataFrame | None:
    """Every version of the list. The column `fetched` holds the session from whose close each applies."""
    saved = _saved(store, public)
    return None if saved is None else saved[0]


def latest_copy(store: Store, public: PublicList) -> pd.DataFrame | None:
    copies = all_copies(store, public)
    return None if copies is None else _latest(copies)


def _saved(store: Store, public: PublicList) -> tuple[pd.DataFrame, pd.Timestamp] | None:
    saved = store.copies(public.name)
    return store.copies(public.older_name) if saved is None and public.older_name else saved


def _add_copy(store: Store, public: PublicList, table: pd.DataFrame) -> None:
    # A copy counts from the last close, since the orders that follow from that close are still to be placed.
    session = latest_session(store.market).as_unit("ns")
    table = table.drop_duplicates().sort_values(list(table.columns), ignore_index=True)
    copies = table.assign(fetched=session)
    if saved := store.copies(public.name):
        earlier, latest = saved[0], _latest(saved[0])
        if len(table) < public.least_kept * len(latest):
            raise ReplyError(f"it has {len(table)} rows, and had {len(latest)}")
        unchanged = latest.to_csv(index=False) == table.to_csv(index=False)
        copies = earlier if unchanged else pd.concat([earlier[earlier["fetched"] < session], copies])
    store.save_copies(public.name, copies, session)


def _latest(copies: pd.DataFrame) -> pd.DataFrame:
    latest: pd.DataFrame = copies[copies["fetched"] == copies["fetched"].max()]
    return latest.drop(columns="fetched")


def _member_history(market: Market) -> pd.DataFrame:
    """symbol, start, end, name. A blank start is an unknown one, so the stock counts from the first day."""
    table = _read_csv(market.member_history)
    days = {"start": _days(table["opt-in"]), "end": _days(table["opt-out"])}
    spells = _symbols(table["symbol"], market).assign(**days, name=table.get("name", ""))
    return spells[~(spells["end"] <= spells["start"])]


def _ticker_events(market: Market) -> pd.DataFrame:
    """date, symbol, new_symbol: each change of ticker, and with an empty `new_symbol` each delisting."""
    table = _read_csv(market.renames)
    table = table[table["event_type"].isin(["ticker_change", "delisting"])].reset_index(drop=True)
    renamed_to = table["new_symbol"].where(table["event_type"] == "ticker_change", "")
    new_symbols = [symbol and normalise_symbol(symbol, market) for symbol in renamed_to]
    return _symbols(table["old_symbol"], market).assign(date=_days(table["event_date"]), new_symbol=new_symbols)


def _members_today(market: Market) -> pd.DataFrame:
    """symbol, and sector where the list has one."""
    address = str(market.members_today)
    if address.startswith("csindex:"):
        request = from_library("akshare", "index_stock_cons_csindex")
        return _symbols(by_deadline(lambda: request(address.removeprefix("csindex:")))["成分券代码"], market)
    tables = pd.read_html(io.StringIO(get_text(address)), flavor="lxml", keep_default_na=False)
    table = next(table for table in tables if {"Symbol", "Ticker"} & set(table.columns))
    members = _symbols(table["Symbol" if "Symbol" in table else "Ticker"].astype(str), market)
    sectors = table.filter(regex=r"^(GICS Sector|ICB Industry|Sector)")
    return members if sectors.columns.empty else members.assign(sector=sectors.iloc[:, 0].astype(str))


def _st_today(market: Market) -> pd.DataFrame:
    return _symbols(by_deadline(from_library("akshare", "stock_zh_a_st_em"))["代码"], market)


def _a_share_sectors(market: Market) -> pd.DataFrame:
    sectors = shenwan_sectors()
    return _symbols(sectors.index, CSI300).assign(sector=sectors.to_numpy())


def _read_csv(address: str | None) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(get_text(str(address))), dtype=str, keep_default_na=False)


def _days(texts: pd.Series) -> pd.Series:
    return pd.to_datetime(texts, format="%Y-%m-%d").dt.as_unit("ns")


def _symbols(texts: Iterable[str], market: Market) -> pd.DataFrame:
    table = pd.DataFrame({"symbol": [normalise_symbol(text, market) for text in texts]})
    if table.empty or not table["symbol"].str.fullmatch(r"[A-Z0-9][A-Z0-9.-]{0,19}").all():
        raise ValueError("not a list of symbols")
    return table


HISTORY = PublicList("members-history", "dated member list", _member_history, older_name="members-dated")
TODAY = PublicList("members-today", "list of today's members", _members_today)
TICKER_EVENTS = PublicList("ticker-events", "list of renamed tickers", _ticker_events)
ST = PublicList("st", "ST list", _st_today, least_kept=0.3, retried=False)
A_SHARE_SECTORS = PublicList("sectors", "sectors", _a_share_sectors, fresh_for=timedelta(days=30), retried=False)

"""Who was in an index and when, and who is under special treatment (ST), from dated copies of public lists."""

import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...support.arrays import Flags
from .. import calendar
from ..settings import Market
from ..symbols import normalise_symbol
from .store import Store
from .update import settled_session
from .vendor import ReplyError, ask, ask_once, by_deadline, get_text

SP500_HISTORY = "https://raw.githubusercontent.com/fja05680/sp500/master/sp500_ticker_start_end.csv"
SP500_TODAY = "https://en.wikipedia.org/wiki/List_of_S%26P_500_companies"
CSI300_HISTORY = "https://raw.githubusercontent.com/unliftedq/index-constitution/HEAD/history/csi300.csv"


@dataclass(frozen=True)
class PublicList:
    name: str  # of its file in the store
    title: str
    download: Callable[[], pd.DataFrame]
    least_kept: float = 0.9  # a copy with a smaller share of the last one's rows was cut short


def _spells(url: str, market: Market, columns: list[str]) -> pd.DataFrame:
    table = pd.read_csv(io.StringIO(get_text(url)), dtype=str, keep_default_na=False)
    symbol, start, end = (table[name] for name in columns)
    days = {
        name: pd.to_datetime(text, format="%Y-%m-%d").dt.as_unit("ns")
        for name, text in [("start", start), ("end", end)]
    }
    return _symbols(symbol, market).assign(**days).dropna(subset="start")


def _symbols(texts: Iterable[str], market: Market) -> pd.DataFrame:
    table = pd.DataFrame({"symbol": [normalise_symbol(text, market) for text in texts]})
    if table.empty or not table["symbol"].str.fullmatch(r"[A-Z0-9][A-Z0-9.-]{0,19}").all():
        raise ValueError("not a list of symbols")
    return table


def _sp500_today() -> pd.DataFrame:
    page = io.StringIO(get_text(SP500_TODAY))
    return _symbols(pd.read_html(page, match="Symbol", flavor="lxml", keep_default_na=False)[0]["Symbol"], "sp500")


def _csi300_today() -> pd.DataFrame:
    import akshare

    return _symbols(by_deadline(lambda: akshare.index_stock_cons_csindex("000300"))["成分券代码"], "csi300")


def _st_today() -> pd.DataFrame:
    import akshare

    return _symbols(by_deadline(akshare.stock_zh_a_st_em)["代码"], "csi300")


def _dated(url: str, market: Market, *columns: str) -> PublicList:
    return PublicList("members-dated", "dated member list", lambda: ask(lambda: _spells(url, market, list(columns))))


DATED = {
    "sp500": _dated(SP500_HISTORY, "sp500", "ticker", "start_date", "end_date"),
    "csi300": _dated(CSI300_HISTORY, "csi300", "symbol", "opt-in", "opt-out"),
}
TODAY = {
    "sp500": PublicList("members-today", "list of today's members", lambda: ask(_sp500_today)),
    "csi300": PublicList("members-today", "list of today's members", lambda: ask(_csi300_today)),
}
ST = PublicList("st", "ST list", lambda: ask_once(_st_today), least_kept=0.3)  # akshare tries three times itself


def refresh(store: Store, public: PublicList, through: pd.Timestamp) -> str | None:
    """Download the list unless it was asked for since `through` closed. Returns what went wrong, if anything."""

    def is_fresh() -> bool:
        saved = store.copies(public.name)
        return saved is not None and saved[1] >= through

    if is_fresh():
        return None
    with store.writing():
        try:
            if not is_fresh():
                _add_copy(store, public, public.download())
        except ReplyError as error:
            saved = store.copies(public.name)
            fallback = f" The copy of {saved[1]:%Y-%m-%d} is used." if saved else ""
            return f"Could not download the {public.title}: {error}.{fallback}"
    return None


def _add_copy(store: Store, public: PublicList, table: pd.DataFrame) -> None:
    today = calendar.local_date(store.market, calendar.current_time()).as_unit("ns")
    table = table.drop_duplicates().sort_values(list(table.columns), ignore_index=True)
    copies = table.assign(fetched=today)
    if saved := store.copies(public.name):
        earlier, latest = saved[0], _latest(saved[0])
        if len(table) < public.least_kept * len(latest):
            raise ReplyError(f"it has {len(table)} rows, and had {len(latest)}")
        unchanged = latest.to_csv(index=False) == table.to_csv(index=False)
        copies = earlier if unchanged else pd.concat([earlier[earlier["fetched"] < today], copies])
    store.save_copies(public.name, copies, settled_session(store.market))


def _latest(copies: pd.DataFrame) -> pd.DataFrame:
    latest: pd.DataFrame = copies[copies["fetched"] == copies["fetched"].max()]
    return latest.drop(columns="fetched")


def index_members(store: Store) -> tuple[pd.DataFrame, pd.Timestamp | None] | None:
    """Spells of membership (symbol, start, end), and the day before which they are a guess, if there is one.

    The dated list lags the index, so each later copy of today's members takes over on the day it was fetched. Without
    a dated list, the first copy stands in for all earlier days.
    """
    dated, today = (store.copies(lists[store.market].name) for lists in (DATED, TODAY))
    versions = today[0].groupby("fetched") if today else ()
    copies = [(copy["fetched"].iloc[0], set(copy["symbol"])) for _, copy in versions]
    if dated:
        spells = _latest(dated[0])
        known_from, last_change = None, spells[["start", "end"]].max().max()
        copies = [(day, symbols) for day, symbols in copies if day > last_change]
    elif copies:
        known_from = copies[0][0]
        spells = pd.DataFrame({"symbol": sorted(copies[0][1]), "start": pd.NaT, "end": pd.NaT})
    else:
        return None
    for day, symbols in copies:
        is_open = spells["end"].isna()
        joined = pd.DataFrame({"symbol": sorted(symbols - set(spells["symbol"][is_open])), "start": day, "end": pd.NaT})
        spells = spells.assign(end=spells["end"].mask(is_open & ~spells["symbol"].isin(symbols), day))
        spells = pd.concat([spells, joined], ignore_index=True) if len(joined) else spells
    return spells, known_from


def st_flags(store: Store, bars: pd.DataFrame) -> Flags:
    """For each bar, whether the stock was on the latest ST list fetched by that day."""
    saved = store.copies(ST.name)
    if saved is None:
        return np.zeros(len(bars), bool)
    copies, symbols = saved[0], bars["symbol"].cat
    days, copy = np.unique(copies["fetched"].to_numpy(), return_inverse=True)
    # Row 0 is the time before the first copy, and the last column takes the stocks that have no bars.
    listed = np.zeros((len(days) + 1, len(symbols.categories) + 1), bool)
    listed[copy + 1, symbols.categories.get_indexer(pd.Index(copies["symbol"]))] = True
    flags: Flags = listed[np.searchsorted(days, bars["date"].to_numpy(), side="right"), symbols.codes.to_numpy()]
    return flags

"""The closes of a market's published index, which reports show beside the books."""

from pathlib import Path

import pandas as pd

from ..markets.built_in import MarketLike
from . import vendor
from .sources import source_for
from .store import Store
from .vendor import DownloadError, ReplyError
from .wanted import latest_session

_FILE = "index"


def stored_index(market: MarketLike, store: Path | str | None = None) -> pd.Series | None:
    """The closes by date, under the market's title, if they were downloaded with its prices. It makes no request."""
    saved = Store(market, store)
    copy = saved.copies(_FILE)
    return None if copy is None else copy[0].set_index("date")["close"].rename(saved.market.title)


def refresh_index(store: Store, through: pd.Timestamp) -> str | None:
    """Download the index unless the store has it up to `through`. Returns what went wrong, if anything."""
    symbol, saved = store.market.index_symbol, store.copies(_FILE)
    if symbol is None or (saved is not None and saved[1] >= through):
        return None
    try:
        closes = vendor.ask_once(lambda: _closes(store, symbol))
        if saved is not None and closes.index[0] > saved[0]["date"].iloc[0]:
            raise ReplyError("it begins later than the stored copy")
    except DownloadError as error:
        return f"Could not download the index {symbol}: {error}."
    with store.writing():
        store.save_copies(_FILE, pd.DataFrame({"date": closes.index, "close": closes.to_numpy()}), closes.index[-1])
    return None


def _closes(store: Store, symbol: str) -> pd.Series:
    source = source_for(store.market, symbol)
    closes = source.index(symbol) if source.index else source.bars(symbol, None).bars["close"]
    closes = closes[(closes > 0) & (closes.index <= latest_session(store.market))].sort_index()
    if closes.empty:
        raise ReplyError("no prices in the reply")
    return closes.set_axis(pd.DatetimeIndex(closes.index).as_unit("ns"))

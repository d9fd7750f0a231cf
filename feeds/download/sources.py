"""Which vendor serves a symbol. A vendor of the user's own is wrapped to look like the built-in ones."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from ..markets.record import Market, Vendor
from .history import Reply
from .own_vendor import own_bars
from .sina import sina_bars, sina_index
from .sina_quotes import Quote, closing_quotes
from .yahoo import yahoo_bars


@dataclass(frozen=True)
class Source:
    name: str
    bars: Callable[[str, pd.Timestamp | None], Reply]
    pause_seconds: float
    sure_symbol: str  # one that it knows whenever it works
    calendar: str | None  # on whose every session `sure_symbol` trades
    whole_histories: bool = False  # it cannot send the last few bars alone
    quotes: Callable[[Sequence[str], pd.Timestamp], dict[str, Quote]] | None = None
    index: Callable[[str], pd.Series] | None = None  # else `bars` serves an index too


YAHOO = Source("Yahoo", yahoo_bars, 0.5, "SPY", "XNYS")
SINA = Source(
    "Sina", sina_bars, 1.0, "600519.SH", "XSHG", whole_histories=True, quotes=closing_quotes, index=sina_index
)


def source_for(market: Market, symbol: str) -> Source:
    vendor = market.vendor
    if isinstance(vendor, Vendor):
        return Source(vendor.name, partial(own_bars, vendor), vendor.pause_seconds, vendor.sure_symbol, market.calendar)
    if vendor is None:
        return SINA if re.fullmatch(r"\d{6}\.(SH|SZ|BJ)", symbol) else YAHOO
    return {"yahoo": YAHOO, "sina": SINA}[vendor]

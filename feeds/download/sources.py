"""Which vendor serves a symbol. A vendor of the user's own is wrapped to look like the built-in ones."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ..markets.record import Market, Vendor
from .history import COLUMNS, Reply, total_return_factor
from .sina import sina_bars, sina_index
from .sina_quotes import Quote, closing_quotes
from .vendor import DownloadError, NotKnownError, ReplyError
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
        return Source(
            vendor.name, partial(_own_bars, vendor), vendor.pause_seconds, vendor.sure_symbol, market.calendar
        )
    if vendor is None:
        return SINA if re.fullmatch(r"\d{6}\.(SH|SZ|BJ)", symbol) else YAHOO
    return {"yahoo": YAHOO, "sina": SINA}[vendor]


def _own_bars(vendor: Vendor, symbol: str, since: pd.Timestamp | None) -> Reply:
    if vendor.bars is None:
        raise DownloadError(
            f"The vendor {vendor.name} was a Python function, which no file holds. "
            "Pass the Market from Python again, or use --offline or --prices."
        )
    try:
        table = vendor.bars(symbol, since)
    except (DownloadError, OSError):  # an OSError is an outage, and is tried again
        raise
    except Exception as error:
        raise ReplyError(f"{vendor.name} raised {type(error).__name__}") from error
    if isinstance(table, pd.DataFrame) and table.empty:
        raise NotKnownError("not found")
    is_dated = isinstance(table, pd.DataFrame) and isinstance(table.index, pd.DatetimeIndex) and table.index.is_unique
    if not is_dated or "close" not in table or not set(table.columns) <= set(COLUMNS) - {"factor"}:
        raise DownloadError(
            f"The vendor {vendor.name} must return a DataFrame with one row for each date in its index, the column "
            "close, and no others but open, high, low, volume, split and dividend."
        )
    days = table.index.tz_localize(None).normalize().as_unit("ns")
    bars = table.set_axis(days).sort_index().reindex(columns=list(COLUMNS)).astype(np.float64)
    bars = bars[bars["close"] > 0].fillna({"split": 1.0, "dividend": 0.0}).replace({"split": {0.0: 1.0}})
    return Reply(bars.assign(factor=total_return_factor(bars)))

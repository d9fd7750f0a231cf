"""Daily bars from Yahoo through yfinance, turned back into the prices and shares that were traded."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ...support.arrays import Floats
from .history import PRICES, total_return_factor
from .vendor import TIMEOUT_SECONDS, EmptyReplyError, NotKnownError, OutageError, check_status

EARLIEST = pd.Timestamp("1990-01-01")
_ADJUSTMENT_NOISE = 1e-4


def yahoo_bars(symbol: str, since: pd.Timestamp | None) -> pd.DataFrame:
    """The bars from `since` on, or all of them. A day that Yahoo lists without prices has no close."""
    from yfinance.scrapers.history import PriceHistory

    client = _CheckedClient()
    # `Ticker` would first ask for the time zone, and reports any failure of that as a delisting.
    source = PriceHistory(client, re.sub(r"^([A-Z]+)\.([A-CK])$", r"\1-\2", symbol), "UTC")
    try:
        # No end: the prices reflect every split up to today, and only a reply that runs to today lists them all.
        history = source.history(start=since or EARLIEST, auto_adjust=False, keepna=True, timeout=TIMEOUT_SECONDS)
    finally:
        if client.failure:  # by default yfinance logs it and returns an empty table
            raise client.failure
    if history.empty:
        raise ValueError("yfinance could not read the reply")
    return as_traded(history)


def as_traded(history: pd.DataFrame) -> pd.DataFrame:
    """Undo the split adjustment in a yfinance history, and work out the total-return factor from its events."""
    history = history.rename(columns=str.lower).set_axis(pd.DatetimeIndex(history.index).tz_localize(None))
    priced = ((history["close"] > 0) & np.isfinite(history["close"])).to_numpy()
    if not priced.any():
        raise EmptyReplyError("no prices in the reply")
    quoted = history[priced]
    # An event on a day without prices counts at the next bar; the last group holds those after the last bar.
    events = history.groupby(np.cumsum(priced) - priced)
    splits = history["stock splits"].replace(0, 1.0).groupby(events.ngroup()).prod().to_numpy()
    splits = np.append(splits, 1.0)[: len(quoted) + 1]
    later_splits = np.cumprod(_applied(splits, quoted["close"].to_numpy())[::-1])[::-1][1:]

    bars: pd.DataFrame = (
        quoted[list(PRICES)].where(lambda prices: prices > 0).mul(later_splits, axis=0).apply(_without_noise)
    )
    bars["volume"] = (quoted["volume"] / later_splits).round()
    bars["split"] = splits[:-1]
    listed = events["dividends"].sum().to_numpy()[: len(quoted)]
    dividend = (np.where(listed > 0, listed, _unlisted_payouts(quoted)) * later_splits).round(6)
    bars["dividend"] = np.where(dividend * bars["split"] >= bars["close"].shift(), 0.0, dividend)
    bars["factor"] = total_return_factor(bars)
    return bars.reindex(history.index)


def _applied(splits: Floats, close: Floats) -> Floats:
    """Each split, or 1 where the quoted close moves by its ratio: Yahoo sometimes lists one and fails to apply it."""
    move = np.log(np.concatenate([[1.0], close[1:] / close[:-1], [1.0]]))
    size = np.log(splits)
    return np.where((np.abs(size) > np.log(1.4)) & (np.abs(move + size) < np.abs(size) / 4), 1.0, splits)


def _unlisted_payouts(quoted: pd.DataFrame) -> Floats:
    """Cash that only the adjusted close shows, such as a fund's capital gains."""
    adjustment = (quoted["adj close"] / quoted["close"]).where(lambda ratio: ratio > 0)
    share = 1 - adjustment.shift() / adjustment
    return np.where(share > _ADJUSTMENT_NOISE, share * quoted["close"].shift(), 0.0)


def _without_noise(prices: pd.Series) -> pd.Series:
    """Six digits, or cents if that is more: Yahoo keeps single-precision numbers."""
    scale = 10.0 ** np.maximum(2, 5 - np.floor(np.log10(prices)))
    return prices.mul(scale).round().div(scale)


class _CheckedClient:
    """yfinance's own client, with its cookies and proxy, which here also notes why a request failed."""

    failure: Exception | None = None

    def get(self, **request: Any) -> Any:
        from yfinance.data import YfData
        from yfinance.exceptions import YFRateLimitError

        try:
            return _checked(YfData().get(**request))
        except YFRateLimitError:
            self.failure = OutageError("refused (HTTP 429)")
        except Exception as error:
            self.failure = error
        raise YFRateLimitError  # the one error that yfinance passes on in silence, whatever its settings

    cache_get = get  # its memo would keep error pages too


def _checked(reply: Any) -> Any:
    if reply.status_code == 404 and re.search(r'"code":\s*"Not Found"', reply.text):
        raise NotKnownError("not found (HTTP 404)")
    if reply.status_code == 400 and "Data doesn't exist" in reply.text:
        raise EmptyReplyError("no prices in the reply")
    check_status(reply.status_code)
    if not reply.json()["chart"]["result"][0]["indicators"]["quote"][0]:
        raise EmptyReplyError("no prices in the reply")
    return reply

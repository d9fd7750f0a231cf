"""Daily bars from Yahoo through yfinance, turned back into the prices and shares that were traded."""

import itertools
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from ...support.arrays import Floats
from ..quality.splits import is_large_split, shows_split
from .history import PRICES, Reply, total_return_factor
from .vendor import (
    TIMEOUT_SECONDS,
    EmptyReplyError,
    NotKnownError,
    OutageError,
    ReplyError,
    from_library,
    library_changed,
)

EARLIEST = pd.Timestamp("1990-01-01")
_ADJUSTMENT_NOISE = 1e-4
_COLUMNS = {"Open", "High", "Low", "Close", "Adj Close", "Volume", "Dividends", "Stock Splits"}
_calls = itertools.count()


def yahoo_bars(symbol: str, since: pd.Timestamp | None) -> Reply:
    """The bars from `since` on, or all of them."""
    ticker = from_library("yfinance", "Ticker")(re.sub(r"^([A-Z]+)\.([A-CK])$", r"\1-\2", symbol))
    with _explaining_failures():
        history = _history(ticker, since or EARLIEST)
        about = ticker.get_history_metadata()
    if missing := sorted(_COLUMNS.difference(history.columns)):
        raise library_changed("yfinance", f"gives no column {missing[0]!r}")
    return Reply(as_traded(history), str(about.get("longName") or about.get("shortName") or ""))


def _history(ticker: Any, since: pd.Timestamp) -> pd.DataFrame:
    # yfinance remembers its time-zone lookups by their arguments, error pages too. A new timeout makes it ask again.
    timeout = TIMEOUT_SECONDS + next(_calls) * 1e-6
    try:
        # No end: the prices reflect every split up to today, and only a reply that runs to today lists them all.
        history: pd.DataFrame = ticker.history(start=since, auto_adjust=False, keepna=True, timeout=timeout)
    except from_library("yfinance.exceptions", "YFTzMissingError"):
        # That stands for any error in the lookup. A request for a period needs no time zone, and gives Yahoo's reason.
        ticker.history(period="5d", timeout=timeout)
        raise OutageError("no time zone in the reply") from None
    return history


@contextmanager
def _explaining_failures() -> Iterator[None]:
    """Make yfinance raise its errors, where by default it logs them and returns no rows, and tell them apart."""
    debug = from_library("yfinance", "config").debug
    rate_limit, no_prices, outage = (
        from_library("yfinance.exceptions", name)
        for name in ("YFRateLimitError", "YFPricesMissingError", "YFDataException")
    )
    was_hiding, debug.hide_exceptions = debug.hide_exceptions, False
    try:
        yield
    except rate_limit:
        raise OutageError("refused (HTTP 429)") from None
    except no_prices as error:
        raise _without_prices(str(error)) from None
    except outage, json.JSONDecodeError:
        raise OutageError("an error page in place of prices") from None
    except (LookupError, AttributeError, TypeError) as error:
        raise ReplyError(
            f"yfinance {version('yfinance')} could not read the reply ({type(error).__name__}); "
            "if that lasts, run `pip install --upgrade yfinance`"
        ) from error
    finally:
        debug.hide_exceptions = was_hiding


def _without_prices(reason: str) -> ReplyError:
    if "No data found" in reason:
        return NotKnownError("not found")
    if "no price data found" in reason or "Data doesn't exist" in reason:
        return EmptyReplyError("no prices in the reply")
    return OutageError(f"refused ({reason.partition(': ')[2][:80]})")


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
    bars["dividend"] = bars["dividend"].mask(repeats_a_spin_off(bars, bars["close"].shift()), 0.0)
    bars["factor"] = total_return_factor(bars)
    return bars.reindex(history.index)


def repeats_a_spin_off(bars: pd.DataFrame, previous_close: pd.Series) -> pd.Series:
    """Where a dividend is the day's split over again: Yahoo lists a spin-off as an odd split, and at times as both.

    Such a dividend is worth about as much as the split's new shares, and the price did not fall by it as well.
    """
    after_split = previous_close / bars["split"]
    new_shares_worth = previous_close - after_split
    is_as_large = (bars["split"] > 1) & (bars["dividend"] > new_shares_worth / 2 / bars["split"])
    return is_as_large & (bars["close"] > after_split - bars["dividend"] / 2)


def _applied(splits: Floats, close: Floats) -> Floats:
    """Each split, or 1 where the quoted close moves by its ratio: Yahoo sometimes lists one and fails to apply it."""
    move = np.concatenate([[1.0], close[1:] / close[:-1], [1.0]])
    return np.where(is_large_split(splits) & shows_split(move, splits), 1.0, splits)


def _unlisted_payouts(quoted: pd.DataFrame) -> Floats:
    """Cash that only the adjusted close shows, such as a fund's capital gains."""
    adjustment = (quoted["adj close"] / quoted["close"]).where(lambda ratio: ratio > 0)
    share = 1 - adjustment.shift() / adjustment
    return np.where(share > _ADJUSTMENT_NOISE, share * quoted["close"].shift(), 0.0)


def _without_noise(prices: pd.Series) -> pd.Series:
    """Six digits, or cents if that is more: Yahoo keeps single-precision numbers."""
    scale = 10.0 ** np.maximum(2, 5 - np.floor(np.log10(prices)))
    return prices.mul(scale).round().div(scale)

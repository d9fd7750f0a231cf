"""Bars from a `Vendor` of the user's own, checked before they reach the store."""

import logging

import numpy as np
import pandas as pd

from ..markets.record import Vendor
from ..quality.splits import is_large_split, shows_split
from .history import COLUMNS, Reply, total_return_factor
from .vendor import DownloadError, NotKnownError, ReplyError

log = logging.getLogger(__name__)


def own_bars(vendor: Vendor, symbol: str, since: pd.Timestamp | None) -> Reply:
    """The bars from `since` on, or all of them."""
    bars = _as_history(vendor, _call(vendor, symbol, since))
    bars = _with_events_on_priced_days(bars)
    _refuse_impossible_events(bars)
    bars = _without_splits_already_applied(bars, f"{vendor.name}'s closes of {symbol}")
    return Reply(bars.assign(factor=total_return_factor(bars)))


def _call(vendor: Vendor, symbol: str, since: pd.Timestamp | None) -> object:
    if vendor.bars is None:
        raise DownloadError(
            f"The vendor {vendor.name} was a Python function, which no file holds. "
            "Pass the Market from Python again, or use --offline or --prices."
        )
    try:
        return vendor.bars(symbol, since)
    except DownloadError, OSError:  # an OSError is an outage, and is tried again
        raise
    except Exception as error:
        raise ReplyError(f"{vendor.name} raised {type(error).__name__}") from error


def _as_history(vendor: Vendor, table: object) -> pd.DataFrame:
    """The table with all the `COLUMNS`, by day. No split is 1, and no dividend is 0."""
    if isinstance(table, pd.DataFrame) and table.empty:
        raise NotKnownError("not found")
    misshapen = DownloadError(
        f"The vendor {vendor.name} must return a DataFrame with a DatetimeIndex, one row for each day, the column "
        "close, and no others but open, high, low, volume, split and dividend."
    )
    if not isinstance(table, pd.DataFrame) or not isinstance(table.index, pd.DatetimeIndex):
        raise misshapen
    days = table.index.tz_localize(None).normalize().as_unit("ns")
    has_right_columns = "close" in table and set(table.columns) <= set(COLUMNS) - {"factor"}
    if not days.is_unique or days.hasnans or not has_right_columns:
        raise misshapen
    bars = table.set_axis(days).sort_index().reindex(columns=list(COLUMNS)).astype(np.float64)
    return bars.fillna({"split": 1.0, "dividend": 0.0}).replace({"split": {0.0: 1.0}})


def _with_events_on_priced_days(bars: pd.DataFrame) -> pd.DataFrame:
    """Only the days that have a close. A split or dividend on another day counts at the next of them."""
    is_priced = (bars["close"] > 0) & np.isfinite(bars["close"])
    next_priced = is_priced.cumsum() - is_priced
    shares = bars["split"].groupby(next_priced).cumprod()  # for each share at the last close
    cash = (bars["dividend"] * shares).groupby(next_priced).cumsum()
    priced: pd.DataFrame = bars.assign(split=shares, dividend=cash / shares)[is_priced]
    return priced


def _refuse_impossible_events(bars: pd.DataFrame) -> None:
    """One of them would spoil every later total return, and an update reads only the last few days again."""
    is_possible = (bars["split"] > 0) & np.isfinite(bars["split"]) & (bars["dividend"] >= 0)
    takes_the_whole_price = bars["dividend"] * bars["split"] >= bars["close"].shift()
    days = bars.index[~is_possible | takes_the_whole_price]
    if len(days):
        raise ReplyError(f"its split or dividend of {days[0]:%Y-%m-%d} is negative, or as large as the price")


def _without_splits_already_applied(bars: pd.DataFrame, closes_name: str) -> pd.DataFrame:
    """Closes that do not move by a large split allow for it already, and it must not count twice."""
    move = bars["close"] / bars["close"].shift()
    is_applied = move.notna() & is_large_split(bars["split"]) & ~shows_split(move, bars["split"])
    for day in bars.index[is_applied]:
        log.warning("%s already allow for the split of %s, so it is not applied again.", closes_name, day.date())
    return bars.assign(split=bars["split"].mask(is_applied, 1.0))

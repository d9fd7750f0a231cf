"""What each eligible stock earned over each holding period, without costs, lots or limits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

import numpy as np
import pandas as pd

from ..feeds.panel import Panel
from ..signals.ranking import Signal
from ..support.arrays import Floats, Integers
from ..support.errors import InputError
from .basket import Roster


@dataclass(frozen=True, eq=False)
class HoldingPeriod:
    """Stocks are in the signal's order. Entry is the next open, or the signal's own close if frictionless."""

    signal: Signal
    dates: pd.DatetimeIndex
    growth: Floats  # (sessions, stocks): what 1 put in at entry is worth at each close
    earned: Floats  # the return from entry to the next period's entry, or to the last close


def holding_returns(
    panel: Panel, signals: Sequence[Signal], frictionless: bool = False, end: date | str | None = None
) -> list[HoldingPeriod]:
    """A period for each signal that has a session after it by `end`. A stock without a bar is at its last price."""
    signals, rows, last = place_signals(panel, signals, end)

    prices = panel.last_adj_close
    entries = prices[rows] if frictionless else _opens(panel, np.array(rows) + 1)
    roster, periods = Roster(panel.symbols), []
    for signal, row, stop, entry, leaving in zip(
        signals, rows, [*rows[1:], last], entries, [*entries[1:], prices[last]], strict=True
    ):
        stocks = roster.locate(signal.symbols.tolist())
        price = entry[stocks]
        growth, earned = prices[row + 1 : stop + 1][:, stocks] / price, leaving[stocks] / price - 1
        unpriced = np.isnan(price).nonzero()[0]
        growth[:, unpriced], earned[unpriced] = 1, 0
        periods.append(HoldingPeriod(signal, panel.dates[row + 1 : stop + 1], growth, earned))
    return periods


def portfolio_returns(periods: Sequence[HoldingPeriod], weights: Iterable[Floats]) -> pd.Series:
    """Daily returns of holding each period's `weights` from its entry on. What they leave is cash."""
    value, values = 1.0, [np.ones(1)]
    for period, weight in zip(periods, weights, strict=True):
        values.append(value * (1 - weight.sum() + period.growth @ weight))
        value *= 1 + float(period.earned @ weight)
    dates = pd.DatetimeIndex(np.concatenate([period.dates.to_numpy() for period in periods]), name="date")
    return pd.Series(daily_returns(np.concatenate(values)), dates)


def equal_weight_returns(periods: Sequence[HoldingPeriod]) -> pd.Series:
    """The equal-weight index of the eligible stocks."""
    counts = [len(period.earned) for period in periods]
    return portfolio_returns(periods, [np.full(count, 1 / max(count, 1)) for count in counts])


def daily_returns(values: Floats) -> Floats:
    """Simple returns from one value to the next. An account with nothing left earns nothing."""
    values = np.where(np.minimum.accumulate(values) > 0, values, 0)
    return np.asarray(np.divide(values[1:], values[:-1], out=np.ones(len(values) - 1), where=values[:-1] > 0) - 1)


def place_signals(
    panel: Panel, signals: Sequence[Signal], end: date | str | None
) -> tuple[list[Signal], list[int], int]:
    """The signals that have a session after them by `end`, oldest first; their sessions' positions; and the last's."""
    last = len(panel.dates) - 1 if end is None else int(panel.dates.searchsorted(pd.Timestamp(end), side="right")) - 1
    signals = in_order(signals)
    as_of = pd.DatetimeIndex([signal.as_of for signal in signals])
    kept = int(as_of.searchsorted(panel.dates[last])) if last >= 0 else 0
    if not kept:
        raise InputError("No signal has a session after it to trade on. Choose a later end, or earlier signals.")
    rows = panel.dates.get_indexer(as_of[:kept])
    if (rows < 0).any():
        raise InputError(
            f"A signal is dated {as_of[:kept][rows < 0][0]:%Y-%m-%d}, which is not a session of the prices. "
            "Make the signals from the same prices."
        )
    return signals[:kept], rows.tolist(), last


def _opens(panel: Panel, rows: Integers) -> Floats:
    """Total-return prices at the open of each of `rows`; without an open, the last price at its close."""
    against_close = panel.open[rows] / panel.close[rows]
    return np.asarray(panel.last_adj_close[rows] * np.where(against_close > 0, against_close, 1))


def in_order(signals: Iterable[Signal]) -> list[Signal]:
    """Oldest first, and one for each date."""
    ordered = sorted(signals, key=lambda signal: signal.as_of)
    for earlier, later in pairwise(ordered):
        if earlier.as_of == later.as_of:
            raise InputError(f"Two signals are dated {later.as_of:%Y-%m-%d}. Give one for each rebalance.")
    return ordered

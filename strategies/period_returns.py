"""What each eligible stock earned over each holding period, without costs, lots or limits.

Prices are those that the books get. A stock that cannot be traded at a rebalance changes hands at its last good price,
and the difference to the first price that can be had is booked when that comes.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..feeds.panel import Panel
from ..feeds.quality.quotes import Fill
from ..signals.ranking import Signal, listed_signals
from ..support.arrays import Flags, Floats, Integers
from ..support.errors import InputError
from .basket import Roster


class LateGain(NamedTuple):
    """A difference that is booked when a stock can be traded again, for each 1 that was put into it at entry."""

    session: int  # counted from the period's first; it may lie beyond the period
    stock: int  # the position in the signal
    gain: float


@dataclass(frozen=True, eq=False)
class HoldingPeriod:
    """Stocks are in the signal's order. Entry is at the next session's fill, or the signal's close if frictionless."""

    signal: Signal
    days: NDArray[np.datetime64]  # the period's sessions
    growth: Floats  # (sessions, stocks): what 1 put in at entry is worth at each close
    earned: Floats  # the return from entry to the next period's entry, or to the last close, with the `late` gains
    late: tuple[LateGain, ...] = ()

    @cached_property
    def dates(self) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(self.days)

    @property
    def earned_on_time(self) -> Floats:
        """`earned`, as far as it is known at the next period's entry."""
        if not self.late:
            return self.earned
        earned = self.earned.copy()
        for _, stock, gain in self.late:
            earned[stock] -= gain
        return earned


class _Dealing(NamedTuple):
    """Every stock's total-return price at a rebalance."""

    row: int
    price: Floats
    is_provisional: Flags


# For each panel, the periods of the last schedule asked for. They are the same for every book and every score.
_LAST_PERIODS: WeakKeyDictionary[Panel, tuple[object, list[HoldingPeriod]]] = WeakKeyDictionary()


def holding_returns(
    panel: Panel,
    signals: Sequence[Signal] | pd.DataFrame,
    frictionless: bool = False,
    end: date | str | None = None,
    fill: Fill = "open",
) -> list[HoldingPeriod]:
    """A period for each signal that has a session after it by `end`, oldest first.

    Parameters
    ----------
    panel : The prices. Each signal's date must be one of its sessions.
    signals : From `make_signals`, or the table of ``signals.csv``.
    frictionless : Enter at each signal's own close, and leave a suspended stock at its last price for good.
    end : The last day; else the last session. Nothing after it is used.
    fill : Otherwise, whether to enter at the "open" or the "close" of the session after the signal.
    """
    signals, rows, last = place_signals(panel, listed_signals(signals), end)
    schedule = (rows, last, frictionless, fill, [signal.names for signal in signals])
    known_schedule, periods = _LAST_PERIODS.get(panel, (None, []))
    if schedule != known_schedule:
        periods = _work_out(panel, signals, rows, last, "close" if frictionless else fill, frictionless)
        _LAST_PERIODS[panel] = schedule, periods
    pairs = zip(signals, periods, strict=True)
    return [HoldingPeriod(signal, each.days, each.growth, each.earned, each.late) for signal, each in pairs]


def portfolio_returns(periods: Sequence[HoldingPeriod], weights: Iterable[Floats]) -> pd.Series:
    """Daily returns, by date, of holding each period's `weights` from its entry on. What they leave is idle cash.

    `weights` has an array for each period, in the order of its signal's stocks.
    """
    return returns_of_portfolios(periods, (weight[:, None] for weight in weights))[0].rename(None)


def returns_of_portfolios(periods: Sequence[HoldingPeriod], weights: Iterable[Floats]) -> pd.DataFrame:
    """As `portfolio_returns` for several at once. Each array is (stocks, portfolios), and each portfolio a column."""
    weights = list(weights)
    dates = pd.DatetimeIndex(np.concatenate([period.days for period in periods]), name="date")
    values = np.ones((len(dates) + 1, weights[0].shape[1]))
    booked_late = np.zeros(values.shape)
    at_entry, first = values[0].copy(), 0
    for period, weight in zip(periods, weights, strict=True):
        for session, stock, gain in period.late:
            if first + session < len(dates):
                booked_late[first + session] += at_entry * weight[stock] * gain
        stop = first + len(period.growth)
        late_cash = booked_late[first:stop].cumsum(0)
        values[first + 1 : stop + 1] = at_entry * (1 - weight.sum(0) + period.growth @ weight) + late_cash
        at_entry = at_entry * (1 + period.earned_on_time @ weight) + late_cash[-1]
        first = stop
    return pd.DataFrame(daily_returns(values), dates)


def equal_weight_returns(periods: Sequence[HoldingPeriod]) -> pd.Series:
    """The equal-weight index of the eligible stocks."""
    counts = [len(period.earned) for period in periods]
    return portfolio_returns(periods, [np.full(count, 1 / max(count, 1)) for count in counts])


def daily_returns(values: Floats) -> Floats:
    """Simple returns from one row of values to the next. An account with nothing left earns nothing."""
    values = np.where(np.minimum.accumulate(values) > 0, values, 0)
    return np.asarray(np.divide(values[1:], values[:-1], out=np.ones(values[1:].shape), where=values[:-1] > 0) - 1)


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


def in_order(signals: Iterable[Signal]) -> list[Signal]:
    """Oldest first, and one for each date."""
    ordered = sorted(signals, key=lambda signal: signal.as_of)
    for earlier, later in pairwise(ordered):
        if earlier.as_of == later.as_of:
            raise InputError(f"Two signals are dated {later.as_of:%Y-%m-%d}. Give one for each rebalance.")
    return ordered


def _work_out(
    panel: Panel, signals: list[Signal], rows: list[int], last: int, fill: Fill, frictionless: bool
) -> list[HoldingPeriod]:
    prices, days, roster = panel.last_adj_close, panel.dates.to_numpy(), Roster(panel.symbols)
    nowhere = np.zeros(len(panel.symbols), bool)
    dealings = [*_dealings(panel, np.array(rows), fill, frictionless), _Dealing(last, prices[last], nowhere)]
    periods = []
    for signal, (row, stop), (entry, leaving) in zip(signals, pairwise([*rows, last]), pairwise(dealings), strict=True):
        stocks, sessions = roster.locate(signal.names), slice(row + 1, stop + 1)
        cost = entry.price[stocks]
        unpriced = (~(cost > 0)).nonzero()[0]
        cost[unpriced] = np.nan
        growth = prices[sessions].take(stocks, 1) / cost
        proceeds = leaving.price[stocks] / cost
        if len(unpriced):  # their weight stays in cash
            growth[:, unpriced] = proceeds[unpriced] = 1
        late = _late_gains(panel, entry, stocks, np.where(cost > 0, -1.0, np.nan), row + 1, last, fill)
        late += _late_gains(panel, leaving, stocks, leaving.price[stocks] / cost, row + 1, last, fill)
        earned = proceeds - 1
        for _, stock, gain in late:
            earned[stock] += gain
        growth.flags.writeable = earned.flags.writeable = False
        periods.append(HoldingPeriod(signal, days[sessions], growth, earned, tuple(late)))
    return periods


def _dealings(panel: Panel, rows: Integers, fill: Fill, frictionless: bool) -> list[_Dealing]:
    """The prices at which the signals of `rows` are acted on."""
    if frictionless:
        prices, is_provisional = panel.last_adj_close[rows], panel.unconfirmed[rows]
    else:
        rows = rows + 1
        against_close = panel.quotes.fill_table(rows, fill) / panel.last_close[rows]
        is_provisional = np.isnan(against_close)
        prices = panel.last_adj_close[rows] * np.where(is_provisional, 1, against_close)
    return [_Dealing(*each) for each in zip(rows.tolist(), prices, is_provisional, strict=True)]


def _late_gains(
    panel: Panel, dealing: _Dealing, stocks: Integers, sold: Floats, first: int, last: int, fill: Fill
) -> list[LateGain]:
    """The differences up to row `last` on the amounts `sold` (negative if bought) at provisional prices."""
    gains = []
    for at in dealing.is_provisional[stocks].nonzero()[0].tolist():
        amount = sold.item(at)
        if math.isnan(amount):  # the stock had no price at entry
            continue
        for move in panel.quotes.late_moves(dealing.row, stocks.item(at), fill):
            if move.row > last:
                break
            gains.append(LateGain(move.row - first, at, amount * (move.multiple - 1)))
            amount *= move.multiple
    return gains

"""The equal-weight index beside an account. Like the account, it keeps what it has recorded and carries on from it."""

import json
from bisect import bisect_right

import numpy as np
import pandas as pd

from ...feeds.panel import Panel
from ...feeds.quality.quotes import LONGEST_SUSPENSION
from ..period_returns import HoldingPeriod, equal_weight_returns, holding_returns
from .account import PaperAccount
from .prices import covering
from .stored_signals import current_rebalances, read_rebalances, read_signal


def advance_index(account: PaperAccount, panel: Panel) -> pd.Series:
    """The index's return on each of the panel's sessions after the last marked close. Call it in a transaction.

    They are those of a backtest. If the vendor has since corrected that close, the first also makes up the difference.
    """
    marked = pd.Timestamp(account.started_state().session)
    periods = _periods(account, panel)
    returns = equal_weight_returns(periods)
    returns = returns[returns.index > marked].copy()
    recorded = json.loads(account.database.value("SELECT index_growth FROM account") or "{}")
    for period in periods:
        if recorded and marked in period.dates:
            returns.iloc[0] = (1 + returns.iloc[0]) * _correction(period, recorded, panel, marked) - 1
    growth = dict(zip(periods[-1].signal.names, periods[-1].growth[-1].tolist(), strict=True))
    account.database.execute("UPDATE account SET index_growth = ?", json.dumps(growth))
    return returns


def _periods(account: PaperAccount, panel: Panel) -> list[HoldingPeriod]:
    # The index bears the move of a stock that it left during a suspension, so it needs the periods since it held it.
    since = _earliest_stop(panel, current_rebalances(account.database)[0].as_of)
    known = [each.as_of for each in read_rebalances(account.database) if each.as_of in panel.dates]
    signals = [read_signal(account, day) for day in known[max(bisect_right(known, since) - 2, 0) :]]
    panel = covering(panel, {symbol for signal in signals for symbol in signal.names})
    return holding_returns(panel, signals, account.settings.frictionless, fill=account.settings.fill)


def _earliest_stop(panel: Panel, close: pd.Timestamp) -> pd.Timestamp:
    """The earliest last trade among the stocks that were suspended at that close and have traded since."""
    row = int(panel.dates.searchsorted(close))
    idle = panel.quotes.idle[row]
    has_reopened = panel.traded[row + 1 :].any(0) & (idle <= min(row, LONGEST_SUSPENSION))
    return panel.dates[row - int(idle[has_reopened].max(initial=0))]


def _correction(period: HoldingPeriod, recorded: dict[str, float], panel: Panel, marked: pd.Timestamp) -> float:
    """The index at the close `marked` by today's prices, over what was `recorded` of each stock's growth."""
    priced = set(panel.symbols[panel.last_close[int(panel.dates.searchsorted(marked))] > 0])
    now = period.growth[int(period.dates.searchsorted(marked))]
    then = [
        recorded.get(symbol, growth) if symbol in priced else growth
        for symbol, growth in zip(period.signal.names, now.tolist(), strict=True)
    ]
    return float(now.sum() / np.sum(then)) if np.sum(then) > 0 else 1.0

"""Whether a stock's peers keep moving with it on days that the model has not seen."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...feeds.panel import Panel
from ...support.arrays import Floats, Integers
from ...support.errors import InputError
from ...support.residuals import market_residuals, standardise

_LEAST_TRADED = 0.8  # of the scored sessions
_FLAT = 1e-20  # a sum of squared returns below this is rounding noise


def coherence(
    panel: Panel, symbols: Iterable[str], labels: ArrayLike, training_end: pd.Timestamp | str, sessions: int = 63
) -> float:
    """The mean correlation of each stock's market residual with the sum of its cluster's other members' residuals.

    `labels` holds a cluster for each of `symbols`. It covers the `sessions` after `training_end`. A stock alone in its
    cluster, or one that never moves, counts 0. Compare it only between clusterings with the same number of clusters.
    """
    rows, stocks = _scored(panel, pd.Index(list(symbols)), training_end, sessions)
    _, cluster = np.unique(labels, return_inverse=True)
    if len(cluster) != len(stocks):
        raise InputError(f"There are {len(cluster)} labels for {len(stocks)} symbols. Pass one for each.")
    residuals = market_residuals(_daily_returns(panel, rows, stocks))
    sums = np.zeros_like(residuals)
    np.add.at(sums, cluster, residuals)
    return float((residuals * standardise(sums[cluster] - residuals)).mean())


def variance_explained(
    panel: Panel, symbols: Iterable[str], baskets: Any, after: pd.Timestamp | str, sessions: int = 63
) -> pd.Series:
    """For each of `symbols`, the share of its moves beyond the market's that its basket also made.

    With daily simple returns over the `sessions` that follow the date `after`, it is one minus the sum of squares of
    the stock less its basket, over that of the stock less the equal-weight mean of `symbols`. So 0 is no better a hedge
    than the market, and 1 a perfect one. It is NaN for a stock that traded on under 80% of those sessions.

    `baskets` is (symbols, symbols), sparse or dense, and each row holds a stock's weights on its peers.
    """
    names = pd.Index(list(symbols), name="symbol")
    rows, stocks = _scored(panel, names, after, sessions)
    if baskets.shape != (len(names), len(names)):
        raise InputError(f"The baskets are {baskets.shape} for {len(names)} symbols. Pass a row and column for each.")
    returns = _daily_returns(panel, rows, stocks)
    left = np.square(returns - baskets @ returns).sum(axis=1)
    beyond_market = np.square(returns - returns.mean(axis=0)).sum(axis=1)
    scored = (panel.traded[rows, stocks].mean(axis=0) >= _LEAST_TRADED) & (beyond_market > _FLAT)
    return pd.Series(1 - left / np.where(scored, beyond_market, np.nan), names, name="variance_explained")


def _scored(panel: Panel, symbols: pd.Index, after: pd.Timestamp | str, sessions: int) -> tuple[slice, Integers]:
    """The positions of the scored sessions and of the stocks."""
    stocks = panel.symbols.get_indexer(symbols)
    if (stocks < 0).any():
        raise InputError(f"{symbols[stocks < 0][0]} is not in the prices. Pass the panel that was clustered.")
    first = int(panel.dates.searchsorted(pd.Timestamp(after), side="right"))
    if first == 0 or first + sessions > len(panel.dates):
        raise InputError(
            f"Judging peers needs a close by {pd.Timestamp(after):%Y-%m-%d} and {sessions} sessions after it, and "
            f"the prices run from {panel.dates[0]:%Y-%m-%d} to {panel.dates[-1]:%Y-%m-%d}. Choose another window."
        )
    return slice(first, first + sessions), stocks


def _daily_returns(panel: Panel, rows: slice, stocks: Integers) -> Floats:
    """(stocks, sessions). A day without a bar gives 0."""
    prices = panel.last_adj_close[rows.start - 1 : rows.stop, stocks]
    with np.errstate(invalid="ignore"):  # a stock that was written off stays at 0
        return np.asarray(np.nan_to_num(prices[1:] / prices[:-1] - 1).T)

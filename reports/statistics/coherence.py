"""Whether a cluster's stocks keep moving together on days that the model has not seen."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...feeds.panel import Panel, carry_forward
from ...support.arrays import Floats
from ...support.errors import InputError

# A standard deviation below this is rounding noise.
_FLAT = 1e-9


def coherence(
    panel: Panel, symbols: Iterable[str], labels: ArrayLike, training_end: pd.Timestamp | str, sessions: int = 63
) -> float:
    """The mean correlation of each stock's market residual with the sum of its cluster's other members' residuals.

    It covers the `sessions` after `training_end`. A stock alone in its cluster, or one that never moves, counts 0.
    Compare it only between clusterings with the same number of clusters.
    """
    names = pd.Index(list(symbols))
    stocks = panel.symbols.get_indexer(names)
    if (stocks < 0).any():
        raise InputError(f"{names[stocks < 0][0]} is not in the prices. Pass the panel that was clustered.")
    first = int(panel.dates.searchsorted(pd.Timestamp(training_end), side="right"))
    if first == 0 or first + sessions > len(panel.dates):
        raise InputError(
            f"Coherence needs a close by {pd.Timestamp(training_end):%Y-%m-%d} and {sessions} sessions after it, and "
            f"the prices run from {panel.dates[0]:%Y-%m-%d} to {panel.dates[-1]:%Y-%m-%d}. Choose another window."
        )
    prices = carry_forward(panel.adj_close[: first + sessions, stocks])[first - 1 :]
    return _peer_correlation(_market_residuals(np.nan_to_num(prices[1:] / prices[:-1] - 1).T), labels)


def _market_residuals(returns: Floats) -> Floats:
    centred = returns - returns.mean(1, keepdims=True)
    market = _standardised(centred.mean(0, keepdims=True))
    return _standardised(centred - (centred * market).mean(1, keepdims=True) * market)


def _peer_correlation(residuals: Floats, labels: ArrayLike) -> float:
    _, cluster = np.unique(labels, return_inverse=True)
    if len(cluster) != len(residuals):
        raise InputError(f"There are {len(cluster)} labels for {len(residuals)} symbols. Pass one for each.")
    sums = np.zeros_like(residuals)
    np.add.at(sums, cluster, residuals)
    return float((residuals * _standardised(sums[cluster] - residuals)).mean())


def _standardised(centred: Floats) -> Floats:
    spread = centred.std(1, keepdims=True)
    return centred / np.where(spread > _FLAT, spread, np.inf)

"""What the default model is shown of each stock.

Logarithms are rounded differently by different CPUs, so `_change` and roots stand in for them.
"""

from itertools import pairwise

import numpy as np

from ...feeds.panel import Panel
from ...feeds.quality.screening import carry_forward

_DECAY = 0.933  # a half-life of 10 sessions, for the average against which a range or a volume is abnormal
_LEAST_RANGE = 0.001  # for a day locked at its price limit
_LARGEST_RANGE = 0.3  # highs and lows are not screened as closes are
_ROUNDING = 1e-5  # of an average in float32
_LEAST_COVERAGE = 0.5


def tcn_inputs(window: Panel) -> np.ndarray:
    """(stocks, channels, days) in float32, for every session of `window` but the first, which gives only its close.

    The channels are the total return, the abnormal range and the abnormal volume. Zero stands for unknown.
    Either of the last two is left out unless most bars have it.
    """
    prices = carry_forward(window.adj_close)
    with np.errstate(divide="ignore", invalid="ignore"):
        returns = _change(prices[1:], prices[:-1])
        day_range = np.minimum(_change(window.high, window.low), _LARGEST_RANGE) + _LEAST_RANGE
        extras = [_abnormal(day_range)[1:], _abnormal(window.volume.astype(np.float32))[1:]]
    returns[~np.isfinite(returns)] = 0
    least = _LEAST_COVERAGE * np.count_nonzero(returns != 0)
    kept = [returns, *(extra for extra in extras if np.count_nonzero(extra != 0) > least)]
    table = np.empty((prices.shape[1], len(kept), len(returns)), np.float32)
    for number, values in enumerate(kept):
        table[:, number] = values.T
    return table


def _change(new: np.ndarray, old: np.ndarray) -> np.ndarray:
    """The change over the mean of the two, in float32. It equals the log return up to the third order."""
    return np.asarray(2 * (new - old).astype(np.float32, copy=False) / (new + old).astype(np.float32, copy=False))


def _abnormal(amounts: np.ndarray) -> np.ndarray:
    """About the logarithm of each amount over the exponential average of its column's known amounts so far."""
    known = np.isfinite(amounts) & (amounts > 0)
    roots = np.sqrt(np.sqrt(amounts))  # which a few huge days cannot dominate
    roots[~known] = 0
    sums = np.stack([roots, known], axis=1)
    for before, today in pairwise(sums):
        today += _DECAY * before
    abnormal = 4 * _change(roots, sums[:, 0] / sums[:, 1])
    abnormal[~known | (np.abs(abnormal) < _ROUNDING)] = 0  # a constant column must give exact zeros
    return np.asarray(abnormal)

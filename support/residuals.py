"""Taking the market's moves out of series. Every array is (series, days).

Only sums and elementwise arithmetic are used, never a matrix product, so the results are the same on any CPU.
"""

import numpy as np

from .arrays import Flags

_FLAT = 1e-12  # a standard deviation below this is rounding noise


def market_residuals(series: np.ndarray, market: np.ndarray | None = None, known: Flags | None = None) -> np.ndarray:
    """What is left of each row after regressing it on `market`, at mean 0 and variance 1.

    `market` defaults to the mean of the rows. If `known` is given, `series` must be 0 elsewhere, and those days are
    left out and stay 0. A row that is constant, or that the market explains in full, becomes zeros.
    """
    counted = np.ones_like(series) if known is None else known.astype(series.dtype)
    if market is None:
        market = known_mean(series, counted, axis=0)
    factor = (market - market.mean()) * counted
    centred = (series - known_mean(series, counted, axis=1)) * counted
    factor_size = np.square(factor).sum(axis=1, keepdims=True)
    beta = (centred * factor).sum(axis=1, keepdims=True) / np.where(factor_size > 0, factor_size, np.inf)
    rounding = 100 * np.finfo(series.dtype).eps * _root_mean_square(series)
    return _at_unit_variance(centred - beta * factor, np.maximum(rounding, _FLAT))


def known_mean(series: np.ndarray, known: np.ndarray, axis: int) -> np.ndarray:
    """The mean along `axis`, which is kept, of the values that are `known`. `series` must be 0 elsewhere."""
    count = known.sum(axis, keepdims=True, dtype=series.dtype)
    return np.asarray(series.sum(axis, keepdims=True) / np.maximum(count, 1))


def standardise(series: np.ndarray) -> np.ndarray:
    """Each row at mean 0 and variance 1. A constant row becomes zeros."""
    return _at_unit_variance(series - series.mean(axis=1, keepdims=True), _FLAT)


def _at_unit_variance(centred: np.ndarray, flat: np.ndarray | float) -> np.ndarray:
    spread = _root_mean_square(centred)
    return np.asarray(centred / np.where(spread > flat, spread, np.inf))


def _root_mean_square(series: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(np.square(series).mean(axis=1, keepdims=True)))

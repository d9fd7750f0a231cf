"""What each model sees of a training window. Every array is (stocks, days)."""

import numpy as np

from ..feeds.panel import Panel
from ..support.arrays import Floats


def model_inputs(bars: Panel, model: object, rebased: bool = False) -> np.ndarray:
    """The input of a named model, or of a user's own clusterer."""
    if model == "tcn":
        from .channels import tcn_inputs

        return tcn_inputs(bars)
    if model in ("tcn-published", "dec", "kmeans", "kshape", "spectral"):
        return rebased_prices(bars) if rebased else standardise(price_ratios(bars))
    return residual_returns(bars)


def price_ratios(bars: Panel) -> Floats:
    """The paper's input, close over previous close, on total-return prices. A day without a bar gives 1."""
    prices = bars.last_adj_close
    return np.ascontiguousarray(np.nan_to_num(prices[1:] / prices[:-1], nan=1.0).T)


def rebased_prices(bars: Panel) -> Floats:
    """Total-return prices that start from 1."""
    return np.cumprod(price_ratios(bars), axis=1, dtype=np.float64)


def residual_returns(bars: Panel) -> Floats:
    """Log returns with the market regressed out, at unit variance."""
    return standardise(remove_market(np.log(price_ratios(bars))))


def remove_market(returns: Floats) -> Floats:
    """What is left of each row after regressing it on the mean of all rows."""
    centred = returns - returns.mean(axis=1, keepdims=True)
    market = centred.mean(axis=0)
    return np.asarray(centred - np.outer(centred @ market / (market @ market or 1.0), market))


def standardise(series: Floats) -> Floats:
    """Each row at mean 0 and variance 1. A constant row becomes zeros."""
    spread = series.std(axis=1, keepdims=True)
    return np.asarray((series - series.mean(axis=1, keepdims=True)) / np.where(spread > 1e-12, spread, np.inf))

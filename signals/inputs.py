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
        return (rebased_prices if rebased else standard_ratios)(bars.last_adj_close)
    return residual_returns(bars.last_adj_close)


def price_ratios(prices: Floats) -> Floats:
    """The paper's input, close over previous close, from a panel's `last_adj_close`. A day without a bar gives 1."""
    return np.ascontiguousarray(np.nan_to_num(prices[1:] / prices[:-1], nan=1.0).T)


def standard_ratios(prices: Floats) -> Floats:
    return standardise(price_ratios(prices))


def rebased_prices(prices: Floats) -> Floats:
    """Total-return prices that start from 1."""
    return np.cumprod(price_ratios(prices), axis=1, dtype=np.float64)


def residual_returns(prices: Floats) -> Floats:
    """Log returns with the market regressed out, at unit variance."""
    return standardise(remove_market(np.log(price_ratios(prices))))


def remove_market(returns: Floats) -> Floats:
    """What is left of each row after regressing it on the mean of all rows."""
    centred = returns - returns.mean(axis=1, keepdims=True)
    market = centred.mean(axis=0)
    return np.asarray(centred - np.outer(centred @ market / (market @ market or 1.0), market))


def standardise(series: Floats) -> Floats:
    """Each row at mean 0 and variance 1. A constant row becomes zeros."""
    spread = series.std(axis=1, keepdims=True)
    return np.asarray((series - series.mean(axis=1, keepdims=True)) / np.where(spread > 1e-12, spread, np.inf))

"""What each model sees of a training window. Every array has a row for each stock."""

from typing import Any

import numpy as np

from ...feeds.panel import Panel
from ...feeds.quality.screening import carry_forward
from ...models.catalogue import find_model
from ...support.arrays import Floats
from ...support.errors import InputError
from ...support.residuals import market_residuals, standardise
from .channels import tcn_inputs


def model_inputs(bars: Panel, model: Any, rebased: bool = False) -> np.ndarray:
    """The input of `model`, which is a name, a `Model` or a scikit-learn clusterer, for the window `bars`."""
    method = find_model(model)
    match method.inputs:
        case "channels":
            return tcn_inputs(bars)
        case "ratios":
            return (rebased_prices if rebased else standard_ratios)(window_closes(bars))
        case "residuals":
            return residual_returns(window_closes(bars))
        case str() | None:
            raise InputError(f"The inputs of {method} must be a function, residuals, ratios or channels.")
        case make_inputs:
            inputs = np.asarray(make_inputs(bars))
    if inputs.shape[:1] != (len(bars.symbols),):
        raise InputError(
            f"The inputs of {method} have shape {inputs.shape}. Give a row for each of the {len(bars.symbols)} stocks."
        )
    return inputs


def window_closes(bars: Panel) -> Floats:
    """Total-return prices, (sessions, stocks), of a window whose doubtful bars are already left out."""
    return carry_forward(bars.adj_close)


def price_ratios(prices: Floats) -> Floats:
    """The paper's input, close over previous close, from `window_closes`. A day without a bar gives 1."""
    return np.ascontiguousarray(np.nan_to_num(prices[1:] / prices[:-1], nan=1.0).T)


def standard_ratios(prices: Floats) -> Floats:
    return standardise(price_ratios(prices))


def rebased_prices(prices: Floats) -> Floats:
    """Total-return prices that start from 1."""
    return np.cumprod(price_ratios(prices), axis=1, dtype=np.float64)


def residual_returns(prices: Floats) -> Floats:
    """Log returns with the market regressed out, at unit variance."""
    return market_residuals(np.log(price_ratios(prices)))

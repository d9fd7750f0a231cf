"""The default model's baskets: those that would track each series best if the embeddings were its correlations."""

import numpy as np
lazy from scipy.sparse import csr_array

from ...support.arrays import Floats, Integers
from ..tracking import covariances, day_weights, recent_moves, solve_baskets, with_penalty

_CANDIDATES = 60
_STEPS = 25
_RIDGE = 1.2  # an unrelated peer's squared weight pays this times its variance; a closer peer's pays far less
_BETA_SHARE = 0.5  # of the variance that a gap in betas would bring; the rest is taken for noise


def peer_baskets(products: np.ndarray, changes: np.ndarray, market: np.ndarray) -> csr_array:
    """(series, series), from the embeddings' inner `products`, the series' own `changes` and the market's.

    The embeddings hold neither a series' volatility nor its beta, so both are put back from its recent changes.
    """
    spread, exposure = _risks(changes, market)
    variance = np.square(spread) + np.square(exposure)

    def problem(series: Integers, peers: Integers) -> tuple[Floats, Floats]:
        between, with_series = covariances(products, spread, series, peers)
        between += exposure[peers][:, :, None] * exposure[peers][:, None, :]
        with_series += exposure[series, None] * exposure[peers]
        distance = 1 - np.clip(products[series[:, None], peers].astype(np.float64), 0, 1)
        return with_penalty(between, _RIDGE * variance[peers] * distance**4), with_series

    return solve_baskets(problem, products, changes, _CANDIDATES, _STEPS)


def _risks(changes: np.ndarray, market: np.ndarray) -> tuple[Floats, Floats]:
    """Each series' own volatility, and the signed volatility that it owes to a beta other than 1."""
    moves = recent_moves(changes, market)
    factor = market * np.sqrt(day_weights(len(market)), dtype=np.float64)
    factor /= np.sqrt(np.square(factor).sum()) or 1
    exposure = (moves * factor).sum(axis=1)
    spread = np.sqrt(np.maximum(np.square(moves).sum(axis=1) - np.square(exposure), 0))
    return spread, np.sqrt(_BETA_SHARE) * exposure

"""Baskets of other series that track each series: no weight is negative, and a basket's weights add up to 1."""

import numpy as np
from scipy.sparse import csr_array

from ..support.arrays import Floats, Integers

_HALF_WEIGHT_AGE = 100  # a day weighs 1 / (this + its age)
_CLIP = 4  # standard deviations
_RIDGE = 0.5  # each squared weight pays this share of its peer's variance
_BLOCK = 256  # series solved at a time


def tracking_baskets(returns: Floats, rows: Integers | None = None) -> csr_array:
    """The plain tracking basket of each series of `returns`, (series, days), or only of those in `rows`."""
    moves = returns - returns.mean(axis=0)
    limit = _CLIP * moves.std(axis=1, keepdims=True)
    weight = 1 / (_HALF_WEIGHT_AGE + np.arange(moves.shape[1])[::-1])
    vectors = np.clip(moves, -limit, limit) * np.sqrt(weight / weight.sum())
    covariance = vectors @ vectors.T
    rows = np.arange(len(returns)) if rows is None else rows
    hessian = covariance + np.diag(_RIDGE * np.diag(covariance) + 1e-12)
    step = 1 / np.linalg.eigvalsh(hessian)[-1]
    weights = ahead = np.zeros((len(rows), len(returns)))
    for number in range(60):
        moved = ahead - step * (ahead @ hessian - covariance[rows])
        moved[np.arange(len(rows)), rows] = -1e9
        latest = _onto_simplex(moved)
        weights, ahead = latest, latest + number / (number + 3) * (latest - weights)
    row, peer = np.nonzero(weights)
    return csr_array((weights[row, peer], (rows[row], peer)), shape=covariance.shape)


def _onto_simplex(points: Floats) -> Floats:
    """The nearest rows that have no negative value and add up to 1."""
    totals = np.cumsum(-np.sort(-points, axis=1), axis=1)
    shift = ((totals - 1) / np.arange(1, points.shape[1] + 1)).max(axis=1, keepdims=True)
    return np.asarray(np.maximum(points - shift, 0))

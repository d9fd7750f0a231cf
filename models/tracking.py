"""Baskets of other series that track each series. No weight is negative, and a basket's weights add up to 1.

Each basket is chosen among a fixed number of candidates, so its cost does not grow with the number of series.
"""

from collections.abc import Callable

import numpy as np
lazy from scipy.sparse import csr_array

from ..support.arrays import Floats, Integers
from .exact import nearest_rows, on_grid, row_lengths

HALF_WEIGHT_AGE = 100  # a day weighs 1 / (this + its age)
_CLIP = 4  # standard deviations
_PLAIN_CANDIDATES = 100
_PLAIN_RIDGE = 0.5  # each squared weight pays this share of its peer's variance
_PLAIN_STEPS = 60
_BLOCK = 64  # baskets solved at a time
_DECIMALS = 6  # of a weight, far above the rounding that differs between CPUs
_LEAST_WEIGHT = 0.001

# From some series and their candidates, (series, peers), to H and c: the basket w minimises w'Hw / 2 - c'w.
Problem = Callable[[Integers, Integers], tuple[Floats, Floats]]


def tracking_baskets(returns: Floats, rows: Integers | None = None) -> csr_array:
    """The plain tracking basket, with no network, of each series of `returns`, (series, days), or of those in `rows`.

    It minimises the variance of the series less its basket, among the 100 series that it correlates with most.
    """
    vectors = recent_moves(returns, returns.mean(axis=0))
    spread = row_lengths(vectors)[:, 0]
    unit = on_grid(vectors)
    cosines = unit @ unit.T

    def problem(series: Integers, peers: Integers) -> tuple[Floats, Floats]:
        between, with_series = covariances(cosines, spread, series, peers)
        return with_penalty(between, _PLAIN_RIDGE * np.square(spread[peers])), with_series

    return solve_baskets(problem, cosines, returns, _PLAIN_CANDIDATES, _PLAIN_STEPS, rows)


def day_weights(days: int) -> np.ndarray:
    """How much each day counts, oldest first. The last counts 1."""
    return (1 / (1 + np.arange(days)[::-1] / HALF_WEIGHT_AGE)).astype(np.float32)


def recent_moves(returns: np.ndarray, market: np.ndarray) -> Floats:
    """Moves beyond the market's, clipped, and weighted so that the rows' inner products are recent covariances."""
    moves = returns.astype(np.float64) - market
    limit = _CLIP * moves.std(axis=1, keepdims=True)
    weights = day_weights(moves.shape[1])
    return np.asarray(np.clip(moves, -limit, limit) * np.sqrt(weights / weights.sum()))


def covariances(cosines: np.ndarray, spread: Floats, series: Integers, peers: Integers) -> tuple[Floats, Floats]:
    """Those between each series' `peers`, (series, peers, peers), and those of its peers with it, (series, peers)."""
    of_peers = spread[peers]
    between = cosines.take(peers[:, :, None] * len(cosines) + peers[:, None, :]) * of_peers[:, :, None]
    between *= of_peers[:, None, :]
    return between, cosines[series[:, None], peers] * spread[series, None] * of_peers


def with_penalty(between: Floats, penalty: Floats) -> Floats:
    """`between`, with `penalty` added to its diagonals in place."""
    peers = np.arange(between.shape[1])
    between[:, peers, peers] += penalty
    return between


def solve_baskets(
    problem: Problem,
    cosines: np.ndarray,
    returns: np.ndarray,
    candidates: int,
    steps: int,
    rows: Integers | None = None,
) -> csr_array:
    """(series, series): for each of `rows`, or all, the best basket among the `candidates` of highest cosine.

    A series that never moves in `returns` is nobody's peer, unless there is no other.
    """
    count = len(cosines)
    if count < 2:
        return csr_array((count, count))
    rows = np.arange(count) if rows is None else rows
    peers = nearest_rows(cosines, min(candidates, count - 1), rows)
    allowed = (returns.min(axis=1) < returns.max(axis=1))[peers]
    allowed[~allowed.any(axis=1)] = True
    weights = np.empty(peers.shape)
    for start in range(0, len(rows), _BLOCK):
        block = slice(start, start + _BLOCK)
        weights[block] = _minimise(*problem(rows[block], peers[block]), allowed[block], steps)
    weights = np.where(weights < _LEAST_WEIGHT, 0, weights.round(_DECIMALS))
    weights /= weights.sum(axis=1, keepdims=True)
    row, place = np.nonzero(weights)
    return csr_array((weights[row, place], (rows[row], peers[row, place])), shape=(count, count))


def _minimise(hessian: Floats, pull: Floats, allowed: np.ndarray, steps: int) -> Floats:
    """Accelerated projected gradient (Beck and Teboulle, 2009), for many baskets at once."""
    step = 1 / _greatest_curvature(hessian)
    closed = np.where(allowed, 0, -np.inf)
    weights = ahead = allowed / allowed.sum(axis=1, keepdims=True)
    for number in range(steps):
        latest = _onto_simplex(ahead - step * (_times(hessian, ahead) - pull) + closed)
        ahead = latest + number / (number + 3) * (latest - weights)
        weights = latest
    return np.asarray(weights)


def _greatest_curvature(hessian: Floats) -> Floats:
    """(baskets, 1), with a margin, by power iteration over the changes that keep the weights' sum."""
    direction = np.random.default_rng(0).random(hessian.shape[:2])
    for _ in range(6):
        direction -= direction.mean(axis=1, keepdims=True)
        direction = _times(hessian, direction / row_lengths(direction))
    return np.asarray(1.2 * row_lengths(direction - direction.mean(axis=1, keepdims=True)))


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray((matrices @ vectors[:, :, None])[:, :, 0])


def _onto_simplex(points: Floats) -> Floats:
    """The nearest rows that have no negative value and add up to 1."""
    totals = np.cumsum(np.sort(points, axis=1)[:, ::-1], axis=1)
    shift = ((totals - 1) / np.arange(1, points.shape[1] + 1)).max(axis=1, keepdims=True)
    return np.asarray(np.maximum(points - shift, 0))

"""One block bootstrap over many books at once, whose p-values allow for having tried them all."""

from dataclasses import dataclass

import numpy as np

from ...support.arrays import Floats, Integers

FEWEST_PERIODS = 24
SIGNIFICANCE = 0.05
_FEWEST_BLOCKS = 8
_BOOKS_AT_ONCE = 16  # so that a sweep over thousands of books needs no more memory than a backtest
_ROUNDING_NOISE = 1e-12
# A resample may miss the few periods in which a book was invested. Its error would be near 0 and its t boundless.
_LEAST_ERROR_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Luck:
    """For each book: its mean a period, that mean's own 95% interval, and the joint one-sided p-value."""

    mean: Floats
    low: Floats
    high: Floats
    p_value: Floats


def joint_bootstrap(edges: Floats, *, seed: int = 0, draws: int = 9999, overlap: int = 1) -> Luck:
    """Test whether each column of `edges` (periods, books) has a mean above zero.

    Circular blocks of periods are drawn for all books together. A book's p-value is the share of draws in which the
    largest t-statistic of any book, centred on no edge, reaches its own. `overlap` is the number of successive
    periods that share returns. With too few periods, all but the means are NaN.
    """
    periods, books = edges.shape
    edges = np.where(np.abs(edges) < _ROUNDING_NOISE, 0.0, edges)
    mean = edges.sum(axis=0) / periods if periods else np.full(books, np.nan)
    length = max(round(periods ** (1 / 3)), 2 * overlap - 1, 1)
    if periods < max(FEWEST_PERIODS, _FEWEST_BLOCKS * length):
        return Luck(mean, *np.full((3, books), np.nan))

    block_means = np.mean([np.roll(edges - mean, -step, axis=0) for step in range(length)], axis=0)
    error = np.maximum(np.sqrt((block_means**2).mean(axis=0) / (periods / length - 1)), _ROUNDING_NOISE)
    # An error taken from overlapping blocks has half as many degrees of freedom again as one from separate blocks.
    blocks = round(1.5 * periods / length)
    starts = np.random.default_rng(seed).integers(periods, size=(blocks, draws))
    largest, (upper, lower) = np.full(draws, -np.inf), np.empty((2, books))
    for first in range(0, books, _BOOKS_AT_ONCE):
        some = slice(first, first + _BOOKS_AT_ONCE)
        drawn_t = _t_statistics(block_means[:, some], starts, _LEAST_ERROR_SHARE * error[some])
        largest = np.maximum(largest, drawn_t.max(axis=1))
        upper[some], lower[some] = np.quantile(drawn_t, [1 - SIGNIFICANCE / 2, SIGNIFICANCE / 2], axis=0)

    reached = draws - np.searchsorted(np.sort(largest), mean / error)
    p_value = np.where(edges.any(axis=0), (reached + 1) / (draws + 1), 1.0)
    return Luck(mean, mean - upper * error, mean - lower * error, p_value)


def _t_statistics(block_means: Floats, starts: Integers, least_error: Floats) -> Floats:
    """The t-statistic of each resample, (draws, books). Each column of `starts` names the blocks of one."""
    total, squares = np.zeros((2, starts.shape[1], block_means.shape[1]))
    for start in starts:
        drawn = block_means[start]
        total += drawn
        squares += drawn**2
    mean = total / len(starts)
    error = np.sqrt(np.maximum(squares / len(starts) - mean**2, 0) / (len(starts) - 1))
    return np.asarray(mean / np.maximum(error, least_error))

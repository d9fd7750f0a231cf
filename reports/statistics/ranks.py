"""Ranks, quantiles and means of groups along the rows of a table, all rows at once. NaN marks a missing value."""

import numpy as np

from ...support.arrays import Floats, Integers


def centred_ranks(values: Floats) -> Floats:
    """Each row's ranks less their mean, with ties sharing theirs. A missing value gets 0."""
    missing = np.isnan(values)
    filled = np.where(missing, np.inf, values)  # NaN would turn off NumPy's quick sort
    rows, width = values.shape
    row_starts = width * np.arange(rows)[:, None]
    order = (filled.argsort(axis=1) + row_starts).ravel()
    ordered = filled.ravel()[order]

    begins_tie = np.ones(len(ordered), bool)
    begins_tie[1:] = ordered[1:] != ordered[:-1]
    begins_tie[:: max(width, 1)] = True
    firsts = begins_tie.nonzero()[0]
    sizes = np.diff(firsts, append=len(ordered))

    places = np.empty(len(ordered))
    places[order] = np.repeat(firsts + (sizes - 1) / 2, sizes)
    middles = row_starts + (width - missing.sum(axis=1, keepdims=True) - 1) / 2
    ranks = places.reshape(rows, width) - middles
    ranks[missing] = 0
    return np.asarray(ranks)


def correlation(first: Floats, second: Floats) -> Floats:
    """Spearman's correlation for each row of two `centred_ranks`; NaN where either row is all ties."""
    sizes = np.sqrt(np.einsum("rc,rc->r", first, first) * np.einsum("rc,rc->r", second, second))
    return np.asarray(np.einsum("rc,rc->r", first, second) / np.where(sizes > 0, sizes, np.nan))


def rank_correlation(first: Floats, second: Floats) -> Floats:
    """Spearman's correlation for each row, over the columns in which both have a value."""
    missing = np.isnan(first) | np.isnan(second)
    return correlation(*(centred_ranks(np.where(missing, np.nan, values)) for values in (first, second)))


def quantile_numbers(values: Floats, parts: int) -> Integers:
    """Each value's quantile in its row, from 0 for the lowest, as `pandas.qcut` cuts them; -1 for a missing one."""
    missing = np.isnan(values)
    if missing.all():
        return np.full(values.shape, -1)
    last = np.maximum((~missing).sum(axis=1, keepdims=True) - 1, 0)
    tops = np.take_along_axis(np.sort(values, axis=1), np.arange(1, parts) * last // parts, axis=1)
    numbers = -missing.astype(np.int64)
    for top in tops.T:
        numbers += values > top[:, None]
    return numbers


def sums_by(group: Integers, values: Floats | None, groups: int = 1) -> Floats:
    """(rows, groups): each row's sum of `values` over each group, or without them its size. -1 is in no group."""
    width = max(int(group.max(initial=0)) + 1, groups) + 1
    cells = group + (1 + width * np.arange(len(group)))[:, None]
    sums = np.bincount(cells.ravel(), None if values is None else values.ravel(), len(group) * width)
    return np.asarray(sums.reshape(len(group), width)[:, 1:], np.float64)


def means_by(group: Integers, values: Floats, groups: int = 1) -> Floats:
    """`sums_by` as means; NaN for a group that a row lacks."""
    sizes = sums_by(group, None, groups)
    return np.asarray(sums_by(group, values, groups) / np.where(sizes > 0, sizes, np.nan))

"""Is this a split? Every part of the package that has to guess asks here.

A ratio is the number of new shares for each old one: 2 for a 2-for-1 split, 0.1 for a 1-for-10 reverse split. A step
is the factor by which a corporate action divides the price, so a split's step is its ratio.
"""

from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import Flags, Floats

SMALLEST_SPLIT = 1.04  # a smaller step is a dividend
_LARGE_SPLIT = 1.4
_DENOMINATORS = (1, 2, 4, 3, 5, 10, 20)  # of the ratios that companies declare, the commonest first
_LARGEST_NAMED = 50
_ORDINARY_MOVE = 0.04  # what the market may add to the fall on the day of a split


def split_ratio(step: ArrayLike, tolerance: ArrayLike, denominators: tuple[int, ...] = _DENOMINATORS) -> Floats:
    """The split's ratio where `step` is within the share `tolerance` of one that a company would declare, else NaN."""
    step = np.asarray(step, np.float64)
    size = np.maximum(step, 1 / step)
    ratio = np.full(size.shape, np.nan)
    for denominator in denominators:
        nearest = np.round(size * denominator) / denominator
        fits = np.isnan(ratio) & (nearest >= SMALLEST_SPLIT) & (np.abs(size / nearest - 1) <= tolerance)
        ratio = np.where(fits, nearest, ratio)
    return np.where(step < 1, 1 / ratio, ratio)


def split_within(step: ArrayLike, tolerance: ArrayLike, denominators: tuple[int, ...] = _DENOMINATORS) -> Floats:
    """The part of each `step` that changes the number of shares; 1 for none. The rest of the step is paid in cash.

    A step that is no declared ratio is read as bonus shares, which come in whole tenths, together with a dividend.
    One that raises the price by 4% or more can only be a consolidation of shares.
    """
    step = np.asarray(step, np.float64)
    declared = split_ratio(step, tolerance, denominators)
    bonus = np.maximum(np.floor(10 * step * (1 + np.asarray(tolerance))) / 10, 1)
    undeclared = np.where(step < 1 / SMALLEST_SPLIT, step, bonus)
    return np.where(np.isnan(declared), undeclared, declared)


def shows_split(move: ArrayLike, ratio: ArrayLike) -> Flags:
    """True where a close is as traded, because it moved as a split of `ratio` would move it.

    `move` is the close over the one before. It counts if it is nearer to the split's move than to none, which is
    weak evidence for a ratio near 1.
    """
    logged = np.log(np.asarray(move, np.float64))
    return np.asarray(np.abs(logged + np.log(ratio)) < np.abs(logged))


def is_large_split(ratio: ArrayLike) -> Flags:
    """True where a split is so large that one day's move settles `shows_split`."""
    ratio = np.asarray(ratio, np.float64)
    return np.asarray(np.maximum(ratio, 1 / ratio) > _LARGE_SPLIT)


def name_split(move: float) -> str | None:
    """Such as "2-for-1", if a close over the one before looks like a split that nobody adjusted for."""
    size = max(move, 1 / move)
    # Beside a day's ordinary move, only the commonest ratios can be told from chance.
    ratio = float(split_ratio(size, _ORDINARY_MOVE, (1,) if size > 2.75 else (1, 2)))
    if not ratio <= _LARGEST_NAMED:
        return None
    more, fewer = Fraction(ratio).as_integer_ratio()
    return f"{more}-for-{fewer}" if move < 1 else f"{fewer}-for-{more}"

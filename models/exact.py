"""Matrix products that give the same bits on any CPU, with any number of threads.

A BLAS adds in an order that depends on the CPU, and so rounds differently on each. Here each row is first put on a
grid so coarse that every partial sum fits in float32 exactly. Nothing is rounded, so the order cannot matter.
"""

import numpy as np

from ..support.arrays import Integers

# Products of unit rows are multiples of 1 / GRID**2 and stay below 4, which takes float32's 24 bits.
GRID = 2048
_BLOCK = 256  # rows ranked at a time


def row_lengths(rows: np.ndarray) -> np.ndarray:
    """(rows, 1). A row of zeros gives 1, so that it can be divided by."""
    lengths = np.sqrt(np.square(rows).sum(axis=1, keepdims=True))
    return np.where(lengths > 0, lengths, 1)


def on_grid(rows: np.ndarray, lengths: np.ndarray | None = None) -> np.ndarray:
    """`rows` at unit length, as float32 multiples of 1 / `GRID`. Any product of such rows is exact."""
    unit = (rows * (GRID / (row_lengths(rows) if lengths is None else lengths))).astype(np.float32, copy=False)
    np.rint(unit, out=unit)
    unit *= 1 / GRID
    unit += 0.0  # -0.0 becomes 0.0, so equal rows have equal bytes
    return np.asarray(unit)


def inner_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """``first @ second.T``, to about 0.0002 of the product of the rows' lengths."""
    first_lengths, second_lengths = row_lengths(first), row_lengths(second)
    return np.asarray(
        on_grid(first, first_lengths) @ on_grid(second, second_lengths).T * first_lengths * second_lengths.T
    )


def nearest_rows(cosines: np.ndarray, count: int, rows: Integers | None = None) -> Integers:
    """For each of `rows`, or all, the `count` others of highest cosine, best first. Of equals, the earlier wins.

    `cosines` is the square product of rows that are `on_grid`.
    """
    columns = np.arange(len(cosines))
    rows = columns if rows is None else rows
    tie_break = columns / (len(columns) * GRID**2)  # under one step of the cosines, since sorting ties varies by CPU
    nearest = np.empty((len(rows), count), np.int64)
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        distance = tie_break - cosines[block]
        distance[np.arange(len(block)), block] = np.inf
        chosen = np.argpartition(distance, count, axis=1)[:, :count]
        order = np.take_along_axis(distance, chosen, axis=1).argsort(axis=1)
        nearest[start : start + _BLOCK] = np.take_along_axis(chosen, order, axis=1)
    return nearest

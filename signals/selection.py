"""From scores to pools, and from pools to each book's weights."""

from dataclasses import dataclass

import numpy as np

from ..support.arrays import Flags, Floats
from .settings import Book, Direction


@dataclass(frozen=True, eq=False)
class Pools:
    """Which stocks are in each pool, in the order of the scores that they came from."""

    buy: Flags
    sell: Flags


def select_pools(score: Floats, threshold: float, direction: Direction = "momentum") -> Pools:
    """The stocks whose score is strictly beyond the threshold. `reversal` swaps the pools."""
    winners, losers = score > threshold, score < -threshold
    return Pools(winners, losers) if direction == "momentum" else Pools(losers, winners)


def target_weights(pools: Pools, book: Book) -> Floats:
    """Each stock's share of the account. What is left is cash. Stocks run along the last axis."""
    buy, sell = _equal_weights(pools.buy), _equal_weights(pools.sell)
    if book == "long_short":
        return np.where(pools.buy.any(-1, keepdims=True) & pools.sell.any(-1, keepdims=True), buy - sell, 0.0)
    if book == "tilt":
        index = _equal_weights(np.ones_like(pools.buy))
        return np.where(pools.sell, 0.0, index + buy * (index * pools.sell).sum(-1, keepdims=True))
    return buy if book == "buy" else sell


def book_name(book: str, threshold: float) -> str:
    """The book's column in ``returns.csv``, such as ``buy_0.06``."""
    return f"{book}_{np.format_float_positional(threshold, trim='-')}"


def _equal_weights(pool: Flags) -> Floats:
    return np.asarray(pool / np.maximum(pool.sum(-1, keepdims=True), 1), dtype=np.float64)

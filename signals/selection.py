"""From scores to pools, and from pools to weights."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from ..support.arrays import Flags, Floats, Integers
from ..support.errors import InputError
from .settings import Direction

POOL_BOOKS = ("buy", "sell", "long_short", "tilt")
_TIE_DIGITS = 12  # scores that agree this far are tied, whatever rounding did to them


@dataclass(frozen=True, eq=False)
class Pools:
    """Which stocks are in each pool, in the order of the scores that they came from."""

    buy: Flags
    sell: Flags


def merit(score: Floats, direction: Direction) -> Floats:
    """The score, signed so that the stocks to buy are the highest."""
    if direction not in get_args(Direction):
        raise InputError(f"The direction cannot be {direction!r}. Choose momentum or reversal.")
    return score if direction == "momentum" else -score


def select_pools(score: Floats, threshold: float, direction: Direction = "momentum") -> Pools:
    """The paper's pools.

    Parameters
    ----------
    score : array of (stocks,), such as `Signal.score`. A stock whose score is NaN is in neither pool.
    threshold : The buy pool is strictly above it, and the sell pool strictly below its negative.
    direction : ``reversal`` swaps the pools.
    """
    signed = merit(score, direction)
    return Pools(signed > threshold, signed < -threshold)


def best_first(values: Floats) -> Integers:
    """The positions of the values that are not NaN, highest first. Ties keep their order, which is by symbol."""
    known = np.flatnonzero(~np.isnan(values))
    values = values[known]
    scale = np.abs(values).max(initial=0) or 1
    return known.take(np.argsort(-(values / scale).round(_TIE_DIGITS), kind="stable"))


def limit_per_cluster(candidates: Integers, cluster: Integers, most: int) -> Integers:
    """`candidates` in their order, without those that come after `most` others of their cluster."""
    labels = cluster[candidates]
    order = np.argsort(labels, kind="stable")
    earlier = np.empty(len(order), np.int64)
    earlier[order] = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return candidates[earlier < most]


def target_weights(pools: Pools, book: str, sizes: Floats | None = None) -> Floats:
    """Each stock's share of the account, as an array of (stocks,). What is left is cash.

    Parameters
    ----------
    pools : From `select_pools`.
    book : ``buy``, ``sell``, ``long_short`` or ``tilt``.
    sizes : array of (stocks,), optional. A pool is shared out in proportion to these; else equally.
    """
    if book not in POOL_BOOKS:
        raise InputError(f"The book cannot be {book!r}. Choose one of {', '.join(POOL_BOOKS)}.")
    if book == "buy":
        return _share_out(pools.buy, sizes)
    if book == "sell":
        return _share_out(pools.sell, sizes)
    buy = _share_out(pools.buy, sizes)
    if book == "long_short":
        both = pools.buy.any() and pools.sell.any()
        return buy - _share_out(pools.sell, sizes) if both else np.zeros(len(buy))
    index = np.full(len(buy), 1 / max(len(buy), 1))
    return np.where(pools.sell, 0.0, index + buy * (index * pools.sell).sum())


def cap_weights(weights: Floats, cap: float) -> Floats:
    """No weight beyond `cap`. The excess goes to the others of the same side, in proportion, and then to cash."""
    return _cap_side(np.maximum(weights, 0), cap) - _cap_side(np.maximum(-weights, 0), cap)


def _share_out(pool: Flags, sizes: Floats | None) -> Floats:
    if sizes is not None and (total := sizes[pool].sum()) > 0:
        return np.where(pool, sizes / total, 0.0)
    return np.asarray(pool / max(int(np.count_nonzero(pool)), 1), dtype=np.float64)


def _cap_side(weights: Floats, cap: float) -> Floats:
    total, capped = weights.sum(), np.zeros(len(weights), bool)
    while (over := weights > cap).any():
        capped |= over
        rest = weights[~capped].sum()
        scale = (total - cap * capped.sum()) / rest if rest else 0.0
        weights = np.where(capped, cap, weights * scale)
    return weights

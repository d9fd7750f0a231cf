"""The weights that a book aimed at in one rebalance. Reports read these, and never work them out again."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ...support.arrays import Floats, Integers
from ..ranking import Signal

BUY, SELL = 1, -1
TARGET_COLUMNS = ("as_of", "symbol", "weight", "own_weight", "pool", "unaffordable")


@dataclass(frozen=True, eq=False)
class Target:
    """Each array has one entry for each of `symbols`.

    These begin with the signal's stocks in its order, so ``weights[: len(signal.symbols)]`` lines up with its scores.
    Any others follow: stocks of earlier tranches, or those that a user's book holds though they are not eligible.
    """

    as_of: pd.Timestamp
    symbols: pd.Index
    weights: Floats
    """What was traded towards."""
    own_weights: Floats
    """This rebalance's own choice, before it was averaged with the earlier tranches."""
    pool: Integers
    """`BUY`, `SELL` or 0."""
    unaffordable: tuple[str, ...] = ()
    """The picks of which the account could not hold one lot."""

    def aligned(self, signal: Signal) -> Self:
        """The same target with the signal's stocks first, and after them only those that have a weight."""
        if self.symbols is signal.symbols:
            return self
        weighted = self.symbols[(self.weights != 0) | (self.own_weights != 0)]
        symbols = with_others(signal, weighted.tolist())
        positions = self.symbols.get_indexer(symbols)
        # -1 finds the zero at the end.
        arrays = {name: np.append(getattr(self, name), 0)[positions] for name in ("weights", "own_weights", "pool")}
        return replace(self, symbols=symbols, **arrays)  # type: ignore[arg-type]


def with_others(signal: Signal, symbols: Iterable[str]) -> pd.Index:
    """The signal's symbols, and then any of `symbols` that it lacks."""
    others = sorted(set(symbols).difference(signal.names))
    return signal.symbols.append(pd.Index(others, dtype=signal.symbols.dtype)) if others else signal.symbols


def targets_to_frame(targets: Sequence[Target]) -> pd.DataFrame:
    """The `TARGET_COLUMNS`, for the stocks that have a weight or are in a pool. `pool` is buy, sell or empty."""
    sizes = [len(target.symbols) for target in targets]
    weights, own, pool = (
        np.concatenate([np.empty(0), *(getattr(target, name) for target in targets)])
        for name in ("weights", "own_weights", "pool")
    )
    unaffordable = np.zeros(len(weights), bool)
    for target, first in zip(targets, np.cumsum([0, *sizes]), strict=False):
        if target.unaffordable:
            unaffordable[first + target.symbols.get_indexer(pd.Index(target.unaffordable))] = True
    kept = np.flatnonzero((weights != 0) | (own != 0) | (pool != 0))
    columns: dict[str, Any] = {
        "as_of": pd.DatetimeIndex([target.as_of for target in targets]).as_unit("ns").repeat(sizes)[kept],
        "symbol": pd.Index([], dtype=str).append([target.symbols for target in targets]).take(kept),
        "weight": weights[kept],
        "own_weight": own[kept],
        "pool": pool_names(pool[kept]),
        "unaffordable": unaffordable[kept],
    }
    return pd.DataFrame(columns, copy=False)


def targets_from_frame(table: pd.DataFrame, signals: Iterable[Signal]) -> list[Target]:
    """A target for each signal, from a table that `targets_to_frame` made. A date without rows was all cash."""
    by_date: Mapping[Any, pd.DataFrame] = dict(list(table.groupby(pd.to_datetime(table["as_of"]))))
    return [_target_of(signal.as_of, by_date.get(signal.as_of, table.iloc[:0])).aligned(signal) for signal in signals]


def pool_names(pool: Integers | Floats) -> pd.Index:
    """``buy``, ``sell`` or empty text for each entry."""
    return pd.Index(["sell", "", "buy"]).take(pool.astype(np.int64) + 1)


def _target_of(as_of: pd.Timestamp, rows: pd.DataFrame) -> Target:
    return Target(
        as_of,
        pd.Index(rows["symbol"], dtype=str),
        rows["weight"].to_numpy(np.float64),
        rows["own_weight"].to_numpy(np.float64),
        np.select([rows["pool"] == "buy", rows["pool"] == "sell"], [BUY, SELL], 0),
        tuple(rows["symbol"][rows["unaffordable"].astype(bool)]),
    )

"""Scores and ranks within clusters."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ..support.arrays import Floats, Integers
from .selection import book_name, select_pools
from .settings import Direction

_ARRAYS = ("cluster", "observed_return", "cluster_return", "score", "rank")
SIGNAL_COLUMNS = ("as_of", "symbol", *_ARRAYS)


@dataclass(frozen=True, eq=False, repr=False)
class Signal:
    """Every eligible stock at one close, in symbol order. It holds no threshold, and may hold no stock."""

    as_of: pd.Timestamp
    symbols: pd.Index
    cluster: Integers
    observed_return: Floats
    cluster_return: Floats
    score: Floats
    rank: Integers
    elbow: np.ndarray | None = None  # if the elbow chose K at this rebalance: rows of clusters, SSE and 1 for the knee

    @classmethod
    def from_returns(cls, as_of: pd.Timestamp, symbols: pd.Index, cluster: Integers, observed: Floats) -> Self:
        """Score each stock against its cluster's mean return. Rank 1 is the highest score, ties by symbol."""
        means = cluster_means(cluster, observed)
        score = observed - means
        order = np.lexsort((-score, cluster))
        rank = np.empty(len(order), np.int64)
        rank[order] = np.arange(1, len(order) + 1) - np.searchsorted(cluster[order], cluster[order])
        return cls(as_of, symbols, cluster, observed, means, score, rank)

    def __repr__(self) -> str:
        return f"Signal({self.as_of:%Y-%m-%d}, {len(self.symbols)} stocks, {len(np.unique(self.cluster))} clusters)"

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(max_rows=20)

    def to_frame(self) -> pd.DataFrame:
        """The rows of ``signals.csv``."""
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        return pd.DataFrame({"as_of": self.as_of, "symbol": self.symbols, **arrays})


def cluster_means(cluster: Integers, values: Floats) -> Floats:
    """For each stock, the plain mean of `values` over its cluster, itself included."""
    return np.asarray(np.bincount(cluster, values)[cluster] / np.bincount(cluster)[cluster], dtype=np.float64)


def pool_table(signal: Signal, thresholds: Iterable[float], direction: Direction = "momentum") -> pd.DataFrame:
    """The signal's rows, with a column such as ``pool_0.06`` for each threshold: ``buy``, ``sell`` or empty."""
    table = signal.to_frame()
    for threshold in thresholds:
        pools = select_pools(signal.score, threshold, direction)
        table[book_name("pool", threshold)] = np.select([pools.buy, pools.sell], ["buy", "sell"], "")
    return table


def signals_to_frame(signals: Iterable[Signal]) -> pd.DataFrame:
    frames = [signal.to_frame() for signal in signals if len(signal.symbols)]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=list(SIGNAL_COLUMNS))


def elbows_to_frame(signals: Iterable[Signal]) -> pd.DataFrame | None:
    """as_of, clusters, sse, chosen: the curve of Eq. 13 at each fit, if the elbow chose the number of clusters."""
    curves = [
        pd.DataFrame(signal.elbow, columns=["clusters", "sse", "chosen"]).assign(as_of=signal.as_of)
        for signal in signals
        if signal.elbow is not None
    ]
    return pd.concat(curves, ignore_index=True).astype({"clusters": int, "chosen": bool}) if curves else None


def signals_from_frame(table: pd.DataFrame) -> list[Signal]:
    """The signals in a table with the columns of ``signals.csv``, oldest first."""
    ordered = table.assign(as_of=pd.to_datetime(table["as_of"])).sort_values(["as_of", "symbol"])
    return [
        Signal(rows["as_of"].iloc[0], pd.Index(rows["symbol"]), *(rows[name].to_numpy() for name in _ARRAYS))
        for _, rows in ordered.groupby("as_of")
    ]

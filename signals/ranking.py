"""A signal: each eligible stock's value, compared with its peers'."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..support.arrays import Flags, Floats, Integers, Sparse
from ..support.errors import InputError
from .settings import SignalSettings

_ARRAYS = ("cluster", "observed_return", "cluster_return", "score", "rank", "value", "peer_value")
SIGNAL_COLUMNS = ("as_of", "symbol", *_ARRAYS[:5])
_ROUNDING = 1e-13  # the share of a value by which the mean of equal values may miss them
_WRITTEN_ROUNDING = 1e-6  # what a spreadsheet may take from a number


@dataclass(frozen=True, eq=False, repr=False)
class Signal:
    """Every eligible stock at one close, in symbol order. It holds no threshold, and may hold no stock.

    Each array has one entry for each symbol. A stock without a value has NaN for its `value`, `peer_value` and `score`,
    and 0 for its `rank`.
    """

    as_of: pd.Timestamp
    """The close at which it is known. It is traded from the next session."""
    symbols: pd.Index
    cluster: Integers
    observed_return: Floats
    """The total return over the observation window, whatever the score."""
    cluster_return: Floats
    """The plain mean of `observed_return` over the cluster."""
    score: Floats
    """`value` less `peer_value`."""
    rank: Integers
    """1 for the cluster's highest score; ties go by symbol."""
    value: Floats = field(default_factory=lambda: np.empty(0))
    """What the stocks are ranked by; else `observed_return`."""
    peer_value: Floats = field(default_factory=lambda: np.empty(0))
    """The mean value of the stock's cluster, or of its basket."""
    volatility: Floats | None = None
    """The standard deviation of daily returns over the observation window."""
    observed_from: pd.Timestamp | None = None
    """The first session of the observation window."""
    centrality: Floats | None = None
    """How closely each stock moved with the rest of its cluster in training; NaN for one that joined it later."""
    baskets: Sparse | None = None
    """(stocks, stocks): the weights of each stock's peers, if peers are weighted."""
    elbow: np.ndarray | None = None
    """Rows of clusters, SSE and 1 for the knee, if the elbow chose the number of clusters at this rebalance."""
    settings: SignalSettings | None = None
    """What made it; None for a signal that was read from a table."""

    def __post_init__(self) -> None:
        value, peer_value = self.value, self.peer_value
        if not len(value):
            value, peer_value = self.observed_return, self.cluster_return
        if np.count_nonzero(np.abs(value - peer_value - self.score) > _WRITTEN_ROUNDING * np.abs(self.score).clip(1)):
            value, peer_value = self.score, self.score * 0  # a score that was put in by hand is its own value
        object.__setattr__(self, "value", value)
        object.__setattr__(self, "peer_value", peer_value)

    @classmethod
    def from_values(
        cls,
        as_of: pd.Timestamp,
        symbols: pd.Index,
        cluster: Integers,
        value: Floats,
        observed: Floats,
        baskets: Sparse | None = None,
        **more: Any,
    ) -> Self:
        """Score each stock's `value` against its basket's or, without `baskets`, its cluster's.

        `observed` is `observed_return`, and `more` are other fields.
        """
        peer_value = cluster_means(cluster, value) if baskets is None else basket_means(baskets, value)
        peer_value = np.where(np.abs(value - peer_value) <= _ROUNDING * np.abs(value), value, peer_value)
        score = value - peer_value
        cluster_return = cluster_means(cluster, observed)
        rank = _ranks_within(cluster, score)
        arrays = (cluster, observed, cluster_return, score, rank, value, peer_value)
        return cls(as_of, symbols, *arrays, baskets=baskets, **more)

    @classmethod
    def from_returns(cls, as_of: pd.Timestamp, symbols: pd.Index, cluster: Integers, observed: Floats) -> Self:
        """The paper's signal: each stock's return against its cluster's mean."""
        return cls.from_values(as_of, symbols, cluster, observed, observed)

    def regrouped(self, cluster: Integers) -> Self:
        """The same values, compared within other groups. `cluster` numbers them from 0."""
        kept = {name: getattr(self, name) for name in ("volatility", "observed_from", "settings")}
        return self.from_values(self.as_of, self.symbols, cluster, self.value, self.observed_return, None, **kept)

    def without(self, unwanted: Flags) -> Self:
        """The signal less some of its stocks. The others keep their scores."""
        if not unwanted.any():
            return self
        named = ((name, getattr(self, name)) for name in ("symbols", *_ARRAYS, "volatility", "centrality"))
        kept: dict[str, Any] = {name: values[~unwanted] for name, values in named if values is not None}
        return replace(self, baskets=None, **kept)

    @cached_property
    def names(self) -> list[str]:
        """`symbols` as a list, which is quicker to search."""
        return self.symbols.tolist()

    @property
    def scored(self) -> int:
        """How many stocks have a score."""
        return int(np.count_nonzero(~np.isnan(self.score)))

    @property
    def scores(self) -> pd.Series:
        """The stocks that have a score, highest first, as a Series by symbol."""
        return pd.Series(self.score, self.symbols, name="score").dropna().sort_values(ascending=False, kind="stable")

    @property
    def ranks_returns(self) -> bool:
        """Whether the paper's thresholds fit its scores: they are differences of returns, or were put in by hand."""
        if self.settings is not None:
            return self.settings.ranks_returns
        return np.array_equal(self.value, self.observed_return, equal_nan=True) or not self.peer_value.any()

    def __repr__(self) -> str:
        return f"Signal({self.as_of:%Y-%m-%d}, {len(self.symbols)} stocks, {len(np.unique(self.cluster))} clusters)"

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(max_rows=20)

    def to_frame(self) -> pd.DataFrame:
        """The rows of ``signals.csv``."""
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        return pd.DataFrame({"as_of": self.as_of, "symbol": self.symbols, **arrays})


def cluster_means(cluster: Integers, values: Floats) -> Floats:
    """For each stock with a value, the plain mean of its cluster's values, its own included; else NaN."""
    known = ~np.isnan(values)
    totals = np.bincount(cluster, np.where(known, values, 0))[cluster]
    counts = np.bincount(cluster, known)[cluster]
    return np.asarray(totals / np.where(known, counts, np.nan), dtype=np.float64)


def basket_means(baskets: Sparse, values: Floats) -> Floats:
    """For each stock with a value, the weighted mean of its peers' values; else NaN.

    A stock none of whose peers has a value is compared with all the other stocks.
    """
    known = ~np.isnan(values)
    filled = np.where(known, values, 0)
    others = (filled.sum() - filled) / (known.sum() - 1) if known.sum() > 1 else filled.copy()
    weights = baskets @ known.astype(np.float64)
    means = np.divide(baskets @ filled, weights, out=others, where=weights > 0)
    return np.where(known, means, np.nan)


def _ranks_within(cluster: Integers, score: Floats) -> Integers:
    order = np.lexsort((-score, cluster))  # NaN sorts last
    rank = np.empty(len(order), np.int64)
    rank[order] = np.arange(1, len(order) + 1) - np.searchsorted(cluster[order], cluster[order])
    rank[np.isnan(score)] = 0
    return rank


def listed_signals(signals: Signal | Iterable[Signal] | pd.DataFrame) -> list[Signal]:
    """Signals as a list, however they were given."""
    if isinstance(signals, pd.DataFrame):
        return signals_from_frame(signals)
    listed = list(signals) if isinstance(signals, Iterable) else [signals]
    if not all(isinstance(signal, Signal) for signal in listed):
        raise InputError("signals must come from make_signals, or be a DataFrame with the columns of signals.csv.")
    return listed


def signals_to_frame(signals: Iterable[Signal] | pd.DataFrame) -> pd.DataFrame:
    """The table of ``signals.csv``: a row for each signal and eligible stock."""
    signals = [signal for signal in listed_signals(signals) if len(signal.symbols)]
    if not signals:
        return pd.DataFrame(columns=["as_of", "symbol", *_ARRAYS])
    sizes = [len(signal.symbols) for signal in signals]
    return pd.DataFrame(
        {
            "as_of": pd.DatetimeIndex([signal.as_of for signal in signals]).repeat(sizes),
            "symbol": signals[0].symbols.append([signal.symbols for signal in signals[1:]]),
            **{name: np.concatenate([getattr(signal, name) for signal in signals]) for name in _ARRAYS},
        },
        copy=False,
    )


def elbows_to_frame(signals: Iterable[Signal]) -> pd.DataFrame | None:
    """as_of, clusters, sse, chosen: the curve of Eq. 13 at each fit, if the elbow chose the number of clusters."""
    curves = [
        pd.DataFrame(signal.elbow, columns=["clusters", "sse", "chosen"]).assign(as_of=signal.as_of)
        for signal in signals
        if signal.elbow is not None
    ]
    return pd.concat(curves, ignore_index=True).astype({"clusters": int, "chosen": bool}) if curves else None


def signals_from_frame(table: pd.DataFrame) -> list[Signal]:
    """The signals in a table with the columns of ``signals.csv``, oldest first.

    Without `value` and `peer_value`, the values are the observed returns. A column `volatility` is read too.
    """
    if missing := [name for name in SIGNAL_COLUMNS if name not in table]:
        raise InputError(
            f"A table of signals needs the columns of signals.csv, and this one lacks {', '.join(missing)}. "
            "To rank values of your own, pass them as the score."
        )
    ordered = table.assign(as_of=pd.to_datetime(table["as_of"])).sort_values(["as_of", "symbol"])
    return [_signal_of(rows) for _, rows in ordered.groupby("as_of")]


def _signal_of(rows: pd.DataFrame) -> Signal:
    arrays: dict[str, Any] = {
        name: rows[name].to_numpy(np.int64 if name in ("cluster", "rank") else np.float64)
        for name in (*_ARRAYS, "volatility")
        if name in rows
    }
    return Signal(rows["as_of"].iloc[0], pd.Index(rows["symbol"]), **arrays)

"""A run's holding periods as (periods, stocks) arrays, so that a statistic takes all the periods at once."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from ...feeds.panel import Panel
from ...signals.books.target import Target
from ...strategies.period_returns import HoldingPeriod
from ...support.arrays import Floats, Integers


class PeriodGrid:
    """Its stocks are those that some signal ranked or some target named, in the panel's order."""

    def __init__(self, panel: Panel, periods: Sequence[HoldingPeriod], targets: Mapping[str, Sequence[Target]]) -> None:
        self.panel, self.periods = panel, periods
        self.signals = [period.signal for period in periods]
        self.as_of = pd.DatetimeIndex([signal.as_of for signal in self.signals], name="as_of").as_unit("ns")
        self.lengths = np.array([len(period.dates) for period in periods])
        self.starts = self.lengths.cumsum() - self.lengths
        """The position of each period's first session among the run's sessions."""
        self.bounds = panel.dates.get_loc(self.as_of[0]) + np.append(self.starts, self.lengths.sum())
        """The panel's row at each signal, and then at the last session."""

        self._sizes = [len(signal.symbols) for signal in self.signals]
        self.ranked_symbols = _joined(signal.symbols for signal in self.signals)
        """The symbols of one signal after another."""
        ranked = positions_in(panel.symbols, self.ranked_symbols)
        others = positions_in(panel.symbols, _joined(self._others(targets.values())))
        is_used = np.bincount(np.append(ranked, others), minlength=1) > 0
        self.columns = np.flatnonzero(is_used)
        """Where the grid's stocks are in the panel."""
        self.symbols = panel.symbols[self.columns]
        self._cells = np.repeat(np.arange(len(periods)), self._sizes), (is_used.cumsum() - 1)[ranked]
        self.stocks = np.split(self._cells[1], np.cumsum(self._sizes)[:-1])
        """For each period, where its signal's stocks are in the grid."""

        self.eligible = np.zeros((len(periods), len(self.columns)), bool)
        self.eligible[self._cells] = True
        self.index_weights = self.eligible / np.maximum(self.eligible.sum(axis=1, keepdims=True), 1)
        self.score = self.spread([signal.score for signal in self.signals])
        self.weights = {name: self.weights_of(own) for name, own in targets.items()}
        """By book, the target weights."""

    @cached_property
    def whole_periods(self) -> int:
        """How many periods count as such. A last one under half the usual length is a stub, and does not."""
        count = len(self.lengths)
        is_stub = count > 1 and self.lengths[-1] < np.median(self.lengths[:-1]) / 2
        return count - 1 if is_stub else count

    @cached_property
    def cluster(self) -> Integers:
        """-1 where a stock was not eligible."""
        return self.spread([signal.cluster for signal in self.signals], -1).astype(np.int64)

    @cached_property
    def has_peers(self) -> bool:
        """Whether stocks were ever compared with anything narrower than the whole market."""
        return bool(self.cluster.max(initial=0) > 0) or any(signal.baskets is not None for signal in self.signals)

    @cached_property
    def close_to_close(self) -> Floats:
        """Total returns from one signal's close to the next; 0 where there is no price."""
        prices = self.panel.last_adj_close[self.bounds].take(self.columns, axis=1)
        return np.nan_to_num(growth_between(prices[:-1], prices[1:]) - 1)

    @cached_property
    def earned(self) -> Floats:
        """Total returns from entry to entry, as traded. A stock that was not eligible gets `close_to_close`."""
        return np.where(self.eligible, self.spread([period.earned for period in self.periods]), self.close_to_close)

    @cached_property
    def index_after_entry(self) -> Floats:
        """(periods,): what 1 in the index became from the entry to the first session's close."""
        growth = self.spread([period.growth[0] for period in self.periods], 1)
        return np.asarray(1 + np.einsum("ps,ps->p", self.index_weights, growth - 1))

    def spread(self, arrays: Sequence[Floats | Integers], elsewhere: float = np.nan) -> Floats:
        """Lay out one array for each period, each in its signal's order."""
        spread = np.full((len(self.periods), len(self.columns)), elsewhere, np.float64)
        spread[self._cells] = np.concatenate(arrays)
        return spread

    def weights_of(self, targets: Sequence[Target]) -> Floats:
        """The weights of one target for each period."""
        pairs = list(zip(targets, self._sizes, strict=True))
        weights = self.spread([target.weights[:size] for target, size in pairs], 0)
        for period, (target, size) in enumerate(pairs):
            if len(target.weights) > size:
                weights[period, self.symbols.get_indexer(target.symbols[size:])] = target.weights[size:]
        return weights

    def period_of(self, dates: pd.Series, *, from_the_close: bool = False) -> Integers:
        """The period that holds each date. A signal's own date ends a period, or `from_the_close` begins one."""
        found = self.as_of.to_numpy().searchsorted(dates.to_numpy(), side="right" if from_the_close else "left")
        return np.maximum(found - 1, 0)

    def compound(self, daily: Floats) -> Floats:
        """Returns on the run's sessions, which run along the first axis, as a return for each period."""
        return np.asarray(np.multiply.reduceat(1 + daily, self.starts) - 1)

    def _others(self, books: Iterable[Sequence[Target]]) -> list[pd.Index]:
        """The stocks that targets hold beyond their signals'."""
        pairs = (pair for targets in books for pair in zip(targets, self._sizes, strict=True))
        return [target.symbols[size:] for target, size in pairs if len(target.weights) > size]


def positions_in(index: pd.Index, values: pd.Index | pd.Series) -> Integers:
    """`index.get_indexer`, quick where the `values` are many and repeat."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return np.asarray(index.get_indexer(distinct)[codes])


def growth_between(before: Floats, after: Floats) -> Floats:
    """What 1 became; NaN without a price to start from."""
    return np.asarray(after / np.where(before > 0, before, np.nan))


def _joined(indexes: Iterable[pd.Index]) -> pd.Index:
    return pd.Index([], dtype=str).append(list(indexes))

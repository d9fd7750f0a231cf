"""One book, rebalance after rebalance: its weights are checked, capped and averaged over the tranches."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from ...support.errors import InputError
from ..by_symbol import numbers_by_symbol
from ..ranking import Signal
from ..selection import cap_weights
from .book import Book, Choice, Holdings
from .settings import PortfolioSettings
from .target import Target, with_others

_MOST_INVESTED = 1.01  # weights that were rounded may add up to a little over 1


class Allocator:
    """`targets` begins with the `earlier` ones, and grows by one for each signal."""

    def __init__(self, book: Book, settings: PortfolioSettings, earlier: Iterable[Target] = ()) -> None:
        self.book, self.targets = book, list(earlier)
        self._cap, self._tranches = settings.max_weight, settings.tranches

    def allocate(self, signal: Signal, holdings: Holdings) -> Target:
        if self.targets:
            holdings = replace(holdings, last=self.targets[-1])
        target = self._own_target(signal, self.book.weights(signal, holdings))
        if self._cap is not None:
            capped = cap_weights(target.weights, self._cap)
            target = replace(target, weights=capped, own_weights=capped)
        if self._tranches > 1 and self.targets:
            target = _averaged(signal, target, self.targets[1 - self._tranches :])
        self.targets.append(target)
        return target

    def _own_target(self, signal: Signal, given: object) -> Target:
        if isinstance(given, Choice):
            pool = given.pools.buy.astype(np.int64) - given.pools.sell
            return Target(signal.as_of, signal.symbols, given.weights, given.weights, pool)
        who = f"The book {self.book.name}, on {signal.as_of:%Y-%m-%d},"
        by_symbol = numbers_by_symbol(given, who).fillna(0)
        by_symbol = by_symbol[by_symbol != 0]
        if (invested := by_symbol.clip(lower=0).sum()) > _MOST_INVESTED:
            raise InputError(
                f"{who} has long weights that add up to {invested:.4g}. An account cannot borrow, so give shares of "
                "it that add up to 1 at most."
            )
        weights = by_symbol.to_numpy()
        pool = np.sign(weights).astype(np.int64) * self.book.hoped_sign
        return Target(signal.as_of, pd.Index(by_symbol.index, dtype=str), weights, weights, pool).aligned(signal)


def _averaged(signal: Signal, latest: Target, earlier: list[Target]) -> Target:
    """The mean of the rebalances' own weights."""
    totals: dict[str, float] = defaultdict(float)
    for target in (*earlier, latest):
        weights = target.own_weights.tolist()
        for symbol, weight in compress(zip(target.symbols.tolist(), weights, strict=True), weights):
            totals[symbol] += weight
    symbols = with_others(signal, totals)
    mean = np.array([totals.get(symbol, 0.0) for symbol in symbols.tolist()]) / (len(earlier) + 1)
    positions = latest.symbols.get_indexer(symbols)
    own, pool = (np.append(values, 0)[positions] for values in (latest.own_weights, latest.pool))  # -1 finds the 0
    return Target(signal.as_of, symbols, mean, own, pool)

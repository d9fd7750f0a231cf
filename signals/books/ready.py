"""A table of ready weights as a book."""

import numpy as np
import pandas as pd

from ...feeds.files.values import read_values
from ...feeds.symbols import normalise_symbol, spelling_market
from ...support.errors import InputError
from ..dated_table import find_symbols
from ..ranking import Signal
from .book import Book, Holdings

_HEDGED = 0.1  # the most net exposure, as a share of the gross, of a book that is measured against cash


class ReadyWeights(Book):
    """Each date's row is the whole portfolio from that close on. A stock that is blank in it is not held."""

    name = "weights"
    dates: pd.DatetimeIndex

    def __init__(self, table: pd.DataFrame | pd.Series) -> None:
        self.table = read_values(table, what="books").dropna(how="all").fillna(0)
        if self.table.empty:
            raise InputError("The table of ready weights holds no weight. Give it a row for each rebalance.")
        self.dates = pd.DatetimeIndex(self.table.index)
        self._weights = self.table.to_numpy(np.float64)
        self.shorts = bool((self._weights < 0).any())
        net, gross = self._weights.sum(axis=1), np.abs(self._weights).sum(axis=1)
        self.benchmark = "cash" if self.shorts and (np.abs(net) <= _HEDGED * gross).all() else "index"
        self._spelled: tuple[pd.Index, pd.Index] | None = None

    def weights(self, signal: Signal, holdings: Holdings) -> pd.Series:
        row = int(self.dates.searchsorted(signal.as_of, side="right")) - 1
        if row < 0:
            return pd.Series(dtype=np.float64)
        return pd.Series(self._weights[row], self._as_traded(holdings.symbols))

    def _as_traded(self, symbols: pd.Index) -> pd.Index:
        """The table's columns as the account spells them, since a Cerebro's feeds may have any names."""
        if self._spelled is None or self._spelled[0] is not symbols:
            names = self.table.columns.to_numpy(object, copy=True)
            market = spelling_market(symbols, None)  # among A-shares, a column named 1 is 000001.SZ
            spelled = pd.Index([normalise_symbol(name, market) for name in names], dtype=str)
            columns = find_symbols(spelled, symbols)
            names[columns[columns >= 0]] = symbols[columns >= 0]
            self._spelled = symbols, pd.Index(names, dtype=str)
        return self._spelled[1]

"""What a score is, and what it may see."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ...feeds.findings import some_of
from ...feeds.panel import Panel
from ...support.arrays import Floats, Integers
from ...support.errors import InputError
from ..by_symbol import numbers_by_symbol

_WITHOUT_HINDSIGHT: WeakKeyDictionary[Panel, Panel] = WeakKeyDictionary()  # made once, and freed with its original


@dataclass(frozen=True, eq=False)
class History:
    """What is known at a signal's close. Nothing that it gives is from a later session."""

    _whole: Panel
    row: int
    """The position of the signal's session."""
    stocks: Integers
    """The positions of the eligible stocks."""
    window: slice
    """The positions of the sessions to observe."""

    @property
    def as_of(self) -> pd.Timestamp:
        return self._whole.dates[self.row]

    @property
    def symbols(self) -> pd.Index:
        """The eligible stocks, in the order of the columns of `bars`."""
        return self._whole.symbols[self.stocks]

    @property
    def all_symbols(self) -> pd.Index:
        """Every stock of the prices, eligible or not."""
        return self._whole.symbols

    @cached_property
    def panel(self) -> Panel:
        """Every stock's bars up to the close. Each stock's `adj_close` begins at its first close."""
        if self._whole not in _WITHOUT_HINDSIGHT:
            _WITHOUT_HINDSIGHT[self._whole] = _without_hindsight(self._whole)
        panel = _WITHOUT_HINDSIGHT[self._whole].take(slice(self.row + 1))
        if panel.delisting_return is None or np.isnan(panel.delisting_return[-1]).all():
            return panel
        # It stands on a stock's last bar, but comes after it.
        known = panel.delisting_return.copy()
        known[-1] = np.nan
        return replace(panel, delisting_return=known)

    def bars(self, field: str) -> Floats:
        """(sessions, eligible stocks): a field of the panel, such as ``volume``, over the window."""
        values: Floats = getattr(self._whole, field)[self.window].take(self.stocks, axis=1)
        return values

    def total_return(self) -> Floats:
        """From the last close before the window to its own last close."""
        prices = self._whole.last_adj_close
        return np.asarray(prices[self.window.stop - 1][self.stocks] / prices[self.window.start - 1][self.stocks] - 1)

    def daily_returns(self) -> Floats:
        """(sessions, eligible stocks) over the window; NaN on a day without a bar."""
        prices = self._whole.last_adj_close[self.window.start - 1 : self.window.stop].take(self.stocks, axis=1)
        with np.errstate(invalid="ignore"):  # a stock that was delisted at nothing
            returns: Floats = prices[1:] / prices[:-1] - 1
        returns[np.isnan(self.bars("close"))] = np.nan
        return returns


def _without_hindsight(panel: Panel) -> Panel:
    """`panel` without what its early rows tell of later ones.

    Vendors adjust closes backwards, so a low adjusted close gives away the splits and dividends to come. And some of
    the audit's findings, such as a short history, are about all the years at once.
    """
    first_bars = np.isnan(panel.close).argmin(axis=0), np.arange(len(panel.symbols))
    adj_close = panel.adj_close * (panel.close[first_bars] / panel.adj_close[first_bars])
    known = replace(panel, adj_close=adj_close, findings=panel.findings.iloc[:0])
    _ = known.screened  # worked out now, so that every signal's part of the panel shares it
    return known


class Score(ABC):
    """Gives each eligible stock a value at a signal's close.

    Names, files, tables and functions all become one of these. Subclass it for a score that needs the observation
    window or keeps something between signals; otherwise a plain function is enough.
    """

    name: str = "score"
    """What the reports call it."""
    is_given: bool = False
    """True if the values were worked out elsewhere, so that nothing can check their dates."""

    @abstractmethod
    def values(self, history: History) -> Floats | pd.Series:
        """A Series by symbol, or an array in the order of `history.symbols`. NaN is for a stock without a value."""

    def checked_values(self, history: History) -> Floats:
        """`values` as an array, or an error that says what is wrong with them."""
        given = self.values(history)
        values = self._in_order(given, history) if isinstance(given, pd.Series) else np.asarray(given, np.float64)
        if values.shape != history.stocks.shape or np.isinf(values).any():
            raise InputError(
                f"{self.describe(history)} must give a finite number or NaN for each of the "
                f"{len(history.stocks)} history.stocks. It gave the shape {values.shape}, with "
                f"{np.isinf(values).sum()} infinities."
            )
        return values

    def describe(self, history: History) -> str:
        """How a message about its values begins."""
        return f"The score {self.name}, on {history.as_of:%Y-%m-%d},"

    def _in_order(self, given: pd.Series, history: History) -> Floats:
        values = numbers_by_symbol(given, self.describe(history))
        positions = values.index.get_indexer(history.all_symbols)
        if len(values) and (positions < 0).all():
            raise InputError(
                f"{self.describe(history)} returned values for {some_of(values.index.map(str))}, and the prices have "
                f"none of these. Index the Series by the panel's symbols: {some_of(history.all_symbols)}."
            )
        return np.append(values.to_numpy(), np.nan)[positions[history.stocks]]  # -1 finds the NaN at the end

    def __repr__(self) -> str:
        return f"<score {self.name}>"

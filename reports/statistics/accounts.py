"""Each book's account at each close, as (sessions, books) arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ...signals.books.book import Book
from ...strategies.interest import cash_returns
from ...strategies.result import EQUAL_WEIGHT, FLOW_KINDS, BacktestResult
from ...strategies.settings import TradingSettings
from ...support.arrays import Flags, Floats
from .grid import positions_in


@dataclass(frozen=True, eq=False)
class Accounts:
    books: tuple[Book, ...]
    dates: pd.DatetimeIndex
    returns: Floats
    value: Floats
    opening: Floats  # the value at the close before; NaN once the account is bust
    long: Floats
    short: Floats
    traded: Floats
    costs: Floats
    borrowing: Floats  # the part of `costs` that was paid for short positions
    interest: Floats
    index: Floats  # (sessions,): the equal-weight index's returns
    cash_rate: Floats  # (sessions,): the return on cash

    @classmethod
    def of(cls, result: BacktestResult, settings: TradingSettings, first_signal: pd.Timestamp) -> Self:
        names = pd.Index([book.name for book in result.books])
        dates = pd.DatetimeIndex(result.returns.index)
        closes = dates.insert(0, first_signal)

        def tally(table: pd.DataFrame, *columns: str) -> Floats:
            """(columns, closes, books): the sums of some columns of a table of books and dates."""
            cells = closes.searchsorted(table["date"]) * len(names) + positions_in(names, table["book"])
            sums = [np.bincount(cells, table[name].to_numpy(float), len(closes) * len(names)) for name in columns]
            return np.reshape(sums, (len(columns), len(closes), len(names)))

        def paid(*kinds: str) -> Floats:
            return np.asarray(tally(result.actions[result.actions["kind"].isin(kinds)], "cash")[0])

        value, long, short, traded, costs = tally(result.daily, "value", "long", "short", "traded", "costs")[:, 1:]
        opening = np.vstack([settings.cash + paid(*FLOW_KINDS)[0], value[:-1]])
        return cls(
            books=result.books,
            dates=dates,
            returns=result.returns[names].to_numpy(),
            value=value,
            opening=np.where(opening > 0, opening, np.nan),
            long=long,
            short=short,
            traded=traded,
            costs=costs,
            borrowing=-paid("borrow")[1:],
            interest=paid("interest")[1:],
            index=result.returns[EQUAL_WEIGHT].to_numpy(),
            cash_rate=cash_returns(settings, closes),
        )

    @property
    def names(self) -> pd.Index:
        return pd.Index([book.name for book in self.books], name="book")

    @property
    def hoped_signs(self) -> Floats:
        """1 for a book that should lead its benchmark, and -1 for one that should lag."""
        return np.array([float(book.hoped_sign) for book in self.books])

    @property
    def against_index(self) -> Flags:
        """True for a book that is measured against the index, and False for one against cash."""
        return np.array([book.benchmark == "index" for book in self.books])

    @property
    def benchmarks(self) -> Floats:
        """The daily returns that each book is measured against."""
        return np.where(self.against_index, self.index[:, None], self.cash_rate[:, None])

    @property
    def solvent_value(self) -> Floats:
        """`value`, and NaN once the account is bust."""
        return np.where(self.value > 0, self.value, np.nan)

    @property
    def idle(self) -> Floats:
        """The share of the account that is not in long positions. Unlike cash, it leaves out what shorts brought in."""
        return np.asarray(np.maximum(1 - self.long / self.solvent_value, 0))

    @property
    def exposure(self) -> Floats:
        """Long less short positions, as a share of the account."""
        return np.nan_to_num((self.long - self.short) / self.solvent_value)

    def share_of_opening(self, money: Floats) -> Floats:
        return np.nan_to_num(money / self.opening)

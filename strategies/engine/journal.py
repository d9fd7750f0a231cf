"""What an account did, kept as arrays until the tables are asked for."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...feeds.days import dates_of
from ...support.arrays import Floats, Integers
from .fills import Fills, Reason

CASH = -1  # the stock of a row about cash alone, which picks the empty name at the end


class Action(NamedTuple):
    """A change to shares or cash that is not a fill."""

    day: int
    stock: int
    kind: str
    shares: float
    cash: float


@dataclass(frozen=True, eq=False)
class Records:
    """One book's share of the tables of `BacktestResult`."""

    orders: pd.DataFrame
    holdings: pd.DataFrame
    actions: pd.DataFrame
    daily: pd.DataFrame


@dataclass(eq=False)
class Journal:
    tries: list[tuple[Integers, Fills]] = field(default_factory=list)  # with the day of each row
    actions: list[Action] = field(default_factory=list)
    holdings: list[tuple[Any, ...]] = field(default_factory=list)  # day, stocks, shares, prices, values
    closes: list[tuple[Integers, Floats]] = field(default_factory=list)  # days; cash, long, short, traded, costs

    def add_holdings(self, day: int, stocks: Integers, shares: Floats, price: Floats, cash: float) -> None:
        """Record the positions at a close, with cash as one more row."""
        rows: list[Any] = [(stocks, [CASH]), (shares, [0]), (price, [0]), (shares * price, [cash])]
        self.holdings.append((day, *(np.concatenate(column) for column in rows)))

    def records(self, book: str, symbols: pd.Index, *, whole_shares: bool) -> Records:
        names = pd.Index([*symbols.tolist(), ""])
        shares = np.int64 if whole_shares else np.float64
        tables = self._orders(names, shares), self._holdings(names, shares), self._actions(names, shares), self._daily()
        return Records(*(_table(book, columns) for columns in tables))

    def _orders(self, names: pd.Index, shares: type) -> dict[str, Any]:
        day = _join([day for day, _ in self.tries], np.int64)
        stock, ordered, filled, price, fees, reason = (
            _join([getattr(fills, name) for _, fills in self.tries], np.int64)
            for name in ("stocks", "ordered", "filled", "price", "fees", "reason")
        )
        order = np.lexsort((ordered > 0, day))
        return {
            "date": day[order],
            "symbol": names.take(stock[order]),
            "side": pd.Index(["sell", "buy"]).take((ordered[order] > 0).astype(np.int64)),
            "ordered": np.abs(ordered[order]).astype(shares),
            "filled": np.abs(filled[order]).astype(shares),
            "price": price[order].astype(np.float64),
            "fees": fees[order].astype(np.float64),
            "reason": pd.Index([each.text for each in Reason]).take(reason[order]),
        }

    def _holdings(self, names: pd.Index, shares: type) -> dict[str, Any]:
        counts = [len(stocks) for _, stocks, *_ in self.holdings]
        return {
            "date": np.repeat(np.array([day for day, *_ in self.holdings], np.int64), counts),
            "symbol": names.take(_join([stocks for _, stocks, *_ in self.holdings], np.int64)),
            "shares": _join([held for _, _, held, *_ in self.holdings]).astype(shares),
            "price": _join([price for *_, price, _ in self.holdings]),
            "value": _join([value for *_, value in self.holdings]),
            "weight": _join([value / (value.sum() or 1) for *_, value in self.holdings]),
        }

    def _actions(self, names: pd.Index, shares: type) -> dict[str, Any]:
        day, stock, kind, size, cash = zip(*self.actions, strict=True) if self.actions else [()] * 5
        return {
            "date": np.array(day, np.int64),
            "symbol": names.take(np.array(stock, np.int64)),
            "kind": pd.Index(kind, dtype=names.dtype),
            "shares": np.array(size, shares),
            "cash": np.array(cash, np.float64),
        }

    def _daily(self) -> dict[str, Any]:
        cash, long, short, traded, costs = np.hstack([np.empty((5, 0)), *(figures for _, figures in self.closes)])
        day = _join([days for days, _ in self.closes], np.int64)
        value = cash + long - short
        return {
            "date": day,
            "value": value,
            "cash": cash,
            "long": long,
            "short": short,
            "traded": traded,
            "costs": costs,
        }


def _join(parts: list[Any], dtype: type = np.float64) -> np.ndarray[Any, Any]:
    return np.concatenate([np.empty(0, dtype), *parts])


def _table(book: str, columns: dict[str, Any]) -> pd.DataFrame:
    books = pd.Index([book]).take(np.zeros(len(columns["date"]), np.int64))
    return pd.DataFrame({"book": books, **columns, "date": dates_of(columns["date"])}, copy=False)

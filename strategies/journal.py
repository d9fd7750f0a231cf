"""What an account did, kept as arrays until the tables are asked for."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..feeds.days import dates_of
from ..support.arrays import Floats, Integers
from .fills import Fills, Reason

CASH = -1  # stands for a stock in rows about cash alone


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
    holdings: list[tuple[int, Integers, Floats, Floats, float]] = field(default_factory=list)
    closes: list[tuple[Integers, Floats]] = field(default_factory=list)  # days; cash, long, short, traded, costs

    def add_holdings(self, day: int, stocks: Integers, shares: Floats, price: Floats, cash: float) -> None:
        self.holdings.append((day, stocks, shares, price, cash))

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
        days, stocks, held, prices, values, weights = ([] for _ in range(6))
        for day, stock, size, price, cash in self.holdings:
            value = np.append(size * price, cash)
            days.append(np.full(len(value), day))
            stocks += stock, [len(names) - 1]
            held += size, [0]
            prices += price, [0]
            values.append(value)
            weights.append(value / (value.sum() or 1))
        return {
            "date": _join(days, np.int64),
            "symbol": names.take(_join(stocks, np.int64)),
            "shares": _join(held).astype(shares),
            "price": _join(prices),
            "value": _join(values),
            "weight": _join(weights),
        }

    def _actions(self, names: pd.Index, shares: type) -> dict[str, Any]:
        day, stock, kind, size, cash = zip(*self.actions, strict=True) if self.actions else [()] * 5
        return {
            "date": np.array(day, np.int64),
            "symbol": names.take(np.array(stock, np.int64) % len(names)),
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

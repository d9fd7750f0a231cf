"""What an account did, kept as arrays until the tables are asked for."""

from collections import defaultdict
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


class Closes(NamedTuple):
    """An account's figures at a run of closes."""

    day: Integers
    cash: Floats
    long: Floats
    short: Floats
    traded: Floats
    costs: Floats


class _Holdings(NamedTuple):
    day: int
    stocks: Integers
    shares: Floats
    price: Floats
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
    holdings: list[_Holdings] = field(default_factory=list)
    closes: list[Closes] = field(default_factory=list)

    def add_holdings(self, day: int, stocks: Integers, shares: Floats, price: Floats, cash: float) -> None:
        """Record the positions at a close."""
        self.holdings.append(_Holdings(day, stocks, shares, price, cash))

    def shares_bought(self) -> dict[tuple[int, int], float]:
        """By day and stock, the shares bought less those sold."""
        bought: dict[tuple[int, int], float] = defaultdict(float)
        for days, fills in self.tries:
            for day, stock, filled in zip(days.tolist(), fills.stocks.tolist(), fills.filled.tolist(), strict=True):
                bought[day, stock] += filled
        return bought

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
        """Each day's positions are followed by a row for its cash."""
        counts = np.array([len(each.stocks) for each in self.holdings], np.int64)
        ends = counts.cumsum()
        held = _join([each.shares for each in self.holdings])
        price = _join([each.price for each in self.holdings])
        value = np.insert(held * price, ends, [each.cash for each in self.holdings])
        close = np.arange(len(counts)).repeat(counts + 1)
        total = np.bincount(close, value)[close]
        return {
            "date": np.array([each.day for each in self.holdings], np.int64)[close],
            "symbol": names.take(np.insert(_join([each.stocks for each in self.holdings], np.int64), ends, CASH)),
            "shares": np.insert(held, ends, 0).astype(shares),
            "price": np.insert(price, ends, 0),
            "value": value,
            "weight": value / np.where(total == 0, 1, total),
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
        figures = {name: _join([getattr(each, name) for each in self.closes]) for name in Closes._fields[1:]}
        return {
            "date": _join([each.day for each in self.closes], np.int64),
            "value": figures["cash"] + figures["long"] - figures["short"],
            **figures,
        }


def _join(parts: list[Any], dtype: type = np.float64) -> np.ndarray[Any, Any]:
    return np.concatenate([np.empty(0, dtype), *parts])


def _table(book: str, columns: dict[str, Any]) -> pd.DataFrame:
    books = pd.Index([book]).take(np.zeros(len(columns["date"]), np.int64))
    return pd.DataFrame({"book": books, **columns, "date": dates_of(columns["date"])}, copy=False)

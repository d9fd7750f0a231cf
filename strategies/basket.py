"""Baskets: how they are sized, and all that a broker needs to offer to take one."""

import warnings
from dataclasses import dataclass
from datetime import date
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd

from ..support.arrays import Floats, Integers
from ..support.errors import InputError


@dataclass(frozen=True, eq=False)
class Portfolio:
    """An account at a close, over every stock that it can trade."""

    symbols: pd.Index
    shares: Floats
    prices: Floats  # the last known; NaN for a stock that has had none
    value: float
    rebalanced: date | None = None  # the close at which the last basket was handed over


@dataclass(frozen=True, eq=False)
class Basket:
    """A share change for each of the portfolio's stocks. The broker rounds it to the market's lots."""

    symbols: pd.Index
    shares: Floats


@runtime_checkable
class TakesBaskets(Protocol):
    """What `PoolStrategy` asks of a broker. Any other gets ordinary orders."""

    def portfolio(self) -> Portfolio:
        """The account at the latest close."""

    def submit_basket(self, basket: Basket) -> None:
        """Trade `basket` from the next session on, in place of whatever is left of the one before."""


class Roster:
    """Finds stocks by symbol. At a pool's size, a dictionary takes a fraction of the time of an index."""

    def __init__(self, symbols: pd.Index) -> None:
        self.symbols = symbols
        self._positions = {symbol: stock for stock, symbol in enumerate(symbols.tolist())}

    def locate(self, symbols: list[str]) -> Integers:
        try:
            return np.fromiter(map(self._positions.__getitem__, symbols), np.int64, len(symbols))
        except KeyError as missing:
            raise InputError(f"There are no prices for {missing.args[0]}. Add them, under that name.") from None


def locate(universe: pd.Index, symbols: pd.Index) -> Integers:
    """The position of each of `symbols` in `universe`."""
    return np.arange(len(universe)) if symbols is universe else Roster(universe).locate(symbols.tolist())


def size_basket(portfolio: Portfolio, stocks: Integers, weights: Floats) -> Basket:
    """The share changes that give `stocks` their `weights` at the last prices, and every other stock none."""
    target = np.zeros(len(portfolio.shares))
    target[stocks] = weights * max(portfolio.value, 0) / portfolio.prices[stocks]
    if len(unpriced := np.isnan(target).nonzero()[0]):
        symbol = portfolio.symbols[unpriced[0]]
        warnings.warn(f"{symbol} has no price yet, so its weight stays in cash.", stacklevel=2)
        target[unpriced] = 0
    return Basket(portfolio.symbols, target - portfolio.shares)

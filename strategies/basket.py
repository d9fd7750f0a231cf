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


def size_basket(portfolio: Portfolio, symbols: pd.Index, weights: Floats) -> Basket:
    """The share changes that give `symbols` their `weights` at the last prices, and every other stock none."""
    wanted = np.flatnonzero(weights)
    stocks, weights = locate(portfolio.symbols, symbols.take(wanted)), weights[wanted]
    target = np.zeros(len(portfolio.symbols))
    target[stocks] = weights * max(portfolio.value, 0) / portfolio.prices[stocks]
    if (unpriced := np.isnan(target)).any():
        warnings.warn(f"{portfolio.symbols[unpriced][0]} has no price yet, so its weight stays in cash.", stacklevel=2)
        target[unpriced] = 0
    return Basket(portfolio.symbols, target - portfolio.shares)


def locate(universe: pd.Index, symbols: pd.Index) -> Integers:
    """The position of each of `symbols` in `universe`."""
    if symbols is universe:
        return np.arange(len(universe))
    stocks = np.asarray(universe.get_indexer(symbols), np.int64)
    if (stocks < 0).any():
        raise InputError(f"There are no prices for {symbols[stocks < 0][0]}. Add them, under that name.")
    return stocks

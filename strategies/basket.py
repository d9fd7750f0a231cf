"""Baskets: how they are sized, and all that a broker needs to offer to take one."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd

from ..support.arrays import Floats, Integers
from ..support.errors import InputError
from .engine.budget import trading_costs
from .engine.rules import Lots, MarketRules


@dataclass(frozen=True, eq=False)
class Portfolio:
    """An account at a close, over every stock that it can trade."""

    symbols: pd.Index
    shares: Floats
    prices: Floats  # the last known; NaN for a stock that has had none
    value: float
    rebalanced: date | None = None  # the close at which the last basket was handed over
    lots: Lots | None = None  # None where any fraction of a share can be traded
    costs: Callable[[Floats], Floats] = np.zeros_like  # from each order's worth, negative for a sale, to its costs
    reserve: float = 0.0  # the share of `value` that the broker keeps back from purchases


@dataclass(frozen=True, eq=False)
class Basket:
    """A share change for each of the portfolio's stocks. The broker rounds it to the market's lots."""

    symbols: pd.Index
    shares: Floats
    unaffordable: tuple[str, ...] = ()  # the picks of which the account will hold nothing, as a lot costs too much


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


def size_basket(portfolio: Portfolio, stocks: Integers, weights: Floats, min_trade: float = 0.0) -> Basket:
    """The share changes that give `stocks` their `weights` at the last prices, and every other stock none.

    A change to a kept position that is worth less than `min_trade` is not ordered.
    """
    target = np.zeros(len(portfolio.shares))
    target[stocks] = weights * max(portfolio.value, 0) / portfolio.prices[stocks]
    if len(unpriced := np.isnan(target).nonzero()[0]):
        symbol = portfolio.symbols[unpriced[0]]
        warnings.warn(f"{symbol} has no price yet, so its weight stays in cash.", stacklevel=2)
        target[unpriced] = 0
    changes = target - portfolio.shares
    changes[(target * portfolio.shares > 0) & (np.abs(changes * portfolio.prices) < min_trade)] = 0
    least = 0 if portfolio.lots is None else portfolio.lots.least
    left_out = (target != 0) & (portfolio.shares == 0) & (np.abs(target) < least)
    return Basket(portfolio.symbols, changes, tuple(portfolio.symbols[left_out]))


def shares_to_buy(weights: pd.Series, prices: pd.Series, cash: float, rules: MarketRules, day: date) -> pd.DataFrame:
    """The first basket of a new account, with a row for each stock that has a weight.

    `weights` and `prices` are by symbol, and `day` sets the fees. The columns are symbol, weight, price, shares (0 for
    an unaffordable pick, negative for a short sale) and value.
    """
    weights = weights[weights != 0]
    symbols, quotes = weights.index, prices.reindex(weights.index).to_numpy(float)
    lots = None if rules.frictionless else rules.lots(symbols)
    costs = np.zeros_like if rules.frictionless else trading_costs(rules, day.toordinal())
    portfolio = Portfolio(symbols, np.zeros(len(symbols)), quotes, cash, lots=lots, costs=costs)
    shares = size_basket(portfolio, np.arange(len(symbols)), weights.to_numpy(float)).shares
    if lots is not None:
        shares = lots.order(shares, portfolio.shares).astype(np.int64)
    columns = {"symbol": symbols, "weight": weights.to_numpy(), "price": quotes, "shares": shares}
    return pd.DataFrame(columns | {"value": shares * quotes})

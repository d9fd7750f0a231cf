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
from .whole_lots import Side, choose_lots

ROUNDING_TOLERANCE = 0.02  # of the account's value
_MOST_IDLE = 0.04  # of the account's value, so that it is still under 5% once prices have moved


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


def size_basket(
    portfolio: Portfolio, stocks: Integers, weights: Floats, min_trade: float = 0.0, max_weight: float | None = None
) -> Basket:
    """The share changes that give `stocks` their `weights` at the last prices, and every other stock none.

    Where rounding each change down would miss the target by over 2% of the account, whole lots are chosen for all the
    stocks together, and none is then taken past `max_weight`. A change to a kept position that is worth less than
    `min_trade` is not ordered.
    """
    value, held, lots = max(portfolio.value, 0), portfolio.shares, portfolio.lots
    target = np.zeros(len(held))
    target[stocks] = weights * value / portfolio.prices[stocks]
    if len(unpriced := np.isnan(target).nonzero()[0]):
        symbol = portfolio.symbols[unpriced[0]]
        warnings.warn(f"{symbol} has no price yet, so its weight stays in cash.", stacklevel=2)
        target[unpriced] = 0
    picks = target.nonzero()[0]
    changes, prices = target - held, portfolio.prices[picks]
    rounded = changes[picks] if lots is None else lots[picks].order(changes[picks], held[picks])
    missed = np.abs(changes[picks] - rounded)
    if min_trade:
        kept = target[picks] * held[picks] > 0
        missed[kept & (np.abs(changes[picks]) * prices < min_trade)] = 0
        changes[picks[kept & (np.abs(rounded) * prices < min_trade)]] = 0
    if lots is None:
        return Basket(portfolio.symbols, changes)
    if missed @ prices > ROUNDING_TOLERANCE * value:
        changes = _in_whole_lots(portfolio, lots, target, min_trade, max_weight) - held
        rounded = changes[picks]
    left_out = picks[held[picks] + rounded == 0]
    # An order below one lot is never filled, but it puts the pick on the broker's record of what was not.
    new = left_out[held[left_out] == 0]
    changes[new] = np.clip(target[new], 0.5 - lots.least[new], lots.least[new] - 0.5)
    return Basket(portfolio.symbols, changes, tuple(portfolio.symbols[left_out]) if len(left_out) else ())


def _in_whole_lots(
    portfolio: Portfolio, lots: Lots, target: Floats, min_trade: float, max_weight: float | None
) -> Floats:
    """The shares to hold of every stock, in place of the fractional `target`."""
    held, prices, value = portfolio.shares, np.nan_to_num(portfolio.prices), portfolio.value
    kept = target * held > 0
    untouched = kept & (np.abs(target - held) * prices < min_trade)
    sizes = np.where(untouched, held, 0.0)

    def choose(sign: int, money: float) -> None:
        """Fill in the `sizes` of the long or the short side, which may use this much `money`."""
        picks = np.flatnonzero((sign * target > 0) & ~untouched)
        if not len(picks):
            return
        price, step = prices[picks], lots.step[picks]
        smallest = np.maximum(lots.least[picks], kept[picks] * np.ceil(min_trade / price / step) * step)
        wanted = float(np.maximum(sign * target, 0) @ prices)
        fixed = float(np.maximum(sign * held, 0) @ (prices * untouched))
        worth = sign * target[picks] * price
        side = Side(
            target=worth,
            cap=np.maximum(worth, value * (max_weight or np.inf)),
            held=sign * held[picks],
            prices=price,
            lots=Lots(smallest, step),
            aim=min(wanted, money) - fixed,
            least=min(wanted - _MOST_IDLE * value, money) - fixed,
            budget=money - fixed,
        )
        sizes[picks] = sign * choose_lots(side)

    def costs_of(shares: Floats) -> float:
        return float(portfolio.costs((shares - held) * prices).sum())

    # The costs depend on the lots, so they are guessed from the target, and the lots chosen again if that was too low.
    money, costs = value * (1 - portfolio.reserve), costs_of(np.where(untouched, held, target))
    for _ in range(3):
        choose(-1, max(value, float(np.maximum(-target, 0) @ prices)) - costs)
        choose(1, money - costs)
        costs = costs_of(sizes)
        if np.maximum(sizes, 0) @ prices + costs <= money:
            break
    return sizes


def shares_to_buy(
    weights: pd.Series, prices: pd.Series, cash: float, rules: MarketRules, day: date, max_weight: float | None = None
) -> pd.DataFrame:
    """The first basket of a new account, with a row for each stock that has a weight.

    `weights` and `prices` are by symbol, and `day` sets the fees. The columns are symbol, weight, price, shares (0 for
    an unaffordable pick, negative for a short sale) and value.
    """
    weights = weights[weights != 0]
    symbols, quotes = weights.index, prices.reindex(weights.index).to_numpy(float)
    lots = None if rules.frictionless else rules.lots(symbols)
    costs = np.zeros_like if rules.frictionless else trading_costs(rules, day.toordinal())
    portfolio = Portfolio(symbols, np.zeros(len(symbols)), quotes, cash, lots=lots, costs=costs)
    shares = size_basket(portfolio, np.arange(len(symbols)), weights.to_numpy(float), max_weight=max_weight).shares
    if lots is not None:
        shares = lots.order(shares, portfolio.shares).astype(np.int64)
    columns = {"symbol": symbols, "weight": weights.to_numpy(), "price": quotes, "shares": shares}
    return pd.DataFrame(columns | {"value": shares * quotes})

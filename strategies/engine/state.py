"""An account at a close as plain data, so that another process can carry on from it."""

from dataclasses import dataclass, replace
from datetime import date
from fractions import Fraction

import numpy as np
import pandas as pd

from ...feeds.panel import Panel
from ...support.errors import InputError
from ..basket import locate
from .account import Account, open_account
from .rules import NEW_LISTING_SESSIONS, MarketRules
from .tape import LastKnown, Tape


@dataclass(frozen=True)
class StockState:
    """A stock that is held or on order."""

    symbol: str
    shares: float
    order: float  # what is left to trade; sales are negative
    waiting: bool  # the order waits for a sale to bring it cash
    price: float  # the last known
    factor: float  # adj_close / close at the last bar; used only if the panel does not reach back to that bar
    idle: int  # sessions since the last trade


@dataclass(frozen=True)
class BrokerState:
    """Everything that `BasketBroker` carries from one session to the next."""

    session: date
    cash: float
    stocks: tuple[StockState, ...] = ()
    rebalanced: date | None = None
    margin_called: bool = False

    @property
    def value(self) -> float:
        return self.cash + sum(stock.shares * stock.price for stock in self.stocks)


def export_state(account: Account) -> BrokerState:
    known, symbols = account.tape.known_at(account.row), account.tape.panel.symbols
    stocks = np.flatnonzero((account.shares != 0) | (account.orders != 0))
    columns = (symbols, account.shares, account.orders, account.waiting, known.price, known.factor, known.idle)
    return BrokerState(
        date.fromordinal(known.day),
        float(account.cash),
        tuple(StockState(*row) for row in zip(*(column[stocks].tolist() for column in columns), strict=True)),
        None if account.rebalanced is None else date.fromordinal(account.rebalanced),
        account.margin_called,
    )


def restore_state(state: BrokerState, panel: Panel, rules: MarketRules) -> Account:
    """The account of `state`, ready for the panel's later sessions."""
    if pd.Timestamp(state.session) not in panel.dates:
        raise InputError(f"The account was last marked on {state.session}, so the prices must include that session.")
    row = int(panel.dates.searchsorted(pd.Timestamp(state.session)))
    stocks = locate(panel.symbols, pd.Index([stock.symbol for stock in state.stocks], dtype=panel.symbols.dtype))
    known, splits = LastKnown.of(panel.take(slice(row + 1))), {}
    known = replace(known, idle=known.idle.copy())
    for stock, saved in zip(stocks.tolist(), state.stocks, strict=True):
        same_bar = known.idle[stock] == saved.idle and (panel.split is None or not saved.idle)
        if same_bar and (ratio := _restated_split(saved.price, known.price[stock])):
            splits[stock] = ratio
        if np.isnan(known.price[stock]):
            known.factor[stock] = saved.factor
        known.price[stock], known.idle[stock] = saved.price / splits.get(stock, 1), saved.idle
        known.age[stock] = NEW_LISTING_SESSIONS
    account = open_account(Tape(panel.take(slice(row + 1, None)), known, rules), state.cash)
    account.shares[stocks] = [stock.shares for stock in state.stocks]
    account.orders[stocks] = [stock.order for stock in state.stocks]
    account.waiting[stocks] = [stock.waiting for stock in state.stocks]
    account.rebalanced = None if state.rebalanced is None else state.rebalanced.toordinal()
    account.margin_called, account.value = state.margin_called, state.value
    for stock, ratio in splits.items():
        account.restate(stock, ratio)
    return account


def _restated_split(recorded: float, restated: float) -> float | None:
    """The split by which a vendor of split-adjusted closes has since divided a recorded price, if it is one."""
    ratio = recorded / restated
    if not abs(np.log(ratio)) > 0.04:
        return None
    simple = float(Fraction(max(ratio, 1 / ratio)).limit_denominator(20)) ** (1 if ratio > 1 else -1)
    return simple if abs(ratio / simple - 1) < 0.001 else None

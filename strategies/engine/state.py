"""An account at a close as plain data, so that another process can carry on from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np

from ...feeds.quality.quotes import LONGEST_SUSPENSION
from ...feeds.quality.restatements import CLOSES_TO_KEEP, PastClose
from .account import Account


@dataclass(frozen=True)
class StockState:
    """A stock that is held, on order, or closed out at a provisional price."""

    symbol: str
    shares: float
    order: float  # what is left to trade; sales are negative
    waiting: bool  # the order waits for a sale to bring it cash
    price: float  # the last good one
    factor: float  # the adj_close / close up to which corporate actions have been booked
    idle: int  # sessions since the last trade
    closes: tuple[PastClose, ...] = ()  # the latest, by which a restatement is told from a correction
    provisional: float = 0.0  # what a close-out paid; the difference is booked if the stock trades again


@dataclass(frozen=True)
class BrokerState:
    """Everything that `BasketBroker` carries from one session to the next."""

    session: date
    cash: float
    stocks: tuple[StockState, ...] = ()
    rebalanced: date | None = None
    margin_called: bool = False
    closed_out: tuple[StockState, ...] = ()  # neither held nor on order, so the prices need not have them

    @property
    def value(self) -> float:
        return self.cash + sum(stock.shares * stock.price for stock in self.stocks)


def export_state(account: Account, resumed: BrokerState | None = None, *, closes: bool = True) -> BrokerState:
    """The account at its last close. `resumed` is the state that it began from, if any."""
    tape, row, balances = account.tape, account.row, account.balances()
    is_open = (balances.shares != 0) | (balances.orders != 0)
    stocks = np.union1d(np.flatnonzero(is_open), np.array(list(balances.provisional), np.int64))
    factors = tape.quotes.factor[row] if tape.rules.frictionless else tape.actions.factors_at(row)
    idle = tape.idle(row, row, stocks)[0].tolist()
    earlier = {} if resumed is None else {each.symbol: each for each in (*resumed.stocks, *resumed.closed_out)}
    bought = account.journal.shares_bought() if closes else {}

    listed, closed_out = [], []
    for stock, symbol, sessions in zip(stocks.tolist(), tape.panel.symbols[stocks].tolist(), idle, strict=True):
        recorded = earlier[symbol].closes if symbol in earlier else ()
        state = StockState(
            symbol,
            balances.shares.item(stock),
            balances.orders.item(stock),
            balances.waiting.item(stock),
            tape.price.item(row, stock),
            factors.item(stock),
            sessions,
            _latest_closes(account, stock, recorded, bought) if closes else (),
            balances.provisional.get(stock, 0.0),
        )
        if is_open[stock]:
            listed.append(state)
        elif sessions <= LONGEST_SUSPENSION:
            closed_out.append(state)
    closed_out += [each for each in earlier.values() if each.symbol not in tape.panel.symbols]
    return BrokerState(
        date.fromordinal(tape.days.item(row)),
        float(balances.cash),
        tuple(listed),
        None if balances.rebalanced is None else date.fromordinal(balances.rebalanced),
        balances.margin_called,
        tuple(closed_out),
    )


def _latest_closes(
    account: Account, stock: int, recorded: tuple[PastClose, ...], bought: Mapping[tuple[int, int], float]
) -> tuple[PastClose, ...]:
    """The stock's last good closes as the prices have them now, or those `recorded` earlier if they have none."""
    panel, known = account.tape.panel, slice(account.row + 1)
    rows = np.flatnonzero(panel.traded[known, stock] & ~panel.unconfirmed[known, stock])[-CLOSES_TO_KEEP:]
    bought_earlier = {past.day.toordinal(): past.bought for past in recorded}
    columns = (account.tape.days[rows], panel.close[rows, stock], panel.adj_close[rows, stock])
    latest = tuple(
        PastClose(date.fromordinal(day), close, adjusted, bought_earlier.get(day, 0.0) + bought.get((day, stock), 0.0))
        for day, close, adjusted in zip(*(column.tolist() for column in columns), strict=True)
    )
    return latest or recorded

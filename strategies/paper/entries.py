"""What the owner enters at a close: money moved in or out, a broker's statement, and the order to close.

Each entry is stored, so that it can be applied again when a late fill changes the sessions before it.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ...feeds.panel import Panel
from ...support.errors import InputError
from ..engine.state import BrokerState, StockState
from .account import RECONCILED, Adjustment, PaperAccount
from .brokers.base import PaperBroker
from .database import to_text
from .steps import mark, order_everything_sold, trade
from .stored_signals import read_whole_signal

DEPOSIT, WITHDRAWAL, CLOSE = "deposit", "withdrawal", "close"
# A statement has this kind if its difference in value is money moved, and the kind `RECONCILED` if that is profit.
TRANSFER = "transfer"
OPENING = "opening"  # a statement from before the first signal


@dataclass(frozen=True)
class Entry:
    kind: str
    amount: float = 0.0
    """The money moved in, negative for a withdrawal; or a statement's cash."""
    positions: Mapping[str, float] = field(default_factory=dict)
    """A statement's shares, by symbol."""


def add_entry(account: PaperAccount, entry: Entry, prices: Mapping[str, float] | None = None) -> None:
    """Store `entry` at the last close. `prices` value an opening statement until the first signal."""
    positions = [
        {"symbol": symbol, "shares": shares, "price": (prices or {}).get(symbol)}
        for symbol, shares in entry.positions.items()
    ]
    session = account.database.value("SELECT session FROM account")
    account.database.insert(
        "entries", date=session, kind=entry.kind, amount=entry.amount, positions=json.dumps(positions)
    )


def entries_at(account: PaperAccount, close: str) -> list[Entry]:
    query = "SELECT kind, amount, positions FROM entries WHERE date = ? ORDER BY rowid"
    return [
        Entry(kind, amount, {each["symbol"]: each["shares"] for each in json.loads(positions)})
        for kind, amount, positions in account.database.execute(query, close).fetchall()
    ]


def opening_balance(account: PaperAccount) -> tuple[float, list[StockState]]:
    """The cash and positions of an account that has had no signal yet, at the prices of its statement."""
    row = account.database.execute("SELECT amount, positions FROM entries WHERE kind = ?", OPENING).fetchone()
    if row is None:
        return account.settings.cash, []
    stocks = [StockState(each["symbol"], each["shares"], 0, False, each["price"], 1, 0) for each in json.loads(row[1])]
    return row[0], stocks


def open_books(account: PaperAccount, panel: Panel) -> None:
    """Give the account its first state, at the panel's last close. Its returns count from its value there."""
    cash, listed = opening_balance(account)
    shares = {stock.symbol: stock.shares for stock in listed}
    stocks = priced_stocks(panel, list(shares))
    value = cash + sum(shares[stock.symbol] * stock.price for stock in stocks)
    account.use_options(cash=value)
    account.save_options()
    account.save_state(BrokerState(panel.dates[-1].date(), value))
    account.adjust([_bought(stock, shares[stock.symbol]) for stock in stocks], stocks)


def apply_entry(account: PaperAccount, broker: PaperBroker, entry: Entry, panel: Panel | None = None) -> None:
    """Change the account at its last close. A statement needs the `panel` up to that close."""
    if entry.kind == CLOSE:
        order_everything_sold(account)
    elif entry.kind in (DEPOSIT, WITHDRAWAL):
        account.adjust([Adjustment("", entry.kind, 0, entry.amount)])
    else:
        assert panel is not None
        _apply_statement(account, broker, entry, panel)


def statement_changes(state: BrokerState, entry: Entry, panel: Panel) -> tuple[list[Adjustment], list[StockState]]:
    """The actions that make `state` agree with a statement, and the stocks that are new to it.

    Shares come and go at the last price. The last action is the cash that this leaves unexplained.
    """
    known = {stock.symbol for stock in state.stocks}
    new = priced_stocks(panel, [symbol for symbol, shares in entry.positions.items() if shares and symbol not in known])
    changes = [_bought(stock, entry.positions.get(stock.symbol, 0) - stock.shares) for stock in (*state.stocks, *new)]
    changes = [change for change in changes if change.shares]
    unexplained = entry.amount - state.cash - sum(change.cash for change in changes)
    return [*changes, Adjustment("", entry.kind, 0, unexplained)], new


def priced_stocks(panel: Panel, symbols: list[str]) -> list[StockState]:
    """Empty positions in `symbols`, at their last prices in `panel`."""
    if not symbols:
        return []
    quotes, last, stocks = panel.quotes, len(panel.dates) - 1, []
    factors = quotes.actions.factors_at(last)
    for symbol, at in zip(symbols, panel.symbols.get_indexer(pd.Index(symbols)).tolist(), strict=True):
        if at < 0 or np.isnan(quotes.price[last, at]):
            raise InputError(
                f"There is no price for {symbol} by {panel.dates[-1]:%Y-%m-%d}. Add its prices, or leave it out."
            )
        price, idle = quotes.price.item(last, at), quotes.idle.item(last, at)
        stocks.append(StockState(symbol, 0, 0, False, price, factors.item(at), idle))
    return stocks


def _apply_statement(account: PaperAccount, broker: PaperBroker, entry: Entry, panel: Panel) -> None:
    account.adjust(*statement_changes(account.started_state(), entry, panel))
    is_rebalance = account.database.value("SELECT 1 FROM rebalances WHERE as_of = ?", to_text(panel.dates[-1]))
    if is_rebalance and not account.is_closing():
        # Tonight's basket was sized for other holdings.
        trade(account, broker, panel, read_whole_signal(account, panel.dates[-1]))
    else:
        mark(account, broker, panel)  # the state then has all that the broker keeps of a new stock


def _bought(stock: StockState, shares: float) -> Adjustment:
    return Adjustment(stock.symbol, RECONCILED, shares, -shares * stock.price)

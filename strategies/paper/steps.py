"""The two steps of an account, both through `PoolStrategy`: marking new sessions, and trading a signal.

Each takes the prices up to the close that it stops at, and writes in the caller's transaction.
"""

from dataclasses import replace

import pandas as pd

from ...feeds.panel import Panel
from ...signals.ranking import Signal
from ..backtest import run_book
from ..brokers.basket_broker import BasketBroker
from ..engine.state import BrokerState
from ..pool_strategy import PoolStrategy, book_parameters
from .account import PaperAccount
from .brokers.base import PaperBroker
from .database import to_text
from .index import advance_index
from .stored_signals import earlier_targets, save_target


def mark(account: PaperAccount, broker: PaperBroker, panel: Panel, index: pd.Series | None = None) -> None:
    """Book the fills and corporate actions of the panel's new sessions, and value the account at each close.

    `index` has the equal-weight index's return by date, for sessions that have been marked before.
    """
    state = account.started_state()
    if index is None and panel.dates[-1].date() > state.session:
        index = advance_index(account, panel)
    books, _ = run_strategy(account, broker, panel, state, [])
    _record(account, broker, books, state, index)
    if account.is_closing():
        order_everything_sold(account)


def trade(account: PaperAccount, broker: PaperBroker, panel: Panel, signal: Signal) -> None:
    """Size the signal's basket at the last marked close, in place of the open orders."""
    state = replace(account.started_state(), rebalanced=None)
    books, strategy = run_strategy(account, broker, panel, state, [signal])
    _record(account, broker, books, state, None)
    save_target(account.database, strategy.targets[-1])


def order_everything_sold(account: PaperAccount) -> None:
    state = account.started_state()
    stocks = [replace(stock, order=-stock.shares, waiting=False) for stock in state.stocks if stock.shares]
    account.save_state(replace(state, stocks=tuple(stocks)))


def run_strategy(
    account: PaperAccount, broker: PaperBroker, panel: Panel, state: BrokerState, signals: list[Signal]
) -> tuple[BasketBroker, PoolStrategy]:
    """Run Cerebro from `state` to the panel's last close, where the strategy trades any signal. Nothing is stored."""
    settings = account.settings_after(state.session).trading
    books = broker.resume(account, settings, panel, state)
    earlier = earlier_targets(account, signals[0].as_of, max(settings.tranches - 1, 1)) if signals else []
    strategy = run_book(books, panel.dates[-1:], signals=signals, earlier_targets=earlier, **book_parameters(settings))
    return books, strategy


def rescaled_closes(books: BasketBroker, state: BrokerState) -> dict[str, float]:
    """By symbol, what the vendor has divided the closes by since `state` recorded them, for a split or dividend."""
    panel, factors = books.account.tape.panel, {}
    for stock in state.stocks:
        if stock.symbol in books.restatements and stock.closes and pd.Timestamp(stock.closes[-1].day) in panel.dates:
            last = stock.closes[-1]
            now = panel.close[panel.dates.get_loc(pd.Timestamp(last.day)), panel.symbols.get_loc(stock.symbol)]
            factors[stock.symbol] = float(last.close / now)
    return {symbol: factor for symbol, factor in factors.items() if factor > 0 and factor != 1}


def _record(
    account: PaperAccount, broker: PaperBroker, books: BasketBroker, before: BrokerState, index: pd.Series | None
) -> None:
    records, database = books.records(), account.database
    tables = {"orders": records.orders, "holdings": records.holdings, "actions": records.actions}
    if index is not None:
        tables["daily"] = records.daily.assign(equal_weight=index.reindex(records.daily["date"]).to_numpy())
    for name, table in tables.items():
        if len(table):
            database.add(name, table.drop(columns="book"))
    for symbol, factor in rescaled_closes(books, before).items():
        database.insert("restatements", session=to_text(before.session), symbol=symbol, factor=factor)
    broker.record(account, books)
    account.save_state(books.state())

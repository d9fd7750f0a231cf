"""An account as it was recorded: where it stands, and its whole history as a backtest's result."""

from dataclasses import dataclass
from datetime import date

import pandas as pd

from ...feeds.panel import Panel
from ...signals.ranking import Signal
from ...signals.selection import book_name
from ...support.errors import InputError
from ..backtest import build_result
from ..engine.journal import Records
from ..result import EQUAL_WEIGHT, BacktestResult
from .database import Ledger
from .prices import covering, symbols_of
from .run import PriceSource, open_orders
from .settings import AccountSettings


@dataclass(frozen=True, eq=False)
class PaperStatus:
    book: str
    session: date | None
    """The account's last close; None until its first signal."""
    value: float
    cash: float
    total_return: float
    equal_weight_return: float
    positions: pd.DataFrame
    """symbol, shares, price, value, idle: `idle` counts the sessions since the stock last traded."""
    orders: pd.DataFrame
    """symbol, side, shares, price, status: the orders for the next session."""


def read_status(ledger: Ledger, settings: AccountSettings) -> PaperStatus:
    state, stocks = ledger.state(), ledger.table("stocks", "WHERE shares != 0 ORDER BY symbol")
    value, cash = (state.value, state.cash) if state else (settings.cash, settings.cash)
    return PaperStatus(
        book_name(settings.books[0], settings.thresholds[0]),
        state.session if state else None,
        value,
        cash,
        value / settings.cash - 1,
        float((1 + ledger.table("daily")[EQUAL_WEIGHT].to_numpy(float)).prod() - 1),
        stocks.assign(value=stocks["shares"] * stocks["price"])[["symbol", "shares", "price", "value", "idle"]],
        open_orders(ledger, settings),
    )


def read_history(
    ledger: Ledger, settings: AccountSettings, prices: PriceSource
) -> tuple[Panel, list[Signal], BacktestResult]:
    """What a backtest hands to the reports. The signals and the result are as recorded; only the panel is today's."""
    state, sessions = ledger.state(), ledger.sessions()
    if state is None or len(sessions) < 2:
        raise InputError("There is nothing to report yet. Try --out again once `paper run` has marked a session.")
    book = book_name(settings.books[0], settings.thresholds[0])
    signals = [ledger.signal(rebalance) for rebalance in ledger.rebalances() if rebalance.as_of < sessions[-1]]
    tables = [_book_table(ledger, name, book) for name in ("orders", "holdings", "actions", "daily")]
    index = pd.Series(tables[-1].pop(EQUAL_WEIGHT).to_numpy(), sessions[1:].rename("date"))
    result = build_result({book: (Records(*tables), state)}, index, settings.cash)
    symbols = symbols_of(signals)
    panel = prices(sessions[0], sessions[-1], symbols).until(sessions[-1])
    return covering(panel, symbols, panel.dates[panel.dates < sessions[0]].union(sessions)), signals, result


def _book_table(ledger: Ledger, name: str, book: str) -> pd.DataFrame:
    table = ledger.table(name, "ORDER BY rowid")
    if table.empty:  # without rows, SQLite says nothing of the types
        table = table.astype(
            dict.fromkeys(table.columns.difference(["date", "symbol", "side", "reason", "kind"]), float)
        )
    table.insert(0, "book", book)
    return table

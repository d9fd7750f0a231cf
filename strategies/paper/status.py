"""`paper status`: where an account stands, from its records alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import pandas as pd

from ..engine.state import StockState
from ..result import EQUAL_WEIGHT
from .account import NOT_PAID, PaperAccount
from .brokers.base import PaperBroker, is_closed
from .entries import opening_balance
from .orders import open_orders, unaffordable_picks
from .performance import daily_results, fill_costs, moved_money, position_costs, total_return
from .rebalances import next_rebalance


@dataclass(frozen=True, eq=False)
class PaperStatus:
    """An account at its last marked close. Money is in the market's currency, and returns are fractions."""

    book: str
    session: date | None
    """The account's last close; None until its first signal."""
    value: float
    cash: float
    total_return: float
    """Time-weighted, so that a deposit is not a gain."""
    equal_weight_return: float
    positions: pd.DataFrame
    """symbol, shares, price, value, idle, cost, weight, profit.

    `idle` counts the sessions since the stock last traded. `cost` is what the shares held cost on average, with fees,
    and `profit` is `value` less `cost`.
    """
    orders: pd.DataFrame
    """symbol, side, shares, price, status, reason: the orders for the next session."""
    broker: str
    profit: float
    """All that the account has gained, in money."""
    deposited: float
    """Deposits and transfers, less withdrawals, since the first signal."""
    not_paid: float
    """Dividends and shares that the broker owed and left out. The returns count them, and `value` does not."""
    fill_costs: pd.DataFrame
    """date, symbol, side, shares, price, fees, builtin_price, builtin_fees, extra_cost: the real fills."""
    extra_cost: float
    """How much more the real fills cost than the built-in broker's would have."""
    changes: pd.DataFrame
    """date, option, old, new, since: each `paper set`. `since` is the close from which it applied, else NaT."""
    unaffordable: tuple[str, ...]
    next_rebalance: date | None
    doubts: tuple[str, ...]
    labels: Mapping[str, str]
    closing: bool
    """Whether `paper close` has been given."""
    closed: bool
    """Whether everything has been sold since."""


def read_status(account: PaperAccount, broker: PaperBroker) -> PaperStatus:
    state = account.state()
    cash, stocks = (state.cash, list(state.stocks)) if state else opening_balance(account)
    value = state.value if state else cash + sum(stock.shares * stock.price for stock in stocks)
    results, moved, notes = daily_results(account), moved_money(account), account.notes()
    not_paid = 0.0 - moved.pop(NOT_PAID, 0.0)
    real_fills = fill_costs(account)
    return PaperStatus(
        book=account.settings.book_name,
        session=state.session if state else None,
        value=value,
        cash=cash,
        total_return=total_return(results["return"]),
        equal_weight_return=total_return(results[EQUAL_WEIGHT]),
        positions=_positions(stocks, position_costs(account), value),
        orders=open_orders(account, broker),
        broker=broker.name,
        profit=float(results["profit"].sum()),
        deposited=float(sum(moved.values())),
        not_paid=not_paid,
        fill_costs=real_fills,
        extra_cost=float(real_fills["extra_cost"].sum()),
        changes=account.database.table("changes"),
        unaffordable=() if account.is_closing() else unaffordable_picks(account),
        next_rebalance=next_rebalance(account),
        doubts=tuple(notes.get("doubts", ())),
        labels=notes.get("labels", {}),
        closing=account.is_closing(),
        closed=is_closed(account, broker),
    )


def _positions(stocks: list[StockState], costs: Mapping[str, float], total: float) -> pd.DataFrame:
    rows = []
    for stock in stocks:
        if stock.shares:
            value = stock.shares * stock.price
            cost = costs.get(stock.symbol, value)
            weight = value / total if total > 0 else 0.0
            rows.append((stock.symbol, stock.shares, stock.price, value, stock.idle, cost, weight, value - cost))
    return pd.DataFrame(rows, columns=["symbol", "shares", "price", "value", "idle", "cost", "weight", "profit"])

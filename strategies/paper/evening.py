"""What the owner needs to know after a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import pandas as pd

from ..engine.state import BrokerState
from ..result import EQUAL_WEIGHT
from .account import PaperAccount
from .brokers.base import PaperBroker, is_closed
from .database import to_text
from .entries import opening_balance
from .orders import open_orders, unaffordable_picks
from .performance import daily_results, total_return
from .rebalances import next_rebalance


@dataclass(frozen=True, eq=False)
class PaperDay:
    """What one run did, or in a dry run would do.

    The profit, returns, fills and actions are those of the sessions that it added or, if it added none, of the last.
    """

    session: date | None
    """The account's last close; None until its first signal."""
    value: float
    marked: int
    """How many sessions this run added."""
    rebalanced: bool
    orders: pd.DataFrame
    """symbol, side, shares, price, status, reason: the orders for the next session."""
    order_list: Path | None = None
    """The file to enter by hand, if this run wrote one."""
    cash: float = 0.0
    profit: float = 0.0
    day_return: float = 0.0
    equal_weight_return: float = 0.0
    fills: pd.DataFrame = field(default_factory=pd.DataFrame)
    """date, symbol, side, ordered, filled, price, fees, reason: each try at an order."""
    actions: pd.DataFrame = field(default_factory=pd.DataFrame)
    """date, symbol, kind, shares, cash: splits, dividends and every other change that is not a fill."""
    unaffordable: tuple[str, ...] = ()
    """The latest rebalance's picks of which the account could not pay for one lot."""
    next_rebalance: date | None = None
    """The close at which the next signal is taken, if it is known."""
    doubts: tuple[str, ...] = ()
    """The doubtful prices that are behind any of `orders`."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """What to know before trusting the figures."""
    closed: bool = False


def describe_evening(
    account: PaperAccount, broker: PaperBroker, before: BrokerState | None, order_list: Path | None = None
) -> PaperDay:
    """`before` is the account's state when the run began."""
    state, orders, closed = account.state(), open_orders(account, broker), is_closed(account, broker)
    if state is None:
        cash, stocks = opening_balance(account)
        value = cash + sum(stock.shares * stock.price for stock in stocks)
        return PaperDay(None, value, 0, False, orders, cash=cash, closed=closed)
    sessions = account.sessions()
    last_known = pd.Timestamp(before.session) if before else sessions[0]
    marked = int((sessions > last_known).sum())
    after = last_known if marked else sessions[-2:][0]
    results, notes = daily_results(account, after), account.notes()
    return PaperDay(
        session=state.session,
        value=state.value,
        marked=marked,
        rebalanced=state.rebalanced != (before and before.rebalanced),
        orders=orders,
        order_list=order_list,
        cash=state.cash,
        profit=float(results["profit"].sum()),
        day_return=total_return(results["return"]),
        equal_weight_return=total_return(results[EQUAL_WEIGHT]),
        fills=account.database.table("orders", "WHERE date > ? ORDER BY date, rowid", to_text(after)),
        actions=account.database.table("actions", "WHERE date > ? ORDER BY date, rowid", to_text(after)),
        unaffordable=() if account.is_closing() else unaffordable_picks(account),
        next_rebalance=next_rebalance(account),
        doubts=tuple(notes.get("doubts", ())),
        labels=notes.get("labels", {}),
        closed=closed,
    )

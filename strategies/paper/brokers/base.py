"""What a paper account asks of its broker, and the built-in broker."""

import math
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext

import pandas as pd

from ....feeds.panel import Panel
from ...brokers.basket_broker import BasketBroker
from ...engine.state import BrokerState
from ..account import PaperAccount
from ..settings import AccountSettings


class PaperBroker(ABC):
    """Fills a paper account's orders. To add one of your own, subclass `OutsideBroker`.

    A run calls `connect`, then `resume` and `record` for each stretch of new sessions, then `check_positions`.
    `PoolStrategy` then sizes any basket that is due, and `send` ends the run.
    """

    name: str
    """What `--broker` calls it. The account stores this name."""

    trades_missed_days = True
    """Whether an overdue rebalance is sized at its own close. If not, only the latest is, at today's close."""

    lists_orders_daily = False
    """Whether an order list is written whenever orders are open, and not only at a rebalance."""

    takes_statements = True
    """Whether `paper reconcile` may set the positions. If not, `check_positions` reads them from the broker."""

    def check(self, settings: AccountSettings) -> None:  # noqa: B027
        """Raise `InputError` for options that this broker cannot follow."""

    def connect(self, account: PaperAccount, today: pd.Timestamp) -> AbstractContextManager[object]:
        """Get ready to bring the account to the close of `today`. The run takes place inside the context."""
        return nullcontext()

    @abstractmethod
    def resume(
        self, account: PaperAccount, settings: AccountSettings, panel: Panel, state: BrokerState
    ) -> BasketBroker:
        """The Backtrader broker that takes the account from `state` to the panel's last close, under `settings`."""

    def record(self, account: PaperAccount, broker: BasketBroker) -> None:  # noqa: B027
        """Store anything more about the sessions that `broker` has run, in the transaction that stores them."""

    def check_positions(self, account: PaperAccount, *, accept: bool) -> None:  # noqa: B027
        """Compare the marked account with the broker's own books. `accept` is `--accept-positions`."""

    def send(self, account: PaperAccount, orders: pd.DataFrame) -> None:  # noqa: B027
        """Place `orders` for the next session: symbol, side, shares and the last price, sales first.

        A second run on one evening calls this again, so it must not send an order twice. It must send nothing if
        `account.is_dry_run`.
        """

    def orders_changed(self, account: PaperAccount) -> None:  # noqa: B027
        """The owner has replaced the open orders between two runs, by closing the account."""

    def statuses(self, account: PaperAccount, orders: pd.DataFrame) -> list[str]:
        """A few words on each open order, from what the account has stored. It must work without `connect`."""
        return ["next open"] * len(orders)

    def has_unbooked_fills(self, account: PaperAccount) -> bool:
        """Whether the next run may book a fill although no order is open. It must work without `connect`."""
        return False

    def committed_cash(self, account: PaperAccount) -> float:
        """What the trades that the next run books will cost, less what they bring in. It cannot be withdrawn."""
        return 0.0

    def spare_cash(self, account: PaperAccount) -> float:
        """The most that can be deposited."""
        return math.inf


def is_closed(account: PaperAccount, broker: PaperBroker) -> bool:
    """Whether the account was told to close, and has nothing left to sell."""
    if not account.is_closing() or account.database.value("SELECT 1 FROM stocks"):
        return False
    return not broker.has_unbooked_fills(account)


class BuiltinBroker(PaperBroker):
    """Fills orders by the backtest's own rules, so that the account equals the backtest."""

    name = "builtin"

    def resume(
        self, account: PaperAccount, settings: AccountSettings, panel: Panel, state: BrokerState
    ) -> BasketBroker:
        return BasketBroker(panel, settings, state=state)

    def statuses(self, account: PaperAccount, orders: pd.DataFrame) -> list[str]:
        return ["waits for cash" if waiting else f"next {account.settings.fill}" for waiting in orders["waiting"]]

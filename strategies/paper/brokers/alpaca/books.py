"""The Backtrader broker that keeps an Alpaca account's books."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .....feeds.panel import Panel
from .....feeds.quality.corporate_actions import CorporateAction
from ....basket import Basket, Portfolio
from ....engine.budget import CASH_RESERVE, free_cash, within_cash
from ....engine.journal import CASH, Records
from ....engine.state import BrokerState
from ...account import NOT_PAID
from ...settings import AccountSettings
from ..outside import FollowingBroker


@dataclass
class Split:
    """What one stock's splits have done to the account: the shares that came, and the cash for their fractions."""

    ratio: float = 1.0
    shares: float = 0.0
    cash: float = 0.0


class AlpacaBooks(FollowingBroker):
    """A paper account at Alpaca gets no dividends, so each one is booked and at once taken out again as "not paid".

    The cash then equals Alpaca's, while the returns include dividends, as the index's do.
    """

    def __init__(self, panel: Panel, settings: AccountSettings, state: BrokerState, fills: pd.DataFrame) -> None:
        self._ratios: dict[tuple[int, int], float] = {}  # by row and stock; resuming already books some
        self._actions_seen = 0
        super().__init__(panel, settings, state, fills)

    def treat(self, action: CorporateAction) -> CorporateAction:
        if action.ratio != 1:
            self._ratios[action.row, action.stock] = action.ratio
        return action

    def next(self) -> None:
        super().next()
        self._take_out_dividends()

    def book_session(self, row: int, fills: pd.DataFrame) -> None:
        super().book_session(row, fills)
        self._take_out_dividends()

    def records(self, book: str = "") -> Records:
        """Each session's dividends were taken out after its close had been valued."""
        records = super().records(book)
        unpaid = records.actions[records.actions["kind"] == NOT_PAID].groupby("date")["cash"].sum()
        daily = records.daily
        taken = unpaid.reindex(daily["date"], fill_value=0.0).to_numpy()
        return replace(records, daily=daily.assign(value=daily["value"] + taken, cash=daily["cash"] + taken))

    def splits(self) -> dict[str, Split]:
        """By symbol, the splits of the sessions that this broker has run."""
        splits: dict[int, Split] = {}
        for (_, stock), ratio in self._ratios.items():
            splits.setdefault(stock, Split()).ratio *= ratio
        for action in self.account.journal.actions:
            if action.kind == "split":
                split = splits.setdefault(action.stock, Split())
                split.shares += float(action.shares)
                split.cash += float(action.cash)
        symbols = self.portfolio().symbols
        return {symbols[stock]: split for stock, split in splits.items()}

    def portfolio(self) -> Portfolio:
        """Alpaca charges nothing, but the prices of the fills are not known beforehand, so a reserve stays in cash."""
        return replace(super().portfolio(), costs=np.zeros_like, reserve=CASH_RESERVE)

    def submit_basket(self, basket: Basket) -> None:
        super().submit_basket(basket)
        portfolio, orders = self.portfolio(), self.account.open_orders()
        cash = free_cash(self.getcash(), portfolio.shares + orders, portfolio.prices) - CASH_RESERVE * portfolio.value
        self.account.submit(within_cash(orders, portfolio.shares, portfolio.prices, self.account.tape.lots, cash))

    def _take_out_dividends(self) -> None:
        actions = self.account.journal.actions
        paid = sum(each.cash for each in actions[self._actions_seen :] if each.stock != CASH and each.kind != "split")
        if paid:
            self.account.add_cash(-paid, NOT_PAID)
        self._actions_seen = len(actions)

"""The basket broker for an account whose orders are filled elsewhere."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...feeds.corporate_actions import CorporateAction
from ...feeds.panel import Panel
from ..basket import Basket, locate
from ..brokers.basket_broker import BasketBroker
from ..engine.budget import CASH_RESERVE, trim
from ..engine.journal import Records
from ..engine.state import BrokerState
from ..settings import TradingSettings


class MirrorBroker(BasketBroker):
    """Books `fills` on the session after the state's and simulates none. It applies splits, but no dividends.

    `fills` has symbol, shares (negative for a sale), filled, price and status. The panel's last session is the
    only one for Cerebro to stop at.
    """

    def __init__(self, panel: Panel, settings: TradingSettings, state: BrokerState, fills: pd.DataFrame) -> None:
        super().__init__(panel, settings, state=state)
        self._fills, self._first = fills, self.account.row + 1
        self._stocks = locate(panel.symbols, pd.Index(fills["symbol"], dtype=panel.symbols.dtype))
        self.splits = pd.Series(self.restatements, dtype=float).reindex(panel.symbols, fill_value=1.0)

    def treat(self, action: CorporateAction) -> CorporateAction:
        return action._replace(dividend=0.0)

    def next(self) -> None:
        account = self.account
        filled = np.copysign(self._fills["filled"].to_numpy(float), self._fills["shares"].to_numpy(float))
        for row in range(account.row + 1, len(account.tape.days)):
            made = (filled != 0) & (row == self._first)
            account.follow(self._stocks[made], filled[made], self._fills["price"].to_numpy(float)[made])
            self.splits *= account.tape.ratios(row)

    def submit_basket(self, basket: Basket) -> None:
        """Purchases are trimmed to leave a reserve, since the prices of the fills are not known beforehand."""
        super().submit_basket(basket)
        account = self.account
        orders, price = account.open_orders(), np.nan_to_num(account.tape.price[account.row])
        long = np.maximum(account.shares + orders, 0)
        buying = np.flatnonzero(long > np.maximum(account.shares, 0))
        size = (long - np.maximum(account.shares, 0))[buying]
        budget = (1 - CASH_RESERVE) * account.value - float(long @ price) + float(size @ price[buying])
        orders[buying] -= size - trim(size, account.tape.lots[buying], budget, lambda shares: shares * price[buying])
        account.submit(orders)

    def records(self, book: str = "") -> Records:
        """Each order's `reason` is the status in which it ended."""
        fills, tape = self._fills, self.account.tape
        orders = {
            "book": book,
            "date": tape.panel.dates[self._first :][:1].repeat(len(fills)),
            "symbol": fills["symbol"],
            "side": np.where(fills["shares"] > 0, "buy", "sell"),
            "ordered": fills["shares"].abs(),
            "filled": fills["filled"],
            "price": np.where(
                fills["filled"] > 0, fills["price"], tape.price[min(self._first, len(tape.days) - 1)][self._stocks]
            ),
            "fees": 0.0,
            "reason": fills["status"],
        }
        return replace(super().records(book), orders=pd.DataFrame(orders))

"""The basket broker for an account whose orders are filled elsewhere."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...feeds.panel import Panel
from ...support.arrays import Floats
from ..basket import Basket, locate
from ..brokers.basket_broker import BasketBroker
from ..engine.account import Account
from ..engine.budget import CASH_RESERVE, trim
from ..engine.fills import Fills
from ..engine.journal import Records
from ..engine.rules import whole_shares
from ..engine.state import BrokerState
from ..settings import Rules, TradingSettings

# A paper account at Alpaca pays no borrowing fee, and closes positions by rules of its own.
_LEFT_TO_THE_BROKER: dict[str, Any] = {"borrow_rate": 0, "maintenance_margin": 0, "delist_after": 1_000_000}
_SMALLEST_SPLIT = 1.19  # without a table, a smaller step of adj_close / close is a dividend


class MirrorBroker(BasketBroker):
    """Books `fills` on the session after the state's and simulates none. It applies splits, but no dividends.

    `fills` has symbol, shares (negative for a sale), filled, price and status. The panel's last session is the
    only one for Cerebro to stop at.
    """

    def __init__(self, panel: Panel, settings: TradingSettings, state: BrokerState, fills: pd.DataFrame) -> None:
        rules = Rules(**dict(settings.rules) | _LEFT_TO_THE_BROKER)
        super().__init__(panel, settings.model_copy(update={"rules": rules}), state=state)
        self._fills, tape = fills, self._opened().tape
        self._stocks = locate(panel.symbols, pd.Index(fills["symbol"], dtype=panel.symbols.dtype))
        ratio = tape.actions.ratio
        is_split = tape.has_tables | (np.abs(np.log(ratio)) > np.log(_SMALLEST_SPLIT))
        tape.actions = replace(tape.actions, ratio=np.where(is_split, ratio, 1.0), dividend=np.zeros(len(ratio)))
        # A split that the vendor has folded into past closes shows as a change of the recorded price.
        self.splits = pd.Series(1.0, panel.symbols)
        for stock in state.stocks:
            self.splits[stock.symbol] = stock.price / tape.price[-1][panel.symbols.get_loc(stock.symbol)]

    def next(self) -> None:
        account = self._opened()
        actions, left = account.tape.actions, account.orders.copy()
        account.orders[:] = 0
        for row in range(account.row + 1, account.tape.sessions):
            account.open()
            today = slice(*actions.starts[row : row + 2])
            for stock, ratio in zip(actions.stock[today], actions.ratio[today], strict=True):
                left[stock] = whole_shares(left[stock] * ratio)
                self.splits.iloc[stock] *= ratio
            if row == 0:
                self._post_fills(account, left)
            account.close(row)
        account.orders[:] = left

    def submit_basket(self, basket: Basket) -> None:
        """Purchases are trimmed to leave a reserve, since the prices of the fills are not known beforehand."""
        super().submit_basket(basket)
        account = self._opened()
        orders, price = account.open_orders(), np.nan_to_num(account.tape.price[account.row])
        long = np.maximum(account.shares + orders, 0)
        buying = np.flatnonzero(long > np.maximum(account.shares, 0))
        size = (long - np.maximum(account.shares, 0))[buying]
        budget = (1 - CASH_RESERVE) * account.value - float(long @ price) + float(size @ price[buying])
        orders[buying] -= size - trim(size, account.tape.lots[buying], budget, lambda shares: shares * price[buying])
        account.orders[:] = orders

    def records(self, book: str = "") -> Records:
        """Each order's `reason` is the status in which it ended."""
        fills, tape = self._fills, self._opened().tape
        orders = {
            "book": book,
            "date": tape.panel.dates[:1].repeat(len(fills)),
            "symbol": fills["symbol"],
            "side": np.where(fills["shares"] > 0, "buy", "sell"),
            "ordered": fills["shares"].abs(),
            "filled": fills["filled"],
            "price": np.where(fills["filled"] > 0, fills["price"], tape.price[0][self._stocks]),
            "fees": 0.0,
            "reason": fills["status"],
        }
        return replace(super().records(book), orders=pd.DataFrame(orders))

    def _post_fills(self, account: Account, left: Floats) -> None:
        for stock, (ordered, filled, price) in zip(
            self._stocks.tolist(), self._fills[["shares", "filled", "price"]].to_numpy(float), strict=True
        ):
            if filled:
                stocks, signed = np.array([stock]), np.array([np.copysign(filled, ordered)])
                free = np.zeros(1, np.int64)
                account.post(
                    0, Fills(stocks, account.shares[stocks], signed, signed, np.array([price]), np.zeros(1), free)
                )
                left[stocks] -= signed

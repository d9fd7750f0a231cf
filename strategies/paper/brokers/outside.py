"""Accounts whose orders are filled elsewhere. Their books follow the fills that are reported, and simulate none."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ....feeds.panel import Panel
from ....support.errors import InputError
from ...basket import locate
from ...brokers.basket_broker import BasketBroker
from ...engine.journal import Records
from ...engine.state import BrokerState
from ..account import PaperAccount
from ..settings import AccountSettings
from .base import PaperBroker

_ORDER_COLUMNS = ["date", "symbol", "side", "ordered", "filled", "price", "fees", "reason"]
_COST_COLUMNS = ["date", "symbol", "side", "shares", "price", "fees", "builtin_price", "builtin_fees"]


class OutsideBroker(PaperBroker):
    """The base of a broker that fills orders for real. Give it a `name` and `fills` and, to place orders, `send`.

    The account books its splits and dividends, and leaves margin calls and delistings to the broker.
    """

    trades_missed_days = False

    @abstractmethod
    def fills(self, account: PaperAccount, sessions: pd.DatetimeIndex) -> pd.DataFrame:
        """The fills of `sessions`, which follow the account's last close: date, symbol, side, shares, price, fees.

        `side` is "buy" or "sell", and `shares` is a whole number that is never negative. With columns `ordered` and
        `reason`, an order that filled in part or not at all is reported too.
        """

    def check(self, settings: AccountSettings) -> None:
        if settings.frictionless:
            raise InputError(f"--broker {self.name} books real fills, so it cannot be --frictionless. Drop one.")

    def resume(
        self, account: PaperAccount, settings: AccountSettings, panel: Panel, state: BrokerState
    ) -> BasketBroker:
        return FollowingBroker(panel, settings, state, self.new_fills(account, panel, state))

    def new_fills(self, account: PaperAccount, panel: Panel, state: BrokerState) -> pd.DataFrame:
        """`fills` for the panel's sessions after the state's."""
        sessions = panel.dates[panel.dates > pd.Timestamp(state.session)]
        fills = self.fills(account, sessions) if len(sessions) else pd.DataFrame()
        if fills.empty:
            return pd.DataFrame(columns=["date", "symbol", "side", "shares", "price", "fees"])
        fills = fills.assign(date=pd.to_datetime(fills["date"]))
        if len(stray := fills[~fills["date"].isin(sessions) | ~fills["side"].isin(["buy", "sell"])]):
            fill = stray.iloc[0]
            raise InputError(
                f"The fill of {fill['symbol']} on {fill['date']:%Y-%m-%d} is not a buy or sell on one of the new "
                "sessions, so nothing was booked. Correct it."
            )
        return fills

    def record(self, account: PaperAccount, broker: BasketBroker) -> None:
        assert isinstance(broker, FollowingBroker)
        if broker.costs:
            account.database.add("fill_costs", pd.DataFrame(broker.costs, columns=_COST_COLUMNS))


class FollowingBroker(BasketBroker):
    """A Backtrader broker that books `fills` on their dates. Cerebro must stop only at the panel's last session."""

    def __init__(self, panel: Panel, settings: AccountSettings, state: BrokerState, fills: pd.DataFrame) -> None:
        super().__init__(panel, settings, state=state)
        self._dates, self._symbols = panel.dates, panel.symbols
        self._fills: dict[Any, pd.DataFrame] = dict(list(fills.groupby("date")))
        self._no_fills = fills.iloc[:0]
        self._orders: list[tuple[Any, ...]] = []
        self.costs: list[tuple[Any, ...]] = []
        """For each stock, side and day: the real fills, and the price and fees of the built-in broker's."""

    def next(self) -> None:
        for row in range(self.account.row + 1, len(self._dates)):
            self.book_session(row, self._fills.get(self._dates[row], self._no_fills))

    def book_session(self, row: int, fills: pd.DataFrame) -> None:
        """Run the session at that row of the panel, with its fills."""
        done = fills[fills["shares"] > 0]
        stocks = locate(self._symbols, pd.Index(done["symbol"], dtype=self._symbols.dtype))
        shares = done["shares"].to_numpy(float) * np.where(done["side"] == "buy", 1, -1)
        self.account.follow(stocks, shares, done["price"].to_numpy(float), done["fees"].to_numpy(float))
        if len(fills):
            self._note_orders(row, fills)
            self._note_costs(row, done)

    def records(self, book: str = "") -> Records:
        orders = pd.DataFrame(self._orders, columns=_ORDER_COLUMNS).assign(book=book)
        return replace(super().records(book), orders=orders)

    def _note_orders(self, row: int, fills: pd.DataFrame) -> None:
        """A row for each fill. Unless the broker says otherwise, a stock's last one carries the rest of its order."""
        left, prices = self.account.open_orders(), self.account.tape.price[row]
        is_last = ~fills.duplicated(["symbol", "side"], keep="last")
        for fill, last in zip(fills.to_dict("records"), is_last, strict=True):
            stock = self._symbols.get_loc(fill["symbol"])
            rest = max(left[stock] if fill["side"] == "buy" else -left[stock], 0) if last else 0
            ordered = fill.get("ordered", fill["shares"] + rest)
            reason = fill.get("reason", "partly filled" if rest else "filled")
            price = fill["price"] if fill["shares"] else prices[stock]
            self._orders.append(
                (fill["date"], fill["symbol"], fill["side"], ordered, fill["shares"], price, fill["fees"], reason)
            )

    def _note_costs(self, row: int, fills: pd.DataFrame) -> None:
        day = self._dates[row]
        totals = fills.assign(amount=fills["shares"] * fills["price"]).groupby(["symbol", "side"], as_index=False)
        summed = totals[["shares", "amount", "fees"]].sum()
        shares, buying = summed["shares"].to_numpy(float), (summed["side"] == "buy").to_numpy()
        price = summed["amount"].to_numpy(float) / shares
        quote = self.account.tape.opening(row, self._symbols.get_indexer(pd.Index(summed["symbol"])))
        slipped = quote * (1 + np.where(buying, 1, -1) * self.rules.slippage.on(day.toordinal()))
        builtin_price = np.where(np.isnan(quote), price, slipped)  # without a bar there is no price to compare with
        builtin_fees = self.rules.fees(day.toordinal(), shares * builtin_price, buying)
        columns = (summed["symbol"], summed["side"], shares, price, summed["fees"], builtin_price, builtin_fees)
        self.costs += [(day, *cells) for cells in zip(*columns, strict=True)]

"""The broker of an account whose owner enters the orders by hand, and records the fills."""

import pandas as pd

from ....feeds.panel import Panel
from ....support.errors import InputError
from ...brokers.basket_broker import BasketBroker
from ...engine.state import BrokerState
from ..account import PaperAccount
from ..database import to_text
from ..settings import AccountSettings
from .outside import FollowingBroker, OutsideBroker

_UNBOOKED = "WHERE NOT replaced AND date > (SELECT session FROM account)"


class ManualBroker(OutsideBroker):
    """Books the fills that `paper fills` has stored, and no others."""

    name = "manual"
    trades_missed_days = True
    lists_orders_daily = True

    def fills(self, account: PaperAccount, sessions: pd.DatetimeIndex) -> pd.DataFrame:
        return account.database.table("fills", f"{_UNBOOKED} AND date <= ? ORDER BY date, rowid", to_text(sessions[-1]))

    def resume(
        self, account: PaperAccount, settings: AccountSettings, panel: Panel, state: BrokerState
    ) -> BasketBroker:
        shorts = settings.book.shorts or any(stock.shares + stock.order < 0 for stock in state.stocks)
        kind = FollowingBroker if shorts else _LongOnlyBroker
        return kind(panel, settings, state, self.new_fills(account, panel, state))

    def statuses(self, account: PaperAccount, orders: pd.DataFrame) -> list[str]:
        recorded = {symbol for (symbol,) in account.database.execute(f"SELECT symbol FROM fills {_UNBOOKED}")}
        return ["fill recorded" if symbol in recorded else "to enter" for symbol in orders["symbol"]]

    def has_unbooked_fills(self, account: PaperAccount) -> bool:
        return bool(account.database.value(f"SELECT 1 FROM fills {_UNBOOKED}"))

    def committed_cash(self, account: PaperAccount) -> float:
        query = f"SELECT total(iif(side = 'buy', shares, -shares) * price + fees) FROM fills {_UNBOOKED}"
        return float(account.database.value(query))


class _LongOnlyBroker(FollowingBroker):
    """In a book that never sells short, a sale of shares that are not held is a mistake in the record."""

    def book_session(self, row: int, fills: pd.DataFrame) -> None:
        super().book_session(row, fills)
        portfolio = self.portfolio()
        for sale in fills[fills["side"] == "sell"].to_dict("records")[::-1]:
            missing = -portfolio.shares[portfolio.symbols.get_loc(sale["symbol"])]
            if missing > 0:
                raise InputError(
                    f"{sale['origin']}: the account then holds {max(sale['shares'] - missing, 0):,.0f} shares of "
                    f"{sale['symbol']}, too few to sell {sale['shares']:,} on {sale['date']:%Y-%m-%d}, so nothing was "
                    "recorded. Correct the row, or record the purchase too."
                )

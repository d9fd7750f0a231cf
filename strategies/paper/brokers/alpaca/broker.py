"""The broker of an account that trades at Alpaca."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np
import pandas as pd

from .....feeds import calendar
from .....feeds.panel import Panel
from .....support.errors import ClusterpickError, InputError
from ....brokers.basket_broker import BasketBroker
from ....engine.state import BrokerState
from ...account import PaperAccount
from ...settings import AccountSettings
from ..outside import OutsideBroker
from . import positions
from .books import AlpacaBooks
from .sending import send_orders
from .tickets import Tickets, read_tickets, stocks_now
lazy from .client import AlpacaClient

log = logging.getLogger(__name__)


class AlpacaBroker(OutsideBroker):
    """Sends market orders for the day to an Alpaca paper account, and books their fills."""

    name = "alpaca"
    takes_statements = False
    _client: AlpacaClient

    def check(self, settings: AccountSettings) -> None:
        if settings.market_record.symbols != "us" or settings.frictionless:
            raise InputError("--broker alpaca trades US stocks: it needs --market sp500, and no --frictionless.")
        if settings.fill != "open":
            raise InputError("--broker alpaca sends orders that fill at the open. Drop --fill close.")
        if settings.risk_free != 0:
            raise InputError("A paper account at Alpaca earns no interest. Drop --risk-free.")

    @contextmanager
    def connect(self, account: PaperAccount, today: pd.Timestamp) -> Iterator[None]:
        """Check that the prices are today's, and learn how the last orders ended."""
        with closing(_new_client(account)) as self._client:
            closed = calendar.last_closed_session(account.settings.market_record, self._client.clock()[0])
            if closed != today:
                raise ClusterpickError(
                    f"Alpaca's last close was on {closed:%Y-%m-%d}, but this run is for {today:%Y-%m-%d}, so nothing "
                    "was sent. Run without --as-of, at least 15 minutes after the close."
                )
            state = account.state()
            if state is None:
                self._limit_the_starting_cash(account)
            elif state.session < today.date():
                Tickets(account, self._client).end()
            else:
                Tickets(account, self._client).refresh()
            yield

    def fills(self, account: PaperAccount, sessions: pd.DatetimeIndex) -> pd.DataFrame:
        """The last close's orders were for the session after it. Each one's `reason` is its last status."""
        tickets = read_tickets(account)
        columns = {
            "date": sessions[0],
            "symbol": tickets["symbol"],
            "side": np.where(tickets["shares"] > 0, "buy", "sell"),
            "shares": tickets["filled"],
            "price": tickets["price"],
            "fees": 0.0,
            "ordered": tickets["shares"].abs(),
            "reason": tickets["status"],
        }
        return pd.DataFrame(columns)

    def resume(
        self, account: PaperAccount, settings: AccountSettings, panel: Panel, state: BrokerState
    ) -> BasketBroker:
        return AlpacaBooks(panel, settings, state, self.new_fills(account, panel, state))

    def record(self, account: PaperAccount, broker: BasketBroker) -> None:
        """Note each split that the account has booked, until Alpaca's position shows whether it has too."""
        super().record(account, broker)
        assert isinstance(broker, AlpacaBooks)
        query = "SELECT ratio, shares, cash FROM splits WHERE symbol = ? AND NOT ignored"
        for symbol, split in broker.splits().items():
            ratio, shares, cash = account.database.execute(query, symbol).fetchone() or (1, 0, 0)
            totals = {"ratio": ratio * split.ratio, "shares": shares + split.shares, "cash": cash + split.cash}
            account.database.insert("splits", symbol=symbol, **totals, ignored=False)

    def check_positions(self, account: PaperAccount, *, accept: bool) -> None:
        positions.check_positions(account, self._client, accept=accept)

    def send(self, account: PaperAccount, orders: pd.DataFrame) -> None:
        if len(orders) or account.is_closing():  # closing also cancels what was sent before
            send_orders(account, self._client)

    def orders_changed(self, account: PaperAccount) -> None:
        try:
            with self.connect(account, pd.Timestamp(account.started_state().session)):
                self.check_positions(account, accept=False)
                send_orders(account, self._client)
        except ClusterpickError as error:
            log.warning("The next `paper run` will send the orders, as Alpaca could not be given them now. %s", error)

    def statuses(self, account: PaperAccount, orders: pd.DataFrame) -> list[str]:
        wanted = dict(zip(orders["symbol"], zip(orders["side"], orders["shares"], strict=True), strict=True))
        sent, statuses = Counter[str](), {}
        for symbol, shares, status in read_tickets(account)[["symbol", "shares", "status"]].itertuples(index=False):
            side, size = wanted.get(symbol, ("", 0))
            if side == ("buy" if shares > 0 else "sell"):
                sent[symbol] += abs(shares)
                statuses[symbol] = status if sent[symbol] >= size else f"{status} for {sent[symbol]:,}"
        return [statuses.get(symbol, "waits") for symbol in wanted]

    def has_unbooked_fills(self, account: PaperAccount) -> bool:
        tickets = read_tickets(account)
        return bool((~tickets["ended"] | (tickets["filled"] > 0)).any())

    def committed_cash(self, account: PaperAccount) -> float:
        """An order that has been sent will fill whatever the account's cash, so it counts at the last price."""
        stocks = stocks_now(account)
        return float((stocks["spent"] + stocks["live"] * stocks["price"]).sum())

    def spare_cash(self, account: PaperAccount) -> float:
        with closing(_new_client(account)) as client:
            if account.state() is not None:
                Tickets(account, client).refresh()
            return positions.spare_cash(account, client)

    def _limit_the_starting_cash(self, account: PaperAccount) -> None:
        cash = self._client.funds("cash")
        if cash <= 0:
            raise ClusterpickError("The Alpaca account has no cash to trade with. Free some, or use another one.")
        if cash < account.settings.cash:
            log.warning("The account starts with %s, which is all the cash at Alpaca.", f"{cash:,.2f}")
            account.use_options(cash=cash)


def _new_client(account: PaperAccount) -> AlpacaClient:
    return AlpacaClient(account.settings)

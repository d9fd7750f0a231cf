"""The basket broker: a Backtrader broker over an `Account`."""

from datetime import date
from typing import Any

import backtrader as bt
import numpy as np
import pandas as pd

from ...feeds.feed_reader import FeedReader
from ...feeds.panel import Panel
from ...support.errors import InputError
from ..basket import Basket, Portfolio, locate
from ..engine.account import Account, open_account
from ..engine.budget import trading_costs
from ..engine.journal import Records
from ..engine.rules import MarketRules
from ..engine.state import BrokerState, export_state, restore_state
from ..engine.tape import Tape
from ..settings import TradingSettings
from .ordinary_orders import OrderDesk


class BasketBroker(bt.BrokerBase):  # type: ignore[misc]
    """Fills baskets and ordinary orders under a market's rules, and applies splits and dividends.

    With a `panel`, prices come from it and a `ClockFeed` is the only feed needed; the clock may skip sessions.
    Without one, they are read from Cerebro's feeds. `options` are fields of `TradingSettings`, such as `market`,
    `cash` and `rules`. `state`, which needs a panel that includes its session, resumes an earlier account.
    """

    applies_corporate_actions = True
    startingcash: float
    _feeds: FeedReader | None
    _account: Account | None
    _desk: OrderDesk

    def __init__(
        self,
        panel: Panel | Tape | None = None,
        settings: TradingSettings | None = None,
        *,
        state: BrokerState | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        self.settings = TradingSettings(**dict(settings or {}) | options) if options or not settings else settings
        self.rules = MarketRules.of(self.settings)
        if state is not None and not isinstance(panel, Panel):
            raise InputError("A broker needs a panel to resume from a state.")
        self._source, self._saved = panel, state
        self._reset()

    # Baskets

    def portfolio(self) -> Portfolio:
        account = self._opened()
        rebalanced = None if account.rebalanced is None else date.fromordinal(account.rebalanced)
        tape = account.tape
        figures = (tape.panel.symbols, account.shares.copy(), tape.price[account.row], account.value, rebalanced)
        if self.rules.frictionless:
            return Portfolio(*figures)
        return Portfolio(*figures, tape.lots, trading_costs(self.rules, tape.days.item(account.row)))

    def submit_basket(self, basket: Basket) -> None:
        """Trade `basket` from the next open. What cannot fill is tried again, until the next basket replaces it."""
        account = self._opened()
        symbols = account.tape.panel.symbols
        changes = np.bincount(locate(symbols, basket.symbols), basket.shares, len(symbols)).astype(np.float64)
        unusable = (changes != 0) & ~np.isfinite(changes * account.tape.price[account.row])
        if np.count_nonzero(unusable):
            raise InputError(f"The basket's order for {symbols[unusable][0]} needs a finite size and an earlier price.")
        if not self.rules.shorting and np.count_nonzero(account.shares + changes < 0):
            raise InputError(SHORTING_IS_OFF)
        account.submit(changes)

    def pending(self) -> pd.DataFrame:
        """symbol, side, shares, price, waiting: what is left of the basket, sales first, at the last prices."""
        account = self._opened()
        orders = account.open_orders()
        stocks = np.flatnonzero(orders)
        stocks = stocks[np.argsort(orders[stocks] > 0, kind="stable")]
        return pd.DataFrame(
            {
                "symbol": account.tape.panel.symbols[stocks],
                "side": np.where(orders[stocks] > 0, "buy", "sell"),
                "shares": np.abs(orders[stocks]).astype(np.float64 if self.rules.frictionless else np.int64),
                "price": account.tape.price[account.row][stocks],
                "waiting": account.waiting[stocks],
            }
        )

    def state(self) -> BrokerState:
        """The account at the latest close. Ordinary orders that are still open are not part of it."""
        return export_state(self._opened())

    def records(self, book: str = "") -> Records:
        """The orders, holdings, actions and daily values of the sessions that this broker has run."""
        account = self._opened()
        return account.journal.records(book, account.tape.panel.symbols, whole_shares=not self.rules.frictionless)

    # Backtrader's interface

    def start(self) -> None:
        super().start()
        if self._feeds is not None:
            self._reset()

    def next(self) -> None:
        feeds = self._feeds = self._feeds or FeedReader(self.cerebro.datas)
        if (today := feeds.today()) is None:
            return
        self._desk.today = today  # under cheat-on-open, orders come before this step and so trade today
        if self._source is None and not feeds.is_complete(today):
            today -= 1
        account = self._account = self._account or self._open(feeds, today)
        if account is None:
            return
        if self._source is None and today > account.tape.days[account.row]:
            known = account.tape.known_at(account.row)
            account.tape, account.row = Tape(feeds.panel(today, after=known.day), known, self.rules), -1
        if feeds.feeds:
            self._desk.advance(account, feeds, account.tape.row_of(today))
        else:
            account.advance(account.tape.row_of(today))

    def get_notification(self) -> Any:
        return self._desk.notices.popleft() if self._desk.notices else None

    def getcash(self) -> float:
        return self.startingcash if self._account is None else float(self._account.cash)

    def getvalue(self, datas: list[Any] | None = None, mkt: bool = False, lever: bool = False) -> float:
        """The account's value; with `datas` or `mkt`, the value of those positions or of all of them."""
        if datas is not None:
            return sum(self._desk.value(feed) for feed in datas)
        value = self.startingcash if self._account is None else self._account.value
        return value - self.getcash() if mkt else value

    get_cash, get_value = getcash, getvalue

    def setcash(self, cash: float) -> None:
        options: dict[str, Any] = dict(self.settings) | {"cash": cash}
        self.settings = TradingSettings(**options)
        self._reset()

    set_cash = setcash

    def setcommission(self, *_: Any, **__: Any) -> None:
        raise InputError('This broker takes its costs from its rules: BasketBroker(rules={"commission": 0.001}).')

    addcommissioninfo = setcommission

    @property
    def positions(self) -> dict[Any, Any]:
        return self._desk.positions

    def getposition(self, data: Any) -> Any:
        return self._desk.positions[data]

    def buy(self, owner: Any, data: Any, size: float, **details: Any) -> Any:
        return self._desk.place(bt.BuyOrder, owner, data, size, **details)

    def sell(self, owner: Any, data: Any, size: float, **details: Any) -> Any:
        return self._desk.place(bt.SellOrder, owner, data, size, **details)

    def cancel(self, order: Any) -> bool:
        return self._desk.cancel(order)

    def get_orders_open(self) -> list[Any]:
        return list(self._desk.orders)

    def _reset(self) -> None:
        self._feeds, self._account, self._desk = None, None, OrderDesk(self)
        if isinstance(self._source, Tape):
            self._account = open_account(self._source, self.settings.cash)
        elif self._source is not None and self._saved is not None:
            self._account = restore_state(self._saved, self._source, self.rules)
        self.startingcash = self.settings.cash if self._account is None else self._account.value

    def _open(self, feeds: FeedReader, today: int) -> Account | None:
        """A new account at the last close by `today`, or None while there has been none."""
        if self._source is None and not feeds.feeds:
            raise InputError("The broker has no prices. Give it a panel, or give Cerebro a feed for each stock.")
        panel = self._source if isinstance(self._source, Panel) else feeds.panel(today)
        row = int(panel.dates.searchsorted(pd.Timestamp.fromordinal(today), side="right")) - 1
        return open_account(Tape.after(panel, row, self.rules), self.settings.cash) if row >= 0 else None

    def _opened(self) -> Account:
        if self._account is None:
            raise InputError("The account opens with the first session that has prices, and there has been none.")
        return self._account


SHORTING_IS_OFF = (
    "Short positions are not allowed under these rules. Drop the long_short book, or set shorting = true under "
    "[rules] in the config file."
)

"""The basket broker: a Backtrader broker over an `Account`."""

import math
from datetime import date
from typing import Any

import backtrader as bt
import numpy as np
import pandas as pd

from ...feeds.cerebro.array_feed import ClockFeed
from ...feeds.cerebro.feed_reader import FeedReader
from ...feeds.panel import Panel
from ...feeds.quality.corporate_actions import CorporateAction
from ...signals.books.settings import PortfolioSettings
from ...support.errors import InputError
from ..basket import Basket, Portfolio, locate
from ..engine.account import Account, Balances
from ..engine.budget import trading_costs
from ..engine.frictionless import open_account
from ..engine.journal import Records
from ..engine.resume import restore_state
from ..engine.rules import MarketRules
from ..engine.state import BrokerState, export_state
from ..engine.tape import Tape
from ..interest import check_rates_cover
from ..settings import TradingSettings
from .feed_prices import FeedPrices
from .ordinary_orders import OrdinaryOrders
from .stock_setters import WithoutStockSetters


class BasketBroker(WithoutStockSetters, bt.BrokerBase):  # type: ignore[misc]
    """Fills baskets and ordinary orders under a market's rules, and applies splits and dividends.

    Parameters
    ----------
    panel : The prices. With it, a `ClockFeed` is the only feed needed, and the clock may skip sessions. Without it,
        prices are read from Cerebro's feeds. The account opens at the close of the first bar.
    settings : The market, its rules, the starting cash, when orders fill and what cash earns.
    state : From `state()`, to carry on from an earlier account. It needs a panel that includes its session.
    **options : `market`, `calendar`, `cash`, `fill`, `risk_free`, `frictionless` or `rules`. They override `settings`.
    """

    applies_corporate_actions = True
    startingcash: float
    restatements: dict[str, float]
    """By symbol, the factor by which the vendor has divided the closes that `state` recorded."""
    _feeds: FeedReader | None
    _prices: FeedPrices | None
    _account: Account | None
    _ordinary: OrdinaryOrders

    def __init__(
        self,
        panel: Panel | None = None,
        settings: TradingSettings | None = None,
        *,
        state: BrokerState | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        if state is not None and panel is None:
            raise InputError("A broker needs a panel to resume from a state.")
        if misplaced := sorted(options.keys() & {*PortfolioSettings.model_fields, "min_trade"}):
            raise InputError(f"{misplaced[0]} shapes a book, which a broker does not. Give it to PoolStrategy.")
        settings = _changed(settings, options)
        self.settings = settings if panel is None else settings.for_prices(panel)
        self._panel, self._saved = panel, state
        self._early_deposits = 0.0
        self._reset()

    # Baskets

    @property
    def account(self) -> Account:
        if self._account is None:
            raise InputError("The account opens with the first session that has prices, and there has been none.")
        return self._account

    def portfolio(self) -> Portfolio:
        """The account at the latest close, with each stock's last good price."""
        account, tape = self.account, self.account.tape
        rebalanced = None if account.rebalanced is None else date.fromordinal(account.rebalanced)
        prices = tape.price[account.row]
        if tape.quotes.delisted is not None:
            prices = np.where(tape.quotes.delisted[account.row], np.nan, prices)
        figures = (tape.panel.symbols, account.shares, prices, account.value, rebalanced)
        if self.rules.frictionless:
            return Portfolio(*figures)
        return Portfolio(*figures, tape.lots, trading_costs(self.rules, tape.days.item(account.row)))

    def submit_basket(self, basket: Basket) -> None:
        """Trade `basket` from the next session. What cannot fill is tried again, until the next basket replaces it."""
        account = self.account
        symbols = account.tape.panel.symbols
        changes = np.asarray(basket.shares, np.float64)
        if basket.symbols is not symbols:
            changes = np.bincount(locate(symbols, basket.symbols), changes, len(symbols)).astype(np.float64)
        unusable = (changes != 0) & ~np.isfinite(changes * account.tape.price[account.row])
        if np.count_nonzero(unusable):
            raise InputError(f"The basket's order for {symbols[unusable][0]} needs a finite size and an earlier price.")
        if not self.rules.shorting and np.count_nonzero(account.shares + changes < 0):
            raise InputError(
                "Short positions are not allowed under these rules. Choose a book without them, or set "
                "shorting = true under [rules] in the config file."
            )
        account.submit(changes)

    def pending(self) -> pd.DataFrame:
        """symbol, side, shares, price, waiting: what is left of the basket, sales first, at the last prices."""
        account = self.account
        orders = account.open_orders()
        stocks = np.flatnonzero(orders)
        stocks = stocks[np.argsort(orders[stocks] > 0, kind="stable")]
        return pd.DataFrame(
            {
                "symbol": account.tape.panel.symbols[stocks],
                "side": np.where(orders[stocks] > 0, "buy", "sell"),
                "shares": np.abs(orders[stocks]).astype(np.float64 if self.rules.frictionless else np.int64),
                "price": account.tape.price[account.row][stocks],
                "waiting": account.balances().waiting[stocks],
            }
        )

    def state(self, *, closes: bool = True) -> BrokerState:
        """The account at the latest close. Ordinary orders that are still open are not part of it.

        Its stocks' recent `closes` are needed only to carry on with prices that may have changed in the meantime.
        """
        return export_state(self.account, self._saved, closes=closes)

    def records(self, book: str = "") -> Records:
        """The orders, holdings, actions and daily values of the sessions that this broker has run."""
        symbols = self.account.tape.panel.symbols
        return self.account.journal.records(book, symbols, whole_shares=not self.rules.frictionless)

    def treat(self, action: CorporateAction) -> CorporateAction:
        """A split or dividend as this broker books it. Override it to follow a broker that books them otherwise."""
        return action

    # Backtrader's interface

    def start(self) -> None:
        super().start()
        if self._panel is None:
            names = [feed._name for feed in self.cerebro.datas if not isinstance(feed, ClockFeed)]
            self.settings = self.settings.for_prices(names)
        if self._panel is None or self._feeds is not None:
            self._reset()

    def next(self) -> None:
        feeds = self._feeds = self._feeds or FeedReader(self.cerebro.datas)
        if (today := feeds.today()) is None:
            return
        self._ordinary.today = today  # under cheat-on-open, orders come before this step and so trade today
        if self._panel is None and not feeds.is_complete(today):
            today -= 1
        account = self._account or self._open(feeds, today)
        if account is None:
            return
        if self._panel is None and today > account.tape.days[account.row]:
            self._read_new_bars(account, feeds, today)
        if feeds.feeds:
            self._ordinary.advance(account, feeds, account.tape.row_of(today))
        else:
            account.advance(account.tape.row_of(today))

    def get_notification(self) -> Any:
        return self._ordinary.notices.popleft() if self._ordinary.notices else None

    def getcash(self) -> float:
        return self.startingcash + self._early_deposits if self._account is None else float(self._account.cash)

    def getvalue(self, datas: list[Any] | None = None, mkt: bool = False, lever: bool = False) -> float:
        """The account's value; with `datas` or `mkt`, the value of those positions or of all of them."""
        if datas is not None:
            return sum(self._ordinary.value(feed) for feed in datas)
        value = self.getcash() if self._account is None else self._account.value
        return value - self.getcash() if mkt else value

    get_cash, get_value = getcash, getvalue

    def setcash(self, cash: float) -> None:
        self.settings = _changed(self.settings, {"cash": cash})
        self._reset()

    set_cash = setcash

    def add_cash(self, cash: float) -> None:
        """Pay in `cash`, or take it out if it is negative, at the latest close. The next basket allows for it."""
        if not math.isfinite(cash) or -cash > max(self.getcash(), 0):
            raise InputError(f"add_cash cannot be {cash!r}: the account has {self.getcash():,.2f} in cash.")
        if self._account is None:
            self._early_deposits += cash
        elif cash:
            self._account.add_cash(cash, "deposit" if cash > 0 else "withdrawal")

    @property
    def positions(self) -> dict[Any, Any]:
        return self._ordinary.positions

    def getposition(self, data: Any) -> Any:
        return self._ordinary.positions[data]

    def buy(self, owner: Any, data: Any, size: float, **details: Any) -> Any:
        return self._ordinary.place(bt.BuyOrder, owner, data, size, **details)

    def sell(self, owner: Any, data: Any, size: float, **details: Any) -> Any:
        return self._ordinary.place(bt.SellOrder, owner, data, size, **details)

    def cancel(self, order: Any) -> bool:
        return self._ordinary.cancel(order)

    def get_orders_open(self) -> list[Any]:
        return list(self._ordinary.orders)

    def _reset(self) -> None:
        self.rules = MarketRules.of(self.settings)
        self._feeds = self._prices = self._account = None
        self._ordinary, self.restatements = OrdinaryOrders(self), {}
        self.startingcash = self.settings.cash
        if self._panel is not None and self._saved is not None:
            resumed = restore_state(self._saved, self._panel, self.settings, self.rules, self.treat)
            self._account, self.restatements = resumed
            self.startingcash = self._saved.value

    def _open(self, feeds: FeedReader, today: int) -> Account | None:
        """A new account at the last close by `today`, or None while there has been none."""
        if self._panel is None and not feeds.feeds:
            raise InputError("The broker has no prices. Give it a panel, or give Cerebro a feed for each stock.")
        panel = self._panel or self._recent_bars(feeds, today)
        row = int(panel.dates.searchsorted(pd.Timestamp.fromordinal(today), side="right")) - 1
        if row < 0:
            return None
        check_rates_cover(self.settings, panel.dates[row])
        balances = Balances.of_cash(self.settings.cash, len(panel.symbols))
        self._account = open_account(Tape(panel, self.settings, self.rules), row, balances, self.treat)
        self.add_cash(self._early_deposits)
        return self._account

    def _read_new_bars(self, account: Account, feeds: FeedReader, today: int) -> None:
        panel = self._recent_bars(feeds, today)
        row = int(panel.dates.searchsorted(account.tape.panel.dates[account.row]))
        account.move_to(Tape(panel, self.settings, self.rules, account.tape.handover(account.row, row)), row)

    def _recent_bars(self, feeds: FeedReader, today: int) -> Panel:
        self._prices = self._prices or FeedPrices(feeds)
        return self._prices.recent(today)


def _changed(settings: TradingSettings | None, options: dict[str, Any]) -> TradingSettings:
    if settings is None:
        return TradingSettings(**options)
    return TradingSettings(**settings.values_of(TradingSettings) | options) if options else settings

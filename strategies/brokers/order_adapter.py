"""Baskets as ordinary orders, for any broker that does not take them whole."""

from datetime import date
from typing import Any

import backtrader as bt
import numpy as np

from ...feeds.cerebro.feed_reader import FeedReader
from ...support.arrays import Floats
from ..basket import Basket, Portfolio, locate
from ..engine.budget import CASH_RESERVE, free_cash, within_cash
from ..engine.rules import MarketRules
from ..settings import TradingSettings
from .bar_guard import BarGuard
from .feed_prices import FeedPrices


class OrderAdapter:
    """Sells first, and buys with what the sales should bring. What the broker refuses is sized again at the next close.

    A purchase that the cash cannot cover in full is trimmed. The rest of it waits while a sale is held up.
    """

    def __init__(self, strategy: Any, feeds: FeedReader, settings: TradingSettings) -> None:
        self._strategy, self._broker, self._feeds = strategy, strategy.broker, feeds
        self._prices = FeedPrices(feeds)
        rules = MarketRules.of(settings)
        self._lots = rules.lots(feeds.symbols)
        self._order_type = bt.Order.Close if settings.fill == "close" else bt.Order.Market
        self._guard = (
            BarGuard(self._broker, feeds, rules.unindexed_delist_after)
            if isinstance(self._broker, bt.BackBroker)
            else None
        )
        self._stocks = {feed: stock for stock, feed in enumerate(feeds.feeds)}
        self._targets = np.full(len(feeds.feeds), np.nan)  # NaN once a stock needs no further order
        self._orders: dict[int, Any] = {}
        self._rebalanced: date | None = None
        self._reserve, self._sizing_due = 0.0, False

    def portfolio(self) -> Portfolio:
        shares = self._shares()
        prices = np.array([self._price(stock) for stock in range(len(shares))])
        value = self._broker.getvalue()
        return Portfolio(self._feeds.symbols, shares, prices, value, self._rebalanced, self._lots, reserve=CASH_RESERVE)

    def submit_basket(self, basket: Basket) -> None:
        for order in self._orders.values():
            self._broker.cancel(order)
        shares, changes = self._shares(), np.zeros(len(self._targets))
        changes[locate(self._feeds.symbols, basket.symbols)] = basket.shares
        changes = self._lots.order(changes, shares)
        self._targets = np.where(changes != 0, shares + changes, np.nan)
        # An order that has yet to be cancelled may still fill, and must then be undone.
        self._targets[list(self._orders)] = (shares + changes)[list(self._orders)]
        self._reserve, self._sizing_due = CASH_RESERVE * self._broker.getvalue(), True
        self._rebalanced = date.fromordinal(self._feeds.today() or 1)

    def work(self, today: int) -> None:
        """After each bar: see which orders have ended, and send what can now be sent."""
        for stock in [stock for stock, order in self._orders.items() if not order.alive()]:
            del self._orders[stock]
            self._sizing_due = True
        for order in self._orders.values():
            order.pannotated = None  # or a Close order that has waited through a halt gets the close from before it
        if self._sizing_due and self._feeds.is_complete(today):
            self._sizing_due = False
            self._send(today)

    def stop(self) -> None:
        if self._guard is not None:
            self._guard.remove()

    def _send(self, today: int) -> None:
        stocks = np.flatnonzero(~np.isnan(self._targets))
        held = self._shares()[stocks]
        idle = np.array([stock not in self._orders for stock in stocks.tolist()], bool)
        # Brokers refuse an order that crosses zero, so the new side waits until the old one is closed.
        crossing = self._targets[stocks] * held < 0
        changes = self._lots[stocks].order(np.where(crossing, 0, self._targets[stocks]) - held, held) * idle
        self._targets[stocks[idle & (changes == 0)]] = np.nan
        opening = (changes > 0) & (held >= 0)
        for at in np.argsort(changes > 0, kind="stable").tolist():
            if changes[at] and not opening[at]:
                self._place(int(stocks[at]), changes.item(at), today)
        if opening.any():
            self._buy(stocks[opening].tolist(), held[opening], changes[opening], today)

    def _buy(self, stocks: list[int], held: Floats, sizes: Floats, today: int) -> None:
        prices = np.array([self._price(stock) for stock in stocks])
        budget, held_up = self._spare_cash(today)
        # Fees are counted as a share of the whole order, so that one call to the broker's scheme serves.
        fee_rates = np.array([self._fee(*order) for order in zip(stocks, sizes, prices, strict=True)]) / sizes
        lots = self._lots[np.array(stocks)]
        bought = within_cash(sizes, held, prices, lots, budget, lambda shares: shares * fee_rates)
        for stock, size in zip(stocks, bought.tolist(), strict=True):
            if size:
                self._place(stock, size, today)
        if not held_up:
            self._targets[stocks] = held + bought

    def _spare_cash(self, today: int) -> tuple[float, bool]:
        """The cash left once the open orders fill, less short proceeds and the reserve; and if a sale is held up."""
        shares = self._shares()
        pending, fees, held_up = np.zeros(len(shares)), 0.0, False
        for stock, order in self._orders.items():
            size = order.executed.remsize
            if size < 0 and (order.info.day < today or not self._prices.is_good(self._feeds.feeds[stock], today)):
                held_up = True
            else:
                pending[stock] = size
                fees += self._fee(stock, size, self._price(stock))
        stocks = np.flatnonzero((shares < 0) | (pending != 0))
        prices = np.array([self._price(stock) for stock in stocks.tolist()])
        cash = self._broker.getcash() - self._reserve - fees
        return free_cash(cash, shares[stocks], prices, pending[stocks]), held_up

    def _place(self, stock: int, size: float, today: int) -> None:
        feed, send = self._feeds.feeds[stock], self._strategy.buy if size > 0 else self._strategy.sell
        # A bar without a good price must not become the order's own, nor the fill's under cheat-on-close.
        stale = {} if self._prices.is_good(feed, today) else {"price": self._price(stock), "coc": False}
        shares = abs(int(size) if size.is_integer() else size)
        self._orders[stock] = send(feed, size=shares, exectype=self._order_type, day=today, **stale)

    def _price(self, stock: int) -> float:
        return self._prices.good_close(self._feeds.feeds[stock])

    def _fee(self, stock: int, size: float, price: float) -> float:
        return float(self._broker.getcommissioninfo(self._feeds.feeds[stock]).getcommission(size, price))

    def _shares(self) -> Floats:
        if self._guard is None:
            return np.array([self._broker.getposition(feed).size for feed in self._feeds.feeds], float)
        # Asking the stock broker about a feed makes it value that feed on every later bar.
        shares = np.zeros(len(self._targets))
        for feed, position in self._broker.positions.items():
            if position.size and feed in self._stocks:  # a subclass may trade an excluded feed by itself
                shares[self._stocks[feed]] = position.size
        return shares

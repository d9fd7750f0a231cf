"""Backtrader's orders, positions and notifications for the stocks that have feeds, over an `Account`."""

import math
from collections import defaultdict, deque
from typing import Any

import backtrader as bt
import numpy as np

from ...feeds.cerebro.array_feed import ClockFeed
from ...feeds.cerebro.feed_reader import FeedReader
from ...support.errors import InputError
from ..basket import locate
from ..engine.account import Account
from ..engine.fills import Orders, Reason
from ..engine.journal import Action
from ..engine.rules import whole_shares

_AT_THE_OPEN, _IN_THE_DAY, _AT_THE_CLOSE = range(3)
_ORDER_TYPES = (bt.Order.Market, bt.Order.Close, bt.Order.Limit, bt.Order.Stop)
_ENDINGS = {
    Reason.CASH: bt.Order.Margin,
    Reason.MARGIN_LIMIT: bt.Order.Margin,
    Reason.BELOW_ONE_LOT: bt.Order.Rejected,
    Reason.NO_SHORTING: bt.Order.Rejected,
}


class OrdinaryOrders:
    """Open orders and positions, as Backtrader has them. Each order's last `Reason` is in ``order.info.reason``."""

    def __init__(self, broker: Any) -> None:
        self.orders: list[Any] = []
        self.positions: dict[Any, Any] = defaultdict(bt.Position)
        self.notices: deque[Any] = deque()
        self._broker = broker
        self._stocks: dict[Any, int] = {}
        self._feeds: dict[int, Any] = {}
        self._marks = np.empty(0)
        self.today = self._seen_actions = self._seen_tries = 0

    def place(self, kind: Any, owner: Any, data: Any, size: float, **details: Any) -> Any:
        price, exectype = details.pop("price", None), details.pop("exectype", None) or bt.Order.Market
        linked = details.pop("oco", None) or details.pop("parent", None) or not details.pop("transmit", True)
        if exectype not in _ORDER_TYPES or linked or self._broker.rules.frictionless:
            raise InputError(
                "This broker takes Market, Close, Limit and Stop orders, without brackets or OCO, and only baskets "
                "when frictionless. Use Backtrader's own broker for the others."
            )
        if isinstance(data, ClockFeed) or not len(data) or not math.isfinite(size):
            raise InputError(f"An order for {data._name or 'a feed'} needs a finite size and a bar of its stock first.")
        if data._timeframe > bt.TimeFrame.Days or data._compression > 1:
            raise InputError(
                f"{data._name or 'A feed'} is slower than daily. Send the order to its stock's daily feed."
            )
        valid, tradeid = details.pop("valid", None), details.pop("tradeid", 0)
        order = kind(owner=owner, data=data, size=size, price=price, exectype=exectype, valid=valid, tradeid=tradeid)
        order.addinfo(**{name: value for name, value in details.items() if value is not None})
        order.addinfo(day=self.today)  # it trades on later sessions only
        self._accept(order)
        self.orders.append(order)
        return order

    def cancel(self, order: Any) -> bool:
        own = next((own for own in self.orders if own == order), None)
        if own is not None:
            self._end(own, own.Canceled)
        return own is not None

    def value(self, feed: Any) -> float:
        size = self.positions[feed].size
        return float(size * self._marks[self._stocks[feed]]) if size else 0.0

    def advance(self, account: Account, feeds: FeedReader, last: int) -> None:
        """Run the account to row `last` one session at a time, with the ordinary orders after each basket."""
        if not self._feeds:
            self._feeds = dict(
                zip(locate(account.tape.panel.symbols, feeds.symbols).tolist(), feeds.feeds, strict=True)
            )
            self._stocks = {feed: stock for stock, feed in self._feeds.items()}
            shares = account.shares
            for stock, feed in self._feeds.items():
                if size := shares.item(stock):
                    self.positions[feed] = bt.Position(size, account.tape.price.item(account.row, stock))
            self._seen_actions = len(account.journal.actions)
        while account.row < last:
            account.open()
            self._follow(account)
            if self.orders:
                self._trade(account, feeds, account.row + 1)
            account.close(account.row + 1)
            self._follow(account)
        self._marks = account.tape.price[account.row]

    def _trade(self, account: Account, feeds: FeedReader, row: int) -> None:
        """Try the ordinary orders in the order of the day, sales first."""
        tape, today, due = account.tape, account.tape.days[row], []
        ratios, repricing = tape.ratios(row), tape.reference(row) / tape.price[row - 1]
        for order in [order for order in self.orders if order.info.day < today]:
            stock = self._stocks[order.data]
            if order.valid and feeds.day_of(order.valid) < today and order.info.day < tape.days[row - 1]:
                self._end(order, order.Expired)
                continue
            order.executed.remsize = whole_shares(order.executed.remsize * ratios[stock])
            order.created.price *= repricing.item(stock)
            when, price = self._quote(order, account, row)
            if price is not None:
                due.append((when, order.isbuy(), order.ref, order, price))
        today_so_far: dict[int, list[float]] = defaultdict(list)
        for *_, order, price in sorted(due):
            self._try(account, row, order, price, today_so_far[self._stocks[order.data]])
        self.orders = [order for order in self.orders if order.alive()]
        self._seen_tries = len(account.journal.tries)

    def _try(self, account: Account, row: int, order: Any, price: float, earlier: list[float]) -> None:
        """One try at `order`. It joins `earlier`, the stock's ordinary fills of this session."""
        stocks = np.array([self._stocks[order.data]])
        ticket = Orders(
            stocks,
            np.array([order.executed.remsize]),
            np.array([price]),
            account.shares[stocks],
            slips=order.exectype != order.Limit,
            bought_today=sum(size for size in earlier if size > 0),
            traded_today=sum(map(abs, earlier)),
        )
        fills = account.execute(row, ticket)
        reason = Reason(fills.reason.item())
        earlier.append(fills.filled.item())
        order.addinfo(reason=reason.text)
        if reason != Reason.BELOW_ONE_LOT:
            order.executed.remsize = fills.ordered.item()
        self._fill(order, fills.filled.item(), fills.price.item(), fills.fees.item())
        if reason in _ENDINGS:
            self._end(order, _ENDINGS[reason])

    def _quote(self, order: Any, account: Account, row: int) -> tuple[int, float | None]:
        """When in the session the order trades, and at what price: NaN if it cannot, None if out of reach."""
        stock, tape = self._stocks[order.data], account.tape
        opening = tape.quotes.fill_prices(row, "open").item(stock)
        close = tape.quotes.fill_prices(row, "close").item(stock)
        if order.exectype == order.Close or (order.exectype == order.Market and tape.fill == "close"):
            return _AT_THE_CLOSE, close
        if order.exectype == order.Market or order.triggered or math.isnan(opening):
            return _AT_THE_OPEN, opening
        level = order.created.price
        falling = order.isbuy() == (order.exectype == order.Limit)  # the price must fall to reach the level
        printed = (tape.panel.low.item(row, stock), tape.panel.high.item(row, stock), close)
        prices = [opening, *(price for price in printed if tape.quotes.is_believable(row, stock, price))]
        low, high = min(prices), max(prices)
        for when, reached, price in ((_AT_THE_OPEN, opening, opening), (_IN_THE_DAY, low if falling else high, level)):
            if reached <= level if falling else reached >= level:
                order.triggered = order.exectype == order.Stop
                return when, price
        return _AT_THE_CLOSE, None

    def _follow(self, account: Account) -> None:
        """Bring the positions up to date with what the account did by itself, and report it as orders."""
        for action in account.journal.actions[self._seen_actions :]:
            if action.stock in self._feeds:
                self._follow_action(self._feeds[action.stock], action)
        for _, fills in account.journal.tries[self._seen_tries :]:
            for at in np.argsort(fills.filled > 0, kind="stable").tolist():
                if fills.filled[at] and (feed := self._feeds.get(int(fills.stocks[at]))) is not None:
                    self._resize(feed, fills.held.item(at), 0.0)
                    self._report(feed, fills.filled[at], fills.price[at], fills.fees[at], Reason(fills.reason[at]).text)
        self._seen_actions, self._seen_tries = len(account.journal.actions), len(account.journal.tries)

    def _follow_action(self, feed: Any, action: Action) -> None:
        if size := self.positions[feed].size + action.shares:
            self._resize(feed, float(size), float(action.cash))
        elif action.shares:
            self._report(feed, action.shares, -action.cash / action.shares, 0.0, action.kind)

    def _resize(self, feed: Any, size: float, cash: float) -> None:
        """Carry a position and its open trades through a corporate action. Cash paid out lowers their cost."""
        position = self.positions[feed]
        if not position.size or (size == position.size and not cash):
            return
        before = position.size
        trades = [trades[-1] for owner in self._broker.cerebro.runningstrats for trades in owner._trades[feed].values()]
        for holding in filter(None, (position, *trades)):
            holding.price = (holding.price * before - cash) / size
            holding.size = size if holding.size == before else round(holding.size * size / before)

    def _report(self, feed: Any, size: float, price: float, fees: float, reason: str) -> None:
        kind = bt.BuyOrder if size > 0 else bt.SellOrder
        order = kind(owner=self._broker.cerebro.runningstrats[0], data=feed, size=abs(float(size)))
        order.addinfo(reason=reason)
        self._accept(order)
        self._fill(order, float(size), float(price), float(fees))

    def _accept(self, order: Any) -> None:
        order.addcomminfo(self._broker.comminfo[None])
        for step in (order.submit, order.accept):
            step()
            self.notices.append(order.clone())

    def _fill(self, order: Any, size: float, price: float, fees: float) -> None:
        if not size:
            return
        position, stamp = self.positions[order.data], order.data.datetime[0]
        cost = position.price
        after, after_cost, opened, closed = position.update(size, price, order.data.datetime.datetime())
        closing = (closed, -closed * cost, fees * closed / size)
        opening = (opened, opened * price, fees * opened / size)
        order.execute(stamp, size, price, *closing, *opening, None, closed * (cost - price), after, after_cost)
        self.notices.append(order.clone())

    def _end(self, order: Any, status: int) -> None:
        order.status, order.executed.dt = status, order.data.datetime[0]
        self.orders = [other for other in self.orders if other.alive()]
        self.notices.append(order.clone())

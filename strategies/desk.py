"""Backtrader's orders, positions and notifications for the stocks that have feeds, over an `Account`."""

import math
from collections import defaultdict, deque
from typing import Any

import backtrader as bt
import numpy as np

from ..feeds.feed_reader import FeedReader
from ..support.errors import InputError
from .account import Account
from .basket import locate
from .fills import Orders, Reason
from .journal import Action

_AT_THE_OPEN, _IN_THE_DAY, _AT_THE_CLOSE = range(3)
_ORDER_TYPES = (bt.Order.Market, bt.Order.Close, bt.Order.Limit, bt.Order.Stop)
_SHORT_OF_MONEY = (Reason.CASH, Reason.MARGIN_LIMIT)
_NEVER_POSSIBLE = (Reason.BELOW_ONE_LOT, Reason.NO_SHORTING)


class OrderDesk:
    """Each order's last `Reason` is in ``order.info.reason``."""

    def __init__(self, broker: Any) -> None:
        self.orders: list[Any] = []
        self.positions: dict[Any, Any] = defaultdict(bt.Position)
        self.notices: deque[Any] = deque()
        self._broker = broker
        self._stocks: dict[Any, int] = {}
        self._feeds: dict[int, Any] = {}
        self._marks = np.empty(0)
        self._seen_actions = self._seen_tries = 0

    def place(self, kind: Any, owner: Any, data: Any, size: float, **details: Any) -> Any:
        price, exectype = details.pop("price", None), details.pop("exectype", None) or bt.Order.Market
        linked = details.pop("oco", None) or details.pop("parent", None) or not details.pop("transmit", True)
        if exectype not in _ORDER_TYPES or linked or self._broker.rules.frictionless:
            raise InputError(
                "This broker takes Market, Close, Limit and Stop orders, without brackets or OCO, and only baskets "
                "when frictionless. Use Backtrader's own broker for the others."
            )
        if data not in self._stocks or not len(data) or not math.isfinite(size):
            raise InputError(f"An order for {data._name or 'a feed'} needs a finite size and a bar of its stock first.")
        valid, tradeid = details.pop("valid", None), details.pop("tradeid", 0)
        order = kind(owner=owner, data=data, size=size, price=price, exectype=exectype, valid=valid, tradeid=tradeid)
        order.addinfo(**{name: value for name, value in details.items() if value is not None})
        self._accept(order)
        self.orders.append(order)
        return order

    def cancel(self, order: Any) -> bool:
        own = next((own for own in self.orders if own == order), None)
        if own is not None:
            self._end(own, own.cancel)
        return own is not None

    def value(self, feed: Any) -> float:
        size = self.positions[feed].size
        return float(size * self._marks[self._stocks[feed]]) if size else 0.0

    def advance(self, account: Account, feeds: FeedReader, last: int) -> None:
        """Run the account to row `last` one session at a time, with the ordinary orders after each basket."""
        if not self._stocks:
            stocks = locate(account.tape.panel.symbols, feeds.symbols).tolist()
            self._feeds = dict(zip(stocks, feeds.feeds, strict=True))
            self._stocks = {feed: stock for stock, feed in self._feeds.items()}
            for stock in account.shares.nonzero()[0].tolist():
                if stock in self._feeds:
                    position = bt.Position(account.shares[stock], account.tape.price[account.row, stock])
                    self.positions[self._feeds[stock]] = position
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
        tape, today = account.tape, int(account.tape.days[row])
        reference = tape.reference(row)
        for order in list(self.orders):
            if order.valid and feeds.day_of(order.valid) < today and order.info.get("tried"):
                self._end(order, lambda order=order: bt.OrderBase.expire(order))  # type: ignore[misc]
            elif (stock := self._stocks[order.data]) in tape.actions.stock[slice(*tape.actions.starts[row : row + 2])]:
                at = np.flatnonzero((tape.actions.row == row) & (tape.actions.stock == stock))[0]
                order.executed.remsize = int(order.executed.remsize * tape.actions.ratio[at] * (1 + 1e-12))
                order.created.price *= reference[stock] / tape.price[row - 1, stock]
        quotes = [(self._quote(order, account, row), order.isbuy(), order.ref, order) for order in self.orders]
        bought: dict[int, float] = defaultdict(float)
        traded: dict[int, float] = defaultdict(float)
        for (_, price), *_, order in sorted(quotes, key=lambda entry: (entry[0][0], *entry[1:3])):
            order.addinfo(tried=True)
            if price is None:
                continue
            stock = self._stocks[order.data]
            stocks, size, slips = (
                np.array([stock]),
                np.array([order.executed.remsize], float),
                order.exectype != order.Limit,
            )
            ticket = Orders(
                stocks, size, np.array([price]), account.shares[stocks], slips, bought[stock], traded[stock]
            )
            fills = account.execute(row, ticket)
            filled, reason = fills.filled.item(), Reason(fills.reason.item())
            bought[stock] += max(filled, 0)
            traded[stock] += abs(filled)
            order.addinfo(reason=reason.text)
            if reason != Reason.BELOW_ONE_LOT:
                order.executed.remsize = fills.ordered.item()
            self._fill(order, filled, fills.price.item(), fills.fees.item())
            if reason in _SHORT_OF_MONEY + _NEVER_POSSIBLE:
                self._end(order, order.margin if reason in _SHORT_OF_MONEY else order.reject)
        self.orders = [order for order in self.orders if order.alive()]
        self._seen_tries = len(account.journal.tries)

    def _quote(self, order: Any, account: Account, row: int) -> tuple[int, float | None]:
        """When in the session the order trades, and at what price: NaN without trading, None if out of reach."""
        stock, panel = self._stocks[order.data], account.tape.panel
        opening, close = account.tape.opening(row, np.array([stock])).item(), panel.close[row, stock]
        if order.exectype == order.Market or order.triggered or math.isnan(opening):
            return _AT_THE_OPEN, opening
        if order.exectype == order.Close:
            return _AT_THE_CLOSE, close
        level, falling = order.created.price, order.isbuy() == (order.exectype == order.Limit)
        low, high = np.fmin(panel.low[row, stock], close), np.fmax(panel.high[row, stock], close)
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
                    self._resize(feed, fills.held[at], 0.0)
                    self._report(feed, fills.filled[at], fills.price[at], fills.fees[at], Reason(fills.reason[at]).text)
        self._seen_actions, self._seen_tries = len(account.journal.actions), len(account.journal.tries)

    def _follow_action(self, feed: Any, action: Action) -> None:
        if size := self.positions[feed].size + action.shares:
            self._resize(feed, size, action.cash)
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

    def _end(self, order: Any, status: Any) -> None:
        status()
        self.orders = [other for other in self.orders if other.alive()]
        self.notices.append(order.clone())

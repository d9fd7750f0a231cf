"""Keeps bars without prices or trading, and prices that cannot be believed, away from Backtrader's own broker.

Left alone, it fills at a NaN open and has NaN for cash ever after, values the account at any close it is shown,
trades through a halt, holds a stock whose feed has ended for ever, and takes a dividend or a split for a loss.
"""

import math
from datetime import date
from functools import partial
from typing import Any

from ...feeds.cerebro.feed_reader import FeedReader
from ...feeds.quality.splits import SMALLEST_SPLIT
from ...support.errors import InputError
from .feed_prices import FeedPrices


class BarGuard:
    """Wraps each bar's step of `broker` until `remove`. Outside that step, the feeds are as they were."""

    def __init__(self, broker: Any, feeds: FeedReader, delist_after: int) -> None:
        self._broker, self._feeds, self._delist_after = broker, feeds, delist_after
        self._prices = FeedPrices(feeds)
        self._silences: dict[Any, set[int]] = {}  # for each feed on order, the days since an order could last fill
        self._closed_out: dict[Any, tuple[float, float]] = {}  # for each feed, the shares and their provisional price
        self._paid_until: dict[Any, int] = {}  # for each feed, the last day whose dividend was looked for
        broker.next = self._next

    def remove(self) -> None:
        del self._broker.next

    def _next(self) -> None:
        broker, filler = self._broker, self._broker.p.filler
        ordered = {order.data for order in (*broker.submitted, *broker.pending) if len(order.data)}
        opens: dict[Any, float] = {}
        if ordered or self._silences or self._closed_out:
            today = self._feeds.today() or 0
            if ordered and not self._feeds.is_complete(today, wait_for_live=False):
                return  # or a purchase in a feed stamped at midnight would come before the sale that pays for it
            opens = {feed: self._prices.fill_price(feed, today, "open") for feed in ordered}
            self._settle_reopened(today)
            self._hold_back({feed for feed in ordered if math.isnan(opens[feed])}, today)
            good_closes = {feed for feed in ordered if self._prices.is_good(feed, today)}
            broker.p.filler = partial(self._fill, filler, good_closes)
        for feed in [feed for feed, position in broker.positions.items() if not position.size]:
            del broker.positions[feed]  # or the broker would value it three times a bar, for ever

        self._pay_dividends(ordered)

        # Every price is judged before any is patched, since judging one may read them all.
        closes = {feed: self._prices.good_close(feed) for feed in (*ordered, *broker.positions)}
        patches = [patch for feed, close in closes.items() for patch in _patch(feed, opens.get(feed), close)]
        type(broker).next(broker)
        broker.p.filler = filler
        for line, value in patches:
            line[0] = value

    def _pay_dividends(self, ordered: set[Any]) -> None:
        """Where a feed has raw closes beside adjusted ones, pay its holders before today's orders fill."""
        positions = self._broker.positions
        for feed in self._feeds.with_adjusted_line & {*positions, *ordered}:
            day = self._feeds.last_day(feed)
            is_new = day > self._paid_until.get(feed, 0)
            self._paid_until[feed] = day
            if not is_new or feed not in positions:
                continue
            step = self._prices.factor_step(feed)
            if not 1 / SMALLEST_SPLIT < step < SMALLEST_SPLIT:
                raise InputError(
                    f"{feed._name} has a split or a large dividend on {date.fromordinal(day)} that its closes do not"
                    " allow for, and Backtrader's own broker would book it as a move. Give that broker total-return"
                    " prices, or use BasketBroker."
                )
            if step != 1:
                self._broker.cash += positions[feed].size * self._prices.good_close(feed) * (step - 1)

    def _hold_back(self, silent: set[Any], today: int) -> None:
        """Note the feeds that cannot fill. An order that has long waited to close a position gets the last price."""
        broker = self._broker
        self._silences = {feed: self._silences.get(feed, set()) | {today} for feed in silent}
        for order in [each for each in broker.pending if len(self._silences.get(each.data, ())) >= self._delist_after]:
            shares, price = broker.positions[order.data].size, self._prices.good_close(order.data)
            if order.executed.remsize == -shares:
                broker.pending.remove(order)
                filler, broker.p.filler = broker.p.filler, None
                broker._execute(order, ago=0, price=price)
                broker.p.filler = filler
                self._closed_out[order.data] = shares, price

    def _settle_reopened(self, today: int) -> None:
        """Book the difference between a close-out's price and the first one at which the stock trades again."""
        for feed, (shares, provisional) in list(self._closed_out.items()):
            if (price := self._prices.fill_price(feed, today, "open")) > 0:
                self._broker.cash += shares * (price - provisional)
                del self._closed_out[feed]

    def _fill(self, filler: Any, good_closes: set[Any], order: Any, price: float, ago: int) -> Any:
        if order.data in self._silences or (order.exectype == order.Close and order.data not in good_closes):
            return 0
        return abs(order.executed.remsize) if filler is None else filler(order, price, ago)


def _patch(feed: Any, opening: float | None, close: float) -> list[tuple[Any, float]]:
    """Show the broker good prices, and return what was there. `opening` is None where no order needs the open."""
    lines = feed.lines
    wanted = [(lines.close, close)]
    if opening is not None:
        wanted.append((lines.open, opening if opening > 0 else close))
        wanted += [(line, close) for line in (lines.high, lines.low) if not line[0] > 0]
    patches = [(line, line[0]) for line, price in wanted if line[0] != price]
    if patches:
        for line, price in wanted:
            line[0] = price
        feed._tick_nullify()
    return patches

"""Keeps bars without prices or trading away from Backtrader's own broker.

Left alone, it fills at a NaN open and has NaN for cash ever after, values the account at NaN for a NaN close,
trades through a halt, and holds a stock whose feed has ended for ever.
"""

from typing import Any

from ..feeds.feed_reader import FeedReader
from .rules import MarketRules


class BarGuard:
    """Wraps each bar's step of `broker` until `remove`. The feeds are as they were outside that step."""

    def __init__(self, broker: Any, feeds: FeedReader, rules: MarketRules) -> None:
        self._broker, self._feeds, self._delist_after = broker, feeds, rules.unindexed_delist_after
        self._stocks = {feed: stock for stock, feed in enumerate(feeds.feeds)}
        self._step, self._filler = broker.next, broker.p.filler
        self._sessions: list[int] = []
        broker.next, broker.p.filler = self._next, self._fill

    def remove(self) -> None:
        del self._broker.next
        self._broker.p.filler = self._filler

    def _next(self) -> None:
        broker, today = (
            self._broker,
            self._feeds.today() if self._broker.positions or self._broker.submitted or self._broker.pending else None,
        )
        if today is None:
            self._step()
            return
        if today not in self._sessions[-1:]:
            self._sessions.append(today)
        # The broker walks every position that it has ever been asked about, three times a bar.
        for feed in [feed for feed, position in broker.positions.items() if not position.size]:
            del broker.positions[feed]
        ordered = {order.data for order in (*broker.submitted, *broker.pending)}
        patches = [patch for feed in ordered.union(broker.positions) for patch in self._patch(feed, feed in ordered)]
        self._close_out()
        self._step()
        for line, value in patches:
            line[0] = value

    def _patch(self, feed: Any, ordered: bool) -> list[tuple[Any, float]]:
        """Put the last close in place of each missing price. Returns what was there."""
        lines = feed.lines
        needed = (lines.close, lines.open, lines.high, lines.low) if ordered else (lines.close,)
        missing = [(line, line[0]) for line in needed if not line[0] > 0] if len(lines.close) else []
        if ordered:
            feed.tradable = self._feeds.is_trading(self._stocks[feed], self._sessions[-1])
        if missing:
            _, close = self._feeds.last_trade(self._stocks[feed])
            for line, _ in missing:
                line[0] = close
            feed._tick_nullify()
        return missing

    def _fill(self, order: Any, price: float, ago: int) -> float:
        if not (order.data.tradable or order.info.get("delisted")):
            return 0
        return (
            float(self._filler(order, price, ago))
            if self._filler and not order.info.get("delisted")
            else abs(order.executed.remsize)
        )

    def _close_out(self) -> None:
        """Fill at the last price the orders that close a position in a stock that has long been silent."""
        if len(self._sessions) <= self._delist_after:
            return
        for order in [order for order in self._broker.pending if not order.data.tradable]:
            day, price = self._feeds.last_trade(self._stocks[order.data])
            if (
                day < self._sessions[-self._delist_after]
                and order.executed.remsize == -self._broker.positions[order.data].size
            ):
                order.addinfo(delisted=True)
                self._broker._execute(order, ago=0, price=price)
                self._broker.pending.remove(order)

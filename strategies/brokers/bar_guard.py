"""Keeps bars without prices or trading away from Backtrader's own broker.

Left alone, it fills at a NaN open and has NaN for cash ever after, values the account at NaN for a NaN close,
trades through a halt, and holds a stock whose feed has ended for ever.
"""

from functools import partial
from typing import Any

from ...feeds.feed_reader import FeedReader


class BarGuard:
    """Wraps each bar's step of `broker` until `remove`. Outside that step, the feeds are as they were."""

    def __init__(self, broker: Any, feeds: FeedReader, delist_after: int) -> None:
        self._broker, self._feeds, self._delist_after = broker, feeds, delist_after
        self._silences: dict[Any, set[int]] = {}  # for each feed on order, the days since it last traded
        broker.next = self._next

    def remove(self) -> None:
        del self._broker.next

    def _next(self) -> None:
        broker, filler = self._broker, self._broker.p.filler
        ordered = {order.data for order in (*broker.submitted, *broker.pending) if len(order.data)}
        if ordered or self._silences:
            self._hold_back(ordered)
            broker.p.filler = partial(self._fill, filler)
        patches = [patch for feed in ordered for patch in self._patch(feed)]
        for feed, position in list(broker.positions.items()):
            if not position.size:
                del broker.positions[feed]  # or the broker would value it three times a bar, for ever
            elif not feed.lines.close[0] > 0:
                patches += self._patch(feed)
        type(broker).next(broker)
        broker.p.filler = filler
        for line, value in reversed(patches):
            line[0] = value

    def _hold_back(self, ordered: set[Any]) -> None:
        """Note the feeds that do not trade. An order that has long waited to close a position gets the last price."""
        broker, today = self._broker, self._feeds.today() or 0
        silent = (feed for feed in ordered if not self._feeds.is_trading(feed, today))
        self._silences = {feed: self._silences.get(feed, set()) | {today} for feed in silent}
        for order in [each for each in broker.pending if len(self._silences.get(each.data, ())) >= self._delist_after]:
            if order.executed.remsize == -broker.positions[order.data].size:
                broker.pending.remove(order)
                filler, broker.p.filler = broker.p.filler, None
                broker._execute(order, ago=0, price=self._feeds.last_close(order.data))
                broker.p.filler = filler

    def _fill(self, filler: Any, order: Any, price: float, ago: int) -> Any:
        if order.data in self._silences:
            return 0
        return abs(order.executed.remsize) if filler is None else filler(order, price, ago)

    def _patch(self, feed: Any) -> list[tuple[Any, float]]:
        """Put the last close in place of each missing price, and return what was there."""
        lines = feed.lines
        missing = [(line, line[0]) for line in (lines.close, lines.open, lines.high, lines.low) if not line[0] > 0]
        if missing:
            close = self._feeds.last_close(feed)
            for line, _ in missing:
                line[0] = close
            feed._tick_nullify()
        return missing

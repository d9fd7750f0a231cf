"""The prices of Cerebro's feeds, judged by the same rules as a panel's. Days are `date.toordinal` numbers."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...feeds.cerebro.feed_reader import FeedReader
from ...feeds.panel import BAR_COLUMNS, Panel
from ...feeds.quality.quotes import Fill
from ...feeds.quality.screening import A_SHARE_FALL, JUMP, SESSIONS_TO_STAND, is_slip

_SESSIONS_KEPT = 12  # longer than any bar stays in doubt, or any stock counts as newly listed
_ARRAYS = (*BAR_COLUMNS, "is_st", "member", "barred")


class FeedPrices:
    """Nearly every bar is plainly good, and for those no panel is read. Feeds that are no stocks are not judged."""

    def __init__(self, feeds: FeedReader) -> None:
        self._feeds = feeds
        self._stocks = {feed: stock for stock, feed in enumerate(feeds.feeds)}
        self._panel: Panel | None = None

    def recent(self, today: int) -> Panel:
        """The bars up to `today` that are new since the last call, after enough earlier ones to judge them."""
        if self._panel is None or len(self._panel.dates) < 2:
            self._panel = self._feeds.panel(today)
        else:
            earlier = _before_last(self._panel)  # some feeds may still have owed their bars for the last
            new = self._feeds.panel(today, after=earlier.dates[-1].toordinal())
            arrays: dict[str, Any] = {name: np.vstack((getattr(earlier, name), getattr(new, name))) for name in _ARRAYS}
            self._panel = replace(earlier, dates=pd.DatetimeIndex(earlier.dates.append(new.dates)), **arrays)
        return self._panel

    def good_close(self, feed: Any) -> float:
        """The feed's last close that can be believed, or NaN."""
        close = self._feeds.last_close(feed)
        if math.isnan(close) or feed not in self._stocks:
            return close
        if _is_plain(close, _close_before(feed, close)) and not _may_have_slipped(feed, close):
            return close
        return self._with_bar_of(feed).last_close.item(-1, self._stocks[feed])

    def fill_price(self, feed: Any, today: int, fill: Fill) -> float:
        """The price at which an order can fill at today's open or close, or NaN."""
        if not self._feeds.is_trading(feed, today):
            return math.nan
        opening, close = feed.lines.open[0], feed.lines.close[0]
        before = feed.lines.close[-1] if len(feed) > 1 else math.nan
        is_plain = close != before and _is_plain(close, before) and _is_plain(opening, before)
        if (is_plain and not _may_have_slipped(feed, close)) or feed not in self._stocks:
            return float(opening if fill == "open" and opening > 0 else close)
        panel = self._with_bar_of(feed)
        return panel.quotes.fill_prices(len(panel.dates) - 1, fill).item(self._stocks[feed])

    def factor_step(self, feed: Any) -> float:
        """By how much the feed's total return on its latest bar exceeds the move of its close; 1 for not at all."""
        if self._feeds.is_adjusted(feed):
            return 1.0
        factors = self._with_bar_of(feed).quotes.factor[-2:, self._stocks[feed]]
        step = float(factors[-1] / factors[0])
        return step if step > 0 else 1.0

    def is_good(self, feed: Any, today: int) -> bool:
        """Whether the stock really traded today, at a close that can be believed."""
        return self.fill_price(feed, today, "close") > 0

    def _with_bar_of(self, feed: Any) -> Panel:
        today, panel = self._feeds.today() or 0, self._panel
        if panel is None or panel.dates[-1].toordinal() < today:
            return self.recent(today)
        came_since = self._feeds.is_trading(feed, today) and np.isnan(panel.close[-1, self._stocks[feed]])
        return self.recent(today) if came_since else panel


def _is_plain(price: float, before: float) -> bool:
    """Within the narrowest jump bounds of the close before."""
    return before * A_SHARE_FALL <= price <= before * JUMP


def _may_have_slipped(feed: Any, close: float) -> bool:
    """A slip of units stays in doubt for some sessions, although its later bars look plain."""
    closes = feed.lines.close
    earlier = closes[1 - min(SESSIONS_TO_STAND + 1, len(closes), len(closes.array))]
    return not earlier > 0 or is_slip(close / earlier)


def _close_before(feed: Any, close: float) -> float:
    """The latest of the feed's closes that differs from `close`, or `close` if none does."""
    closes = feed.lines.close
    for ago in range(1, min(len(closes), len(closes.array))):
        if closes[-ago] > 0 and closes[-ago] != close:
            return float(closes[-ago])
    return close


def _before_last(panel: Panel) -> Panel:
    """The few sessions before the last. The first has each stock's last good price, however long ago that was."""
    first = max(len(panel.dates) - 1 - _SESSIONS_KEPT, 0)
    kept = panel.take(slice(first, -1))
    close, adj_close = kept.close.copy(), kept.adj_close.copy()
    close[0], adj_close[0] = panel.last_close[first], panel.last_adj_close[first]
    return replace(kept, close=close, adj_close=adj_close)

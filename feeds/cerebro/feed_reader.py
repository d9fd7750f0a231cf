"""Reading any daily Backtrader feeds as a Panel."""

import math
from bisect import bisect_left
from collections.abc import Collection, Sequence
from datetime import UTC, date
from itertools import islice
from typing import Any

import backtrader as bt
import numpy as np
import pandas as pd

from ...support.arrays import Floats, Integers
from ...support.errors import InputError
from ..days import dates_of, day_numbers
from ..panel import Panel
from .array_feed import ClockFeed
from .stock_feeds import stock_feeds

# The first line of each name that a feed has is read.
_LINES = {
    "open": ("open",),
    "high": ("high",),
    "low": ("low",),
    "close": ("close",),
    "adj_close": ("adj_close", "adjclose", "close"),
    "volume": ("volume",),
    "is_st": ("is_st",),
    "member": ("member",),
}
_HALF_A_CENT = 0.0051
_SPARE_DAYS = 2  # more than any time zone moves a date
# A stamp is a float that may be 5 microseconds short of midnight. Backtrader ends a day 10 short of it.
_ROUNDING = pd.Timedelta(microseconds=5)


class FeedReader:
    """The stocks among `datas`, in symbol order. Days are `date.toordinal` numbers, in each feed's own time zone.

    Feeds that are slower than daily are left alone. So are those that `exclude` names and, with `skip_benchmarks`,
    those that one of Cerebro's observers or analyzers uses as its benchmark.
    """

    def __init__(self, datas: Sequence[Any], exclude: Collection[str] = (), *, skip_benchmarks: bool = False) -> None:
        stocks = stock_feeds(datas, exclude, skip_benchmarks=skip_benchmarks)
        self.symbols = pd.Index(sorted(stocks), dtype=str)
        self.feeds = [stocks[name] for name in sorted(stocks)]
        self._timekeepers = [*self.feeds, *(feed for feed in datas if isinstance(feed, ClockFeed))] or list(datas)
        self._zones = {feed: zone for feed in datas if (zone := _zone_of(feed)) is not None}
        self._lines = [_find_lines(feed) for feed in self.feeds]
        self.with_adjusted_line = {feed for feed in self.feeds if _adjusted_line(feed) is not feed.lines.close}

    def is_adjusted(self, feed: Any) -> bool:
        """Whether the feed's last two closes are its adjusted ones, to the cent."""
        closes, adjusted = feed.lines.close, _adjusted_line(feed)
        return all(abs(adjusted[-ago] - closes[-ago]) < _HALF_A_CENT for ago in range(min(len(closes), 2)))

    def day_of(self, stamp: float, feed: Any = None) -> int:
        """The day of one of Backtrader's time stamps, in the zone of `feed` or else of the first stock."""
        zone = self._zones.get(self._timekeepers[0] if feed is None else feed) if self._zones else None
        return int(stamp) if zone is None else int(bt.num2date(stamp, zone).toordinal())

    def today(self) -> int | None:
        """The day of the newest bar of a stock or a clock, or None before the first."""
        if self._zones:
            return max(map(self.last_day, self._timekeepers)) or None
        lines = [feed.lines.datetime for feed in self._timekeepers]
        return int(max([line[0] for line in lines if line.lencount], default=0)) or None

    def last_day(self, feed: Any) -> int:
        """The day of the feed's current bar, or 0 before its first. Reading a price then would give its last."""
        return self.day_of(feed.lines.datetime[0], feed) if len(feed.lines.datetime) else 0

    def is_complete(self, today: int, *, wait_for_live: bool = True) -> bool:
        """False while a feed still owes its bar for `today`: it has one queued, or it is live and had the last."""
        for feed in self.feeds:
            if (day := self.last_day(feed)) >= today:
                continue
            stamps = feed.lines.datetime
            if stamps.buflen() > len(stamps):
                queued = self.day_of(stamps[1], feed)
                if day < queued < today:
                    raise InputError(
                        f"The bar of {feed._name or 'a feed'} for {date.fromordinal(queued)} is stamped later than "
                        "another feed's next day. Give all the feeds the same time zone."
                    )
                if queued == today:
                    return False
            elif wait_for_live and feed.islive() and day >= self._session_before(today):
                return False
        return True

    def check_daily(self) -> None:
        """Refuse a feed whose current bar is not on a later day than the one before."""
        for name, feed in zip(self.symbols.tolist(), self.feeds, strict=True):
            if self._previous_day(feed) >= (day := self.last_day(feed)) > 0:
                raise _out_of_order(name, day)

    def is_warming_up(self, today: int) -> bool:
        """True while today's bars are the history that a live feed replays before it goes live."""
        return any(feed._laststatus == feed.DELAYED and self.last_day(feed) == today for feed in self._timekeepers)

    def last_close(self, feed: Any) -> float:
        """The close of the feed's last bar that has one, or NaN."""
        closes = feed.lines.close
        back = (closes[-ago] for ago in range(min(len(closes), len(closes.array))))
        return next((close for close in back if close > 0), math.nan)

    def is_trading(self, feed: Any, today: int) -> bool:
        if self.last_day(feed) != today or not feed.lines.close[0] > 0:
            return False
        return bool(feed.lines.volume[0] != 0 or not _has_volumes(feed))

    def panel(self, last: int, after: int = 0) -> Panel:
        """The bars delivered for the days after `after`, up to `last`."""
        return self._panel([feed.lines.datetime.idx + 1 for feed in self.feeds], last, after)

    def preloaded_panel(self) -> Panel:
        """All the bars of preloaded feeds, delivered or not. Like a backtest's, it must be seen through windows."""
        return self._panel([feed.lines.datetime.buflen() for feed in self.feeds], date.max.toordinal(), 0)

    def extend(self, panel: Panel | None, last: int) -> Panel:
        """`panel`, which was read from these feeds, with the bars since then up to `last`."""
        if panel is None:
            return self.panel(last)
        new = self.panel(last, after=panel.dates[-1].toordinal())
        arrays: dict[str, Any] = {
            name: np.vstack((getattr(panel, name), getattr(new, name))) for name in (*_LINES, "barred")
        }
        return Panel(pd.DatetimeIndex(panel.dates.append(new.dates)), self.symbols, **arrays)

    def _panel(self, stops: list[int], last: int, after: int) -> Panel:
        blocks = [self._read(*each, after) for each in zip(self.feeds, self._lines, stops, strict=True)]
        stock = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        bars = np.hstack(blocks)
        day = self._days([block[0] for block in blocks])
        repeated = np.flatnonzero((np.diff(day) <= 0) & (np.diff(stock) == 0))
        if len(repeated):
            raise _out_of_order(self.symbols[stock[repeated[0]]], int(day[repeated[0]]))
        kept = np.flatnonzero((day > after) & (day <= last) & (bars[4] > 0) & (bars[5] > 0))
        days = np.sort(pd.unique(day[kept]))
        cells = days.searchsorted(day[kept]) * len(blocks) + stock[kept]
        wide: dict[str, Any] = {name: np.full((len(days), len(blocks)), np.nan) for name in _LINES}
        for values, table in zip(bars[1:], wide.values(), strict=True):
            table.ravel()[cells] = values[kept]
        wide |= {"is_st": wide["is_st"] == 1, "member": wide["member"] != 0}
        return Panel(dates_of(days), self.symbols, **wide, barred=np.zeros_like(wide["member"]))

    def _read(self, feed: Any, lines: list[Any], stop: int, after: int) -> Floats:
        """Stamps, then the `_LINES`, of the feed's bars from about the day `after` to the position `stop`."""
        stamps = feed.lines.datetime
        stop = min(stop, len(stamps.array))
        begin = bisect_left(stamps.array, after - _SPARE_DAYS, 0, stop)
        block = np.full((len(lines) + 1, stop - begin), np.nan)
        for values, line in zip(block, (stamps, *lines), strict=True):
            if line is not None:
                values[:] = list(islice(line.array, begin, stop)) if line.useislice else line.array[begin:stop]
        volume = block[6]
        if not volume.all() and not (begin and _has_volumes(feed)):  # zeros from the start mean "unknown"
            volume[np.nancumsum(volume) == 0] = np.nan
        return block

    def _days(self, stamps_of_each: list[Floats]) -> Integers:
        """The days of each stock's stamps, end to end."""
        stamps = np.concatenate([np.empty(0), *stamps_of_each])
        days = stamps.astype(np.int64)
        for name, zone in {str(zone): zone for zone in self._zones.values()}.items():
            in_zone = [str(self._zones.get(feed)) == name for feed in self.feeds]
            bars = np.repeat(in_zone, [len(each) for each in stamps_of_each]).astype(bool)
            time_of_day = pd.to_timedelta(((stamps - days)[bars] * 86_400_000_000).round(), unit="us")
            moments = (dates_of(days[bars]) + time_of_day + _ROUNDING).tz_localize(UTC)
            days[bars] = day_numbers(moments.tz_convert(zone).tz_localize(None))
        return days

    def _previous_day(self, feed: Any) -> int:
        stamps = feed.lines.datetime
        return self.day_of(stamps[-1], feed) if len(stamps) > 1 and stamps.idx > 0 else 0

    def _session_before(self, today: int) -> int:
        return max((self._previous_day(feed) for feed in self.feeds if self.last_day(feed) == today), default=0)


def _out_of_order(name: str, day: int) -> InputError:
    return InputError(
        f"The bars of {name} repeat or go back at {date.fromordinal(day)}. Give each feed one bar a day, oldest first."
    )


def _zone_of(feed: Any) -> Any:
    return feed._tz or getattr(getattr(feed.p.dataname, "index", None), "tz", None)


def _adjusted_line(feed: Any) -> Any:
    return next(getattr(feed.lines, name) for name in _LINES["adj_close"] if name in feed.getlinealiases())


def _find_lines(feed: Any) -> list[Any]:
    own = feed.getlinealiases()
    return [next((getattr(feed.lines, name) for name in names if name in own), None) for names in _LINES.values()]


def _has_volumes(feed: Any) -> bool:
    return any(volume > 0 for volume in islice(feed.lines.volume.array, feed.lines.volume.idx + 1))

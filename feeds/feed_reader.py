"""Reading any daily Backtrader feeds as a Panel, with none of the bars that they have yet to deliver."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from datetime import UTC, date
from itertools import islice
from typing import Any

import backtrader as bt
import numpy as np
import pandas as pd

from ..support.arrays import Floats, Integers
from ..support.errors import InputError
from .array_feed import ClockFeed
from .days import dates_of, day_numbers
from .panel import Panel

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
_SPARE_DAYS = 2  # more than any time zone moves a date


class FeedReader:
    """The stocks among `datas`, in symbol order. Days are `date.toordinal` numbers, in the feeds' own time zone."""

    def __init__(self, datas: Sequence[Any]) -> None:
        self._datas = datas
        self._zone = datas[0]._tz or getattr(getattr(datas[0].p.dataname, "index", None), "tz", None)
        named = {}
        for number, feed in enumerate(feed for feed in datas if not isinstance(feed, ClockFeed)):
            name = str(feed._name or f"feed{number:05}")
            if name in named:
                raise InputError(f"Two feeds are named {name}. Give each stock one feed, with its own name.")
            if (feed._timeframe, feed._compression) != (bt.TimeFrame.Days, 1):
                raise InputError(f"The feed {name} does not have daily bars. Resample it with cerebro.resampledata.")
            named[name] = feed
        self.symbols = pd.Index(sorted(named), dtype=str)
        self.feeds = [named[name] for name in sorted(named)]
        self._stamps = [feed.lines.datetime for feed in datas]
        self._lines = [_find_lines(feed) for feed in self.feeds]

    def day_of(self, stamp: float) -> int:
        return int(stamp) if self._zone is None else int(bt.num2date(stamp, self._zone).toordinal())

    def today(self) -> int | None:
        """The day of the newest bar, or None before the first."""
        stamp = max([line[0] for line in self._stamps if line.lencount], default=None)
        return None if stamp is None else self.day_of(stamp)

    def last_day(self, feed: Any) -> int:
        """The day of the feed's current bar, or 0 before its first. Reading a price then would give its last."""
        return self.day_of(feed.lines.datetime[0]) if len(feed.lines.datetime) else 0

    def is_complete(self, today: int) -> bool:
        """False while a feed still owes its bar for `today`: it has one queued, or it is live and had the last."""
        for feed in self.feeds:
            if (day := self.last_day(feed)) < today:
                stamps = feed.lines.datetime
                if stamps.buflen() > len(stamps):
                    if self.day_of(stamps[1]) == today:
                        return False
                elif feed.islive() and day >= self._session_before(today):
                    return False
        return True

    def check_daily(self) -> None:
        """Refuse a feed whose current bar is not on a later day than the one before."""
        for name, feed in zip(self.symbols.tolist(), self.feeds, strict=True):
            if self._previous_day(feed) >= (day := self.last_day(feed)) > 0:
                raise _out_of_order(name, day)

    def is_warming_up(self, today: int) -> bool:
        """True while today's bars are the history that a live feed replays before it goes live."""
        return any(feed._laststatus == feed.DELAYED and self.last_day(feed) == today for feed in self._datas)

    def last_close(self, feed: Any) -> float:
        """The close of the feed's last bar that has one, or NaN."""
        closes = feed.lines.close
        back = (closes[-ago] for ago in range(min(len(closes), len(closes.array))))
        return next((close for close in back if close > 0), math.nan)

    def is_trading(self, feed: Any, today: int) -> bool:
        if self.last_day(feed) != today or not feed.lines.close[0] > 0:
            return False
        return bool(feed.lines.volume[0] != 0 or not _has_volumes(feed))

    def upcoming(self, today: int) -> Integers:
        """The later sessions of preloaded feeds. Only their dates leave this method."""
        parts = [np.empty(0)]
        for feed in self.feeds:
            stamps, closes = feed.lines.datetime, feed.lines.close
            ahead = slice(stamps.idx + 1, stamps.buflen())
            parts.append(np.asarray(stamps.array[ahead])[np.asarray(closes.array[ahead]) > 0])
        days = np.unique(self._days(pd.unique(np.concatenate(parts))))
        return days[days > today]

    def panel(self, last: int, after: int = 0) -> Panel:
        """The bars delivered for the days after `after`, up to `last`."""
        blocks = [self._read(feed, lines, after) for feed, lines in zip(self.feeds, self._lines, strict=True)]
        stock = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        bars = np.hstack(blocks)
        day = self._days(bars[0])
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

    def extend(self, panel: Panel | None, last: int) -> Panel:
        """`panel`, which was read from these feeds, with the bars since then up to `last`."""
        if panel is None:
            return self.panel(last)
        new = self.panel(last, after=panel.dates[-1].toordinal())
        arrays: dict[str, Any] = {
            name: np.vstack((getattr(panel, name), getattr(new, name))) for name in (*_LINES, "barred")
        }
        return Panel(pd.DatetimeIndex(panel.dates.append(new.dates)), self.symbols, **arrays)

    def _read(self, feed: Any, lines: list[Any], after: int) -> Floats:
        """Stamps, then the `_LINES`, of the feed's delivered bars from about the day `after`."""
        stamps = feed.lines.datetime
        stop = min(stamps.idx + 1, len(stamps.array))
        begin = bisect_left(stamps.array, after - _SPARE_DAYS, 0, stop)
        block = np.full((len(lines) + 1, stop - begin), np.nan)
        for values, line in zip(block, (stamps, *lines), strict=True):
            if line is not None:
                values[:] = list(islice(line.array, begin, stop)) if line.useislice else line.array[begin:stop]
        volume = block[6]
        if not volume.all() and not (begin and _has_volumes(feed)):  # zeros from the start mean "unknown"
            volume[np.nancumsum(volume) == 0] = np.nan
        return block

    def _days(self, stamps: Floats) -> Integers:
        if self._zone is None:
            return stamps.astype(np.int64)
        whole = stamps.astype(np.int64)
        moments = dates_of(whole) + pd.to_timedelta(((stamps - whole) * 86_400_000).round(), unit="ms")
        return day_numbers(moments.tz_localize(UTC).tz_convert(self._zone).tz_localize(None))

    def _previous_day(self, feed: Any) -> int:
        stamps = feed.lines.datetime
        return self.day_of(stamps[-1]) if len(stamps) > 1 and stamps.idx > 0 else 0

    def _session_before(self, today: int) -> int:
        return max((self._previous_day(feed) for feed in self.feeds if self.last_day(feed) == today), default=0)


def _out_of_order(name: str, day: int) -> InputError:
    return InputError(
        f"The bars of {name} repeat or go back at {date.fromordinal(day)}. Give each feed one bar a day, oldest first."
    )


def _find_lines(feed: Any) -> list[Any]:
    own = feed.getlinealiases()
    return [next((getattr(feed.lines, name) for name in names if name in own), None) for names in _LINES.values()]


def _has_volumes(feed: Any) -> bool:
    return any(volume > 0 for volume in islice(feed.lines.volume.array, feed.lines.volume.idx + 1))

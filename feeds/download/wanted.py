"""The stocks and the session that a run needs, and how the store falls short of them."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from ...support.errors import InputError
from .. import calendar
from ..findings import some_of
from ..limits import MAX_STOCKS
from ..markets.record import LONGEST_HOLIDAY, Market
from .sources import source_for
from .store import Status

RECENT = pd.Timedelta(2 * LONGEST_HOLIDAY)  # a stock with a bar in this time has not stopped trading
_LATE_BAR_WAIT = pd.Timedelta(hours=1)
_DELISTED_WAIT = pd.Timedelta(days=30)
_LONGEST_SUSPENSION = pd.Timedelta(days=400)  # Sina goes on serving the histories of delisted stocks
_SYMBOL = re.compile(r"[A-Z0-9^][A-Z0-9.=&-]{0,19}")


@dataclass(frozen=True)
class Wanted:
    market: Market
    symbols: Sequence[str]
    through: pd.Timestamp  # a closed session
    listed: Collection[str] = ()  # those that are thought to trade today

    def __post_init__(self) -> None:
        if len(self.symbols) > MAX_STOCKS:
            raise InputError(f"{len(self.symbols):,} stocks are too many to download; the limit is {MAX_STOCKS:,}.")
        if odd := [repr(symbol[:40]) for symbol in self.symbols if not _SYMBOL.fullmatch(symbol)]:
            raise InputError(f"Cannot download {some_of(odd)}: a symbol looks like AAPL, BRK.B, SAP.DE or 600519.SH.")

    def is_behind(self, status: Status) -> bool:
        """Whether a session has closed since the vendor was asked. A delisted stock is asked for once a month."""
        is_long_silent = status.last_bar is not None and status.asked_for - status.last_bar > _LONGEST_SUSPENSION
        has_stopped = is_long_silent or (status.unknown and not traded_recently(status))
        delisted = has_stopped and status.symbol not in self.listed
        return self.through > (status.asked_for + _DELISTED_WAIT if delisted else status.asked_for)

    def is_late(self, status: Status) -> bool:
        """Whether the last bar is missing from a stock that was trading: it is suspended, or the vendor is slow."""
        return self._lacks_last_bar(status) and traded_recently(status)

    def is_unpublished(self, statuses: Mapping[str, Status]) -> bool:
        """Whether most stocks are late. In a market without a calendar that may be a holiday."""
        trading = [status for status in statuses.values() if traded_recently(status) and not status.unknown]
        return self.market.calendar is not None and 2 * sum(map(self.is_late, trading)) > len(trading)

    def due(self, statuses: Mapping[str, Status]) -> list[str]:
        """The stocks that are worth asking for now."""
        is_slow = self.is_unpublished(statuses)
        long_ago = calendar.current_time() - _LATE_BAR_WAIT

        def is_due(status: Status) -> bool:
            if self.is_behind(status) or (status.blank and self._lacks_last_bar(status)):
                return True
            is_cheap = not source_for(self.market, status.symbol).whole_histories
            return self.is_late(status) and (is_slow or (is_cheap and status.asked_at < long_ago))

        return [symbol for symbol in self.symbols if symbol not in statuses or is_due(statuses[symbol])]

    def _lacks_last_bar(self, status: Status) -> bool:
        return not status.unknown and status.last_bar is not None and status.last_bar < self.through


def latest_session(market: Market) -> pd.Timestamp:
    """The last session whose prices are final, or the last that the calendar knows if it has run out."""
    try:
        return calendar.settled_session(market)
    except calendar.CalendarEndedError:
        end = calendar.last_known_day(market)
        assert end is not None
        return calendar.previous_session(market, end + pd.Timedelta(days=1))


def traded_recently(status: Status) -> bool:
    return status.last_bar is not None and status.asked_for - status.last_bar <= RECENT


def is_complete(status: Status, session: pd.Timestamp) -> bool:
    """Whether the store holds all that the vendor has for the stock up to `session`."""
    has_bar = status.last_bar is not None and status.last_bar >= session
    return has_bar or status.asked_for > session or (status.asked_for == session and not status.blank)

"""Which session a run is for, and which session comes next.

Where a market has no calendar, its sessions are the dates of its prices.
"""

from datetime import date

import pandas as pd

from ...feeds import calendar
from ...feeds.markets.record import Market
from ...signals.schedule import DAY
from ...support.errors import InputError

_EARLIEST_ZONE = pd.Timedelta(hours=14)  # ahead of UTC
_RECENT_SESSIONS = 20


def latest_today(market: Market) -> pd.Timestamp:
    """Today's date at the exchange. Without a calendar its time zone is unknown, so the latest date anywhere."""
    now = calendar.current_time()
    return calendar.local_date(market, now if market.calendar else now + _EARLIEST_ZONE)


def run_day(market: Market, as_of: date | None) -> pd.Timestamp:
    """The last day whose prices a run may use: `as_of`, or else the last that is over."""
    now = calendar.current_time()
    if as_of is None:
        return calendar.local_date(market, now) - DAY if market.calendar is None else calendar.settled_session(market)
    day = pd.Timestamp(as_of)
    if market.calendar is None:  # its hours are unknown, so the user's word is taken for today
        too_late = day > latest_today(market)
    else:  # a day long past needs nothing of today's calendar, which may have run out
        is_recent = day > now.tz_localize(None) - calendar.LONGEST_CLOSURE
        too_late = is_recent and day >= calendar.next_session(market, calendar.settled_session(market))
    if too_late:
        raise InputError(f"--as-of {as_of} has no closing prices yet. Run again after the close, or leave it out.")
    return day


def following_session(market: Market, dates: pd.DatetimeIndex, today: pd.Timestamp) -> pd.Timestamp:
    """The session after `today`. Later `dates` tell of holidays; their prices are never read."""
    known = list(dates[dates > today][:1])
    if market.calendar is not None:
        return min([*known, calendar.next_session(market, today)])
    week = pd.date_range(today + DAY, periods=7)
    trading_days = dates[-_RECENT_SESSIONS:].day_of_week if len(dates) >= _RECENT_SESSIONS else range(5)
    return known[0] if known else week[week.day_of_week.isin(trading_days)][0]


def last_session_by(market: Market, dates: pd.DatetimeIndex, day: pd.Timestamp) -> pd.Timestamp:
    """The last session on or before `day`, whether or not the prices have it."""
    known = dates[dates <= day]
    if known.empty:
        raise InputError(f"The prices begin after {day:%Y-%m-%d}. Check --start and --as-of, or bring earlier prices.")
    return (
        max([known[-1], *calendar.sessions(market, known[-1], day)[-1:]]) if market.calendar is not None else known[-1]
    )

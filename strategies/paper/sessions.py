"""Which session a run is for, whether the prices reach it, and which session comes next.

The market "other" has no calendar, so its sessions are the dates of its prices.
"""

from datetime import date

import numpy as np
import pandas as pd

from ...feeds import calendar
from ...feeds.download.update import settled_session
from ...feeds.markets.record import Market
from ...feeds.panel import Panel
from ...signals.schedule import DAY
from ...support.errors import ClusterpickError, InputError

_EARLIEST_ZONE = pd.Timedelta(hours=14)
_RECENT_SESSIONS = 20


def run_day(market: Market, as_of: date | None) -> pd.Timestamp:
    """The last day whose prices a run may use: `as_of`, or else the last that is over."""
    now = calendar.current_time()
    if as_of is None:
        return calendar.local_date(market, now) - DAY if market.calendar is None else settled_session(market)
    day = pd.Timestamp(as_of)
    if market.calendar is None:  # its hours are unknown, so the user's word is taken for today
        too_late = day > calendar.local_date(market, now + _EARLIEST_ZONE)
    else:  # a day long past needs nothing of today's calendar, which may have run out
        is_recent = day > now.tz_localize(None) - calendar.LONGEST_CLOSURE
        too_late = is_recent and day >= calendar.next_session(market, settled_session(market))
    if too_late:
        raise InputError(f"--as-of {as_of} has no closing prices yet. Run again after the close, or leave it out.")
    return day


def following_session(market: Market, dates: pd.DatetimeIndex, today: pd.Timestamp) -> pd.Timestamp:
    """The session after `today`. Later `dates` tell of holidays; their prices are never read."""
    known = list(dates[dates > today][:1])
    if market.calendar is not None:
        return min([*known, calendar.next_session(market, today)])
    week = pd.date_range(today + DAY, periods=7)
    return known[0] if known else week[week.day_of_week.isin(dates[-_RECENT_SESSIONS:].day_of_week)][0]


def check_complete(market: Market, panel: Panel, since: pd.Timestamp, day: pd.Timestamp) -> None:
    """Refuse prices that lack a session from `since` to `day`, or that lack most stocks on one."""
    dates = panel.dates
    if market.calendar is None:
        expected = following_session(market, dates, dates[-1])
        if expected <= day:
            raise ClusterpickError(
                f"The prices end on {dates[-1]:%Y-%m-%d}, so nothing was done. Bring them up to {day:%Y-%m-%d}. "
                f"If {expected:%Y-%m-%d} was a holiday, the next run with later prices carries on."
            )
        # Once later prices follow, a thin day was a holiday on one of several exchanges.
        rows = np.flatnonzero((dates == dates[-1]) & (dates >= since) & (dates <= day))
    else:
        rows = dates.get_indexer(sessions := calendar.sessions(market, since, day))
        if len(missing := sessions[rows < 0]):
            raise ClusterpickError(
                f"The prices lack the session of {missing[0]:%Y-%m-%d}, so nothing was done. "
                "Bring them up to date and run again, or give an earlier --as-of."
            )
    rows = rows[rows > 0]
    due = ~np.isnan(panel.close[rows - 1]) & panel.member[rows]
    absent = (due & np.isnan(panel.close[rows])).sum(1)
    if (thin := (absent > 1) & (2 * absent > due.sum(1))).any():
        raise ClusterpickError(
            f"Most stocks have no price on {dates[rows[thin][0]]:%Y-%m-%d}, so nothing was done. "
            "Complete that session and run again."
        )


def last_session_by(market: Market, dates: pd.DatetimeIndex, day: pd.Timestamp) -> pd.Timestamp:
    """The last session on or before `day`, whether or not the prices have it."""
    known = dates[dates <= day]
    if known.empty:
        raise InputError(f"The prices begin after {day:%Y-%m-%d}. Check --start and --as-of, or bring earlier prices.")
    return (
        max([known[-1], *calendar.sessions(market, known[-1], day)[-1:]]) if market.calendar is not None else known[-1]
    )

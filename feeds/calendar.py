"""Trading sessions, by the exchange's clock whatever the machine's. Dates are midnights without a time zone.

A market without a calendar trades on weekdays. Its hours are unknown, so its sessions close at midnight UTC.
"""

from copy import copy
from datetime import date
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
lazy import exchange_calendars

from ..support.errors import ClusterpickError, InputError
from .markets.built_in import MarketLike, find_market
from .markets.record import LONGEST_HOLIDAY

Day = pd.Timestamp | date | str

# How far to look for the next or last session. Emergencies have shut exchanges for longer than any holiday.
LONGEST_CLOSURE = pd.Timedelta(4 * LONGEST_HOLIDAY)
_SETTLING = pd.Timedelta(minutes=15)  # closing prices are published after the bell
_ONE_DAY = pd.Timedelta(days=1)
# Their sessions are the weekdays less a list of holidays, which is much quicker than building a whole calendar.
_PLAIN_CALENDARS = ("XNYS", "XSHG")


class CalendarEndedError(ClusterpickError):
    """The exchange's holidays are not known that far ahead."""


def sessions(market: MarketLike, first: Day, last: Day) -> pd.DatetimeIndex:
    """The sessions from `first` to `last`, both included."""
    first, last = pd.Timestamp(first), pd.Timestamp(last)
    _check_known(market, last)
    return _known_sessions(find_market(market).calendar, first, last)


def next_session(market: MarketLike, day: Day) -> pd.Timestamp:
    """The first session after `day`, which need not be a session itself."""
    day = pd.Timestamp(day)
    following = _known_sessions(find_market(market).calendar, day + _ONE_DAY, day + LONGEST_CLOSURE)
    if following.empty:
        _check_known(market, day + LONGEST_CLOSURE)
    return following[0]


def last_closed_session(market: MarketLike, now: pd.Timestamp | None = None) -> pd.Timestamp:
    """The latest session that had closed at `now`, which is in UTC if it has no time zone."""
    now = now or current_time()
    if now.tz is None:
        now = now.tz_localize("UTC")
    today = local_date(market, now)
    recent = sessions(market, today - LONGEST_CLOSURE, today)
    is_open = recent[-1] == today and not _has_closed(find_market(market).calendar, today, now)
    return recent[-2] if is_open else recent[-1]


def settled_session(market: MarketLike) -> pd.Timestamp:
    """The last session whose closing prices are final."""
    return last_closed_session(market, current_time() - _SETTLING)


def previous_session(market: MarketLike, day: pd.Timestamp) -> pd.Timestamp:
    """The last session before `day`."""
    return sessions(market, day - LONGEST_CLOSURE, day - _ONE_DAY)[-1]


def current_time() -> pd.Timestamp:
    return pd.Timestamp.now("UTC")


def local_date(market: MarketLike, moment: pd.Timestamp) -> pd.Timestamp:
    """The date at the exchange at `moment`."""
    code = find_market(market).calendar
    return moment.tz_convert(_definition(code).tz if code else "UTC").tz_localize(None).normalize()


def last_known_day(market: MarketLike) -> pd.Timestamp | None:
    """The day on which the installed calendar ends, if its holidays are announced a year at a time."""
    code = find_market(market).calendar
    return _definition(code).bound_max() if code else None


def calendar_code(name: str) -> str:
    """The exchange-calendars code of `name`, which may be an alias such as LSE."""
    names = {known.upper(): known for known in exchange_calendars.get_calendar_names()}
    if name.strip().upper() not in names:
        codes = ", ".join(exchange_calendars.get_calendar_names(include_aliases=False))
        raise InputError(f"--calendar cannot be {name!r}: choose one of {codes}.")
    return str(exchange_calendars.resolve_alias(names[name.strip().upper()]))


def _has_closed(code: str | None, session: pd.Timestamp, now: pd.Timestamp) -> bool:
    if code is None:
        return False
    exchange = _definition(code)
    if code in _PLAIN_CALENDARS and now.tz_convert(exchange.tz).time() >= exchange.close_times[-1][1]:
        return True
    # Only a whole calendar knows of half days.
    return bool(now >= _whole_calendar(code, session.year, session.year).session_close(session))


def _check_known(market: MarketLike, day: pd.Timestamp) -> None:
    end = last_known_day(market)
    if end is not None and day > end:
        raise CalendarEndedError(
            f"The installed calendar {find_market(market).calendar} ends on {end:%Y-%m-%d}. "
            "Upgrade it with `pip install --upgrade exchange-calendars`, or work on the days before then."
        )


def _known_sessions(code: str | None, first: pd.Timestamp, last: pd.Timestamp) -> pd.DatetimeIndex:
    if code is not None:
        exchange = _definition(code)
        first, last = max(first, exchange.bound_min() or first), min(last, exchange.bound_max() or last)
    days = pd.date_range(first, last, normalize=True, unit="ns")
    weekdays = days[days.day_of_week < 5]
    if code is None or days.empty:
        return weekdays
    if code in _PLAIN_CALENDARS:
        return weekdays[~np.isin(weekdays.to_numpy(), _holidays(code, first.year, last.year))]
    return days[days.isin(_whole_calendar(code, first.year, last.year).sessions)]


@cache
def _holidays(code: str, first_year: int, last_year: int) -> np.ndarray[Any, Any]:
    exchange = _definition(code)
    first, last = pd.Timestamp(first_year, 1, 1), pd.Timestamp(last_year, 12, 31)
    holidays = list(exchange.adhoc_holidays)
    regular = exchange.regular_holidays
    for rule in regular.rules if regular else ():
        if rule.end_date is None or rule.end_date >= first:
            # pandas would go through every year since the rule began, which may be over a century ago.
            recent = copy(rule)
            recent.start_date = max(rule.start_date or first, first)
            holidays.extend(recent.dates(first, last))
    return pd.DatetimeIndex(holidays).as_unit("ns").to_numpy()


@cache
def _whole_calendar(code: str, first_year: int, last_year: int) -> Any:
    exchange = _definition(code)
    first, last = pd.Timestamp(first_year, 1, 1), pd.Timestamp(last_year, 12, 31)
    return type(exchange)(max(first, exchange.bound_min() or first), min(last, exchange.bound_max() or last))


@cache
def _definition(code: str) -> Any:
    """An exchange's definition without its schedule: the constructor would work out 230 years of holidays."""
    if code == "XNYS":
        return object.__new__(exchange_calendars.exchange_calendar_xnys.XNYSExchangeCalendar)
    if code == "XSHG":
        return object.__new__(exchange_calendars.exchange_calendar_xshg.XSHGExchangeCalendar)
    return exchange_calendars.get_calendar(calendar_code(code))

"""Trading sessions, by the exchange's clock whatever the machine's. Dates are midnights without a time zone."""

from datetime import date
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ..support.errors import ClusterpickError
from .settings import Market

Day = pd.Timestamp | date | str

LONGEST_CLOSURE = pd.Timedelta(days=25)
_ONE_DAY = pd.Timedelta(days=1)


def sessions(market: Market, first: Day, last: Day) -> pd.DatetimeIndex:
    """The sessions from `first` to `last`, both included. For the market "other" they are the weekdays."""
    first, last = pd.Timestamp(first), pd.Timestamp(last)
    _check_known(market, last)
    return _known_sessions(market, first, last)


def next_session(market: Market, day: Day) -> pd.Timestamp:
    """The first session after `day`, which need not be a session itself."""
    day = pd.Timestamp(day)
    following = _known_sessions(market, day + _ONE_DAY, day + LONGEST_CLOSURE)
    if following.empty:
        _check_known(market, day + LONGEST_CLOSURE)
    return following[0]


def last_closed_session(market: Market, now: pd.Timestamp | None = None) -> pd.Timestamp:
    """The latest session that had closed at `now`, which is in UTC if it has no time zone.

    The hours of the market "other" are unknown, so its sessions close at midnight UTC.
    """
    now = current_time() if now is None else now.tz_localize("UTC") if now.tz is None else now
    today = local_date(market, now)
    recent = sessions(market, today - LONGEST_CLOSURE, today)
    return recent[-2] if recent[-1] == today and not _has_closed(market, today, now) else recent[-1]


def current_time() -> pd.Timestamp:
    return pd.Timestamp.now("UTC")


def local_date(market: Market, moment: pd.Timestamp) -> pd.Timestamp:
    """The date at the exchange at `moment`."""
    return moment.tz_convert("UTC" if market == "other" else _rules(market).tz).tz_localize(None).normalize()


def _has_closed(market: Market, session: pd.Timestamp, now: pd.Timestamp) -> bool:
    if market == "other":
        return False
    rules = _rules(market)
    if now.tz_convert(rules.tz).time() >= rules.close_times[-1][1]:
        return True
    # Only a half day closes earlier, and only a whole calendar knows of it.
    return bool(now >= type(rules)(session - LONGEST_CLOSURE, session).session_close(session))


def _check_known(market: Market, day: pd.Timestamp) -> None:
    end = None if market == "other" else _rules(market).bound_max()
    if end is not None and day > end:
        raise ClusterpickError(
            f"The installed calendar for {market} ends on {end:%Y-%m-%d}. "
            "Upgrade it with `pip install --upgrade exchange-calendars`."
        )


def _known_sessions(market: Market, first: pd.Timestamp, last: pd.Timestamp) -> pd.DatetimeIndex:
    days = pd.date_range(first, last, normalize=True, unit="ns")
    days = days[days.day_of_week < 5]
    if market == "other" or days.empty:
        return days
    rules = _rules(market)
    days = days[(days >= (rules.bound_min() or days[0])) & (days <= (rules.bound_max() or days[-1]))]
    return days[~np.isin(days.to_numpy(), _holidays(market, first.year, last.year))]


@cache
def _holidays(market: Market, first_year: int, last_year: int) -> np.ndarray[Any, Any]:
    rules = _rules(market)
    holidays = list(rules.adhoc_holidays)
    if regular := rules.regular_holidays:
        holidays.extend(regular.holidays(f"{first_year}-01-01", f"{last_year}-12-31"))
    return pd.DatetimeIndex(holidays).as_unit("ns").to_numpy()


def _rules(market: Market) -> Any:
    """An exchange's definition without its schedule: the constructor would work out 230 years of holidays."""
    from exchange_calendars.exchange_calendar_xnys import XNYSExchangeCalendar
    from exchange_calendars.exchange_calendar_xshg import XSHGExchangeCalendar

    return object.__new__(XNYSExchangeCalendar if market == "sp500" else XSHGExchangeCalendar)

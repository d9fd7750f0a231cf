"""Where one panel mixes exchanges, the sessions on which a stock's own exchange was shut.

The panel's sessions are those of all its exchanges together. A stock must not count as suspended on the others' days.
"""

import re
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ..support.arrays import Flags, Integers
from .panel import Panel

_RECENT_SESSIONS = 30  # enough to show which weekdays an exchange keeps
_LONGEST_CLOSURE = 10  # sessions
_FRIDAY, _SATURDAY, _SUNDAY = 4, 5, 6
_SAME_EXCHANGE = {"SZ": "SH", "BJ": "SH", **dict.fromkeys(("A", "B", "C", "K", "N", "O", "OQ"), "")}
_EXCHANGES: WeakKeyDictionary[Panel, Integers | None] = WeakKeyDictionary()  # asked for at every rebalance


def open_sessions(panel: Panel, window: slice) -> Integers:
    """For each stock, on how many sessions of `window` its exchange was open. No later session is looked at."""
    shut = _shut(panel, window)
    length = window.stop - window.start
    return np.full(len(panel.symbols), length) if shut is None else length - shut.sum(axis=0)


def traded_when_last_open(panel: Panel, session: int) -> Flags:
    """Whether each stock traded on `session`, or on the last one before it if its exchange was shut."""
    window = slice(max(session - _LONGEST_CLOSURE, 0), session + 1)
    shut = _shut(panel, window)
    if shut is None:
        return np.asarray(panel.traded[session])
    last_open = session - shut[::-1].argmin(axis=0)
    return np.asarray(panel.traded[last_open, np.arange(len(panel.symbols))])


def _shut(panel: Panel, window: slice) -> Flags | None:
    """(sessions, stocks), or None where all stocks keep one calendar.

    Stocks of one exchange have the same suffix and the same weekend. It is shut on that weekend, and on a session
    on which none of them has a bar, provided that there are several.
    """
    if panel not in _EXCHANGES:
        _EXCHANGES[panel] = _exchanges(panel)
    exchange = _EXCHANGES[panel]
    if exchange is None:
        return None
    first = max(min(window.start, window.stop - _RECENT_SESSIONS), 0)
    seen = slice(first, window.stop)
    traded, weekdays = panel.traded[seen], panel.dates[seen].day_of_week.to_numpy()
    active = traded.sum(axis=0, dtype=np.int32) > len(traded) / 2
    shut = np.zeros(traded.shape, bool)
    for weekday in (_FRIDAY, _SATURDAY, _SUNDAY):
        days = weekdays == weekday
        rests = active & ~traded[days].any(axis=0)
        rests &= _skips_fridays(traded, weekdays) if weekday == _FRIDAY else days.any()
        shut[np.ix_(days, rests)] = True
        exchange = 2 * exchange + rests
    if exchange.min() == exchange.max() and not shut.any():
        return None
    for each in np.unique(exchange):
        stocks = exchange == each
        if np.count_nonzero(stocks & active) > 1:
            shut[np.ix_(np.isnan(panel.close[seen][:, stocks]).all(axis=1), stocks)] = True
    return shut[window.start - first :]


def _exchanges(panel: Panel) -> Integers | None:
    """A number for each stock's suffix. None if there is no sign anywhere of a second calendar."""
    suffixes = (found[1] if (found := re.search(r"\.([A-Z]{1,3})$", symbol)) else "" for symbol in panel.symbols)
    numbers = pd.factorize(pd.Index([_SAME_EXCHANGE.get(suffix, suffix) for suffix in suffixes]))[0]
    weekdays = panel.dates.day_of_week.to_numpy()
    mixed = numbers.any() or (weekdays > _FRIDAY).any() or _skips_fridays(panel.traded, weekdays).any()
    return numbers if mixed and len(numbers) else None


def _skips_fridays(traded: Flags, weekdays: Integers) -> Flags:
    """Whether each stock traded on the session before, but not on the Friday, three weeks running."""
    fridays = np.flatnonzero(weekdays[1:] == _FRIDAY) + 1
    skipped = traded[fridays - 1] & ~traded[fridays]
    return np.asarray((skipped[2:] & skipped[1:-1] & skipped[:-2]).any(axis=0))

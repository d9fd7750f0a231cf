"""When signals are taken, and which sessions each one may look at."""

import itertools
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..feeds.markets.record import LONGEST_HOLIDAY
from ..support.arrays import Integers
from ..support.errors import InputError
from .settings import SignalSettings
from .spans import NO_TIME, parse_span

Days = NDArray[np.datetime64]

DAY = pd.Timedelta(days=1)
MIN_TRAINING_SESSIONS = 5


@dataclass(frozen=True)
class Rebalance:
    as_of: pd.Timestamp  # the close at which the signal is taken
    first_day: pd.Timestamp  # the holding period's first calendar day; the windows count back from it
    refit: bool = True


@dataclass(frozen=True)
class Windows:
    """Positions of sessions. The observation window ends with the signal's own session."""

    train: slice
    observe: slice
    scored: slice  # the observation window without its skipped end


def schedule(
    sessions: pd.DatetimeIndex, settings: SignalSettings, start: pd.Timestamp, end: pd.Timestamp | None = None
) -> list[Rebalance]:
    """One rebalance for each holding period that has a session from `start` to `end`.

    To learn whether today's close is a signal, pass the sessions so far and the next one.
    """
    sessions = sessions if end is None else sessions[sessions <= end]
    if settings.rebalance_on:
        first_days = _chosen_starts(sessions, settings.rebalance_on, start)
    else:
        first_days = _period_starts(sessions, settings.hold, start)
    refits = list(_period_starts(sessions, settings.refit, start) if settings.refit else first_days)
    rebalances, fitted = [], 0
    closes = sessions[[row - 1 for row in first_days]]
    for (row, first_day), as_of in zip(first_days.items(), closes, strict=True):
        due = bisect_right(refits, row)
        rebalances.append(Rebalance(as_of, first_day, refit=due > fitted))
        fitted = due
    return rebalances


def rebalance_at(sessions: pd.DatetimeIndex, day: pd.Timestamp) -> Rebalance:
    """A lone rebalance at the last close on or before `day`."""
    if not sessions[0] <= day <= sessions[-1] + LONGEST_HOLIDAY:
        raise InputError(f"{day:%Y-%m-%d} is outside the prices, which run {_extent(sessions)}. Choose a date in them.")
    return Rebalance(sessions[sessions <= day][-1], day + DAY)


def earlier_rebalances(
    sessions: pd.DatetimeIndex, settings: SignalSettings, last: Rebalance, start: date | None
) -> list[Rebalance]:
    """Lone rebalances `hold` apart before `last`, oldest first, from `start` or as early as the history allows."""
    count, unit = parse_span(settings.hold)
    days = sessions.to_numpy("datetime64[D]")
    holding, found = _holding_starts(days, [last]), {}
    for steps in itertools.count(1):
        (row,), (first_day,) = _count_back(days, f"{count * steps}{unit}", holding)
        if row < 1 or (start and sessions[row - 1] < pd.Timestamp(start)):
            break
        found[row] = Rebalance(sessions[row - 1], pd.Timestamp(first_day))
    earlier = [rebalance for rebalance in reversed(found.values()) if rebalance.as_of < last.as_of]
    return list(itertools.compress(earlier, _Bounds(sessions, settings, earlier).usable))


def has_history(sessions: pd.DatetimeIndex, settings: SignalSettings, close: pd.Timestamp) -> bool:
    """Whether the sessions begin early enough for a signal at `close`."""
    return bool(_Bounds(sessions, settings, [Rebalance(close, close + DAY)]).has_history.all())


def windows(sessions: pd.DatetimeIndex, settings: SignalSettings, rebalance: Rebalance) -> Windows:
    """The rebalance's training and observation windows, or an error if the sessions begin too late for them."""
    return windows_of_each(sessions, settings, [rebalance])[0]


def windows_of_each(
    sessions: pd.DatetimeIndex, settings: SignalSettings, rebalances: Sequence[Rebalance]
) -> list[Windows]:
    """`windows` for many rebalances at once."""
    bounds = _Bounds(sessions, settings, rebalances)
    if not bounds.has_history.all():
        raise InputError(
            f"Too little history for a signal on {rebalances[bounds.has_history.argmin()].as_of:%Y-%m-%d}: it needs "
            f"{_needs(settings)}, and the prices begin on {sessions[0]:%Y-%m-%d}. Choose a later date or a shorter "
            "--train."
        )
    if not bounds.usable.all():
        raise InputError(
            f"--train {settings.train} is too short: it must hold {MIN_TRAINING_SESSIONS} sessions or more."
        )
    if ((bounds.skip < bounds.stop) & (bounds.skip <= bounds.observe)).any():
        raise InputError(f"--skip {settings.skip} leaves nothing of --observe {settings.observe}. Shorten it.")
    rows = np.column_stack([bounds.train, bounds.gap, bounds.observe, bounds.skip, bounds.stop]).tolist()
    return [
        Windows(slice(train, gap), slice(observe, stop), slice(observe, skip))
        for train, gap, observe, skip, stop in rows
    ]


def period_rebalances(
    sessions: pd.DatetimeIndex,
    settings: SignalSettings,
    start: date | str | None,
    end: date | str | None,
    known_from: pd.Timestamp | None = None,
) -> list[Rebalance]:
    """The schedule of a simulation period, which the sessions must cover. It defaults to all that they allow."""
    first = earliest_start(sessions, settings, known_from) if start is None else pd.Timestamp(start)
    last = sessions[-1] if end is None else pd.Timestamp(end)
    if first is None:
        raise InputError(
            f"Too little history: the prices run {_extent(sessions)}, and the first signal needs {_needs(settings)}. "
            "Bring longer prices, or choose a shorter --train."
        )
    period = f"{first:%Y-%m-%d} to {last:%Y-%m-%d}"
    if first == sessions[0]:
        raise InputError(f"{period} begins with the prices, and a signal needs earlier ones. Choose a later --start.")
    if first < sessions[0] or first > sessions[-1] or last > sessions[-1] + LONGEST_HOLIDAY:
        raise InputError(f"{period} is outside the prices, which run {_extent(sessions)}. Change --start or --end.")
    rebalances = schedule(sessions, settings, first, last)
    if not rebalances:
        lacking = "date to rebalance on" if settings.rebalance_on else "session"
        raise InputError(f"There is no {lacking} from {period}. Choose a later --end.")
    return rebalances


def earliest_start(
    sessions: pd.DatetimeIndex, settings: SignalSettings, known_from: pd.Timestamp | None = None
) -> pd.Timestamp | None:
    """The first 1st of a month with enough history before it, or None. With `rebalance_on`, any day will do.

    It waits for `known_from`, the first date of a table of scores or weights, if the sessions go on long enough.
    """
    firsts = pd.date_range(sessions[0] + DAY, sessions[-1], freq="MS")
    if settings.rebalance_on:
        firsts = firsts.union(sessions[sessions >= pd.Timestamp(min(settings.rebalance_on))][:-1] + DAY)
    closes = sessions[sessions.searchsorted(firsts) - 1]
    usable = _Bounds(sessions, settings, list(map(Rebalance, closes, firsts, strict=True))).usable
    if known_from is not None and (known := usable & (closes >= known_from)).any():
        usable = known
    return firsts[usable][0] if usable.any() else None


class _Edge(NamedTuple):
    """For each rebalance, the first session's position and the first calendar day of a stretch of time."""

    rows: Integers
    days: Days


class _Bounds:
    """For each rebalance, the positions at which its windows begin and end. They may lie before the sessions."""

    def __init__(self, sessions: pd.DatetimeIndex, settings: SignalSettings, rebalances: Sequence[Rebalance]) -> None:
        days = sessions.to_numpy("datetime64[D]")
        holding = _holding_starts(days, rebalances)
        self.stop = holding.rows
        gap = _count_back(days, settings.gap or settings.observe, holding)
        self.gap = gap.rows
        self.train, first_day = _count_back(days, settings.train, gap)
        self.observe = _count_back(days, settings.observe, holding).rows
        self.skip = _count_back(days, settings.skip or NO_TIME, holding).rows
        # Prices may begin a little way into the training window, since the exchange may have been shut.
        begins_in_time = first_day >= days[0] - np.timedelta64(LONGEST_HOLIDAY.days, "D")
        self.has_history = (self.train >= 0) & (self.observe >= 1) & begins_in_time
        self.usable = self.has_history & (self.gap - self.train >= MIN_TRAINING_SESSIONS)


def _holding_starts(days: Days, rebalances: Sequence[Rebalance]) -> _Edge:
    closes = pd.DatetimeIndex([rebalance.as_of for rebalance in rebalances]).to_numpy("datetime64[D]")
    first_days = pd.DatetimeIndex([rebalance.first_day for rebalance in rebalances]).to_numpy("datetime64[D]")
    return _Edge(days.searchsorted(closes, side="right"), first_days)


def _period_starts(sessions: pd.DatetimeIndex, span: str, start: pd.Timestamp) -> dict[int, pd.Timestamp]:
    """Each period's first calendar day, by the position of its first session. Periods without a session drop out."""
    count, unit = parse_span(span)
    first = int(sessions.searchsorted(start))
    if not 0 < first < len(sessions):
        return {}
    if unit == "d":
        rows = range(first, len(sessions), count)
        return dict(zip(rows, sessions[first - 1 : -1 : count] + DAY, strict=True)) | {first: start}
    days: list[pd.Timestamp] = []
    while (day := start + _offset(count * len(days), unit)) <= sessions[-1]:
        days.append(day)
    return dict(zip(np.asarray(sessions.searchsorted(pd.DatetimeIndex(days))).tolist(), days, strict=True))


def _chosen_starts(sessions: pd.DatetimeIndex, days: Iterable[date], start: pd.Timestamp) -> dict[int, pd.Timestamp]:
    """As `_period_starts`, for periods that follow the first close on or after each of `days`.

    If one of the days came before `start`, a period begins there too.
    """
    first = int(sessions.searchsorted(start))
    after = np.asarray(sessions.searchsorted(pd.DatetimeIndex(list(days)))) + 1
    rows = np.unique(np.maximum(after, first))
    rows = rows[rows < len(sessions)] if first else rows[:0]
    return dict(zip(rows.tolist(), sessions[rows - 1] + DAY, strict=True))


def _count_back(sessions: Days, span: str, end: _Edge) -> _Edge:
    """The start of the window of length `span` that ends just before `end`."""
    count, unit = parse_span(span)
    if not count:
        return end
    if unit == "d":
        return _Edge(end.rows - count, sessions[np.maximum(end.rows - count, 0)])
    first_days = days_before(end.days, count, unit)
    return _Edge(np.minimum(sessions.searchsorted(first_days), end.rows), first_days)


def days_before(days: Days, count: int, unit: str) -> Days:
    """So many months or weeks earlier. A month before 31 March is the last day of February."""
    if unit == "w":
        return days - np.timedelta64(count, "W")
    months = days.astype("datetime64[M]")
    earlier = months - np.timedelta64(count, "M")
    same_day = earlier.astype("datetime64[D]") + (days - months)
    last_day = (earlier + np.timedelta64(1, "M")).astype("datetime64[D]") - np.timedelta64(1, "D")
    return np.asarray(np.minimum(same_day, last_day))


def _offset(count: int, unit: str) -> pd.DateOffset:
    return pd.DateOffset(months=count) if unit == "m" else pd.DateOffset(weeks=count)


def _extent(sessions: pd.DatetimeIndex) -> str:
    return f"from {sessions[0]:%Y-%m-%d} to {sessions[-1]:%Y-%m-%d}"


def _needs(settings: SignalSettings) -> str:
    gap = f", a gap of {settings.gap}" if settings.gap else ""
    return f"{settings.train} to train{gap} and {settings.observe} to observe"

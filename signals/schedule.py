"""When signals are taken, and which sessions each one may look at."""

import itertools
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from ..feeds.markets.record import LONGEST_HOLIDAY
from ..support.errors import InputError
from .settings import SignalSettings
from .spans import calendar_offset, parse_span

DAY = pd.Timedelta(days=1)
MIN_TRAINING_SESSIONS = 5


class _TooLittleHistoryError(InputError):
    """A later rebalance may have enough."""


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
    stop, found = int(sessions.searchsorted(last.as_of, side="right")), []
    for steps in itertools.count(1):
        row, first_day = _count_back(sessions, f"{count * steps}{unit}", stop, last.first_day)
        if row < 1 or (start and sessions[row - 1] < pd.Timestamp(start)):
            break
        rebalance = Rebalance(sessions[row - 1], first_day)
        try:
            windows(sessions, settings, rebalance)
        except _TooLittleHistoryError:
            break
        found.append(rebalance)
    return list({rebalance.as_of: rebalance for rebalance in found if rebalance.as_of < last.as_of}.values())[::-1]


def windows(sessions: pd.DatetimeIndex, settings: SignalSettings, rebalance: Rebalance) -> Windows:
    """The rebalance's training and observation windows, or an error if the sessions begin too late for them."""
    stop = int(sessions.searchsorted(rebalance.as_of, side="right"))
    observe_row, observe_day = _count_back(sessions, settings.observe, stop, rebalance.first_day)
    gap_row, gap_day = observe_row, observe_day
    if settings.gap:
        gap_row, gap_day = _count_back(sessions, settings.gap, stop, rebalance.first_day)
    train_row, train_day = _count_back(sessions, settings.train, gap_row, gap_day)
    if train_row < 0 or observe_row < 1 or train_day < sessions[0] - LONGEST_HOLIDAY:
        raise _TooLittleHistoryError(
            f"Too little history for a signal on {rebalance.as_of:%Y-%m-%d}: it needs {_needs(settings)}, and the "
            f"prices begin on {sessions[0]:%Y-%m-%d}. Choose a later date or a shorter --train."
        )
    if gap_row - train_row < MIN_TRAINING_SESSIONS:
        raise _TooLittleHistoryError(
            f"--train {settings.train} is too short: it must hold {MIN_TRAINING_SESSIONS} sessions or more."
        )
    skip_row = _count_back(sessions, settings.skip, stop, rebalance.first_day)[0] if settings.skip else stop
    if skip_row < stop and skip_row <= observe_row:
        raise InputError(f"--skip {settings.skip} leaves nothing of --observe {settings.observe}. Shorten it.")
    return Windows(slice(train_row, gap_row), slice(observe_row, stop), slice(observe_row, skip_row))


def period_rebalances(
    sessions: pd.DatetimeIndex, settings: SignalSettings, start: date | str | None, end: date | str | None
) -> list[Rebalance]:
    """The schedule of a simulation period, which the sessions must cover. It defaults to all that they allow."""
    first = earliest_start(sessions, settings) if start is None else pd.Timestamp(start)
    last = sessions[-1] if end is None else pd.Timestamp(end)
    if first is None:
        raise InputError(
            f"Too little history: the prices run {_extent(sessions)}, and the first signal needs {_needs(settings)}. "
            "Bring longer prices, or choose a shorter --train."
        )
    period = f"{first:%Y-%m-%d} to {last:%Y-%m-%d}"
    if first <= sessions[0] or first > sessions[-1] or last > sessions[-1] + LONGEST_HOLIDAY:
        raise InputError(f"{period} is outside the prices, which run {_extent(sessions)}. Change --start or --end.")
    rebalances = schedule(sessions, settings, first, last)
    if not rebalances:
        lacking = "date to rebalance on" if settings.rebalance_on else "session"
        raise InputError(f"There is no {lacking} from {period}. Choose a later --end.")
    return rebalances


def earliest_start(sessions: pd.DatetimeIndex, settings: SignalSettings) -> pd.Timestamp | None:
    """The first 1st of a month with enough history before it, or None if the sessions reach none."""
    for day in pd.date_range(sessions[0] + DAY, sessions[-1], freq="MS"):
        try:
            windows(sessions, settings, rebalance_at(sessions, day - DAY))
        except _TooLittleHistoryError:
            continue
        return day
    return None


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
    while (day := start + calendar_offset(count * len(days), unit)) <= sessions[-1]:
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


def _count_back(sessions: pd.DatetimeIndex, span: str, stop: int, day: pd.Timestamp) -> tuple[int, pd.Timestamp]:
    """The first position and first day of the window that ends just before position `stop` and `day`."""
    count, unit = parse_span(span)
    if not count:
        return stop, day
    if unit == "d":
        return stop - count, sessions[max(stop - count, 0)]
    first_day = day - calendar_offset(count, unit)
    return min(int(sessions.searchsorted(first_day)), stop), first_day


def _extent(sessions: pd.DatetimeIndex) -> str:
    return f"from {sessions[0]:%Y-%m-%d} to {sessions[-1]:%Y-%m-%d}"


def _needs(settings: SignalSettings) -> str:
    gap = f", a gap of {settings.gap}" if settings.gap else ""
    return f"{settings.train} to train{gap} and {settings.observe} to observe"

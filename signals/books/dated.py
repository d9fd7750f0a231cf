"""The schedule and windows of a run that trades ready weights, which have dates of their own."""

import logging
from collections.abc import Collection, Iterable, Sequence
from datetime import date

import numpy as np
import pandas as pd

from ...support.errors import InputError
from ..ranking import Signal
from ..schedule import MIN_TRAINING_SESSIONS, has_history
from ..settings import SignalSettings
from ..spans import NO_TIME
from .book import Book
lazy from .ready import ReadyWeights

_QUARTER = 63  # sessions; fewer say too little about who moves with whom
_WINDOW_OPTIONS = {"train", "observe", "gap", "skip"}
_MODEL_OPTIONS = {"model", "clusters", "epochs", "rebased", "peers"}

log = logging.getLogger(__name__)


def on_books_dates[Settings: SignalSettings](settings: Settings, books: Iterable[object]) -> Settings:
    """`settings` that rebalance on the dates of ready weights, unless they were given a schedule of their own."""
    dates = {day.date() for book in books if isinstance(book, Book) and book.dates is not None for day in book.dates}
    if not dates or settings.rebalance_on or "hold" in settings.model_fields_set:
        return settings
    # Here the clusters only serve the report, so daily weights should not mean daily fits.
    return settings.model_copy(update={"rebalance_on": tuple(sorted(dates)), "refit": settings.refit or "1m"})


def within_history[Settings: SignalSettings](
    settings: Settings,
    books: Sequence[object],
    sessions: pd.DatetimeIndex,
    start: date | None,
    varied: Collection[str] = (),
) -> Settings:
    """`settings` with windows so short that ready weights need not wait for them, if there is no other book.

    `varied` names the options of a sweep's grid, which count as chosen.
    """
    chosen = {*settings.model_fields_set, *varied}
    if not _has_free_windows(books, chosen):
        return settings
    first = min(book.dates[0] for book in books if isinstance(book, ReadyWeights))
    row = int(sessions.searchsorted(first))  # of the first signal
    if start is not None:
        before_start = int(sessions.searchsorted(pd.Timestamp(start))) - 1
        row = max(row, before_start) if settings.rebalance_on else before_start
    if not 0 <= row < len(sessions) or has_history(sessions, settings, sessions[row]):
        return settings
    shortened = _with_windows_of(settings, row, chosen)
    outcome = "has no clusters" if shortened.model == "none" else f"learns its clusters from {shortened.train}"
    log.warning("The weights begin %d sessions into the prices, so the report %s.", row, outcome)
    if row < MIN_TRAINING_SESSIONS < len(sessions):
        log.warning(
            "A signal needs a few earlier sessions, so the first is on %s.", sessions[MIN_TRAINING_SESSIONS].date()
        )
    return shortened


def without_history[Settings: SignalSettings](settings: Settings, books: Sequence[object]) -> Settings:
    """`settings` with the shortest windows, if ready weights are the only books. For a run without a report."""
    chosen = settings.model_fields_set
    return _with_windows_of(settings, 0, chosen) if _has_free_windows(books, chosen) else settings


def check_dates(books: Sequence[Book], signals: Sequence[Signal]) -> None:
    """Refuse ready weights that no signal trades, and say how many of their dates are passed over."""
    as_of = pd.DatetimeIndex([signal.as_of for signal in signals])
    for book in books:
        if book.dates is None:
            continue
        traded = np.count_nonzero(np.unique(book.dates.searchsorted(as_of, side="right")))
        period = f"the rebalances run from {as_of[0]:%Y-%m-%d} to {as_of[-1]:%Y-%m-%d}"
        if not traded:
            raise InputError(f"The book {book.name} begins on {book.dates[0]:%Y-%m-%d}, and {period}. Check its dates.")
        if traded < len(book.dates):
            message = "Only %d of the %d dates of the book %s are traded: %s, and each takes the latest weights."
            log.warning(message, traded, len(book.dates), book.name, period)


def _has_free_windows(books: Sequence[object], chosen: set[str]) -> bool:
    """Whether no window was chosen, and no book reads the signal."""
    return all(isinstance(book, ReadyWeights) for book in books) and not chosen & _WINDOW_OPTIONS


def _with_windows_of[Settings: SignalSettings](settings: Settings, sessions: int, chosen: set[str]) -> Settings:
    sessions = max(sessions, MIN_TRAINING_SESSIONS)
    changes = {"train": f"{sessions}d", "observe": f"{min(sessions, _QUARTER)}d", "gap": NO_TIME}
    if sessions < _QUARTER and not chosen & _MODEL_OPTIONS:
        changes["model"] = "none"
    return settings.model_copy(update=changes)

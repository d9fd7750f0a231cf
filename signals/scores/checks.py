"""Refusing signals with nothing to rank, and saying what a score left out."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...feeds.findings import some_of
from ...support.errors import InputError
from ..ranking import Signal
from ..settings import DEFAULT_MAX_AGE, SignalSettings
from ..universe import is_excluded
from .given import GivenScore
from .score import Score

log = logging.getLogger(__name__)


def check_signals(signals: Sequence[Signal], settings: SignalSettings, score: Score, symbols: pd.Index) -> None:
    """`symbols` are all those of the prices."""
    when = f"{signals[0].as_of:%Y-%m-%d}" if len(signals) == 1 else f"{signals[0].as_of:%Y-%m-%d} or later"
    if not any(len(signal.symbols) for signal in signals):
        raise InputError(
            f"No stock is eligible on {when}. A stock must be a member, trade that day, and have traded through both "
            "windows. Check --members, or lower --coverage."
        )
    values = [signal.value[~np.isnan(signal.value)] for signal in signals if len(signal.symbols)]
    if not any(map(len, values)):
        raise InputError(
            f"The score {score.name} has no value for an eligible stock on {when}. {_why(score, settings)}"
        )
    if not settings.ranks_returns and any(len(each) > 1 for each in values) and not any(map(_varies, values)):
        raise InputError(f"The score {score.name} gives every stock the same value, so it ranks nothing. Check it.")
    if empty := sum(not len(each) for each in values):
        message = "The score %s has no value in %d of %d rebalances, whose pools are empty. %s"
        log.warning(message, score.name, empty, len(signals), _why(score, settings))
    if isinstance(score, GivenScore):
        _check_table(score, signals)
    if unknown := [symbol for symbol in settings.exclude if not is_excluded(symbols, [symbol]).any()]:
        log.warning("--exclude names symbols that the prices lack: %s.", some_of(unknown))


def _check_table(score: GivenScore, signals: Sequence[Signal]) -> None:
    """Say where the signals do not rank by the values that the table's author will expect."""
    if len(score.unpriced):
        log.warning("The score %s has symbols that the prices lack: %s.", score.name, some_of(score.unpriced))
    closes = pd.DatetimeIndex([signal.as_of for signal in signals if not np.isnan(signal.value).all()])
    if len(late := score.just_too_late(closes)):
        log.warning(
            "The score %s has dates on the days off just after a signal's close (%s), so %d of %d rebalances rank by "
            "older values. If these were known at that close, date them by it.",
            score.name,
            some_of(late.strftime("%Y-%m-%d")),
            len(late),
            len(signals),
        )
    ages = np.busday_count(score.dates[-1].date(), closes.to_numpy("datetime64[D]"))
    if stale := np.count_nonzero(ages > 2 * score.spacing):
        message = "The score %s ends on %s, so %d of %d rebalances rank by old values. Extend it, or see --max-age."
        log.warning(message, score.name, f"{score.dates[-1]:%Y-%m-%d}", stale, len(signals))


def _varies(values: np.ndarray) -> bool:
    return len(values) > 1 and bool(np.ptp(values))


def _why(score: Score, settings: SignalSettings) -> str:
    if not isinstance(score, GivenScore):
        return "Check what it gives, and that its window is long enough."
    return (
        f"Its values are dated {score.dates[0]:%Y-%m-%d} to {score.dates[-1]:%Y-%m-%d}, and each is used for "
        f"{settings.max_age or DEFAULT_MAX_AGE}. Check its dates, --start and --max-age."
    )

"""What cash earns from one session to the next."""

import logging
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from ..feeds.days import day_numbers
from ..feeds.markets.record import LONGEST_HOLIDAY
from ..support.arrays import Floats
from .settings import TradingSettings
lazy from ..feeds.files.values import read_rates

_DAYS_IN_A_YEAR = 365.25

log = logging.getLogger(__name__)


def cash_returns(settings: TradingSettings, dates: pd.DatetimeIndex) -> Floats:
    """The risk-free return from each of `dates` to the next, so one value fewer than there are dates.

    It compounds to the yearly rate over the calendar days between two closes. Of a file's rates, the latest one by
    the earlier close applies, and 0 before the first.
    """
    days = day_numbers(dates)
    rates = np.asarray(settings.risk_free)
    if isinstance(settings.risk_free, Path):
        dated = _dated_rates(settings.risk_free)
        rates = np.append(0.0, dated)[dated.index.searchsorted(dates[:-1], side="right")]
    return np.asarray(np.expm1(np.log1p(rates) * np.diff(days) / _DAYS_IN_A_YEAR))


def check_rates_cover(settings: TradingSettings, first: pd.Timestamp) -> None:
    """Say so if a file of rates begins well after an account's `first` close."""
    if isinstance(settings.risk_free, Path):
        begins = _dated_rates(settings.risk_free).index[0]
        if begins > first + LONGEST_HOLIDAY:
            _warn_once(f"The rates in {settings.risk_free} begin on {begins:%Y-%m-%d}. Until then, cash earns nothing.")


@lru_cache(maxsize=1)
def _warn_once(message: str) -> None:
    """Each book of a run would say the same."""
    log.warning(message)


def _dated_rates(path: Path) -> pd.Series:
    return _read_once(path.absolute(), path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=4)
def _read_once(path: Path, changed_at: int) -> pd.Series:
    """Every book asks for the rates, so the file is read again only when it has changed."""
    return read_rates(path)

"""Values that were worked out elsewhere as a score."""

from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...feeds.findings import some_of
from ...feeds.panel import Panel
from ...support.arrays import Floats
from ...support.errors import InputError
from ..dated_table import find_symbols
from ..schedule import Days, days_before
from ..spans import parse_span
from .score import History, Score


class GivenScore(Score):
    """A value is known from the close of its date. A signal takes each stock's latest, unless it is too old."""

    is_given = True

    def __init__(self, table: pd.DataFrame, name: str, max_age: str, panel: Panel) -> None:
        """`table` is dates by symbols. Only the sessions and symbols of `panel` are used."""
        self._values = table.to_numpy()
        self.name, self.dates = name, pd.DatetimeIndex(table.index[~np.isnan(self._values).all(axis=1)])
        if self.dates.empty:
            raise InputError(f"The score {name} holds no value. Give it rows of date, symbol and value.")
        self._columns = columns = find_symbols(table.columns, panel.symbols)
        if (columns < 0).all():
            raise InputError(
                f"No symbol of the score {name} is in the prices. It has {some_of(table.columns)}, and they have "
                f"{some_of(panel.symbols)}. Spell them alike."
            )
        self.unpriced = table.columns.delete(columns[columns >= 0].tolist())

        # For each session, the rows of the table that it may use.
        dates, sessions = table.index.to_numpy("datetime64[D]"), panel.dates.to_numpy("datetime64[D]")
        self._first = dates.searchsorted(_oldest_days(sessions, max_age))
        self._last = dates.searchsorted(sessions, side="right") - 1
        self._sessions = panel.dates

    @property
    def spacing(self) -> float:
        """The usual number of weekdays between its dates. It is infinite if there is only one."""
        days = self.dates.to_numpy("datetime64[D]")
        return max(float(np.median(np.busday_count(days[:-1], days[1:]))), 1) if len(days) > 1 else np.inf

    def just_too_late(self, closes: pd.DatetimeIndex) -> pd.DatetimeIndex:
        """Its dates that fall on the days off right after one of `closes` that has no values of its own."""
        following = self._sessions.searchsorted(self.dates)
        between = ~self.dates.isin(self._sessions) & (following > 0) & (following < len(self._sessions))
        before = self._sessions[following[between] - 1]
        return self.dates[between][before.isin(closes) & ~before.isin(self.dates)]

    def values(self, history: History) -> Floats:
        if (last := self._last[history.row]) < 0:
            return np.full(len(history.stocks), np.nan)
        columns = self._columns[history.stocks]
        latest = self._latest[last][columns] if np.isnan(self._values[last, columns[columns >= 0]]).any() else last
        is_usable = (columns >= 0) & (latest >= self._first[history.row])
        return np.where(is_usable, self._values[latest, columns], np.nan).astype(np.float64)

    @cached_property
    def _latest(self) -> NDArray[np.int32]:
        """For each cell, the last row up to it on which its stock has a value, or -1. A full table never needs it."""
        rows = np.arange(len(self._values), dtype=np.int32)[:, None]
        return np.maximum.accumulate(np.where(np.isnan(self._values), np.int32(-1), rows), axis=0)


def _oldest_days(sessions: Days, max_age: str) -> Days:
    count, unit = parse_span(max_age)
    if unit == "d":
        return sessions[np.maximum(np.arange(len(sessions)) - count, 0)]
    return days_before(sessions, count, unit)

"""Values that were worked out elsewhere as a score."""

import numpy as np
import pandas as pd

from ...feeds.findings import some_of
from ...support.arrays import Floats
from ...support.errors import InputError
from ..dated_table import find_symbols
from ..spans import calendar_offset, parse_span
from .score import History, Score


class GivenScore(Score):
    """A value is known from the close of its date. A signal takes each stock's latest, unless it is too old."""

    is_given = True

    def __init__(self, table: pd.DataFrame, name: str, max_age: str, symbols: pd.Index) -> None:
        """`table` is dates by symbols, and `symbols` are those of the prices."""
        table = table.dropna(how="all")
        if table.empty:
            raise InputError(f"The score {name} holds no value. Give it rows of date, symbol and value.")
        self.name, self.dates, self._max_age = name, pd.DatetimeIndex(table.index), max_age
        columns = find_symbols(table.columns, symbols)
        if (columns < 0).all():
            raise InputError(
                f"No symbol of the score {name} is in the prices. It has {some_of(table.columns)}, and they have "
                f"{some_of(symbols)}. Spell them alike."
            )
        self.unpriced = table.columns.delete(columns[columns >= 0].tolist())
        self._values = table.to_numpy(np.float64)[:, columns]
        self._values[:, columns < 0] = np.nan
        rows = np.arange(len(table), dtype=np.int32)[:, None]
        self._latest = np.maximum.accumulate(np.where(np.isnan(self._values), np.int32(-1), rows), axis=0)

    def values(self, history: History) -> Floats:
        known = int(self.dates.searchsorted(history.as_of, side="right"))
        if not known:
            return np.full(len(history.stocks), np.nan)
        latest = self._latest[known - 1][history.stocks]
        fresh = latest >= self.dates.searchsorted(self._oldest_day(history))
        return np.where(fresh, self._values[latest, history.stocks], np.nan)

    def _oldest_day(self, history: History) -> pd.Timestamp:
        count, unit = parse_span(self._max_age)
        if unit == "d":
            return history.sessions[max(history.row - count, 0)]
        return history.as_of - calendar_offset(count, unit)

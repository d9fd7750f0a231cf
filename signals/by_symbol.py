"""Checking the numbers by symbol that a user's own score or book gives."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..support.errors import InputError


def numbers_by_symbol(given: object, who: str) -> pd.Series:
    """`given` as a Series of floats, or an error that says what is wrong with it. `who` begins the message."""
    series = pd.Series(given, dtype=object) if isinstance(given, Mapping) else given
    if not isinstance(series, pd.Series) or isinstance(series.index, pd.MultiIndex | pd.DatetimeIndex):
        raise InputError(f"{who} returned {_describe(given)}. Return a pandas Series with one number for each symbol.")
    if not series.index.is_unique:
        raise InputError(f"{who} gave {series.index[series.index.duplicated()][0]} twice. Give each symbol once.")
    is_time = series.dtype.kind in "mM"
    numbers = pd.to_numeric(series, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    bad = np.isinf(numbers) | ((np.isnan(numbers) | is_time) & series.notna().to_numpy())
    if bad.any():
        first = int(bad.argmax())
        raise InputError(
            f"{who} gave {series.index[first]} the value {str(series.iloc[first])!r}, which is not a finite number. "
            "Give NaN, or leave the stock out."
        )
    return pd.Series(numbers, series.index)


def _describe(given: object) -> str:
    if isinstance(given, pd.Series):
        return "a Series indexed by date"
    shape = getattr(given, "shape", None)
    return f"a {type(given).__name__} of shape {shape}" if shape else f"a {type(given).__name__}"

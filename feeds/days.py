"""Dates as whole numbers, counted as `date.toordinal` and Backtrader count them."""

from datetime import date

import numpy as np
import pandas as pd

from ..support.arrays import Integers

_EPOCH = date(1970, 1, 1).toordinal()


def day_numbers(dates: pd.DatetimeIndex) -> Integers:
    return dates.to_numpy().astype("datetime64[D]").astype(np.int64) + _EPOCH


def dates_of(days: Integers) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(((days - _EPOCH) * (86_400 * 10**9)).view("datetime64[ns]"))

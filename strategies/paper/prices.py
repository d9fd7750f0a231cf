"""Today's prices, made to agree with what the account has recorded."""

from collections.abc import Collection
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from ...feeds.panel import Panel
from ...signals.ranking import Signal


def symbols_of(signals: list[Signal]) -> set[str]:
    return {symbol for signal in signals for symbol in signal.symbols.tolist()}


def covering(panel: Panel, symbols: Collection[str], dates: pd.DatetimeIndex | None = None) -> Panel:
    """The panel with all of `symbols`, on exactly `dates` if they are given. What it lacks has no bar."""
    absent = pd.Index(list(symbols), dtype=panel.symbols.dtype).difference(panel.symbols)
    dates = panel.dates if dates is None else dates
    if absent.empty and dates.equals(panel.dates):
        return panel
    names = panel.symbols.union(absent)
    rows, columns = panel.dates.get_indexer(dates), panel.symbols.get_indexer(names)
    arrays: dict[str, Any] = {}
    for name in (field.name for field in fields(panel)):
        if isinstance(values := getattr(panel, name), np.ndarray):
            blank = {"split": 1.0, "dividend": 0.0}.get(name, False if values.dtype == bool else np.nan)
            arrays[name] = np.pad(values, (0, 1), constant_values=blank)[np.ix_(rows, columns)]  # -1 finds the padding
    sectors = None if panel.sectors is None else panel.sectors.reindex(names, fill_value="")
    return replace(panel, dates=dates, symbols=names, sectors=sectors, **arrays)

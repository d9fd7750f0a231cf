"""Changes to a panel that make today's prices agree with what an account has recorded."""

from collections.abc import Collection
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from ...feeds.panel import Panel

_PRICES = ("open", "high", "low", "close", "adj_close")


def covering(panel: Panel, symbols: Collection[str], dates: pd.DatetimeIndex | None = None) -> Panel:
    """The panel with all of `symbols`, on exactly `dates` if they are given. What it lacks has no bar."""
    absent = pd.Index(list(symbols), dtype=panel.symbols.dtype).difference(panel.symbols)
    dates = panel.dates if dates is None else dates
    if absent.empty and dates.equals(panel.dates):
        return panel
    names = panel.symbols.union(absent)
    rows, columns = panel.dates.get_indexer(dates), panel.symbols.get_indexer(names)
    arrays: dict[str, Any] = {}
    for name, values in _arrays(panel).items():
        blank = {"split": 1.0, "dividend": 0.0}.get(name, False if values.dtype == bool else np.nan)
        arrays[name] = np.pad(values, (0, 1), constant_values=blank)[np.ix_(rows, columns)]  # -1 finds the padding
    sectors = None if panel.sectors is None else panel.sectors.reindex(names, fill_value="")
    return replace(panel, dates=dates, symbols=names, sectors=sectors, **arrays)


def joined(panel: Panel, old: str, new: str) -> Panel:
    """The panel with one history for a stock that was renamed, under its new symbol.

    It stays as it is if another company has since taken the old symbol.
    """
    if old not in panel.symbols or are_two_companies(panel, old, new):
        return panel
    panel = covering(panel, [new])
    source, target = panel.symbols.get_indexer(pd.Index([old, new]))
    new_bars = np.flatnonzero(~np.isnan(panel.close[:, target]))
    first = new_bars[0] if len(new_bars) else len(panel.dates)
    arrays: dict[str, Any] = {name: values.copy() for name, values in _arrays(panel).items()}
    for values in arrays.values():
        values[:first, target] = values[:first, source]
    arrays["member"][:, target] = panel.member[:, source] | panel.member[:, target]
    old_bars = np.flatnonzero(~np.isnan(panel.close[:first, source]))
    if len(old_bars) and len(new_bars):  # the change of name is no split or dividend
        old_factor = panel.adj_close[old_bars[-1], source] / panel.close[old_bars[-1], source]
        new_factor = panel.adj_close[first, target] / panel.close[first, target]
        arrays["adj_close"][:first, target] *= new_factor / old_factor
    return replace(panel, **arrays).take(slice(None), np.delete(np.arange(len(panel.symbols)), source))


def are_two_companies(panel: Panel, one: str, other: str) -> bool:
    """Whether the two symbols closed at different prices on the last day on which both have a bar."""
    if one not in panel.symbols or other not in panel.symbols:
        return False
    ratios = panel.close[:, panel.symbols.get_loc(one)] / panel.close[:, panel.symbols.get_loc(other)]
    ratios = ratios[~np.isnan(ratios)]
    return bool(len(ratios) and abs(ratios[-1] - 1) > 0.01)


def before_restatements(panel: Panel, restatements: pd.DataFrame) -> Panel:
    """The prices as they were before the vendor divided each `symbol`'s past by its `factor`."""
    if restatements.empty:
        return panel
    factors = restatements.groupby("symbol")["factor"].prod().reindex(panel.symbols, fill_value=1.0).to_numpy(float)
    arrays: dict[str, Any] = {name: getattr(panel, name) * factors for name in _PRICES}
    dividend = None if panel.dividend is None else panel.dividend * factors
    return replace(panel, **arrays, volume=panel.volume / factors, dividend=dividend)


def _arrays(panel: Panel) -> dict[str, np.ndarray[Any, Any]]:
    named = ((field.name, getattr(panel, field.name)) for field in fields(panel))
    return {name: values for name, values in named if isinstance(values, np.ndarray)}

"""Refuse or keep out what cannot be a daily bar. Each cell is judged by its own row and earlier ones."""

import numpy as np
import pandas as pd

from ...support.arrays import Flags, Floats
from ...support.errors import InputError
from ..findings import Finding, some_of
from ..grid import Grid, previous
from ..panel import BAR_COLUMNS
from ..total_returns.adjustment import adjust_closes
from ..total_returns.return_columns import closes_from_returns, factor_from_returns
from .screening import carry_forward

_RANGE = ("open", "high", "low")
_NO_ACTION = {"split": 1.0, "dividend": 0.0}
_ROUNDING = 0.005  # of a price; vendors' opens and closes stray this far outside the day's range
_FIRST_SESSIONS = 10  # mislabelled columns show from the start


def validate(grid: Grid, adjusted: str | None = None, *, trust_actions: bool = False) -> None:
    """Leave the grid with every one of the `BAR_COLUMNS`, as `Panel` describes them, on real sessions only.

    The other arguments are those of `adjust_closes`.
    """
    closes_from_returns(grid)
    _refuse_negative_prices(grid)
    _refuse_other_periods(grid)
    suspended = _blank_missing_bars(grid)
    _keep_out_impossible_bars(grid)
    for status in grid.values.keys() & {"is_st", "member"}:
        grid.values[status] = carry_forward(grid.values[status])
    if trust_actions:
        for field in grid.values.keys() & _NO_ACTION.keys():
            np.nan_to_num(grid.values[field], copy=False, nan=_NO_ACTION[field])
    factor_from_returns(grid)
    _drop_false_sessions(grid, suspended)
    no_bar = np.isnan(grid.values["close"])
    for field in BAR_COLUMNS:
        np.copyto(grid.values[field], np.nan, where=no_bar)
    _blank_placeholder_volume(grid)
    adjust_closes(grid, adjusted, trust_actions=trust_actions)


def _refuse_negative_prices(grid: Grid) -> None:
    for field in ("close", "adj_close", *_RANGE):
        if field in grid.values and (negative := grid.values[field] < 0).any():
            session, stock = divmod(int(np.argmax(negative)), len(grid.symbols))
            prices = grid.values[field][:, stock]
            raise InputError(
                f"{grid.symbols[stock]} has a negative price on {grid.dates[session]:%Y-%m-%d} in {grid.source}"
                f" ({field} {prices[session]:g}). {_cause_of_negative(prices[~np.isnan(prices)])}"
            )


def _cause_of_negative(prices: Floats) -> str:
    """Subtracting dividends takes a price through zero by degrees. Other negative prices come out of the blue."""
    sizes = np.abs(prices)
    flips = np.flatnonzero(prices[1:] * prices[:-1] < 0)
    if len(flips) and (np.abs(np.log(sizes[flips + 1] / sizes[flips])) < 0.2).all():
        return "If the sign only marks a quote without a trade, as in CRSP's files, remove it or label the column PRC."
    if len(flips) and len(set(prices[prices < 0])) == 1 and prices[prices < 0][0].is_integer():
        return "If that is a code for a missing price, leave the cell empty."
    return (
        "That comes of adjusting by subtracting dividends (qfq, 前复权), which distorts every return. Export unadjusted"
        " prices with an adjustment factor or the previous close, or prices adjusted by ratio."
    )


def _blank_missing_bars(grid: Grid) -> Flags:
    """Turn zero prices into NaN, and return the dates on which a stock was marked as suspended."""
    values = grid.values
    if not values.keys() & {"close", "adj_close"}:
        raise InputError(f"{grid.source} has {some_of(values)} but no closes. Add them.")
    for field in BAR_COLUMNS:
        if field not in values:
            values[field] = np.full((len(grid.dates), len(grid.symbols)), np.nan)
    close, volume = values["close"], values["volume"]
    adjusted_only = np.isnan(close).all(0) & ~np.isnan(values["adj_close"]).all(0)
    close[:, adjusted_only] = values["adj_close"][:, adjusted_only]
    for field in _RANGE:  # they would be in other units
        values[field][:, adjusted_only] = np.nan
    if (stated := values.get("previous_close")) is not None:
        # After a row that lacks its close, the stated one differs from the last known one by that day's return.
        stated[1:][np.isnan(close[:-1]) & (stated[:-1] > 0)] = np.nan
    suspended, unpriced = (close == 0).any(1), np.isnan(close) & (volume > 0)
    for field in (*_RANGE, "close", "adj_close"):
        np.copyto(values[field], np.nan, where=values[field] == 0)
    for session in np.flatnonzero(unpriced.any(1)).tolist():
        symbols = grid.symbols[unpriced[session]]
        detail = f"Volume but no close for {some_of(symbols)}; the day counts as missing."
        grid.findings.append(
            Finding("no_price", "wrong", detail, symbols[0] if len(symbols) == 1 else "", grid.dates[session])
        )
    for session, stock in grid.cells(volume < 0):
        detail = f"The volume of {volume[session, stock]:g} is taken as unknown."
        grid.findings.append(Finding("impossible_bar", "wrong", detail, grid.symbols[stock], grid.dates[session]))
        volume[session, stock] = np.nan
    return np.asarray(suspended)


def _keep_out_impossible_bars(grid: Grid) -> None:
    """Drop the part of a bar that contradicts the rest. A real crash closes within its own range, so it stays."""
    opening, high, low, close = (grid.values[field] for field in (*_RANGE, "close"))
    suspect = ((high < low) | (opening > high) | (opening < low) | (close > high) | (close < low)) & ~np.isnan(close)
    sessions, stocks = np.nonzero(suspect)
    bars = [values[sessions, stocks] for values in (opening, high, low, close)]
    ends = np.fmax(bars[0], bars[3]), np.fmin(bars[0], bars[3])
    excess = np.fmax.reduce([ends[0] / bars[1], bars[2] / ends[1], bars[2] / bars[1]], initial=1) - 1
    early = np.count_nonzero((sessions < _FIRST_SESSIONS) & (excess > _ROUNDING))
    if early >= 5 and 2 * early > np.count_nonzero(~np.isnan(close[:_FIRST_SESSIONS])):
        raise InputError(
            f"Most bars in {grid.source} open or close outside their low and high, as {grid.symbols[stocks[0]]} does on"
            f" {grid.dates[sessions[0]]:%Y-%m-%d}. Either the columns are mislabelled or only some are adjusted."
            " Name them with --columns, or leave out the others with --columns skip=LABEL."
        )
    suspects, among_suspects = np.unique(stocks, return_inverse=True)
    last_close = previous(close[:, suspects])[sessions, among_suspects]
    dropped: tuple[str, ...]
    for at in np.flatnonzero(excess > 1e-6):
        cell, (o, h, lo, c) = (sessions[at], stocks[at]), (values[at] for values in bars)
        if excess[at] <= _ROUNDING:
            outcome, dropped = "the difference is small, so the bar is kept", ()
        elif not (h < lo or c > h * (1 + _ROUNDING) or c < lo / (1 + _ROUNDING)):
            outcome, dropped = "the open is left out", ("open",)
        elif h < lo or abs(np.log(c / last_close[at])) <= abs(np.log(np.clip(c, lo, h) / last_close[at])):
            outcome, dropped = "only the close is kept", _RANGE
        else:
            outcome, dropped = "the bar is left out", ("close",)
        for field in dropped:
            grid.values[field][cell] = np.nan
        detail = f"Open {o:g}, high {h:g}, low {lo:g} and close {c:g} cannot all be right; {outcome}."
        symbol, date = grid.symbols[cell[1]], grid.dates[cell[0]]
        grid.findings.append(Finding("impossible_bar", "wrong" if dropped else "note", detail, symbol, date))


def _drop_false_sessions(grid: Grid, suspended: Flags) -> None:
    """A date is no session if only a sliver of the stocks have bars, or if it is a weekend and few prices moved."""
    close = grid.values["close"]
    bars = np.count_nonzero(~np.isnan(close), axis=1)
    if not (bars.any() or suspended.any()):
        raise InputError(f"{grid.source} has dates but no prices. If it was downloaded, the download failed.")
    weekday = (grid.dates.day_of_week < 5) & (bars > 0)
    counts = pd.Series(bars[weekday], np.flatnonzero(weekday))
    usual = counts.rolling(5, min_periods=1).median().reindex(range(len(bars))).ffill().shift().fillna(0).to_numpy()
    real = bars > 0.1 * usual
    for session in np.flatnonzero(real & ~weekday & (usual > 0)).tolist():
        moved = (close[session] > 0) & (close[session] != close[session - 1])
        real[session] = np.count_nonzero(moved) > usual[session] / 2 or _is_sunday_session(grid, session, moved)
    for session in np.flatnonzero(~real & (bars > 0)).tolist():
        symbols = grid.symbols[~np.isnan(close[session])]
        detail = f"This {grid.dates[session]:%A} looks like no session; the rows of {some_of(symbols)} are left out."
        grid.findings.append(
            Finding("stray_date", "wrong", detail, symbols[0] if len(symbols) == 1 else "", grid.dates[session])
        )
    if not (real := real if bars.any() else suspended).all():
        _postpone_actions(grid, real)
        grid.dates = grid.dates[real]
        for field, values in grid.values.items():
            grid.values[field] = values[real]


def _is_sunday_session(grid: Grid, session: int, moved: Flags) -> bool:
    """Whether several stocks moved on a Sunday that had no bar on the Friday, as on an exchange with that weekend."""
    day = grid.dates[session]
    if day.day_of_week != 6:
        return False
    friday = grid.dates.searchsorted(day - pd.Timedelta(days=2))
    rested = np.isnan(grid.values["close"][friday:session]).all(axis=0)
    return bool(np.count_nonzero(moved & rested) > 1)


def _postpone_actions(grid: Grid, real: Flags) -> None:
    """Move a split or dividend on a dropped date to the next one, so that it is not lost."""
    split, dividend = grid.values.get("split"), grid.values.get("dividend")
    for session in np.flatnonzero(~real[:-1]):
        following = session + 1
        if dividend is not None:
            shares = 1 if split is None else np.nan_to_num(split[following], nan=1.0)
            moved = np.nan_to_num(dividend[following]) + dividend[session] / shares
            np.copyto(dividend[following], moved, where=~np.isnan(moved))
        if split is not None:
            moved = np.nan_to_num(split[following], nan=1.0) * split[session]
            np.copyto(split[following], moved, where=~np.isnan(moved))


def _refuse_other_periods(grid: Grid) -> None:
    first = grid.dates[:60].to_series()
    if len(first) >= 12 and (days := first.diff().dt.days.quantile(0.1)) >= 5:
        raise InputError(f"The dates in {grid.source} are {days:.0f} days apart or more. Export daily prices.")


def _blank_placeholder_volume(grid: Grid) -> None:
    """Zero volume means no trading only where the column is in use: some files fill it with zeros."""
    volume, close = grid.values["volume"], grid.values["close"]
    zero = volume == 0
    if not zero.any():
        return
    unused = ~np.logical_or.accumulate(volume > 0)
    stocks = np.flatnonzero((zero & unused).any(0))
    moved = np.logical_or.accumulate(np.abs(close[:, stocks] - previous(close[:, stocks])) > 0)
    placeholder = (zero & unused)[:, stocks] & (moved | unused.all(1, keepdims=True))
    volume[:, stocks] = np.where(placeholder, np.nan, volume[:, stocks])
    if len(blanked := stocks[placeholder.sum(0) >= 5]):
        detail = f"The volume of {some_of(grid.symbols[blanked])} is zero from the start, so it is taken as unknown."
        grid.findings.append(Finding("no_volume", "note", detail))

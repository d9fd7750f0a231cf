"""Columns of daily returns and of delisting returns."""

import numpy as np

from ...support.arrays import Floats
from ...support.errors import InputError
from ..findings import Finding, Severity, some_of
from ..grid import Grid
from ..quality.splits import shows_split

_FIRST_CLOSE = 100.0  # of a stock that has returns and no prices
_LARGEST_USUAL_MOVE = 0.15  # a median daily return above this is in percent
_LARGE_STEP = 0.18  # as a logarithm: beyond what a missing day or a vendor's slip explains


def place_delisting_returns(grid: Grid) -> None:
    """Keep each stock's delisting return on its last bar's row. Files have it there, later, or on every row."""
    stated = grid.values.pop("delisting_return", None)
    prices = next((grid.values[name] for name in ("close", "adj_close", "return") if name in grid.values), None)
    if stated is None or prices is None:
        return
    priced = prices > (-1 if prices is grid.values.get("return") else 0)
    placed = np.full_like(stated, np.nan)
    for stock in np.flatnonzero(~np.isnan(stated).all(0) & priced.any(0)).tolist():
        last_bar = np.flatnonzero(priced[:, stock])[-1]
        later, earlier = stated[last_bar:, stock], stated[:last_bar, stock]
        if len(known := later[~np.isnan(later)]):
            placed[last_bar, stock] = known[np.abs(known).argmax()]  # some files fill the other rows with 0
        if placed[last_bar, stock] < -1:
            raise InputError(
                f"{grid.symbols[stock]} has a delisting return of {placed[last_bar, stock]:g} in {grid.source}."
                " Write it as a fraction, such as -0.3 for a loss of 30%."
            )
        if (np.abs(earlier[earlier != placed[last_bar, stock]]) > 0).any():
            detail = "It has a delisting return, and bars after it. That return is not used."
            grid.findings.append(Finding("adjustment", "doubtful", detail, grid.symbols[stock]))
    grid.values["delisting_return"] = placed


def closes_from_returns(grid: Grid) -> None:
    """Give a table of returns alone closes that compound them."""
    if grid.values.keys() & {"close", "adj_close"} or "return" not in grid.values:
        return
    returns = grid.values.pop("return")
    if np.nanmedian(np.abs(returns[returns != 0])) > _LARGEST_USUAL_MOVE:
        returns /= 100
    closes = _FIRST_CLOSE * np.nancumprod(1 + returns, axis=0)
    grid.values["adj_close"] = np.where(np.isnan(returns), np.nan, closes)
    detail = f"There are returns but no prices, so each stock starts at {_FIRST_CLOSE:g}. Lots and fees use that price."
    grid.findings.append(Finding("adjustment", "doubtful", detail))


def factor_from_returns(grid: Grid) -> None:
    """Replace a column of returns by `return_factor`, which steps on the days when they differ from the close's move.

    The column's unit and rounding are judged from all of a stock's rows. Each step uses its own row and earlier ones.
    """
    close = grid.values["close"]
    for field in ("return", "percent_change"):
        stated = grid.values.pop(field, None)
        if stated is None:
            continue
        factor = np.full_like(close, np.nan)
        unrelated = []
        for stock in np.flatnonzero(~np.isnan(stated).all(0)).tolist():
            bars = np.flatnonzero(~np.isnan(close[:, stock]))
            steps = _steps(close[bars, stock], stated[:, stock], bars, is_total=field == "return")
            if steps is None:
                unrelated.append(grid.symbols[stock])
            else:
                factor[bars, stock] = np.cumprod(steps)
                _note_steps_after_gaps(grid, stock, bars, steps, stated[:, stock])
        if unrelated:
            _pass_over(grid, field, unrelated)
        says_more_than_closes = (np.abs(factor - 1) > 0).any() and 2 * len(unrelated) <= len(grid.symbols)
        if field == "return" or says_more_than_closes:
            known = grid.values.setdefault("return_factor", factor)
            np.copyto(known, factor, where=np.isnan(known))


def _steps(closes: Floats, stated: Floats, bars: np.ndarray, *, is_total: bool) -> Floats | None:
    """For each bar, its return's growth over its close's, or 1 where they agree. None if they seldom do."""
    steps = np.ones(len(bars))
    compared = np.flatnonzero(~np.isnan(stated[bars[1:]])) + 1
    if not len(compared):
        return steps
    moves = np.log(closes[compared] / closes[compared - 1])
    with np.errstate(invalid="ignore", divide="ignore"):
        readings = [(1.0, np.log1p(stated)), (0.01, np.log1p(stated / 100)), (1.0, stated), (0.01, stated / 100)]
    differences = []
    for _, logs in readings:
        growth = np.cumsum(np.where(np.isfinite(logs), logs, 0))[bars]  # with the returns of any rows without a close
        differences.append(growth[compared] - growth[compared - 1] - moves)
    best = int(np.argmin([np.minimum(np.abs(each), 0.01).sum() for each in differences]))
    difference = differences[best]
    tolerance = readings[best][0] * _last_digit(stated[bars[compared]]) / np.exp(np.minimum(moves, 0)) + 1e-6
    if not is_total or np.mean(np.abs(difference) <= tolerance) < 0.9:  # the closes were rounded after adjustment
        tolerance = tolerance + 0.0051 / closes[compared] + 0.0051 / closes[compared - 1]
    differs = np.abs(difference) > tolerance
    if differs.sum() > max(len(compared) / 4, 1 if len(compared) < 4 else 2):
        return None
    if not is_total:  # only what looks like a dividend or a split, as some sites' changes skip or repeat days
        split = (np.abs(difference) > _LARGE_STEP) & shows_split(np.exp(moves), np.exp(difference))
        differs &= split | ((difference > 0) & (difference < _LARGE_STEP) & (np.diff(bars)[compared - 1] == 1))
        if np.count_nonzero((difference < -tolerance) & ~split) > differs.sum() / 2:  # slips go both ways
            differs &= split
    steps[compared[differs]] = np.exp(difference[differs])
    return steps


def _last_digit(values: Floats) -> float:
    """The size of the last decimal place that the values were rounded to."""
    sample = values[:200]
    places = (place for place in range(2, 8) if np.allclose(sample, sample.round(place), rtol=2e-7, atol=0))
    return 10.0 ** -next(places, 8)


def _note_steps_after_gaps(grid: Grid, stock: int, bars: np.ndarray, steps: Floats, stated: Floats) -> None:
    for at in np.flatnonzero((steps != 1) & np.isnan(stated[bars - 1]) & (np.diff(bars, prepend=0) > 1)).tolist():
        detail = (
            f"After days without a row, the stated return differs from the close's by {steps[at] - 1:+.1%}."
            " That is taken as a dividend or split; if rows are missing instead, their return is lost."
        )
        grid.findings.append(Finding("adjustment", "doubtful", detail, grid.symbols[stock], grid.dates[bars[at]]))


def _pass_over(grid: Grid, field: str, symbols: list[str]) -> None:
    label = grid.labels[field]
    problem = f"{label!r} seldom equals the day's change in the close of {some_of(symbols)}"
    if field == "return" and 2 * len(symbols) > len(grid.symbols):
        raise InputError(
            f"In {grid.source}, {problem}, so it is not that day's return. Leave it out with --columns 'skip={label}'."
        )
    severity: Severity = "doubtful" if field == "return" else "note"
    grid.findings.append(Finding("adjustment", severity, f"{problem}, so it is not used."))

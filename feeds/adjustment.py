"""Total-return closes, from whichever of an adjusted close, a factor or a previous close the data has."""

import numpy as np

from ..support.arrays import Flags, Floats
from ..support.errors import InputError
from .findings import Finding, some_of
from .grid import Grid
from .panel import carry_forward


def previous(values: Floats) -> Floats:
    """For each cell, the last number above it in its column."""
    last = np.empty_like(values)
    last[:1] = np.nan
    last[1:] = values[:-1]
    gaps = np.isnan(last)
    for session in range(1, len(values)):
        np.copyto(last[session], last[session - 1], where=gaps[session])
    return last


def adjust_closes(grid: Grid) -> None:
    """Leave `adj_close` known wherever `close` is. Each value uses its own row and earlier ones."""
    close = grid.values["close"]
    adjusted = grid.values["adj_close"]
    _refuse_additive_adjustment(grid)
    lacking = np.asarray(np.isnan(adjusted).all(0))
    for field, derive in (("factor", _from_factor), ("previous_close", _from_previous_close)):
        if (given := grid.values.pop(field, None)) is not None:
            given[~(given > 0)] = np.nan
            stocks = lacking & ~np.isnan(given).all(0)
            if stocks.any():
                adjusted[:, stocks] = close[:, stocks] * derive(grid, close[:, stocks], given[:, stocks], stocks)
                lacking &= ~stocks
    np.copyto(adjusted, close, where=lacking)
    if (lacking := lacking & ~np.isnan(close).all(0)).any():
        who = "The data has" if lacking.all() else f"{some_of(grid.symbols[lacking])}:"
        detail = (
            f"{who} no adjusted close, factor or previous close, so closes are taken as already adjusted."
            " If they are not, returns lack dividends and show splits as losses."
        )
        grid.findings.append(Finding("unadjusted", "note", detail))
    _fill_adjusted(grid)


def _refuse_additive_adjustment(grid: Grid) -> None:
    """Adding or subtracting dividends makes the moves nearly all too small, or nearly all too large."""
    step = len(grid.dates) // 200 + 1
    close, adjusted = grid.values["close"], grid.values["adj_close"]
    moves, adjusted_moves = (prices[1::step] / prices[:-1:step] - 1 for prices in (close, adjusted))
    rounding = 0.011 / close[1::step] + 0.011 / adjusted[1::step] + 1e-5
    excess = np.where(moves * adjusted_moves > 0, np.abs(adjusted_moves) - np.abs(moves), 0)
    larger, smaller = (excess > rounding).sum(0), (excess < -rounding).sum(0)
    most, fewest = np.maximum(larger, smaller), np.minimum(larger, smaller)
    additive = (most >= np.maximum(np.count_nonzero(~np.isnan(moves), axis=0) / 4, 5)) & (most > 20 * fewest)
    if additive.any():
        raise InputError(
            f"The adjusted closes of {some_of(grid.symbols[additive])} in {grid.source} were made by adding or"
            " subtracting dividends, which distorts every return. Export an adjustment factor or the previous close in"
            " their place."
        )


def _fill_adjusted(grid: Grid) -> None:
    """A close without its adjusted close keeps the last ratio between the two."""
    close, adjusted = grid.values["close"], grid.values["adj_close"]
    missing = np.isnan(adjusted) & ~np.isnan(close)
    for stock in np.flatnonzero(missing.any(0)).tolist():
        ratio = adjusted[:, stock] / close[:, stock]
        first, known = int(np.argmax(missing[:, stock])), int(np.argmax(~np.isnan(ratio)))
        if first < known:  # earlier bars have a ratio of 1, so later ones join on to that
            ratio /= ratio[known]
        adjusted[:, stock] = close[:, stock] * np.nan_to_num(carry_forward(ratio[:, None])[:, 0], nan=1.0)
        detail = "The adjusted close is missing on some days, so the return here and on those is that of the close."
        grid.findings.append(
            Finding("missing_adjustment", "doubtful", detail, grid.symbols[stock], grid.dates[max(first, known)])
        )


def _from_factor(grid: Grid, close: Floats, factor: Floats, _: Flags) -> Floats:
    factor[np.isnan(close)] = np.nan
    steps, moves = np.log(factor / previous(factor)), np.log(close / previous(close))
    events = np.abs(steps) > 1e-3
    if np.sign(steps[events]).sum() < 0 and steps[events] @ moves[events] > 0:  # a factor to divide by
        factor, steps = 1 / factor, -steps
    # Raw closes fall by as much as the factor rises. Some files give the factor beside closes that already have it.
    if weight := steps[events] @ steps[events]:
        slope, error = steps[events] @ moves[events] / weight, np.sqrt(np.nanmedian(moves**2) * 2.2 / weight)
        if slope > max(-0.5, 3 * error - 1):
            detail = "The closes do not fall when the factor rises, so they already include it and it is not applied."
            grid.findings.append(Finding("adjustment", "note", detail))
            return np.ones_like(close)
    grid.findings.append(Finding("adjustment", "note", "Total returns come from the adjustment factor."))
    return factor


def _from_previous_close(grid: Grid, close: Floats, stated: Floats, stocks: Flags) -> Floats:
    """On an ex-date, an exchange states the previous close net of the dividend or split."""
    steps = previous(close) / stated
    changed = np.abs(steps - 1) > 1e-6
    unrelated = changed.sum(0) > np.maximum(np.count_nonzero(~np.isnan(steps), axis=0) / 2, 5)
    for symbol in grid.symbols[stocks][unrelated]:
        detail = "Its previous-close column seldom equals the close before it, so closes are taken as already adjusted."
        grid.findings.append(Finding("adjustment", "doubtful", detail, symbol))
    changed &= ~np.isnan(close) & ~unrelated
    after_gap = changed[1:] & np.isnan(close[:-1])
    for session, stock in zip(*np.nonzero(after_gap), strict=True):
        detail = (
            f"After days without a bar, the stated previous close is {1 / steps[session + 1, stock] - 1:+.1%} from the"
            " last close. That is taken as a dividend or split; if rows are missing instead, their return is lost."
        )
        symbol, date = grid.symbols[stocks][stock], grid.dates[session + 1]
        grid.findings.append(Finding("adjustment", "doubtful", detail, symbol, date))
    grid.findings.append(Finding("adjustment", "note", "Total returns come from the previous-close column."))
    return np.asarray(np.cumprod(np.where(changed, steps, 1.0), axis=0), np.float64)

"""Total-return closes, from whichever of an adjusted close, a factor or a previous close the data has."""

import numpy as np

from ..support.arrays import Flags, Floats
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
    adjusted = grid.values.setdefault("adj_close", np.full_like(close, np.nan))
    lacking = np.isnan(adjusted).all(0)
    for field, derive in (("factor", _from_factor), ("previous_close", _from_previous_close)):
        if (given := grid.values.pop(field, None)) is not None:
            given[~(given > 0)] = np.nan
            stocks = lacking & ~np.isnan(given).all(0)
            if stocks.any() and (factor := derive(grid, close[:, stocks], given[:, stocks], stocks)) is not None:
                adjusted[:, stocks] = close[:, stocks] * factor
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


def _fill_adjusted(grid: Grid) -> None:
    """A close without its adjusted close keeps the last ratio between the two."""
    close, adjusted = grid.values["close"], grid.values["adj_close"]
    missing = np.isnan(adjusted) & ~np.isnan(close)
    for stock in np.flatnonzero(missing.any(0)):
        ratio = adjusted[:, stock] / close[:, stock]
        first, known = np.argmax(missing[:, stock]), np.argmax(~np.isnan(ratio))
        if first < known:  # earlier bars have a ratio of 1, so later ones join on to that
            ratio /= ratio[known]
        adjusted[:, stock] = close[:, stock] * np.nan_to_num(carry_forward(ratio[:, None])[:, 0], nan=1.0)
        detail = "No adjusted close; here and wherever else it is missing, the return is that of the close."
        grid.findings.append(Finding("missing_adjustment", "doubtful", detail, grid.symbols[stock], grid.dates[first]))


def _from_factor(grid: Grid, close: Floats, factor: Floats, _: Flags) -> Floats | None:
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


def _from_previous_close(grid: Grid, close: Floats, stated: Floats, stocks: Flags) -> Floats | None:
    """On an ex-date, an exchange states the previous close net of the dividend or split."""
    steps = previous(close) / stated
    changed = np.abs(steps - 1) > 1e-6
    if changed.sum() > max(np.count_nonzero(~np.isnan(steps)) / 2, 5):
        detail = "The previous-close column seldom equals the close before it, so it is not used."
        grid.findings.append(Finding("adjustment", "doubtful", detail))
        return None
    changed &= ~np.isnan(close)
    after_gap = changed[1:] & np.isnan(close[:-1])
    for session, stock in zip(*np.nonzero(after_gap), strict=True):
        detail = (
            f"After days without a bar, the stated previous close is {1 / steps[session + 1, stock] - 1:+.1%} from the"
            " last close. That is taken as a dividend or split; if rows are missing instead, their return is lost."
        )
        symbol, date = grid.symbols[stocks][stock], grid.dates[session + 1]
        grid.findings.append(Finding("adjustment", "doubtful", detail, symbol, date))
    grid.findings.append(Finding("adjustment", "note", "Total returns come from the previous-close column."))
    return np.cumprod(np.where(changed, steps, 1.0), axis=0)

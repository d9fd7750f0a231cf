"""Columns of adjustment factors, which vendors put beside raw closes and beside adjusted ones."""

import numpy as np

from ...support.arrays import Flags, Floats
from ...support.errors import InputError
from ..files.names import follows
from ..findings import Finding, some_of
from ..grid import Grid, previous

_EVENT = 1e-3  # a smaller change in a factor is rounding
_SPLIT = 0.18  # as a logarithm: a step that no ordinary move matches
_FEW = 0.1  # of the bars


def from_factor(grid: Grid, close: Floats, factor: Floats, adjusted: str | None) -> Floats:
    """What to multiply closes by: the factor, its inverse, or 1 where they include it already."""
    factor = np.where(np.isnan(close), np.nan, factor)
    steps, moves = _steps_and_moves(close, factor)
    events = np.abs(steps) > _EVENT
    if _is_divisor(steps[events], moves[events]):
        factor, steps = 1 / factor, -steps
    if adjusted == "yes" or (adjusted is None and _is_included(steps, moves)):
        why = "--adjusted says yes" if adjusted else "The closes do not fall when the factor rises"
        grid.findings.append(Finding("adjustment", "note", f"{why}, so they already include it and it is not applied."))
        return np.ones_like(close)
    grid.findings.append(Finding("adjustment", "note", "Total returns come from the adjustment factor."))
    return factor


def _is_divisor(steps: Floats, moves: Floats) -> bool:
    """Whether closes move with the factor: a little as it mostly falls, or in full over a step as large as a split."""
    together = steps @ moves
    if np.sign(steps).sum() < 0:
        return bool(together > 0)
    return bool((np.abs(steps) > _SPLIT).any() and together > steps @ steps / 2)


def settle_factor(grid: Grid) -> None:
    """Leave `factor` as a level that holds from row to row, or remove it if it says nothing."""
    factor, has_bar = grid.values.get("factor"), ~np.isnan(grid.values["close"])
    if factor is None:
        return
    known = factor > 0
    off_one = known & (factor != 1)
    if not off_one.any():
        if "previous_close" in grid.values:  # JoinQuant's unadjusted prices have a factor of 1 throughout
            del grid.values["factor"]
    elif _marks_ex_dates(factor, off_one):
        levels = np.cumprod(np.where(known, factor, 1), axis=0)
        grid.values["factor"] = np.where(known.any(0), levels, np.nan)
    elif np.count_nonzero(known) < _FEW * np.count_nonzero(has_bar[:, known.any(0)]):
        starts_late = known.any(0) & (known.argmax(0) > has_bar.argmax(0)) & np.isnan(grid.values["adj_close"]).all(0)
        if starts_late.any():
            raise InputError(
                f"In {grid.source}, {grid.labels.get('factor', 'factor')!r} is given on few days, and not on the first"
                f" bar of {some_of(grid.symbols[starts_late])}, so the size of its first step is unknown. Give the"
                " factor on every row, or give columns of splits and dividends."
            )


def _marks_ex_dates(factor: Floats, off_one: Flags) -> bool:
    """Whether the factor is 1 but on single days, so that each value is one action's own step."""
    back_at_one = off_one[:-1] & (factor[1:] == 1)
    away_from_one = off_one[1:] & (factor[:-1] == 1)
    single_days = np.count_nonzero(away_from_one[:-1] & back_at_one[1:])
    return bool(2 * single_days > np.count_nonzero(off_one[:-1]))


def _steps_and_moves(close: Floats, factor: Floats) -> tuple[Floats, Floats]:
    return np.log(factor / previous(factor)), np.log(close / previous(close))


def _is_included(steps: Floats, moves: Floats) -> bool:
    """Raw closes fall by as much as the factor rises. These clearly do not."""
    events = np.abs(steps) > _EVENT
    weight = steps[events] @ steps[events]
    if not weight:
        return False
    slope, error = steps[events] @ moves[events] / weight, np.sqrt(np.nanmedian(moves**2) * 2.2 / weight)
    return bool(slope > max(-0.5, 3 * error - 1))


def restore_scaled_prices(grid: Grid, adjusted: str | None) -> None:
    """qlib and JoinQuant give traded prices times `factor`, and volume over it. Lots need the traded ones."""
    if adjusted == "no" or "factor" not in grid.values or not follows(grid.labels.get("factor", ""), "scales_prices"):
        return
    close, total = grid.values["close"], grid.values["adj_close"]
    factor = np.where((grid.values["factor"] > 0) & ~np.isnan(close), grid.values["factor"], np.nan)
    stocks: Flags = np.asarray(~np.isnan(factor).all(0))
    if not stocks.any() or not _is_scaled(close[:, stocks], factor[:, stocks], said_so=adjusted == "yes"):
        return
    np.copyto(total, close, where=stocks & np.isnan(total).all(0))
    scale = np.where(np.isnan(factor), previous(factor), factor)
    np.nan_to_num(scale, copy=False, nan=1.0)
    for field in ("open", "high", "low", "close"):
        grid.values[field] /= scale
    grid.values["volume"] *= scale
    detail = "The prices were scaled by the factor. Divided by it they are as traded, and their own ratios are returns."
    grid.findings.append(Finding("adjustment", "note", detail))


def _is_scaled(close: Floats, factor: Floats, *, said_so: bool) -> bool:
    steps, moves = _steps_and_moves(close, factor)
    if np.count_nonzero(np.abs(steps) > _EVENT) > max(np.count_nonzero(~np.isnan(steps)) / 4, 3):
        return False  # it changes too often for an adjustment
    scaled = np.abs(factor - 1) > _EVENT
    if not scaled.any():
        return False
    in_cents, unscaled_in_cents = (_share_in_whole_cents(prices[scaled]) for prices in (close, close / factor))
    if unscaled_in_cents > 0.9 and in_cents < 0.5:
        return True
    first = close[np.isnan(close).argmin(0), np.arange(close.shape[1])]
    starts_at_one = np.mean(np.abs(first - 1) < 1e-6) > 0.5 and in_cents < 0.5
    # Rounded closes beside a factor above 1 may have been scaled by another multiple of it.
    can_be_undone = in_cents < 0.5 or unscaled_in_cents > 0.5 or np.nanmax(factor) <= 1 + _EVENT
    return bool(starts_at_one or (can_be_undone and (said_so or _is_included(steps, moves))))


def _share_in_whole_cents(prices: Floats) -> float:
    cents = 100 * prices[:: len(prices) // 10_000 + 1]
    return float(np.mean(np.abs(cents - cents.round()) <= np.minimum(0.02 + 3e-7 * cents, 0.2)))

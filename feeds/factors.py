"""Columns of adjustment factors, which vendors put beside raw closes and beside adjusted ones."""

import numpy as np

from ..support.arrays import Flags, Floats
from .files.names import follows
from .findings import Finding
from .grid import Grid, previous

_EVENT = 1e-3  # a smaller change in a factor is rounding


def from_factor(grid: Grid, close: Floats, factor: Floats, adjusted: str | None) -> Floats:
    """What to multiply closes by: the factor, its inverse, or 1 where they include it already."""
    factor = np.where(np.isnan(close), np.nan, factor)
    steps, moves = _steps_and_moves(close, factor)
    events = np.abs(steps) > _EVENT
    if np.sign(steps[events]).sum() < 0 and steps[events] @ moves[events] > 0:  # a factor to divide by
        factor, steps = 1 / factor, -steps
    if adjusted == "yes" or (adjusted is None and _is_included(steps, moves)):
        why = "--adjusted says yes" if adjusted else "The closes do not fall when the factor rises"
        grid.findings.append(Finding("adjustment", "note", f"{why}, so they already include it and it is not applied."))
        return np.ones_like(close)
    grid.findings.append(Finding("adjustment", "note", "Total returns come from the adjustment factor."))
    return factor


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

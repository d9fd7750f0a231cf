"""Total-return closes, from the best source that each stock has."""

import numpy as np

from ...support.arrays import Flags, Floats
from ...support.errors import InputError
from ..findings import Finding, some_of
from ..grid import Grid, previous
from ..quality.screening import carry_forward
from .action_columns import apply_action_columns
from .factors import from_factor, restore_scaled_prices, settle_factor

_SOURCES = ("factor", "return_factor", "previous_close", "split_divisor")  # after an adjusted close, the best first


def adjust_closes(grid: Grid, adjusted: str | None = None, *, trust_actions: bool = False) -> None:
    """Leave `adj_close` known wherever `close` is. Each value uses its own row and earlier ones.

    `adjusted` is the user's "yes" or "no" to whether the closes allow for the file's factors, splits and dividends.
    With `trust_actions`, `split` and `dividend` are known to be right for the closes and to be in `adj_close`.
    """
    settle_factor(grid)
    restore_scaled_prices(grid, adjusted)
    close, total = grid.values["close"], grid.values["adj_close"]
    _refuse_additive_adjustment(grid)
    lacking = np.asarray(np.isnan(total).all(0))
    dividend_factor = grid.values.pop("dividend_factor", None)
    for field in _SOURCES:
        without_dividends = lacking.copy()  # in the end, as it stood before the last source, which has only splits
        if (given := grid.values.pop(field, None)) is not None:
            given[~(given > 0)] = np.nan
            stocks = lacking & ~np.isnan(given).all(0)
            if stocks.any():
                total[:, stocks] = close[:, stocks] * _factor(grid, field, given[:, stocks], stocks, adjusted)
                lacking &= ~stocks
    np.copyto(total, close, where=lacking)
    _fill_adjusted(grid)
    if dividend_factor is not None and adjusted != "yes":
        without_dividends &= np.isnan(dividend_factor).all(0)
        lacking &= without_dividends
        steps = dividend_factor / previous(dividend_factor)
        total *= np.cumprod(np.where(steps > 0, steps, 1.0), axis=0)
    if not trust_actions:
        lacking &= ~apply_action_columns(grid, lacking, without_dividends, adjusted)
    if adjusted != "yes" and (lacking := lacking & ~np.isnan(close).all(0)).any():
        _report_unadjusted(grid, lacking, adjusted)


def _factor(grid: Grid, field: str, given: Floats, stocks: Flags, adjusted: str | None) -> Floats:
    """What to multiply these stocks' closes by, going by one of the `_SOURCES`."""
    close = grid.values["close"][:, stocks]
    if field == "previous_close":
        return _from_previous_close(grid, close, given, stocks)
    if field == "return_factor":
        grid.findings.append(Finding("adjustment", "note", "Total returns come from the column of returns."))
        return given
    return from_factor(grid, close, 1 / given if field == "split_divisor" else given, adjusted)


def _report_unadjusted(grid: Grid, stocks: Flags, adjusted: str | None) -> None:
    if adjusted == "no" and stocks.all():
        raise InputError(
            f"--adjusted no says that the closes are raw, but {grid.source} has no split, dividend or factor to adjust"
            " them by. Add such a column, or leave the option out."
        )
    who = "The data has" if stocks.all() else f"{some_of(grid.symbols[stocks])}:"
    detail = (
        f"{who} no adjusted close, factor or previous close, so closes are taken as already adjusted."
        " If they are not, returns lack dividends and show splits as losses."
    )
    grid.findings.append(Finding("unadjusted", "note", detail))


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

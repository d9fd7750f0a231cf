"""A file's own columns of splits and dividends: applied where the prices do not allow for them yet, and never twice.

Vendors put these columns beside raw and adjusted closes alike, and do not say which. Raw closes fall on the ex-date
and adjusted ones do not. A split shows that at once. A dividend is smaller than a day's ordinary move, so the evidence
of all ex-dates up to its own is added together. Evidence is counted as log odds that the prices are raw.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ...support.arrays import Flags, Floats, Integers
from ...support.errors import InputError
from ..files.names import follows
from ..findings import Finding
from ..grid import Grid, previous
from ..quality.screening import JUMP, is_jump, jump_floors
from ..quality.splits import shows_split

_RECENT_BARS = 40  # that give the size of a stock's ordinary move
_USUAL_MOVE = 0.015
_FEWEST_FOR_A_MARKET = 5
_STRONG = 6.0  # odds of 400 to 1
_FAIR = 3.0  # 20 to 1
_SLIGHT = 1.0
_CLEAR_SPLIT = 0.18  # as a logarithm


class _Events(NamedTuple):
    """Ex-dates in the order of time, each on its stock's first bar on or after the stated day."""

    session: Integers
    stock: Integers
    size: Floats

    @property
    def cells(self) -> tuple[Integers, Integers]:
        return self.session, self.stock


def apply_action_columns(grid: Grid, unadjusted: Flags, without_dividends: Flags, adjusted: str | None) -> Flags:
    """Put the splits and dividends that are not yet in `adj_close` into it.

    Args:
        grid: Its `split` and `dividend` are left holding what was applied if they are the only source of total
            returns, and are removed otherwise.
        unadjusted: For each stock, whether its `adj_close` is merely its close.
        without_dividends: For each stock, whether its `adj_close` is its close adjusted for splits at most.
        adjusted: The user's "yes" or "no" to whether the closes allow for these columns.

    Returns:
        Whether each stock has such a column.
    """
    stated = {name: grid.values.pop(name) for name in ("split", "dividend") if name in grid.values}
    has_column = np.zeros(len(grid.symbols), bool)
    for values in stated.values():
        has_column |= ~np.isnan(values).all(0)
    if "split" in stated:
        has_column |= unadjusted.all()  # a column without a single split is blank
    if not stated or adjusted == "yes":
        return has_column
    close, total = grid.values["close"], grid.values["adj_close"]
    splits = _events(close, _daily_splits(stated.get("split")), np.multiply)
    dividends = _events(close, _daily_dividends(grid, stated.get("dividend"), without_dividends), np.add)
    if not len(splits.size) + len(dividends.size):
        return has_column

    splits, split_odds, split_proof = _judge_splits(grid, splits)
    if adjusted == "no":
        split_odds[np.isfinite(split_odds)] = np.inf
    _apply(total, splits, np.where(split_odds > 0, splits.size, 1))
    steps = _dividend_steps(grid, dividends)
    dividend_odds = _judge_dividends(grid, dividends, steps, without_dividends, splits, split_proof)
    if adjusted == "no":
        dividend_odds[np.isfinite(dividend_odds)] = np.inf
    _apply(total, dividends, np.where(dividend_odds > 0, steps, 1))

    for name, events, odds, usual in (("split", splits, split_odds, 1.0), ("dividend", dividends, dividend_odds, 0.0)):
        _report(grid, name, odds)
        if unadjusted.all() and (odds > 0).any():
            grid.values[name] = np.full_like(close, usual)
            grid.values[name][events.cells] = np.where(odds > 0, events.size, usual)
    return has_column


def _daily_splits(stated: Floats | None) -> Floats | None:
    """NaN but on ex-dates. A column that keeps its value for days is cumulative: its changes are the splits."""
    if stated is None:
        return None
    stated[~(stated > 0)] = np.nan
    cumulative = _repeats(np.where(stated == 1, np.nan, stated))
    stated[:, cumulative] /= previous(stated[:, cumulative])
    return np.where(stated == 1, np.nan, stated)


def _daily_dividends(grid: Grid, stated: Floats | None, needed: Flags) -> Floats | None:
    if stated is None:
        return None
    stated = np.where(stated == 0, np.nan, stated)
    not_payments = _repeats(stated) | (stated < 0).any(0)
    if (not_payments & needed).any():
        label = grid.labels.get("dividend", "dividend")
        raise InputError(
            f"In {grid.source}, {label!r} of {grid.symbols[not_payments & needed][0]} is negative or the same day"
            f" after day, so it is not the cash of an ex-date. Correct it, or pass --columns 'skip={label}'."
        )
    stated[:, not_payments] = np.nan
    return stated


def _repeats(values: Floats) -> Flags:
    """For each stock, whether it has one value on three rows running."""
    return np.asarray(((values[2:] == values[1:-1]) & (values[2:] == values[:-2])).any(0))


def _events(close: Floats, stated: Floats | None, combine: np.ufunc) -> _Events:
    """Those on or before a stock's first bar, or after its last, change no return and are dropped."""
    if stated is None:
        return _Events(np.array([], np.int64), np.array([], np.int64), np.array([]))
    session, stock = np.nonzero(~np.isnan(stated))
    size, has_bar = stated[session, stock], ~np.isnan(close)
    for at in np.flatnonzero(~has_bar[session, stock]).tolist():
        session[at] += has_bar[session[at] :, stock[at]].argmax()
    kept = has_bar[session, stock] & (session > has_bar.argmax(axis=0)[stock])
    cells, cell_of = np.unique((session * close.shape[1] + stock)[kept], return_inverse=True)
    sizes = np.full(len(cells), combine.identity, np.float64)
    combine.at(sizes, cell_of, size[kept])
    return _Events(cells // close.shape[1], cells % close.shape[1], sizes)


def _dividend_steps(grid: Grid, dividends: _Events) -> Floats:
    """By how much each dividend raises the total return. A close that jumped may be a bad tick, which must not last."""
    close, total = grid.values["close"][dividends.cells], grid.values["adj_close"]
    move = total[dividends.cells] / previous(total)[dividends.cells]
    believed = close.copy()
    floors = jump_floors(grid.symbols)[dividends.stock]
    with_dividend = move * (1 + dividends.size / close)  # a large one explains the fall itself
    for at in np.flatnonzero(is_jump(move, floors) & is_jump(with_dividend, floors)).tolist():
        recent = total[: dividends.session[at] + 1, dividends.stock[at]]
        recent = recent[~np.isnan(recent)][-5:]
        believed[at] = close[at] * np.median(recent) / recent[-1]
    return np.asarray(1 + dividends.size / believed)


def _judge_splits(grid: Grid, splits: _Events) -> tuple[_Events, Floats, Floats]:
    """The splits the right way up, the odds that each is raw, and what each proves about the dividends."""
    move, spread, step = _moves(grid, splits)
    size = np.log(splits.size)
    clear = np.abs(size) > _CLEAR_SPLIT
    # Some files give old shares for each new one. Nobody declares a small reverse split, so that is a sign too.
    fits_inverted = shows_split(np.exp(move), 1 / splits.size) & (_evidence(move, spread, -size) > _FAIR)
    inverted = (clear | (size < 0)) & fits_inverted
    size = np.where(inverted, -size, size)
    included = clear & (np.abs(step) > np.abs(size) / 2) | (step / size > 0.5)
    own = np.where(included, 0, _evidence(move, spread, size))
    odds = own + np.clip(_so_far(splits.session, own, splits.session) - own, -_FAIR, _FAIR)
    proof = np.where(clear & ~included, np.where(odds > 0, _STRONG, -_FAIR), 0)
    return (
        splits._replace(size=np.where(inverted, 1 / splits.size, splits.size)),
        np.where(included, -np.inf, odds),
        proof,
    )


def _judge_dividends(
    grid: Grid, dividends: _Events, steps: Floats, without_dividends: Flags, splits: _Events, split_proof: Floats
) -> Floats:
    """The odds that each is raw; minus infinity where the adjusted close has it."""
    included = ~without_dividends[dividends.stock]
    if included.any():
        included &= _adjusts_for_dividends(grid, dividends, steps)
    if included.all():
        return np.full(len(steps), -np.inf)
    move, spread, _ = _moves(grid, dividends)
    size = np.log(steps)
    own = np.where(included, -_FAIR, _evidence(move, spread, size))
    of_stock = pd.Series(own).groupby(dividends.stock).cumsum().to_numpy()
    of_others = _so_far(dividends.session, own, dividends.session) - of_stock
    of_splits = _so_far(splits.session, split_proof, dividends.session)
    odds = of_stock + np.clip(_expected(grid, dividends, without_dividends) + of_others + of_splits, -_STRONG, _STRONG)
    return np.where(included, -np.inf, odds)


def _adjusts_for_dividends(grid: Grid, dividends: _Events, steps: Floats) -> Flags:
    """Whether the adjusted close has stepped as for a dividend by each ex-date, or is too coarse to show it."""
    close, total = grid.values["close"], grid.values["adj_close"]
    ratio = total / close
    step = np.abs(np.log(ratio / previous(ratio)))
    rounding = 0.011 / close + 0.011 / total
    stepped = np.logical_or.accumulate((step > rounding) & (step < _CLEAR_SPLIT))[dividends.cells]
    on_the_day, size = step[dividends.cells], np.log(steps)
    return np.asarray(
        stepped | (on_the_day > size / 2) | ((on_the_day > 1e-9) & (size < 2 * rounding[dividends.cells]))
    )


def _expected(grid: Grid, dividends: _Events, without_dividends: Flags) -> Floats:
    """The odds before any move is seen. Closes in whole cents are likely raw, as adjusting makes long fractions."""
    if follows(grid.labels.get("split", ""), "beside_adjusted_closes"):
        return np.full(len(dividends.size), -_FAIR - _SLIGHT)
    before = np.maximum(dividends.session - np.arange(1, 6)[:, None], 0)
    cents = 100 * grid.values["close"][before, dividends.stock]
    in_whole_cents = ~(np.abs(cents - cents.round()) > 2e-7 * cents).any(0)
    # An adjusted close that has differed from the close, but never for a dividend, allows for splits alone.
    differed = np.logical_or.accumulate((np.abs(grid.values["adj_close"] - grid.values["close"]) > 0).any(1))
    beside_adjusted = np.where(in_whole_cents & differed[dividends.session], _SLIGHT, -_FAIR)
    return np.where(without_dividends[dividends.stock], np.where(in_whole_cents, _FAIR, _SLIGHT), beside_adjusted)


def _moves(grid: Grid, events: _Events) -> tuple[Floats, Floats, Floats]:
    """As logarithms: each ex-date's return beyond the market's, its stock's usual move, and its adjustment so far."""
    if not len(events.size):
        return events.size, events.size, events.size
    close, total = grid.values["close"], grid.values["adj_close"]
    moves = np.log(total / previous(total))
    move = moves[events.cells]
    step = move - np.log(close[events.cells] / previous(close)[events.cells])
    last_move = moves[events.session - 1, events.stock]
    undoes_a_tick = (np.abs(last_move) > np.log(JUMP)) & (np.abs(move + last_move) < np.abs(move))
    move = np.where(undoes_a_tick, move + last_move, move)
    moves[events.cells] = np.nan
    known = np.count_nonzero(~np.isnan(moves), axis=1)
    medians = np.sort(moves, axis=1)[np.arange(len(moves)), known // 2]  # NaN sorts last
    market = np.where(known >= _FEWEST_FOR_A_MARKET, medians, 0)
    before = np.maximum(events.session - np.arange(1, _RECENT_BARS + 1)[:, None], 0)
    recent = np.minimum(np.abs(moves[before, events.stock] - market[before]), 5 * _USUAL_MOVE)
    spread = (np.nansum(recent, axis=0) + 2 * _USUAL_MOVE) / (np.count_nonzero(~np.isnan(recent), axis=0) + 2)
    return move - market[events.session], spread, step


def _evidence(move: Floats, spread: Floats, size: Floats) -> Floats:
    """Log odds that a move holds a fall of `size`. Moves follow Student's t with 4 degrees, so no crash proves much."""
    return np.asarray(2.5 * (np.log1p((move / spread) ** 2 / 4) - np.log1p(((move + size) / spread) ** 2 / 4)))


def _so_far(sessions: Integers, evidence: Floats, asked: Integers) -> Floats:
    """The sum of the evidence up to and including each of the `asked` sessions."""
    return np.concatenate([[0.0], np.cumsum(evidence)])[sessions.searchsorted(asked, side="right")]


def _apply(total: Floats, events: _Events, steps: Floats) -> None:
    if (steps != 1).any():
        factor = np.ones_like(total)
        factor[events.cells] = steps
        total *= np.cumprod(factor, axis=0, out=factor)


def _report(grid: Grid, name: str, odds: Floats) -> None:
    if not len(odds):
        return
    applied, unclear = np.count_nonzero(odds > 0), np.count_nonzero(np.abs(odds) < _FAIR / 2)
    detail = f"Of {len(odds):,} {name}s in the file, {applied:,} are applied; the prices allow for any others already."
    if unclear:
        detail += f" For {unclear:,} the closes do not show clearly which is so. --adjusted yes or no settles it."
    grid.findings.append(Finding("adjustment", "doubtful" if unclear else "note", detail))

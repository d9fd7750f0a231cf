"""Which closes can be believed, and which were only carried forward. Each bar is judged by itself and earlier ones.

A close beyond the jump bounds from the last good one is unconfirmed. If the next bar agrees with it, that bar is good
and the move counts in full, a session late. If the next bar is back within the bounds, the jump never happened.
A jump as large as a slip of units, such as pence for pounds, must hold for some sessions, because such slips last.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from ...support.arrays import Flags, Floats, Integers
from .splits import shows_split

JUMP = 1.4  # up by this factor or down by its inverse, which takes in a 3-for-2 split
A_SHARE_FALL = 0.78  # beyond the widest daily limit, which takes in 3 bonus shares for 10
SESSIONS_TO_STAND = 5  # a jump stands once no bar has contradicted it for this long
STALE_SESSIONS = 10  # nobody traded a stock whose bar has been the same for this long
_SLIP_UP, _SLIP_DOWN = 8.0, 0.02  # real prices hardly ever move this far in a bar, though they do fall by nine tenths
_WILDEST_MOVE = 3.0  # a bar that is further than this from an unconfirmed one does not agree with it


class Bars(Protocol):
    """The (sessions, stocks) arrays of a `Panel`, which documents them."""

    @property
    def symbols(self) -> pd.Index: ...
    @property
    def open(self) -> Floats: ...
    @property
    def high(self) -> Floats: ...
    @property
    def low(self) -> Floats: ...
    @property
    def close(self) -> Floats: ...
    @property
    def adj_close(self) -> Floats: ...
    @property
    def volume(self) -> Floats: ...
    @property
    def barred(self) -> Flags: ...
    @property
    def split(self) -> Floats | None: ...
    @property
    def dividend(self) -> Floats | None: ...
    @property
    def delisting_return(self) -> Floats | None: ...


class Revaluation(NamedTuple):
    """A change of a stock's value on a session without a good bar. It lasts until the next good bar."""

    row: int
    stock: int
    multiple: float
    is_delisting: bool


@dataclass(frozen=True, eq=False)
class Screened:
    """Arrays are (sessions, stocks)."""

    traded: Flags  # there is a bar, and nothing shows that the stock was suspended
    dealt: Flags  # the stricter test that fills need: a close that only repeats the one before does not pass
    unconfirmed: Flags
    adjusted: Floats  # the last good total-return price; NaN before the first
    revaluations: list[Revaluation]  # in order of session

    def first(self, sessions: int) -> Screened:
        """The same for so many of the first sessions."""
        revaluations = [each for each in self.revaluations if each.row < sessions]
        flags = (self.traded[:sessions], self.dealt[:sessions], self.unconfirmed[:sessions])
        return Screened(*flags, self.adjusted[:sessions], revaluations)


def screen(bars: Bars) -> Screened:
    """Find the bars that cannot be used, and the prices that hold in their place."""
    traded = ~np.isnan(bars.close) & (bars.volume != 0)
    carried = _carried_forward(bars)
    dealt = traded & ~bars.barred & ~carried
    if carried.any():
        traded &= ~_surely_suspended(bars, carried)
    adjusted = carry_forward(bars.adj_close)
    unconfirmed = np.zeros(adjusted.shape, bool)
    revaluations = []
    floors = jump_floors(bars.symbols)
    for stock, rows in _jumps(adjusted, floors).items():
        follower = _JumpFollower(bars, stock, floors.item(stock), dealt[:, stock], unconfirmed[:, stock])
        revaluations += follower.follow(rows, adjusted[:, stock])
    _doubt_lone_closes(bars, floors, unconfirmed)
    revaluations += _delistings(bars)
    revaluations.sort()

    doubted = np.flatnonzero(unconfirmed.any(0))
    adjusted[:, doubted] = carry_forward(np.where(unconfirmed[:, doubted], np.nan, bars.adj_close[:, doubted]))
    revalue(adjusted, revaluations, bars.close, unconfirmed)
    for values in (traded, dealt, unconfirmed, adjusted):
        values.flags.writeable = False
    return Screened(traded, dealt, unconfirmed, adjusted, revaluations)


def carry_forward(values: Floats) -> Floats:
    """A copy in which each NaN is replaced by the last number above it in its column."""
    carried, missing = np.array(values, np.float64, order="C"), np.isnan(values)
    for row in (np.flatnonzero(missing[1:].any(1)) + 1).tolist():
        np.copyto(carried[row], carried[row - 1], where=missing[row])
    return carried


def jump_floors(symbols: pd.Index) -> Floats:
    """For each stock, the lowest believable close as a share of the one before. The highest is `JUMP`."""
    return np.where(symbols.astype(str).str.fullmatch(r"\d{6}\.S[HZ]"), A_SHARE_FALL, 1 / JUMP)


def is_jump(move: Floats, floors: Floats) -> Flags:
    """True where a price over an earlier one is beyond the bounds. An unknown move is no jump."""
    return (move > JUMP) | (move < floors)


def is_slip(move: float) -> bool:
    """Whether a price over an earlier one is more likely a slip of units than a move."""
    return move > _SLIP_UP or move < _SLIP_DOWN


def revalue(prices: Floats, revaluations: list[Revaluation], close: Floats, unconfirmed: Flags) -> None:
    """Apply each revaluation to `prices`, in place."""
    for row, stock, multiple, _ in revaluations:
        is_good = ~np.isnan(close[row:, stock]) & ~unconfirmed[row:, stock]
        stop = row + int(is_good.argmax()) if is_good.any() else len(prices)
        prices[row:stop, stock] *= multiple


def _carried_forward(bars: Bars) -> Flags:
    """True where a bar repeats the close before it, with no sign that anything was traded."""
    carried = np.zeros(bars.close.shape, bool)
    before, stock = np.divmod(np.flatnonzero(bars.close[1:] == bars.close[:-1]), len(bars.symbols))
    row = before + 1
    is_flat, is_copy = np.ones(len(row), bool), np.ones(len(row), bool)
    for prices in (bars.open, bars.high, bars.low):
        price = prices[row, stock]
        is_flat &= ~(price > 0) | (price == bars.close[row, stock])
        is_copy &= ~(price > 0) | (price == prices[before, stock])
    volume = bars.volume[row, stock]
    # Volume is a sign of trading unless it was copied too. A column that is the same for all stocks cannot show that.
    volume_is_copy = (volume > 0) & (volume == bars.volume[before, stock])
    is_frozen = _ends_a_run((is_flat | is_copy) & volume_is_copy, row, stock)
    if is_frozen.any():  # it shows a suspension only beside stocks that move
        is_frozen &= np.count_nonzero(np.abs(np.diff(bars.close, axis=0)) > 0, axis=1)[before] > 0
    rows, among_rows = np.unique(row[volume_is_copy], return_inverse=True)
    volume_is_copy[volume_is_copy] = _has_three_values(bars.volume[rows])[among_rows]
    carried[row, stock] = (is_flat | is_copy) & (~(volume > 0) | volume_is_copy | is_frozen)
    return carried


def _ends_a_run(repeats: Flags, row: Integers, stock: Integers) -> Flags:
    """For each of these cells, whether it is the last of `STALE_SESSIONS` equal bars."""
    cells = np.flatnonzero(repeats)
    cells = cells[np.lexsort((row[cells], stock[cells]))]
    back = STALE_SESSIONS - 2  # the first of the equal bars is no repeat
    last, first = cells[back:], cells[:-back]
    ends = np.zeros(len(repeats), bool)
    ends[last] = (stock[last] == stock[first]) & (row[last] - row[first] == back)
    return ends


def _surely_suspended(bars: Bars, carried: Flags) -> Flags:
    """A close alone often repeats by chance, so without a range or a volume beside it, only a third repeat is sure."""
    is_sure = carried & ((bars.high > 0) | (bars.volume > 0))
    is_sure[2:] |= carried[2:] & carried[1:-1] & carried[:-2]
    return is_sure


def _has_three_values(table: Floats) -> Flags:
    """For each row, whether it has at least three different positive numbers."""
    positive = table > 0
    least = table.min(1, keepdims=True, initial=np.inf, where=positive)
    most = table.max(1, keepdims=True, initial=0, where=positive)
    return np.asarray(((table > least) & (table < most)).any(1))


def _jumps(prices: Floats, floors: Floats) -> dict[int, list[int]]:
    """For each stock that has any, the rows on which its price jumps from the row before."""
    found: dict[int, list[int]] = {}
    for cell in np.flatnonzero(is_jump(prices[1:] / prices[:-1], floors)).tolist():
        before, stock = divmod(cell, len(floors))
        found.setdefault(stock, []).append(before + 1)
    return found


@dataclass
class _JumpFollower:
    """Goes through one stock's bars from each of its jumps to its next good bar, and marks those in between."""

    bars: Bars
    stock: int
    floor: float
    dealt: Flags
    unconfirmed: Flags

    def follow(self, jumps: list[int], printed: Floats) -> list[Revaluation]:
        """`printed` has the stock's total-return closes, carried forward. Returns the jumps that stood."""
        standing: list[Revaluation] = []
        good_row = 0
        for row in jumps:
            if row > good_row:
                good_row = self._until_good(row, printed.item(row - 1), standing)
        return standing

    def _until_good(self, first: int, good: float, standing: list[Revaluation]) -> int:
        closes = self.bars.adj_close[:, self.stock]
        doubted, doubted_row = closes.item(first), first
        self.unconfirmed[first] = True
        for row in range(first + 1, len(closes)):
            close = closes.item(row)
            is_too_soon = is_slip(close / good) and row < first + SESSIONS_TO_STAND
            confirms = self.dealt[row] and not is_too_soon and self._agrees(close, doubted, good)
            if confirms or self._side(close / good) == 0:
                return row
            self.unconfirmed[row] = close > 0
            if self.dealt[row]:
                doubted, doubted_row = close, row
            elif self._stands(doubted_row, row, doubted / good):
                standing.append(Revaluation(row, self.stock, doubted / good, is_delisting=False))
                good = doubted
        return len(closes)

    def _agrees(self, close: float, doubted: float, good: float) -> bool:
        is_near = 1 / _WILDEST_MOVE < close / doubted < _WILDEST_MOVE
        return is_near and self._side(close / good) == self._side(doubted / good)

    def _stands(self, doubted_row: int, row: int, move: float) -> bool:
        """A stock's last bar has no later one to confirm it. It counts all the same, unless it is an absurd rise."""
        delisting = self.bars.delisting_return
        if delisting is not None and not np.isnan(delisting[doubted_row, self.stock]):
            return row == doubted_row + 1
        return row == doubted_row + SESSIONS_TO_STAND and move < _WILDEST_MOVE

    def _side(self, move: float) -> int | None:
        """1 above the bounds, -1 below them, 0 within them, and None for an unknown move."""
        if np.isnan(move):
            return None
        return int(move > JUMP) - int(move < self.floor)


def _doubt_lone_closes(bars: Bars, floors: Floats, unconfirmed: Flags) -> None:
    """A close that jumps without its adjusted close reads as a split. Doubt it where the data says there was none."""
    for stock, rows in _jumps(bars.close, floors).items():
        for row in rows:
            if bars.split is not None:
                is_denied = bars.split[row, stock] == 1 and (bars.dividend is None or not bars.dividend[row, stock])
            else:
                is_denied = _open_denies_split(bars, row, stock, floors.item(stock))
            unconfirmed[row, stock] |= is_denied and not unconfirmed[row - 1, stock]


def _open_denies_split(bars: Bars, row: int, stock: int, floor: float) -> bool:
    """A split shows in the open too, though a small one may leave it within the jump bounds."""
    factor_before, factor = bars.adj_close[row - 1 : row + 1, stock] / bars.close[row - 1 : row + 1, stock]
    opening_move = bars.open.item(row, stock) / bars.close.item(row - 1, stock)
    return floor <= opening_move <= JUMP and not shows_split(opening_move, factor / factor_before)


def _delistings(bars: Bars) -> list[Revaluation]:
    """A delisting return counts on the session after its stock's last bar."""
    if bars.delisting_return is None:
        return []
    returns = bars.delisting_return[:-1]
    rows, stocks = np.nonzero(~np.isnan(returns) & np.isnan(bars.close[1:]))
    return [
        Revaluation(row + 1, stock, max(1 + returns.item(row, stock), 0.0), is_delisting=True)
        for row, stock in zip(rows.tolist(), stocks.tolist(), strict=True)
    ]

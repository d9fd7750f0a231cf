"""The prices at which stocks are valued and can be traded. Every account and the index read them from here."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from ...support.arrays import Flags, Floats, Integers
from .corporate_actions import CorporateActions, find_actions
from .screening import A_SHARE_FALL, Bars, Screened, is_jump, jump_floors, revalue

Fill = Literal["open", "close"]

LONGEST_SUSPENSION = 750  # sessions; a symbol that comes back after longer is taken for another company
_SMALLEST_LIMIT_DOWN = 0.955


class LateMove(NamedTuple):
    """A change in the value of a stock that could not be traded when it should have been."""

    row: int
    multiple: float
    is_last: bool  # the stock can be traded at this value, or is gone for good


class Quotes:
    """Arrays are (sessions, stocks), and a row depends on no later one."""

    def __init__(self, bars: Bars, screened: Screened) -> None:
        self._bars, self._screened = bars, screened
        self._floors = jump_floors(bars.symbols)
        self._fill_prices: dict[tuple[int, Fill], Floats] = {}
        self.dealt = screened.dealt
        self.adjusted = screened.adjusted
        self.price = _last_good_closes(bars, screened)

    @cached_property
    def factor(self) -> Floats:
        """``adjusted / price``; 1 for a stock that has become worthless."""
        if self.delisted is None:
            return self.adjusted / self.price
        return np.divide(self.adjusted, self.price, out=np.ones(self.price.shape), where=self.price != 0)

    @cached_property
    def first_rows(self) -> Integers:
        """By stock, the row of its first bar; the number of sessions if it has none."""
        has_bar = ~np.isnan(self._bars.close)
        return np.where(has_bar.any(0), has_bar.argmax(0), len(has_bar))

    @cached_property
    def idle(self) -> np.ndarray[tuple[int, ...], np.dtype[np.int32]]:
        """How many sessions in a row have passed without a trade."""
        silent = ~self.dealt
        idle = silent.astype(np.int32)
        for row in (np.flatnonzero((silent[1:] & silent[:-1]).any(1)) + 1).tolist():
            np.add(idle[row - 1], 1, out=idle[row], where=silent[row])
        return idle

    @cached_property
    def delisted(self) -> Flags | None:
        """True from the session on which a delisting return counts. None if the data has no such return."""
        delistings = [each for each in self._screened.revaluations if each.is_delisting]
        if not delistings:
            return None
        marks = np.ones(self.price.shape)
        revalue(marks, [each._replace(multiple=0) for each in delistings], self._bars.close, self._screened.unconfirmed)
        return np.asarray(marks == 0)

    @cached_property
    def actions(self) -> CorporateActions:
        return self.actions_after(0, np.full(len(self._floors), np.nan))

    def actions_after(self, row: int, factors: Floats) -> CorporateActions:
        """The later actions, for an account that has booked those that led to `factors` (NaN where it has none)."""
        first_known = np.clip(self.first_rows, row, len(self.price) - 1)
        factors = np.where(np.isnan(factors), self.factor[first_known, np.arange(len(factors))], factors)
        return find_actions(self._bars, self.price, self.factor, row, factors)

    def fill_prices(self, row: int, fill: Fill) -> Floats:
        """Every stock's price for an order at the session's open or close. NaN where there is none to be had."""
        if (row, fill) not in self._fill_prices:
            self._fill_prices[row, fill] = self._opens(row) if fill == "open" else self._closes(row)
        return self._fill_prices[row, fill]

    def fill_table(self, rows: Integers, fill: Fill) -> Floats:
        """(rows, stocks): the `fill_prices` of many sessions, which is quicker than asking for each."""
        table = self._opens(rows) if fill == "open" else self._closes(rows)
        self._fill_prices.update({(row, fill): prices for row, prices in zip(rows.tolist(), table, strict=True)})
        return table

    def is_believable(self, row: int, stock: int, price: float) -> bool:
        """Whether a price of the session, such as its low, is within the jump bounds."""
        return bool(price > 0 and not is_jump(price / self._anchors(row), self._floors)[stock])

    def late_moves(self, row: int, stock: int, fill: Fill) -> Iterator[LateMove]:
        """How a stock's value changes after the close of `row`, until it can be traded."""
        if self._is_delisted(row, stock):
            return
        for later in self._sessions_with_news(row, stock):
            before, price = self.adjusted.item(later - 1, stock), self.fill_prices(later, fill).item(stock)
            if price > 0 and not self._is_locked_down(later, stock):
                yield LateMove(later, price * self.factor.item(later, stock) / before, is_last=True)
                return
            is_gone = self._is_delisted(later, stock)
            yield LateMove(later, self.adjusted.item(later, stock) / before, is_last=is_gone)
            if is_gone:
                return

    def _is_delisted(self, row: int, stock: int) -> bool:
        return self.delisted is not None and bool(self.delisted[row, stock])

    def _sessions_with_news(self, row: int, stock: int) -> Iterator[int]:
        """The sessions after `row` on which the stock trades or its value changes."""
        stop = min(row + 1 + LONGEST_SUSPENSION - self.idle.item(row, stock), len(self.price))
        if row + 1 < stop and self.dealt[row + 1, stock]:  # as it mostly does, which spares the search
            row += 1
            yield row
        stop = max(stop, row + 1)
        has_news = self.dealt[row + 1 : stop, stock] | (np.abs(np.diff(self.adjusted[row:stop, stock])) > 0)
        for after in has_news.nonzero()[0]:
            yield row + 1 + int(after)

    def _closes(self, rows: int | Integers) -> Floats:
        return np.where(self.dealt[rows] & ~self._screened.unconfirmed[rows], self._bars.close[rows], np.nan)

    def _opens(self, rows: int | Integers) -> Floats:
        """An open that is missing or cannot be believed gives way to the close."""
        opens = self._bars.open[rows]
        is_good = self.dealt[rows] & (opens > 0) & ~is_jump(opens / self._anchors(rows), self._floors)
        return np.where(is_good, opens, self._closes(rows))

    def _anchors(self, rows: int | Integers) -> Floats:
        """What a session's other prices must be near: the last good close, or its own if that confirms a jump."""
        adjusted_before = self.adjusted[np.maximum(rows - 1, 0)]
        before = np.where(adjusted_before > 0, adjusted_before / self.factor[rows], np.nan)  # in that day's shares
        return np.where(is_jump(self.price[rows] / before, self._floors), self.price[rows], before)

    def _is_locked_down(self, row: int, stock: int) -> bool:
        """An A-share that reopens far lower sits at its lower limit for days, and nobody can sell it there."""
        fall = self.adjusted.item(row, stock) / self.adjusted.item(row - 1, stock)
        if self._floors[stock] != A_SHARE_FALL or not A_SHARE_FALL < fall < _SMALLEST_LIMIT_DOWN:
            return False
        bars = self._bars
        prices = [values.item(row, stock) for values in (bars.open, bars.high, bars.low, bars.close)]
        return len({price for price in prices if price > 0}) == 1


def _last_good_closes(bars: Bars, screened: Screened) -> Floats:
    """Where there is no good bar, the price of the session before, less any listed split or dividend."""
    price, stale = np.array(bars.close, np.float64, order="C"), np.isnan(bars.close) | screened.unconfirmed
    for row in (np.flatnonzero(stale[1:].any(1)) + 1).tolist():
        before = price[row - 1]
        if bars.split is not None:
            before = before / bars.split[row]
        if bars.dividend is not None:
            before = before - bars.dividend[row]
        np.copyto(price[row], before, where=stale[row])
    revalue(price, screened.revaluations, bars.close, screened.unconfirmed)
    price.flags.writeable = False
    return price

"""The splits and dividends of every stock, from its tables or from the steps in ``adj_close / close``.

That quotient is a stock's factor. Rounded prices make it wobble, so it is compared with its level at the last action
and not with the day before. A dividend too small to tell from rounding at once is then found a little later, and
none is lost.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...support.arrays import Flags, Floats, Integers
from .screening import Bars
from .splits import split_within

# The factor wobbles by this share, and by this much of a price, even where prices are given to many places.
_NOISE = 1e-4
_SINGLE_PRECISION = 1e-7


class CorporateAction(NamedTuple):
    """What happens to a stock before the open of the session `row`. `row` and `stock` are positions in the panel."""

    row: int
    stock: int
    ratio: float  # new shares for each old one
    dividend: float  # cash for each new share; negative where the prices take one back


@dataclass(frozen=True, eq=False)
class CorporateActions:
    """In order of session, with an entry in each array for each action."""

    row: Integers
    stock: Integers
    ratio: Floats
    dividend: Floats
    factor: Floats  # the stock's factor once the action is booked
    first_factors: Floats  # by stock: its factor before any of these actions
    starts: list[int]  # the actions of session `row` are at ``starts[row]:starts[row + 1]``

    def between(self, first: int, last: int, wanted: Flags) -> list[CorporateAction]:
        """The actions of the `wanted` stocks from row `first` to row `last`."""
        begin = self.starts[first]
        found = wanted[self.stock[begin : self.starts[last + 1]]].nonzero()[0]
        if not len(found):
            return []
        columns = (self.row, self.stock, self.ratio, self.dividend)
        return list(map(CorporateAction, *(column[begin:][found].tolist() for column in columns), strict=True))

    def on(self, row: int) -> tuple[Floats, Floats]:
        """Every stock's ratio and dividend on one session."""
        today = slice(self.starts[row], self.starts[row + 1])
        ratios, dividends = np.ones(len(self.first_factors)), np.zeros(len(self.first_factors))
        ratios[self.stock[today]] = self.ratio[today]
        dividends[self.stock[today]] = self.dividend[today]
        return ratios, dividends

    def factors_at(self, row: int) -> Floats:
        """Every stock's factor as far as the actions up to `row` account for it."""
        factors, booked = self.first_factors.copy(), slice(self.starts[row + 1])
        factors[self.stock[booked]] = self.factor[booked]
        return factors


def find_actions(bars: Bars, price: Floats, factor: Floats, after: int, first_factors: Floats) -> CorporateActions:
    """The actions on the sessions after the row `after`, when each stock's factor stood at `first_factors`.

    `price` and `factor` are (sessions, stocks), and hold the last good values on a session without a good bar.
    """
    change = factor[after + 1 :] / factor[after:-1]
    may_be_action = (change > 1 + _NOISE) | (change < 1 - _NOISE)
    for table, usual in ((bars.split, 1), (bars.dividend, 0)):
        if table is not None:
            may_be_action |= (table[after + 1 :] != usual) & (price[after:-1] > 0)
    row, stock = np.divmod(np.flatnonzero(may_be_action), len(first_factors))
    row += after + 1

    listed_ratio = np.ones(len(row)) if bars.split is None else bars.split[row, stock]
    listed_dividend = np.zeros(len(row)) if bars.dividend is None else bars.dividend[row, stock]
    is_listed = (listed_ratio != 1) | (listed_dividend != 0)
    closes = price[[row - 1, row], stock]
    wobble = factor_wobble(closes, closes * factor[[row - 1, row], stock])
    step, tolerance = _steps(stock, factor[row, stock], wobble, is_listed, first_factors)

    # With only one of the two tables, the factor may show more than was listed: a dividend beside a split.
    ex_rights = closes[0] / listed_ratio - listed_dividend
    unlisted = step * ex_rights / closes[0]
    has_both_tables = bars.split is not None and bars.dividend is not None
    unlisted[is_listed & (has_both_tables | ~(unlisted > 1 + tolerance))] = 1
    ratio, dividend = read_step(unlisted, ex_rights, tolerance)
    ratio, dividend = listed_ratio * ratio, listed_dividend / ratio + dividend

    real = np.flatnonzero(is_listed | (step != 1))
    row, stock = row[real], stock[real]
    starts = row.searchsorted(np.arange(len(price) + 1)).tolist()
    return CorporateActions(row, stock, ratio[real], dividend[real], factor[row, stock], first_factors, starts)


def read_step(step: Floats, price: Floats, tolerance: Floats) -> tuple[Floats, Floats]:
    """The ratio and dividend that divide a share's `price` by `step`, which is uncertain by the share `tolerance`."""
    ratio = split_within(step, tolerance)
    is_split_alone = (ratio != 1) & (np.abs(step / ratio - 1) <= tolerance)
    return ratio, np.where(is_split_alone, 0.0, price / ratio - price / step)


def factor_wobble(close: Floats, adjusted: Floats) -> Floats:
    """The share by which rounding may have moved each ``adjusted / close``. A column holds one stock's prices."""
    return _NOISE / 2 * (1 + 1 / close) + last_place(adjusted) / 2 * (1 / adjusted + 1 / close)


def last_place(prices: Floats) -> Floats:
    """For each column, 0.01 or 0.001 if all its prices were rounded to that, else 0."""
    place = np.zeros(prices.shape[1:])
    for decimals in (3, 2):
        is_rounded = np.abs(prices.round(decimals) - prices) < _SINGLE_PRECISION * prices
        place = np.where(is_rounded.all(0), 10.0**-decimals, place)
    return place


def _steps(
    stock: Integers, factor: Floats, wobble: Floats, is_listed: Flags, first_factors: Floats
) -> tuple[Floats, Floats]:
    """How far each factor is from its stock's last booked one (1 if rounding explains it), and how uncertain that is.

    The entries are in order of session. `wobble` has a row for the session before each and one for its own.
    """
    step, tolerance = np.ones(len(stock)), np.zeros(len(stock))
    by_stock, counts = np.argsort(stock, kind="stable"), np.bincount(stock, minlength=len(first_factors))
    begins = counts.cumsum() - counts
    booked, booked_wobble = first_factors.copy(), np.zeros(len(counts))
    booked_wobble[counts > 0] = wobble[0, by_stock[begins[counts > 0]]]
    # Each entry depends on its stock's earlier ones, so take every stock's first, then every stock's second.
    for turn in range(counts.max(initial=0)):
        stocks = np.flatnonzero(counts > turn)
        at = by_stock[begins[stocks] + turn]
        tolerance[at] = booked_wobble[stocks] + wobble[1, at]
        real = is_listed[at] | (np.abs(np.log(factor[at] / booked[stocks])) > tolerance[at])
        stocks, at = stocks[real], at[real]
        step[at] = factor[at] / booked[stocks]
        booked[stocks], booked_wobble[stocks] = factor[at], wobble[1, at]
    return step, tolerance

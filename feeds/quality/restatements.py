"""Has a vendor restated a stock's past closes, or only corrected one?

Many vendors fold each split and dividend into all earlier closes, so an account that recorded those closes never sees
the ex-date as such. A restatement rescales the whole run of recorded closes, and a correction changes few of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from ...support.arrays import Flags, Floats
from .corporate_actions import factor_wobble, last_place
from .splits import split_ratio

CLOSES_TO_KEEP = 20
_SAME = 2e-5  # adjusted closes differ by less than this share from one download to the next
_LEAST_TOLERANCE = 1e-4
_FEWEST_CHANGES = 3
_SPLIT_TOLERANCE = 1e-3


@dataclass(frozen=True)
class PastClose:
    """A close as the account saw it."""

    day: date
    close: float
    adj_close: float | None = None  # None in an account from before these were kept
    bought: float = 0.0  # the shares bought that day, less those sold


@dataclass(frozen=True)
class Restatement:
    """The corporate actions that the prices now show before an account's last close, and that it has not booked."""

    step: float = 1.0  # what they divide the price by
    tolerance: float = 0.0  # the share by which `step` is uncertain
    since: date | None = None  # the ex-date, if it came before the vendor allowed for it
    factor: float = np.nan  # the factor that the account has then booked, on today's scale; NaN if it cannot be told


def find_restatement(recorded: Sequence[PastClose], now: Floats, booked_factor: float, factor: float) -> Restatement:
    """Compare one stock's recorded closes with what the prices say today.

    `now` has a row for each recorded close: today's close and adjusted close of that day, or NaN. `booked_factor` is
    the ``adj_close / close`` that the account had booked at its last close, and `factor` is today's for that close.
    """
    then = np.array([(past.close, past.adj_close) for past in recorded], np.float64).reshape(-1, 2)
    both = np.flatnonzero(~np.isnan(then + now).any(1))
    if len(both) < 2:
        return Restatement()
    then, now = then[both], now[both]
    slack = _LEAST_TOLERANCE + _rounding(then) + _rounding(now)
    ratios = then / now
    agrees = _agreeing(ratios[:, 1], slack)
    if not agrees.any():
        return Restatement()

    scale = _scale(then[agrees, 1], now[agrees, 1])
    factor_moved = abs(factor / booked_factor - 1) > _SAME
    step, tolerance = scale * factor / booked_factor, float(slack.mean())
    if factor_moved:
        tolerance = float(sum(factor_wobble(*prices.T[:, :, None]).max() for prices in (then, now)))
    if abs(np.log(step)) <= (tolerance if factor_moved else _SAME):
        return Restatement(factor=factor / step)

    # The vendor was late if the newest closes stand apart: they were recorded after the ex-date.
    is_apart = ~agrees | ~_agreeing(ratios[:, 0], slack)
    if not factor_moved:
        is_apart &= np.abs(ratios[:, 1] - 1) <= _SAME
    late = int(np.cumprod(is_apart[::-1]).sum())
    return Restatement(step, tolerance, recorded[both[-late]].day if late else None, factor)


def restatement_of_last_close(last: float, earlier: float | None) -> Restatement:
    """For an account that kept no run of closes. `last` is its last close over today's figure for that day.

    `earlier` is the same for an earlier close, if one is known: a correction leaves that alone. Without one, only the
    ratio of a split counts.
    """
    if earlier is None:
        ratio = float(split_ratio(last, _SPLIT_TOLERANCE, (1, 2, 4, 3)))
        return Restatement() if np.isnan(ratio) else Restatement(ratio, _SPLIT_TOLERANCE)
    if min(abs(last - 1), abs(earlier - 1)) > _SAME:
        return Restatement(last, _SPLIT_TOLERANCE)
    return Restatement()


def _rounding(prices: Floats) -> Floats:
    """For each row of closes and adjusted closes, the share by which rounding may have moved them."""
    return np.asarray((last_place(prices) / 2 / prices).max(1))


def _agreeing(ratios: Floats, slack: Floats) -> Flags:
    """The ratios that equal the middle one. None do unless they are most of all, and most of the oldest three."""
    middle = np.argsort(ratios)[len(ratios) // 2]
    agrees = np.abs(ratios / ratios[middle] - 1) <= slack + slack[middle]
    return np.asarray(agrees & (agrees.mean() > 0.5) & (agrees[:3].mean() > 0.5))


def _scale(then: Floats, now: Floats) -> float:
    """The common ratio of closes that agree on one. A small one shows in rounded prices as a tick here and there."""
    changes = then / now - 1
    most_one_way = max(np.count_nonzero(changes > _SAME), np.count_nonzero(changes < -_SAME))
    return float(then.sum() / now.sum()) if most_one_way >= min(_FEWEST_CHANGES, len(then)) else 1.0

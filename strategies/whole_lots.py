"""The whole lots that come closest to a target, for an account in which a lot is a large part of a position.

The distance to the target is the sum of the squared differences in money, with the cash as one more position.
The search first moves every stock's target by one common amount, which spreads what the dear stocks cannot use over
the others. It then tries exchanges between two stocks, for as long as one brings the account closer. With only
a few picks, where two at a time is not enough, it also tries every combination of nearby sizes.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..support.arrays import Floats, Integers
from .engine.rules import Lots

# A kept position changes only when it is 3/4 of a lot from its target, not 1/2, so small moves cause no trades.
RELUCTANCE = 0.5

_CLOSE_ENOUGH = 0.001  # of the budget: exchanges cannot gain much once the cash is this near its aim
_MOST_EXCHANGES = 40
_LEAST_GAIN = 0.002  # of the squared distance: an exchange that gains less is the last
_FEW_PICKS = 8
_MOST_COMBINATIONS = 4000
_MOST_LOTS_AWAY = 6
_EXCHANGED_STOCKS = 32
_RISING = np.geomspace(1e-5, 1, 16)
_COARSE_SHIFTS = np.concatenate([-_RISING[::-1], [0], _RISING])  # as shares of the budget
_FINE_STEPS = np.linspace(0, 1, 17)


@dataclass(frozen=True, eq=False)
class Side:
    """The long picks of an account, or its short picks with the signs turned. Arrays have an entry for each pick.

    The methods take sizes in shares, with the picks along the last axis and any alternatives along the others.
    """

    target: Floats  # in money
    cap: Floats  # the most money in each stock
    held: Floats  # in shares; negative where the account is on the other side now
    prices: Floats
    lots: Lots
    aim: float  # the money to invest in all
    least: float  # investing less would leave too much idle, which is worse than any distance
    budget: float  # never exceeded

    def take(self, picks: Integers) -> Side:
        arrays = {name: getattr(self, name)[picks] for name in ("target", "cap", "held", "prices", "lots")}
        return replace(self, **arrays)

    def around(self, shares: Floats) -> tuple[Floats, Floats]:
        """The nearest sizes below and above `shares` that one order can reach, within the cap."""
        most = self.cap / self.prices
        change = np.clip(shares, 0, most) - self.held
        smaller = self.lots.floor(np.abs(change))
        larger = np.maximum(smaller + self.lots.step, self.lots.least)
        below = np.maximum(self.held + np.where(change < 0, -larger, smaller), 0)  # an odd lot may be sold whole
        above = self.held + np.where(change < 0, -smaller, larger)
        return below, np.where(above > most + 1e-7, below, above)

    def one_less(self, sizes: Floats) -> Floats:
        return self.around(sizes - 0.5)[0]

    def one_more(self, sizes: Floats) -> Floats:
        return self.around(sizes + 0.5)[1]

    def to_go_with(self, elsewhere: Floats) -> Floats:
        """The two best sizes of each stock, along a new first axis, if this much is invested in the others."""
        ideal = np.clip((self.target + self.aim - elsewhere) / 2, self.least - elsewhere, self.budget - elsewhere)
        return np.stack(self.around(ideal / self.prices))

    def distances(self, sizes: Floats, shift: Floats | float = 0.0) -> Floats:
        """Each stock's squared distance from its target plus `shift`, and a charge for changing a kept position."""
        charge = RELUCTANCE * self.lots.least * self.prices**2 * (self.held > 0)
        return (sizes * self.prices - self.target - shift) ** 2 + charge * np.abs(sizes - self.held)

    def nearest(self, shift: Floats) -> Floats:
        """The best size of each stock alone, if its target were `shift` higher."""
        below, above = self.around((self.target + shift) / self.prices)
        return np.where(self.distances(above, shift) < self.distances(below, shift), above, below)

    def cash_distance(self, invested: Floats) -> Floats:
        too_idle = np.maximum(self.least - invested, 0) * self.budget * 1e4
        return np.where(invested > self.budget * (1 + 1e-12), np.inf, (invested - self.aim) ** 2 + too_idle)

    def total_distance(self, sizes: Floats) -> Floats:
        return np.asarray(self.distances(sizes).sum(-1) + self.cash_distance(sizes @ self.prices))


def choose_lots(side: Side) -> Floats:
    """The shares to hold of each pick."""
    if side.budget <= 0:
        return np.zeros(len(side.target))
    sizes, shift = _shift_together(side)
    if len(sizes) <= _FEW_PICKS:
        sizes = _best_nearby(side, sizes)
    elif abs(side.aim - sizes @ side.prices) <= _CLOSE_ENOUGH * side.budget:
        return sizes
    distance = side.total_distance(sizes)
    for _ in range(_MOST_EXCHANGES):
        sizes = _exchange(side, sizes, shift)
        before, distance = distance, side.total_distance(sizes)
        if distance >= before * (1 - _LEAST_GAIN):
            break
    return sizes


def _shift_together(side: Side) -> tuple[Floats, float]:
    """The best sizes that one common shift of the targets gives, and that shift."""
    shifts = _COARSE_SHIFTS * max(side.budget, side.target.max()) * 2
    invested = side.nearest(shifts[:, None]) @ side.prices
    # At the best shift, the cash is as far above its aim as each stock is above its target.
    enough = np.minimum(np.maximum(side.aim - shifts, side.least), side.budget)
    last = int(np.clip(np.count_nonzero(invested <= enough), 1, len(shifts) - 1))
    shifts = shifts[last - 1] + _FINE_STEPS * (shifts[last] - shifts[last - 1])
    sizes = side.nearest(shifts[:, None])
    best = np.argmin(side.total_distance(sizes))
    return sizes[best], float(shifts[best])


def _best_nearby(side: Side, sizes: Floats) -> Floats:
    """The best of all sizes within some lots of `sizes`. The stock with the cheapest lot takes any amount."""
    cheapest = np.argmin(side.lots.step * side.prices, keepdims=True)
    choices_each = _MOST_COMBINATIONS ** (1 / max(len(sizes) - 1, 1))
    ladder = [sizes]
    for _ in range(min(int(choices_each - 1) // 2, _MOST_LOTS_AWAY)):
        ladder = [side.one_less(ladder[0]), *ladder, side.one_more(ladder[-1])]
    choices = [np.unique(rungs) for rungs in np.transpose(ladder)]
    choices[cheapest.item()] = np.zeros(1)
    others = np.stack(np.meshgrid(*choices), axis=-1).reshape(-1, len(sizes))
    combinations = np.stack([others, others])
    combinations[..., cheapest] = side.take(cheapest).to_go_with((others @ side.prices)[:, None])
    tried = np.vstack([sizes, *combinations])
    return np.asarray(tried[np.argmin(side.total_distance(tried))])


def _exchange(side: Side, sizes: Floats, shift: float) -> Floats:
    """`sizes` after the best move, if any helps: a lot more or less of one stock, and any amount of another."""
    invested = sizes @ side.prices
    picks = _undecided(side, sizes, shift)
    side, now = side.take(picks), sizes[picks]
    distance = side.distances(now)

    # Rows: each stock in turn has a lot less, the same or a lot more. Columns: the second stock.
    first = np.stack([side.one_less(now), now, side.one_more(now)])
    first_change = (side.distances(first) - distance).reshape(-1, 1)
    elsewhere = invested + ((first - now) * side.prices).reshape(-1, 1) - now * side.prices
    second = side.to_go_with(elsewhere)
    after = first_change + side.distances(second) - distance + side.cash_distance(elsewhere + second * side.prices)
    after[:, np.tile(np.eye(len(picks), dtype=bool), (3, 1))] = np.inf  # a stock is not exchanged with itself

    rounding, row, column = np.unravel_index(np.argmin(after), after.shape)
    if after[rounding, row, column] < side.cash_distance(invested):
        sizes = sizes.copy()
        sizes[picks[row % len(picks)]] = first.flat[row]
        sizes[picks[column]] = second[rounding, row, column]
    return sizes


def _undecided(side: Side, sizes: Floats, shift: float) -> Integers:
    """The picks that lose least by rounding the other way, for each unit of money that this moves."""
    if len(sizes) <= _EXCHANGED_STOCKS:
        return np.arange(len(sizes))
    others = np.stack([side.one_less(sizes), side.one_more(sizes)])
    moved = np.abs(others - sizes) * side.prices
    loss = side.distances(others, shift) - side.distances(sizes, shift)
    loss_rate = np.divide(loss, moved, out=np.full(loss.shape, np.inf), where=moved > 0)
    return np.argsort(loss_rate.min(0), kind="stable")[:_EXCHANGED_STOCKS]

"""How much an account may spend, for every broker.

Sales go first and pay for the purchases. The proceeds of short sales are never spent, and covering a short is never
refused. Purchases that the cash cannot cover shrink in proportion, in whole lots.
"""

from collections.abc import Callable

import numpy as np

from ...support.arrays import Floats
from .rules import Lots, MarketRules

# The share of its value that an account keeps back, for fees and the gap to the next open, where the broker would
# refuse an order and not trim it.
CASH_RESERVE = 0.01


def trading_costs(rules: MarketRules, day: int) -> Callable[[Floats], Floats]:
    """A function from the worth of orders, negative for sales, to the fees and slippage of each on that day."""

    def costs(worth: Floats) -> Floats:
        amount = np.abs(worth)
        return rules.fees(day, amount, worth > 0) + amount * rules.slippage.on(day)

    return costs


def free_cash(cash: float, held: Floats, prices: Floats, pending: Floats | float = 0.0) -> float:
    """The cash once the `pending` share changes have filled at `prices`, less the value of the short positions.

    The arrays have an entry for each stock. A price may be NaN where nothing is held short or pending.
    """
    short = np.maximum(-(held + pending), 0)
    return cash - float(np.nansum((pending + short) * prices))


def within_cash(
    changes: Floats,
    held: Floats,
    prices: Floats,
    lots: Lots,
    cash: float,
    fees: Callable[[Floats], Floats] = np.zeros_like,
) -> Floats:
    """The part of each share change that the account can pay for. Sales are negative.

    `cash` is what is free before these changes: the account's cash, less the value of the short positions that it
    will have after them. `fees` gives each order's fees from its share change.
    """

    def outlay(shares: Floats) -> Floats:
        return np.where(shares == 0, 0.0, shares * prices + fees(shares))

    if outlay(changes).sum() <= cash:
        return changes
    sales_and_covers = np.minimum(changes, np.maximum(-held, 0))
    spent = outlay(sales_and_covers)
    budget = cash - float(spent.sum())
    allowed = sales_and_covers + trim(changes - sales_and_covers, lots, budget, outlay)
    if budget < 0:  # a sale that is worth less than its own fees must wait too
        allowed[(changes < 0) & (spent > 0)] = 0
    return allowed


def trim(size: Floats, lots: Lots, budget: float, cost: Callable[[Floats], Floats]) -> Floats:
    """Shrink orders in proportion, in whole lots, until their `cost` is within `budget`. Sizes are positive."""
    full = cost(size)
    if full.sum() <= budget:
        return size
    if budget <= 0:
        return np.zeros(len(size))
    # A minimum commission does not shrink with its order, so it comes off the budget first.
    fixed = cost(size * 1e-9).sum()
    share = size * (max(budget - fixed, 0) / full.sum())
    kept = lots.floor(share)
    # Rounding down leaves half a lot of each stock in cash: spend it on the orders that came closest to another.
    more = np.minimum(np.maximum(kept + lots.step, lots.least), size)
    spent = cost(kept)
    left = budget - float(spent.sum())
    extra = (cost(more) - spent).tolist()
    for order in np.argsort((more - share) / lots.step, kind="stable").tolist():
        if extra[order] <= left:
            kept[order] = more[order]
            left -= extra[order]
    return kept

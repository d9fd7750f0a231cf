"""What is left of an account's basket."""

import numpy as np

from ...support.arrays import Flags, Floats, Integers
from .fills import Fills, Reason
from .rules import Lots, whole_shares

_IS_TRIED_AGAIN = np.array([reason != Reason.BELOW_ONE_LOT for reason in Reason])
_WAITS_FOR_CASH = np.array([reason in (Reason.CASH, Reason.MARGIN_LIMIT) for reason in Reason])


class OpenOrders:
    """A share change for each stock, negative for a sale. A `waiting` order is tried only after a sale has filled."""

    def __init__(self, shares: Floats, waiting: Flags | None = None) -> None:
        self.shares = shares
        self.waiting = np.zeros(len(shares), bool) if waiting is None else waiting

    def __bool__(self) -> bool:
        return bool(np.count_nonzero(self.shares))

    def active(self) -> Integers:
        """The stocks whose orders are tried on every session."""
        active: Integers = ((self.shares != 0) & ~self.waiting).nonzero()[0]
        return active

    def keep_unfilled(self, fills: Fills, lots: Lots, held: Floats) -> None:
        """After a try, keep what can be tried again. `held` has every stock's position after the fills."""
        stocks = fills.stocks
        left = (fills.ordered - fills.filled) * _IS_TRIED_AGAIN[fills.reason]
        if np.count_nonzero(left):
            left = lots[stocks].order(left, held[stocks])
        self.shares[stocks] = left
        self.waiting[stocks] = _WAITS_FOR_CASH[fills.reason] & (left != 0)

    def take_off(self, stock: int, filled: float) -> None:
        """Allow for a fill that was made elsewhere. One that overshoots the order ends it."""
        order = self.shares.item(stock)
        self._set(stock, order - filled if order * (order - filled) > 0 else 0.0)

    def split(self, stock: int, ratio: float, held: float) -> None:
        """Count an order in new shares. A new position below one share is kept, so that its refusal is on record."""
        order = self.shares.item(stock) * ratio
        self._set(stock, whole_shares(order) or (0.0 if held else order))

    def drop_hopeless(self, held: Floats) -> None:
        """Drop the waiting orders once no sale is left to wait for."""
        if np.count_nonzero(self.waiting) and not (self.shares * held < 0)[~self.waiting].any():
            self.shares[self.waiting] = 0
            self.waiting[:] = False

    def close_out(self, stocks: Integers) -> None:
        """Drop the orders of stocks that were closed out. That brought cash, so the others wait no longer."""
        self.shares[stocks] = 0
        self.waiting[:] = False

    def _set(self, stock: int, order: float) -> None:
        self.shares[stock] = order
        self.waiting[stock] &= order != 0

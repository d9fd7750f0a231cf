"""The paper's accounting: fractions of shares, filled at the signal's close, that follow `adj_close` exactly."""

import numpy as np

from ...feeds.quality.corporate_actions import CorporateAction
from ...support.arrays import Floats
from .account import Account, Balances, Treatment
from .fills import Fills
from .journal import Action
from .open_orders import OpenOrders
from .stretch import Stretch
from .tape import Tape


class FrictionlessAccount(Account):
    """No costs, lots, limits or margin calls. A suspended stock is sold at its last price, and that is final."""

    def submit(self, changes: Floats) -> None:
        self._orders = OpenOrders(np.where(np.abs(changes) > 1e-12 * np.abs(self._shares), changes, 0))
        self._rebalanced = self._tape.days.item(self._row)

    def open_orders(self) -> Floats:
        return self._orders.shares.copy()

    def restate(self, action: CorporateAction, entitled: float, day: int, *, scales_order: bool) -> None:
        step = action.ratio * (1 + action.dividend / self._tape.price.item(self._row, action.stock))
        if entitled:
            self._book([Action(day, action.stock, "adjustment", entitled * (step - 1), 0.0)])
        self._orders.shares[action.stock] *= step  # or a sale would no longer be of the whole position
        self._revalue()

    def open(self) -> None:
        if self._orders:
            self._fill_at_last_close()
        self._begin_session()

    def _fill_at_last_close(self) -> None:
        row, stocks = self._row, self._orders.active()
        shares, prices = self._orders.shares[stocks], self._tape.price[row][stocks]
        self._post(row, Fills.in_full(stocks, self._shares[stocks], shares, prices, np.zeros(len(stocks))))
        self._orders.close_out(stocks)
        # The last good price stands in for an unconfirmed close, and must not let a book dodge a real crash.
        for at in self._tape.panel.unconfirmed[row][stocks].nonzero()[0].tolist():
            self._provisional.add(row, stocks.item(at), -shares.item(at) * prices.item(at))

    def _apply_corporate_actions(self, row: int) -> None:
        """They are all in the factor, which `_project` follows."""

    def _project(self, last: int) -> Stretch:
        first, held, factor = self._row + 1, self._shares.nonzero()[0], self._tape.quotes.factor
        shares = factor[first : last + 1].take(held, 1) * (self._shares[held] / factor[first - 1][held])
        entries = []
        for row, stock, _, _ in self._tape.actions.between(first, last, self._shares != 0):
            after = shares.item(row - first, held.searchsorted(stock))
            gained = after * (1 - factor.item(row - 1, stock) / factor.item(row, stock))
            entries.append(Action(self._tape.days.item(row), stock, "adjustment", gained, 0.0))
        return Stretch.of(self._tape, first, held, shares, np.full(len(shares), self._cash), entries)

    def _charge_borrowing(self, stretch: Stretch) -> None:
        """Borrowing is free."""

    @property
    def _maintenance_margin(self) -> float:
        return 0.0


def open_account(tape: Tape, row: int, balances: Balances, treat: Treatment) -> Account:
    """The kind of account that the tape's rules ask for."""
    return (FrictionlessAccount if tape.rules.frictionless else Account)(tape, row, balances, treat)

"""One account's books, kept in arrays.

A session goes: corporate actions, then orders at the open, then at the close borrowing, marks and close-outs.
Sessions on which no order can fill are marked a whole stretch at a time.
"""

import numpy as np

from ...support.arrays import Flags, Floats, Integers
from .fills import Fills, Funds, Orders, Reason, match
from .journal import CASH, Action, Journal
from .rules import whole_shares
from .tape import Tape

_DAYS_IN_A_LENDING_YEAR = 360
_IS_TRIED_AGAIN = np.array([reason != Reason.BELOW_ONE_LOT for reason in Reason])
_WAITS = np.array([reason in (Reason.CASH, Reason.MARGIN_LIMIT) for reason in Reason])


class Account:
    def __init__(self, tape: Tape, cash: float) -> None:
        self.tape, self.row = tape, -1
        self.cash = self.value = cash
        self.shares = np.zeros(len(tape.panel.symbols))
        self.orders = np.zeros(len(self.shares))  # what is left of the basket
        self.waiting = np.zeros(len(self.shares), bool)  # orders that wait for a sale to bring them cash
        self.rebalanced: int | None = None
        self.margin_called = False
        self.journal = Journal()
        self._traded = self._costs = 0.0

    def submit(self, changes: Floats) -> None:
        """Replace the open orders. A new position below one lot is kept, so that its refusal is on record."""
        whole = self.tape.lots.order(changes, self.shares)
        self._replace_orders(np.where((whole == 0) & (self.shares == 0), changes, whole))
        self.rebalanced, self.margin_called = int(self.tape.days[self.row]), False

    def open_orders(self) -> Floats:
        """What is left of the basket, in whole lots."""
        return self.tape.lots.order(self.orders, self.shares)

    def advance(self, last: int) -> None:
        """Run every session up to row `last`."""
        while self.row < last:
            self.open()
            self.close(last)

    def open(self) -> None:
        """Begin the next session: apply its corporate actions and try the open orders."""
        row = self.row + 1
        for _, stock, ratio, dividend in self._actions(row, row, np.logical_or(self.shares, self.orders)):
            self._book(self._adjust(row, stock, self.shares.item(stock), ratio, dividend))
            self._scale_order(stock, ratio)
        if not np.count_nonzero(self.orders):
            return
        waiting = self.waiting.nonzero()[0]
        if self._try(row, self._active()) and len(waiting):
            self._try(row, waiting)
        if np.count_nonzero(self.waiting) and not (self.orders * self.shares < 0)[~self.waiting].any():
            self.orders[self.waiting], self.waiting[:] = 0, False  # no sale is left to wait for

    def close(self, last: int) -> None:
        """End the session that `open` began, and as many after it, up to row `last`, as need no decision."""
        tape, first, held = self.tape, self.row + 1, self.shares.nonzero()[0]
        last = self._quiet_until(first, last, held)
        shares, cash, actions = self._project(first, last, held)
        figures = np.zeros((5, len(cash)))  # cash, long, short, traded, costs
        figures[0], figures[1:3] = cash, _long_and_short(shares * tape.price[first : last + 1].take(held, 1))
        cash, long, short, traded, costs = figures
        count, breached = len(cash), False
        if np.count_nonzero(short) or self.cash < 0:
            costs += self._borrowing(first, short)
            cash -= costs.cumsum()
            if breached := bool((breaches := self._breaches(cash + long - short, short)).any()):
                count = int(breaches.argmax()) + 1
            fees = zip(tape.days[first:].tolist(), costs.tolist(), strict=False)
            actions += [Action(day, CASH, "borrow", 0, -fee) for day, fee in fees if fee]
            actions.sort(key=lambda action: action.day)
        traded[0], costs[0], self._traded, self._costs = self._traded, costs[0] + self._costs, 0.0, 0.0
        self.row, self.cash, self.shares[held] = first + count - 1, cash.item(count - 1), shares[count - 1]
        today = tape.days.item(self.row)
        self.journal.actions += [action for action in actions if action.day <= today]
        self._record_silence(first + 1)
        if self.rebalanced == tape.days.item(first - 1):
            self.journal.add_holdings(tape.days.item(first), held, shares[0], tape.price[first][held], cash.item(0))
        self._settle(figures[:, count - 1], held, breached=breached)
        self.journal.closes.append((tape.days[first : first + count], figures[:, :count]))

    def execute(self, row: int, orders: Orders, *, forced: bool = False) -> Fills:
        """Fill what can be filled of `orders` on session `row`."""
        fills = match(self.tape, row, orders, self._funds(row, orders))
        if forced:
            fills.reason[fills.reason == Reason.FILLED] = Reason.MARGIN_CALL
        self.post(row, fills)
        return fills

    def restate(self, stock: int, ratio: float) -> None:
        """Count a position and its order in the units of a split that the last price already reflects."""
        if shares := self.shares[stock]:
            whole, day = whole_shares(shares * ratio), self.tape.days.item(self.row)
            fraction = round(shares * ratio - whole, 7) * self.tape.price[self.row, stock]
            self._book([Action(day, stock, "split", whole - shares, fraction)])
        self._scale_order(stock, ratio)

    def _scale_order(self, stock: int, ratio: float) -> None:
        order = self.orders[stock] * ratio
        self.orders[stock] = whole_shares(order) or (0 if self.shares[stock] else order)
        self.waiting[stock] &= self.orders[stock] != 0

    def post(self, row: int, fills: Fills) -> None:
        """Enter `fills` in the books, dated at session `row`."""
        amount, fees = fills.filled * fills.price, float(fills.fees.sum())
        self.shares[fills.stocks] += fills.filled
        self.cash -= float(amount.sum()) + fees
        self._traded += float(np.abs(amount).sum())
        self._costs += fees + fills.slippage
        self.journal.tries.append((np.full(len(amount), self.tape.days[row]), fills))

    def _replace_orders(self, orders: Floats) -> None:
        self.orders, self.waiting[:] = orders, False

    def _active(self) -> Integers:
        """The stocks whose orders are tried on every session."""
        active: Integers = ((self.orders != 0) & ~self.waiting).nonzero()[0]
        return active

    def _try(self, row: int, stocks: Integers) -> bool:
        """Try the open orders of `stocks`, and say whether that reduced any position."""
        held = self.shares[stocks]
        orders = Orders(stocks, self.orders[stocks], self.tape.opening(row, stocks), held)
        fills = self.execute(row, orders, forced=self.margin_called)
        left = (fills.ordered - fills.filled) * _IS_TRIED_AGAIN[fills.reason]
        if np.count_nonzero(left):
            left = self.tape.lots[stocks].order(left, self.shares[stocks])
        self.orders[stocks], self.waiting[stocks] = left, _WAITS[fills.reason] & (left != 0)
        return bool(np.count_nonzero(fills.filled * held < 0))

    def _funds(self, row: int, orders: Orders) -> Funds:
        if not np.count_nonzero(self.shares < 0) + np.count_nonzero(orders.shares + orders.held < 0):
            return Funds(self.cash, self.value, 0.0)
        held = np.flatnonzero(self.shares)
        opening = self.tape.opening(row, held)
        worth = self.shares[held] * np.where(np.isnan(opening), self.tape.price[row][held], opening)
        return Funds(self.cash, self.cash + float(worth.sum()), float(np.maximum(-worth, 0).sum()))

    def _actions(self, first: int, last: int, wanted: Flags) -> list[tuple[int, int, float, float]]:
        """Row, stock, ratio and dividend of the `wanted` stocks' corporate actions from row `first` to `last`."""
        actions = self.tape.actions
        begin = actions.starts[first]
        found = wanted[actions.stock[begin : actions.starts[last + 1]]].nonzero()[0]
        return [actions.listed[begin + at] for at in found.tolist()]

    def _adjust(self, row: int, stock: int, shares: float, ratio: float, dividend: float) -> list[Action]:
        """What a split and a dividend do to a position. The fraction of a share is paid at the ex-rights price."""
        day, scaled, actions = self.tape.days.item(row), shares * ratio, []
        if shares and ratio != 1:
            whole, kind = whole_shares(scaled), "split" if self.tape.has_tables else "adjustment"
            fraction = round(scaled - whole, 7) * (self.tape.price.item(row - 1, stock) / ratio - dividend)
            actions.append(Action(day, stock, kind, whole - shares, fraction))
        if shares and dividend:
            actions.append(Action(day, stock, "dividend", 0, scaled * dividend))
        return actions

    def _book(self, actions: list[Action]) -> None:
        for action in actions:
            self.cash += action.cash
            self.shares[action.stock] += action.shares
        self.journal.actions += actions

    def _quiet_until(self, first: int, last: int, held: Integers) -> int:
        """The last row up to `last` before an order can move, or the first on which a position is closed out."""
        if last > first and np.count_nonzero(self.orders):
            trading = self.tape.panel.traded[first + 1 : last + 1].take(self._active(), 1).nonzero()[0]
            last = first + trading.item(0) if len(trading) else last
            scaled = self._actions(first + 1, last, self.orders != 0)
            last = scaled[0][0] - 1 if scaled else last
        delisting = self.tape.delisted[first : last + 1].take(held, 1).nonzero()[0]
        return first + delisting.item(0) if len(delisting) else last

    def _project(self, first: int, last: int, held: Integers) -> tuple[Floats, Floats, list[Action]]:
        """Shares and cash at each close from row `first` to `last`, and the corporate actions that change them."""
        shares = np.empty((last - first + 1, len(held)))
        shares[:], paid, actions = self.shares[held], np.zeros(len(shares)), []
        for row, stock, ratio, dividend in self._actions(first + 1, last, self.shares != 0):
            position = shares[row - first :, held.searchsorted(stock)]
            for action in self._adjust(row, stock, position.item(0), ratio, dividend):
                position[:] = position.item(0) + action.shares
                paid[row - first] += action.cash
                actions.append(action)
        return shares, self.cash + paid.cumsum(), actions

    def _borrowing(self, first: int, short: Floats) -> Floats:
        """Each session's fee on the short value at its close, for the calendar days since the session before."""
        days, rate = self.tape.days[np.arange(first - 1, first + len(short))], self.tape.rules.borrow_rate
        return np.asarray(short * np.diff(days) * [rate.on(day) for day in days[1:].tolist()] / _DAYS_IN_A_LENDING_YEAR)

    def _breaches(self, value: Floats, short: Floats) -> Flags:
        return (value < short * self.tape.rules.maintenance_margin) | ((value <= 0) & (short > 0))

    def _record_silence(self, first: int) -> None:
        """Record a try at each open order on the sessions from row `first` on, when none of their stocks traded."""
        if first <= self.row and np.count_nonzero(self.orders) and len(stocks := self._active()):
            rows, stocks = np.arange(first, self.row + 1).repeat(len(stocks)), np.tile(stocks, self.row + 1 - first)
            none, reason = np.zeros(len(rows)), np.full(len(rows), Reason.NO_TRADING)
            fills = Fills(
                stocks, self.shares[stocks], self.orders[stocks], none, self.tape.price[rows, stocks], none, reason
            )
            self.journal.tries.append((self.tape.days[rows], fills))

    def _settle(self, figures: Floats, held: Integers, *, breached: bool) -> None:
        """At the last close: close out delisted stocks and act on a breach of margin, updating that day's `figures`."""
        cash, long, short = figures[:3].tolist()
        self.value = cash + long - short
        bust = breached and self.value <= 0
        gone = held if bust else self._delisted(held)
        if bust or len(gone):
            day, price = self.tape.days.item(self.row), self.tape.price[self.row]
            kind, shares = "bust" if bust else "delisted", self.shares
            self._book(
                [Action(day, stock, kind, -shares[stock], shares[stock] * price[stock]) for stock in gone.tolist()]
            )
            self.orders[gone], self.waiting[:] = 0, False
            if bust:  # a book loses its own money and no more
                self._book([Action(day, CASH, "write-off", 0, -self.cash)])
            figures[:3] = self.cash, *_long_and_short(self.shares[held] * price[held])
            self.value = max(self.value, 0.0)
        if breached:
            self._replace_orders(0.0 - self.shares)
            self.margin_called = not bust

    def _delisted(self, held: Integers) -> Integers:
        return held.compress(self.tape.delisted[self.row][held])


class FrictionlessAccount(Account):
    """The paper's accounting: fractions of shares, filled at the signal's close, that follow `adj_close` exactly."""

    def submit(self, changes: Floats) -> None:
        self.orders = np.where(np.abs(changes) > 1e-12 * np.abs(self.shares), changes, 0)
        self.rebalanced = self.tape.days.item(self.row)

    def open_orders(self) -> Floats:
        return self.orders

    def open(self) -> None:
        if len(stocks := np.flatnonzero(self.orders)):
            orders, price, none = self.orders[stocks], self.tape.price[self.row][stocks], np.zeros(len(stocks))
            self.post(self.row, Fills(stocks, self.shares[stocks], orders, orders, price, none, none.astype(np.int64)))
            self.orders[:] = 0

    def _quiet_until(self, first: int, last: int, held: Integers) -> int:
        return last

    def _project(self, first: int, last: int, held: Integers) -> tuple[Floats, Floats, list[Action]]:
        factor = self.tape.factor
        shares = factor[first : last + 1][:, held] * (self.shares[held] / factor[first - 1][held])
        actions = []
        for row, stock, ratio, _ in self._actions(first, last, self.shares != 0):
            after = shares.item(row - first, held.searchsorted(stock))
            actions.append(Action(self.tape.days.item(row), stock, "adjustment", after - after / ratio, 0.0))
        return shares, np.full(len(shares), self.cash), actions

    def _borrowing(self, first: int, short: Floats) -> Floats:
        return np.zeros(len(short))

    def _breaches(self, value: Floats, short: Floats) -> Flags:
        return (value <= 0) & (short > 0)

    def _delisted(self, held: Integers) -> Integers:
        return held[:0]


def _long_and_short(worth: Floats) -> tuple[Floats, Floats]:
    """The values of the long and of the short positions, which run along the last axis."""
    long = np.maximum(worth, 0)
    return long.sum(-1), (long - worth).sum(-1)


def open_account(tape: Tape, cash: float) -> Account:
    return (FrictionlessAccount if tape.rules.frictionless else Account)(tape, cash)

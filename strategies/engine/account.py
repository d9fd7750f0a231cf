"""One account's cash, shares and open orders. Nothing else writes to them.

A session goes: interest and corporate actions, then the orders, then at the close borrowing fees, values, close-outs
and the margin check. Sessions on which no order can fill are closed a whole stretch at a time.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ...feeds.quality.corporate_actions import CorporateAction
from ...support.arrays import Flags, Floats, Integers
from .fills import Fills, Funds, Orders, Reason, match
from .journal import CASH, Action, Closes, Journal
from .open_orders import OpenOrders
from .provisional import Provisional
from .stretch import Stretch, entries_for, long_and_short
from .tape import Tape

Treatment = Callable[[CorporateAction], CorporateAction]


@dataclass(frozen=True, eq=False)
class Balances:
    """All that an account carries from one close to the next. Arrays have an entry for each stock."""

    cash: float
    shares: Floats
    orders: Floats  # what is left of the basket; sales are negative
    waiting: Flags  # orders that wait for a sale to bring them cash
    provisional: dict[int, float] = field(default_factory=dict)  # see `Provisional`
    rebalanced: int | None = None  # the day of the last basket
    margin_called: bool = False

    @staticmethod
    def of_cash(cash: float, stocks: int) -> Balances:
        return Balances(cash, np.zeros(stocks), np.zeros(stocks), np.zeros(stocks, bool))


class Account:
    """An account that stands at the close `row` of `tape`. `treat` may change each corporate action as it is booked."""

    def __init__(self, tape: Tape, row: int, balances: Balances, treat: Treatment = lambda action: action) -> None:
        self.journal = Journal()
        self._treat = treat
        self._cash, self._shares = float(balances.cash), balances.shares.copy()
        self._orders = OpenOrders(balances.orders.copy(), balances.waiting.copy())
        self._rebalanced, self._margin_called = balances.rebalanced, balances.margin_called
        self._traded_today = self._costs_today = 0.0
        self._take_up(tape, row, balances.provisional)
        self._revalue()

    # What the account holds

    @property
    def tape(self) -> Tape:
        return self._tape

    @property
    def row(self) -> int:
        """The last session that has closed."""
        return self._row

    @property
    def cash(self) -> float:
        return self._cash

    @property
    def value(self) -> float:
        """At the last close."""
        return self._value

    @property
    def shares(self) -> Floats:
        """A copy of the position in each stock."""
        return self._shares.copy()

    @property
    def rebalanced(self) -> int | None:
        """The day on which the last basket was handed over."""
        return self._rebalanced

    def balances(self) -> Balances:
        orders, waiting = self._orders.shares.copy(), self._orders.waiting.copy()
        provisional = dict(self._provisional.amounts)
        return Balances(self._cash, self.shares, orders, waiting, provisional, self._rebalanced, self._margin_called)

    def open_orders(self) -> Floats:
        """What is left of the basket, in whole lots."""
        return self._tape.lots.order(self._orders.shares, self._shares)

    # Changes between sessions

    def submit(self, changes: Floats) -> None:
        """Replace the open orders. A new position below one lot is kept, so that its refusal is on record."""
        whole = self._tape.lots.order(changes, self._shares)
        self._orders = OpenOrders(np.where((whole == 0) & (self._shares == 0), changes, whole))
        self._rebalanced, self._margin_called = self._tape.days.item(self._row), False

    def add_cash(self, amount: float, kind: str, stock: int = CASH, day: int | None = None) -> None:
        """Book cash from outside the account's trading, dated at the last close unless `day` is given."""
        self._book([Action(day or self._tape.days.item(self._row), stock, kind, 0, amount)])
        self._value += amount

    def restate(self, action: CorporateAction, entitled: float, day: int, *, scales_order: bool) -> None:
        """Book, on `entitled` shares, a corporate action that the last price already reflects."""
        action = self._treat(action)
        price_before = (self._tape.price.item(self._row, action.stock) + action.dividend) * action.ratio
        self._book(entries_for(action, day, entitled, price_before))
        if scales_order:
            self._orders.split(action.stock, action.ratio, self._shares.item(action.stock))
        self._revalue()

    def move_to(self, tape: Tape, row: int) -> None:
        """Carry on with other prices of the same stocks, in which the last close is `row`."""
        self._take_up(tape, row, self._provisional.amounts)

    # Sessions

    def advance(self, last: int) -> None:
        """Run every session up to row `last`."""
        while self._row < last:
            self.open()
            self.close(last)

    def open(self) -> None:
        """Begin the next session, and try the open orders."""
        row = self._begin_session()
        if self._orders:
            waiting = self._orders.waiting.nonzero()[0]
            has_sold = self._try(row, self._orders.active())
            if has_sold and len(waiting):
                self._try(row, waiting)
            self._orders.drop_hopeless(self._shares)

    def execute(self, row: int, orders: Orders, *, forced: bool = False) -> Fills:
        """Fill what can be filled of `orders` on session `row`, which has been opened."""
        fills = match(self._tape, row, orders, self._funds(row, orders))
        if forced:
            fills.reason[fills.reason == Reason.FILLED] = Reason.MARGIN_CALL
        self._post(row, fills)
        return fills

    def close(self, last: int) -> None:
        """End the session that `open` began, and as many after it, up to row `last`, as need no decision."""
        stretch = self._project(self._quiet_until(last))
        has_shorts = bool(np.count_nonzero(stretch.short))
        if has_shorts:
            self._charge_borrowing(stretch)
        if self._tape.interest is not None:
            stretch.pay_interest(self._tape, self._tape.interest)
        breach = self._first_breach(stretch) if has_shorts or self._cash < 0 else None
        if breach is not None:
            stretch = stretch.until(self._tape, breach)
        closes = self._enter(stretch)
        self._record_silence(stretch.first + 1)

        if breach is not None and self._value <= 0:
            self._go_bust(stretch.held, closes)
            return
        self._close_out_delisted(stretch.held, closes)
        if breach is not None:
            self._orders, self._margin_called = OpenOrders(0.0 - self._shares), True

    def follow(self, stocks: Integers, shares: Floats, prices: Floats, fees: Floats | float = 0.0) -> None:
        """Run the next session with fills that were made elsewhere. Sales are negative, and a stock may repeat.

        The fills come off the open orders. Borrowing fees, close-outs and margin are left to the other broker.
        """
        row = self._begin_session()
        fees = np.broadcast_to(fees, len(stocks))
        for at, stock in enumerate(np.asarray(stocks).tolist()):
            one = slice(at, at + 1)
            self._post(row, Fills.in_full(stocks[one], self._shares[stocks[one]], shares[one], prices[one], fees[one]))
            self._orders.take_off(stock, float(shares[at]))
        self._enter(self._project(row))

    # The steps of opening

    def _begin_session(self) -> int:
        """Book what the night brought, and return the new session's row."""
        tape, row = self._tape, self._row + 1
        if tape.interest is not None and (interest := self._cash * tape.interest.item(row)):
            self._book([Action(tape.days.item(row), CASH, "interest", 0, interest)])
        if self._provisional.amounts:
            self._book(self._provisional.settle(row))
        self._apply_corporate_actions(row)
        return row

    def _apply_corporate_actions(self, row: int) -> None:
        for action in self._actions(row, row, np.logical_or(self._shares, self._orders.shares)):
            self._book(self._entries(action, self._shares.item(action.stock)))
            if action.ratio != 1:
                self._orders.split(action.stock, action.ratio, self._shares.item(action.stock))

    def _try(self, row: int, stocks: Integers) -> bool:
        """Try the open orders of `stocks`, and say whether that reduced any position."""
        orders = Orders(stocks, self._orders.shares[stocks], self._tape.opening(row, stocks), self._shares[stocks])
        fills = self.execute(row, orders, forced=self._margin_called)
        self._orders.keep_unfilled(fills, self._tape.lots, self._shares)
        return bool(np.count_nonzero(fills.filled * orders.held < 0))

    def _funds(self, row: int, orders: Orders) -> Funds:
        if not np.count_nonzero(self._shares < 0) + np.count_nonzero(orders.shares + orders.held < 0):
            return Funds(self._cash, self._value, 0.0)
        held = np.flatnonzero(self._shares)
        opening = self._tape.opening(row, held)
        worth = self._shares[held] * np.where(np.isnan(opening), self._tape.price[row][held], opening)
        return Funds(self._cash, self._cash + float(worth.sum()), float(np.maximum(-worth, 0).sum()))

    # The steps of closing

    def _quiet_until(self, last: int) -> int:
        """The last row up to `last` before an order can move, or the first on which a position is closed out."""
        first = self._row + 1
        if last == first:
            return last
        last = self._provisional.quiet_until(last)
        if self._orders:
            trading = self._tape.quotes.dealt[first + 1 : last + 1].take(self._orders.active(), 1).nonzero()[0]
            last = first + trading.item(0) if len(trading) else last
            actions = self._tape.actions.between(first + 1, last, self._orders.shares != 0)
            last = next((action.row - 1 for action in actions if action.ratio != 1), last)  # a split scales its order
        delisting = self._tape.is_delisted(first, last, self._shares.nonzero()[0]).nonzero()[0]
        return first + delisting.item(0) if len(delisting) else last

    def _project(self, last: int) -> Stretch:
        """The closes from the open session to row `last`, with the corporate actions in between."""
        first, held = self._row + 1, self._shares.nonzero()[0]
        if last == first:
            return Stretch.of(self._tape, first, held, self._shares[held][None], np.array([self._cash]), [])
        shares = self._shares[held][None].repeat(last + 1 - first, 0)
        paid, entries = np.zeros(len(shares)), []
        for action in self._actions(first + 1, last, self._shares != 0):
            session, position = action.row - first, int(held.searchsorted(action.stock))
            for entry in self._entries(action, shares.item(session, position)):
                if entry.shares:
                    shares[session:, position] += entry.shares
                paid[session] += entry.cash
                entries.append(entry)
        return Stretch.of(self._tape, first, held, shares, self._cash + paid.cumsum(), entries)

    def _charge_borrowing(self, stretch: Stretch) -> None:
        stretch.charge_borrowing(self._tape)

    def _first_breach(self, stretch: Stretch) -> int | None:
        """The first row on which the account is below its margin, or has nothing left."""
        value, short = stretch.value, stretch.short
        breached = (value < short * self._maintenance_margin) | ((value <= 0) & (short > 0))
        return stretch.first + int(breached.argmax()) if np.count_nonzero(breached) else None

    @property
    def _maintenance_margin(self) -> float:
        return self._tape.rules.maintenance_margin

    def _enter(self, stretch: Stretch) -> Closes:
        """Move the account to the stretch's last close, and record the stretch."""
        tape, first, held = self._tape, stretch.first, stretch.held
        self._row, self._cash = stretch.last, stretch.cash.item(-1)
        self._value = self._cash + stretch.long.item(-1) - stretch.short.item(-1)
        self._shares[held] = stretch.shares[-1]
        self.journal.actions += stretch.actions
        if self._rebalanced == tape.days.item(first - 1):
            prices = tape.price[first][held]
            self.journal.add_holdings(tape.days.item(first), held, stretch.shares[0], prices, stretch.cash.item(0))

        traded = np.zeros(len(stretch.cash))
        traded[0] = self._traded_today
        stretch.costs[0] += self._costs_today
        self._traded_today = self._costs_today = 0.0
        days = tape.days[first : self._row + 1]
        closes = Closes(days, stretch.cash, stretch.long, stretch.short, traded, stretch.costs)
        self.journal.closes.append(closes)
        return closes

    def _record_silence(self, first: int) -> None:
        """Record a try at each open order on the sessions from row `first` on, when none of their stocks traded."""
        if first <= self._row and self._orders and len(stocks := self._orders.active()):
            rows = np.arange(first, self._row + 1)
            rows, stocks = rows.repeat(len(stocks)), np.tile(stocks, len(rows))
            ordered, prices = self._orders.shares[stocks], self._tape.price[rows, stocks]
            fills = Fills.for_no_trading(stocks, self._shares[stocks], ordered, prices)
            self.journal.tries.append((self._tape.days[rows], fills))

    def _close_out_delisted(self, held: Integers, closes: Closes) -> None:
        gone = held.compress(self._tape.is_delisted(self._row, self._row, held)[0])
        if len(gone):
            for sale in self._close_out(gone, "delisted"):
                self._provisional.add(self._row, sale.stock, sale.cash)
            self._amend(closes)

    def _go_bust(self, held: Integers, closes: Closes) -> None:
        """A book loses its own money and no more, and nothing brings it back."""
        self._close_out(held, "bust")
        self._book([Action(self._tape.days.item(self._row), CASH, "write-off", 0, -self._cash)])
        self._orders, self._provisional = OpenOrders(np.zeros(len(self._shares))), Provisional(self._tape)
        self._value, self._margin_called = 0.0, False
        self._amend(closes)

    def _close_out(self, stocks: Integers, kind: str) -> list[Action]:
        """Turn positions into cash at their last prices, without costs."""
        day, prices = self._tape.days.item(self._row), self._tape.price[self._row]
        positions = zip(stocks.tolist(), self._shares[stocks].tolist(), strict=True)
        sales = [Action(day, stock, kind, -shares, shares * prices.item(stock)) for stock, shares in positions]
        self._book(sales)
        self._orders.close_out(stocks)
        return sales

    def _amend(self, closes: Closes) -> None:
        """Bring the last close's figures up to date with its close-outs."""
        closes.cash[-1] = self._cash
        closes.long[-1], closes.short[-1] = long_and_short(self._worth())

    # Bookkeeping

    def _take_up(self, tape: Tape, row: int, provisional: dict[int, float]) -> None:
        self._tape, self._row, self._provisional = tape, row, Provisional(tape)
        for stock, amount in provisional.items():
            self._provisional.add(row, stock, amount)

    def _actions(self, first: int, last: int, wanted: Flags) -> list[CorporateAction]:
        return [self._treat(action) for action in self._tape.actions.between(first, last, wanted)]

    def _entries(self, action: CorporateAction, shares: float) -> list[Action]:
        price = self._tape.price.item(action.row - 1, action.stock)
        return entries_for(action, self._tape.days.item(action.row), shares, price)

    def _post(self, row: int, fills: Fills) -> None:
        amounts, fees = fills.filled * fills.price, float(fills.fees.sum())
        self._shares[fills.stocks] += fills.filled
        self._cash -= float(amounts.sum()) + fees
        self._traded_today += float(np.abs(amounts).sum())
        self._costs_today += fees + fills.slippage
        self.journal.tries.append((self._tape.days[row : row + 1].repeat(len(amounts)), fills))

    def _book(self, actions: list[Action]) -> None:
        for action in actions:
            self._cash += action.cash
            if action.shares:
                self._shares[action.stock] += action.shares
        self.journal.actions += actions

    def _worth(self) -> Floats:
        held = self._shares.nonzero()[0]
        return np.asarray(self._shares[held] * self._tape.price[self._row][held])

    def _revalue(self) -> None:
        self._value = self._cash + float(self._worth().sum())

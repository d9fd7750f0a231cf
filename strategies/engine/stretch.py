"""An account's figures over a run of sessions on which it does not trade, worked out in one go."""

from dataclasses import dataclass

import numpy as np

from ...feeds.quality.corporate_actions import CorporateAction
from ...feeds.quality.splits import split_ratio
from ...support.arrays import Floats, Integers
from .journal import CASH, Action
from .rules import whole_shares
from .tape import Tape

_DAYS_IN_A_LENDING_YEAR = 360


@dataclass(eq=False)
class Stretch:
    """The closes from row `first` on. `shares` is (sessions, held); the other arrays have a value for each session."""

    first: int
    held: Integers
    shares: Floats
    cash: Floats
    long: Floats
    short: Floats
    costs: Floats
    actions: list[Action]

    @staticmethod
    def of(tape: Tape, first: int, held: Integers, shares: Floats, cash: Floats, actions: list[Action]) -> Stretch:
        """Value `shares` at the last prices."""
        long, short = long_and_short(shares * tape.price[first : first + len(cash)].take(held, 1))
        return Stretch(first, held, shares, cash, long, short, np.zeros(len(cash)), actions)

    @property
    def last(self) -> int:
        return self.first + len(self.cash) - 1

    @property
    def value(self) -> Floats:
        return self.cash + self.long - self.short

    def charge_borrowing(self, tape: Tape) -> None:
        """Shorts pay on their value at each close, for the calendar days since the session before."""
        days = tape.days[self.first - 1 : self.last + 1]
        rates = [tape.rules.borrow_rate.on(day) for day in days[1:].tolist()]
        fees = self.short * np.diff(days) * rates / _DAYS_IN_A_LENDING_YEAR
        self.costs += fees
        self.cash -= fees.cumsum()
        self._note("borrow", days[1:], -fees)

    def pay_interest(self, tape: Tape, returns: Floats) -> None:
        """Each close's cash earns the next session's return. The first session's interest is in `cash` already."""
        later = slice(self.first + 1, self.last + 1)
        growth = np.append(1.0, np.cumprod(1 + returns[later]))
        inflows = np.diff(self.cash, prepend=0.0)
        self.cash = growth * (inflows / growth).cumsum()
        self._note("interest", tape.days[later], self.cash[:-1] * returns[later])

    def until(self, tape: Tape, last: int) -> Stretch:
        kept, last_day = slice(last + 1 - self.first), tape.days.item(last)
        arrays = (self.shares, self.cash, self.long, self.short, self.costs)
        shares, cash, long, short, costs = (values[kept] for values in arrays)
        actions = [action for action in self.actions if action.day <= last_day]
        return Stretch(self.first, self.held, shares, cash, long, short, costs, actions)

    def _note(self, kind: str, days: Integers, amounts: Floats) -> None:
        entries = zip(days.tolist(), amounts.tolist(), strict=True)
        self.actions += [Action(day, CASH, kind, 0, amount) for day, amount in entries if amount]
        self.actions.sort(key=lambda action: action.day)


def entries_for(action: CorporateAction, day: int, shares: float, price: float) -> list[Action]:
    """What a split and a dividend do to a position. `price` is the close before; a fraction of a share becomes cash."""
    entries, scaled = [], shares * action.ratio
    if shares and action.ratio != 1:
        whole = whole_shares(scaled)
        fraction = round(scaled - whole, 7) * (price / action.ratio - action.dividend)
        is_declared = action.ratio > 1 or split_ratio(action.ratio, 1e-9) > 0
        entries.append(Action(day, action.stock, "split" if is_declared else "adjustment", whole - shares, fraction))
    if shares and action.dividend:
        entries.append(Action(day, action.stock, "dividend", 0, scaled * action.dividend))
    return entries


def long_and_short(worth: Floats) -> tuple[Floats, Floats]:
    """The values of the long and of the short positions, which run along the last axis."""
    long = np.maximum(worth, 0)
    return long.sum(-1), (long - worth).sum(-1)

"""How much of each order the market, the rules and the cash allow."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ...support.arrays import Floats, Integers
from .budget import trim, within_cash
from .tape import Tape

_HALF_A_TICK = 0.005
_TWO_TICKS = 0.02


class Reason(IntEnum):
    """The last thing that cut an order down."""

    FILLED = 0
    NO_TRADING = 1
    LIMIT_UP = 2
    LIMIT_DOWN = 3
    VOLUME_CAP = 4
    CASH = 5
    BELOW_ONE_LOT = 6
    MARGIN_LIMIT = 7
    NO_SHORTING = 8
    T_PLUS_ONE = 9
    MARGIN_CALL = 10
    UNCONFIRMED_PRICE = 11

    @property
    def text(self) -> str:
        return "T+1" if self is Reason.T_PLUS_ONE else self.name.lower().replace("_", " ")


@dataclass(frozen=True, eq=False)
class Funds:
    """The account as the orders arrive. `value` and `short` are at the session's open."""

    cash: float
    value: float
    short: float


@dataclass(frozen=True, eq=False)
class Orders:
    """At most one order for each stock. Sales are negative."""

    stocks: Integers
    shares: Floats
    price: Floats  # before slippage; NaN where there is none to be had
    held: Floats
    slips: bool = True
    bought_today: float = 0.0  # these two are for a lone order that follows others in its stock
    traded_today: float = 0.0


@dataclass(frozen=True, eq=False)
class Fills:
    """One try at each order. Sales are negative."""

    stocks: Integers
    held: Floats  # before the fill
    ordered: Floats
    filled: Floats
    price: Floats  # the last price where there was no trading
    fees: Floats
    reason: Integers
    slippage: float = 0.0

    @staticmethod
    def in_full(stocks: Integers, held: Floats, shares: Floats, price: Floats, fees: Floats) -> Fills:
        return Fills(stocks, held, shares, shares, price, fees, np.full(len(stocks), Reason.FILLED))

    @staticmethod
    def for_no_trading(stocks: Integers, held: Floats, ordered: Floats, price: Floats) -> Fills:
        nothing = np.zeros(len(stocks))
        return Fills(stocks, held, ordered, nothing, price, nothing, np.full(len(stocks), Reason.NO_TRADING))


def match(tape: Tape, row: int, orders: Orders, funds: Funds) -> Fills:
    """Try `orders` on session `row`: sales first, then the purchases that the cash allows."""
    attempt = _Attempt(tape, row, orders)
    attempt.keep_within_price_limits()
    attempt.keep_within_holdings()
    attempt.keep_within_volume()
    short = attempt.keep_within_margin(funds)
    attempt.keep_within_cash(funds.cash - short)  # the proceeds of short sales cannot be spent
    return attempt.fills()


class _Attempt:
    """Orders being cut down, one rule after another. Sizes are positive."""

    def __init__(self, tape: Tape, row: int, orders: Orders) -> None:
        self.tape, self.row, self.orders = tape, row, orders
        self.rules, self.day = tape.rules, tape.days.item(row)
        self.lots = tape.lots[orders.stocks]
        self.buying = orders.shares > 0
        self.sign = np.copysign(1, orders.shares)
        self.closable = np.maximum(-self.sign * orders.held, 0)  # the part of the position that the order would close
        whole = np.abs(self.lots.order(orders.shares, orders.held))
        self.ordered = np.where(whole, whole, self.lots.least)
        self.size = whole
        self.reason = np.where(whole, Reason.FILLED.value, Reason.BELOW_ONE_LOT.value)
        self.quote = orders.price
        if np.count_nonzero(unpriced := np.isnan(orders.price)):
            self.quote = np.where(unpriced, tape.price[row][orders.stocks], orders.price)
            self._cut(self.size * tape.quotes.dealt[row][orders.stocks], Reason.NO_TRADING)
            self._cut(self.size * ~unpriced, Reason.UNCONFIRMED_PRICE)
        slippage = self.rules.slippage.on(self.day) if orders.slips else 0.0
        self.price = self.quote * (1 + self.sign * slippage)

    def keep_within_price_limits(self) -> None:
        if not self.rules.price_limits:
            return
        reference = self.tape.reference(self.row)[self.orders.stocks]
        reach = np.maximum(np.abs(self.price - reference), np.abs(self.quote - reference))
        if not np.count_nonzero(reach > reference * self.rules.tightest_limit - _TWO_TICKS):
            return  # no price is near any limit
        lowest, highest = self.tape.limit_prices(self.row, self.orders.stocks)
        self._cut(self.size * ~(self.buying & (self.quote > highest - _HALF_A_TICK)), Reason.LIMIT_UP)
        self._cut(self.size * ~(~self.buying & (self.quote < lowest + _HALF_A_TICK)), Reason.LIMIT_DOWN)
        self.price = np.where(self.buying, np.fmin(self.price, highest), np.fmax(self.price, lowest))

    def keep_within_holdings(self) -> None:
        if not self.rules.shorting:
            self._cut(np.where(self.buying, self.size, self.closable), Reason.NO_SHORTING)
        if self.rules.t_plus_one and self.orders.bought_today:
            settled = np.maximum(self.closable - self.orders.bought_today, 0)
            self._cut(np.where(self.buying, self.size, settled), Reason.T_PLUS_ONE)

    def keep_within_volume(self) -> None:
        room = self.rules.volume_cap * self.tape.panel.volume[self.row][self.orders.stocks] - self.orders.traded_today
        if np.count_nonzero(capped := room < self.size):
            self._cut(np.where(capped, self.lots.floor(np.maximum(room, 0)), self.size), Reason.VOLUME_CAP)

    def keep_within_margin(self, funds: Funds) -> float:
        """Trim new short sales to the margin, and return the short value after these orders."""
        short, beyond = funds.short, self.size - self.closable
        if short:
            short -= float((np.minimum(self.size, self.closable) * self.quote)[self.buying].sum())
        if self.rules.shorting and np.count_nonzero(shorting := ~self.buying & (beyond > 0)):
            prices, margin = self.quote[shorting], funds.value / self.rules.short_margin - short
            opened = trim(beyond[shorting], self.lots[shorting], margin, lambda shares: shares * prices)
            allowed = self.size.copy()
            allowed[shorting] = self.closable[shorting] + opened
            self._cut(allowed, Reason.MARGIN_LIMIT)
            short += float((opened * prices).sum())
        return short

    def keep_within_cash(self, cash: float) -> None:
        """Trim purchases to the cash. Covering a short is never refused."""

        def fees(shares: Floats) -> Floats:
            return self.rules.fees(self.day, np.abs(shares) * self.price, self.buying)

        affordable = within_cash(self.sign * self.size, self.orders.held, self.price, self.lots, cash, fees)
        self._cut(np.abs(affordable), Reason.CASH)

    def fills(self) -> Fills:
        filled = self.sign * self.size
        price = np.where(self.size, self.price, self.quote)
        fees = self.rules.fees(self.day, self.size * price, self.buying)
        slippage = float(filled @ (price - self.quote))
        return Fills(
            self.orders.stocks, self.orders.held, self.sign * self.ordered, filled, price, fees, self.reason, slippage
        )

    def _cut(self, most: Floats, why: Reason) -> None:
        if np.count_nonzero(over := most < self.size):
            self.size[over], self.reason[over] = most[over], why

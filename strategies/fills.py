"""How much of each order the market, the rules and the cash allow."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ..support.arrays import Flags, Floats, Integers
from .rules import Lots, MarketRules
from .tape import Tape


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
    price: Floats  # before slippage; NaN where there is no trading
    held: Floats
    slips: bool = True
    bought_today: Floats | float = 0.0
    traded_today: Floats | float = 0.0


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


def match(tape: Tape, row: int, orders: Orders, funds: Funds) -> Fills:
    """Try `orders` on session `row`: sales first, then the purchases that the cash allows."""
    rules, day, lots = tape.rules, int(tape.days[row]), tape.lots[orders.stocks]
    buying, held = orders.shares > 0, orders.held
    sign = np.where(buying, 1.0, -1.0)
    whole = np.abs(lots.order(orders.shares, held))
    ordered = np.where(whole > 0, whole, lots.least)
    size, reason = ordered.copy(), np.zeros(len(ordered), np.int64)

    def cut(most: Floats, why: Reason) -> None:
        reason[most < size] = why
        np.fmin(size, most, out=size)

    def block(blocked: Flags, why: Reason) -> None:
        if blocked.any():
            cut(np.where(blocked, 0.0, size), why)

    silent = np.isnan(orders.price)
    quote = np.where(silent, tape.price[row][orders.stocks], orders.price)
    price = quote * (1 + sign * rules.slippage.on(day)) if orders.slips else quote
    block(whole == 0, Reason.BELOW_ONE_LOT)
    block(silent, Reason.NO_TRADING)
    if rules.price_limits:
        lowest, highest = tape.limit_prices(row, orders.stocks)
        block(buying & (quote > highest - 0.005), Reason.LIMIT_UP)
        block(~buying & (quote < lowest + 0.005), Reason.LIMIT_DOWN)
        price = np.fmin(
            np.fmax(price, np.fmin(lowest, quote)), np.fmax(highest, quote), where=highest > 0, out=price.copy()
        )
    closable = np.maximum(-sign * held, 0)
    if not rules.shorting:
        cut(np.where(buying, size, closable), Reason.NO_SHORTING)
    if rules.t_plus_one and np.any(orders.bought_today):
        locked = ~buying & (orders.bought_today > 0)
        cut(np.where(locked, np.maximum(closable - orders.bought_today, 0), size), Reason.T_PLUS_ONE)
    room = rules.volume_cap * tape.panel.volume[row][orders.stocks] - orders.traded_today
    if (capped := room < size).any():
        cut(np.where(capped, lots.floor(room), size), Reason.VOLUME_CAP)

    short = funds.short - float((np.minimum(size, closable) * quote)[buying].sum())
    if (shorting := ~buying & (size > closable)).any():
        allowed = size.copy()
        prices, margin = quote[shorting], funds.value / rules.short_margin - short
        opened = trim((size - closable)[shorting], lots[shorting], margin, lambda shares: shares * prices)
        allowed[shorting] = closable[shorting] + opened
        cut(allowed, Reason.MARGIN_LIMIT)
        short += float((opened * prices).sum())

    def cash_left(sizes: Floats) -> float:
        amount = sizes * price
        return funds.cash - float((sign * amount + rules.fees(day, amount, buying)).sum())

    if cash_left(size) < short:  # the proceeds of short sales cannot be spent
        cut(
            _affordable(rules, day, lots, size, closable, price, buying, lambda sizes: cash_left(sizes) - short),
            Reason.CASH,
        )
    fees, filled = rules.fees(day, size * price, buying), sign * size
    slippage = float((filled * (price - quote)).sum())
    return Fills(orders.stocks, held, sign * ordered, filled, np.where(size > 0, price, quote), fees, reason, slippage)


def trim(size: Floats, lots: Lots, budget: float, cost: Callable[[Floats], Floats]) -> Floats:
    """Shrink orders in proportion, in whole lots, until their `cost` is within `budget`."""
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
    left, extra = budget - float(spent.sum()), (cost(more) - spent).tolist()
    for order in np.argsort((more - share) / lots.step, kind="stable").tolist():
        if extra[order] <= left:
            kept[order], left = more[order], left - extra[order]
    return kept


def _affordable(
    rules: MarketRules,
    day: int,
    lots: Lots,
    size: Floats,
    closable: Floats,
    price: Floats,
    buying: Flags,
    spare_cash: Callable[[Floats], float],
) -> Floats:
    """The sizes with purchases trimmed to the cash. Covering a short is never refused."""
    allowed = np.where(buying, np.minimum(size, closable), size)
    opening, budget = size > allowed, spare_cash(allowed)
    if budget < 0:  # a sale worth less than its own fees must wait too
        allowed[~buying & (size * price < rules.fees(day, size * price, buying))] = 0
        return allowed
    prices = price[opening]
    bought = trim(
        (size - allowed)[opening],
        lots[opening],
        budget,
        lambda shares: shares * prices + rules.fees(day, shares * prices, True),
    )
    allowed[opening] += bought
    return allowed

"""A market's trading rules with the user's changes, as array functions. Days are `date.toordinal` numbers."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...feeds.markets.built_in import A_SHARE_BOARDS
from ...feeds.markets.rules import Board, TradingRules
from ...support.arrays import Flags, Floats, Integers
from ..settings import TradingSettings

_ROUNDING = 1e-7  # in shares or cents: what binary fractions may take from a whole number


class Dated:
    """A rate that changes on known dates, and is 0 before the first."""

    def __init__(self, rates: float | Mapping[date, float]) -> None:
        changes = sorted(rates.items()) if isinstance(rates, Mapping) else [(date.min, rates)]
        self._days = [day.toordinal() for day, _ in changes]
        self.rates = [0.0, *(rate for _, rate in changes)]

    def on(self, day: int) -> float:
        return self.rates[bisect_right(self._days, day)]


@dataclass(frozen=True)
class BoardLimits:
    """How far a price may move in a day; 0 is no limit."""

    usual: Dated
    special_treatment: Dated
    free_sessions: int = 0  # of a new listing, from the day `free_from` on
    free_from: date = date.min

    @staticmethod
    def of(board: Board) -> BoardLimits:
        st_limit = board.limit if board.st_limit is None else board.st_limit
        return BoardLimits(Dated(board.limit), Dated(st_limit), board.free_sessions, board.free_from)

    def sessions_free_on(self, day: int) -> int:
        return self.free_sessions if day >= self.free_from.toordinal() else 0


@dataclass(frozen=True)
class Lots:
    """For each stock, the smallest order and the step above it."""

    least: Floats
    step: Floats

    def __getitem__(self, stocks: Integers | Flags) -> Lots:
        return Lots(self.least[stocks], self.step[stocks])

    def floor(self, size: Floats) -> Floats:
        """The largest valid order within each size."""
        whole = np.floor((size + _ROUNDING) / self.step) * self.step
        return np.asarray(whole * (whole >= self.least))

    def order(self, change: Floats, held: Floats) -> Floats:
        """Round share changes towards zero. A whole position may always be closed, odd lot included."""
        return np.where(change == -held, change, np.copysign(self.floor(np.abs(change)), change))


@dataclass(frozen=True)
class MarketRules:
    """The fields are those of `TradingRules`, with each rate ready to be looked up by day."""

    commission: Dated
    min_commission: float
    buy_tax: Dated
    sell_tax: Dated
    transfer_fee: Dated
    slippage: Dated
    volume_cap: float
    lot: int | None  # None: each board's own
    boards: tuple[Board, ...]  # the last takes every stock that is on no other
    t_plus_one: bool
    price_limits: tuple[BoardLimits, ...]  # by board; empty without limits
    shorting: bool
    borrow_rate: Dated
    short_margin: float
    maintenance_margin: float
    delist_after: int
    unindexed_delist_after: int  # takes the place of `delist_after` without dated membership
    frictionless: bool = False

    @staticmethod
    def of(settings: TradingSettings) -> MarketRules:
        """The market's rules with the user's changes."""
        changes: dict[str, Any] = settings.rules.model_dump(exclude_none=True)
        rules = settings.market_record.rules
        if settings.frictionless:
            rules, changes = TradingRules(), {"shorting": changes.get("shorting", True)}
        if "delist_after" in changes:
            changes["unindexed_delist_after"] = changes["delist_after"]
        limits = changes.pop("price_limits", None)
        values = dict(rules) | changes
        if limits is True and not any(board.limit for board in rules.boards):
            values["boards"] = A_SHARE_BOARDS
            values["lot"] = values["lot"] or 1  # only their limits were asked for
        values["boards"] = (*values["boards"], Board(name="Any other"))
        values |= {field.name: Dated(values[field.name]) for field in fields(MarketRules) if field.type is Dated}
        price_limits = _price_limits(values["boards"], limits)
        return MarketRules(**values, price_limits=price_limits, frictionless=settings.frictionless)

    def boards_of(self, symbols: pd.Index) -> Integers:
        """The position in `boards` of each stock's board."""
        found = np.full(len(symbols), len(self.boards) - 1, np.int64)
        for position in reversed(range(len(self.boards) - 1)):
            pattern = re.compile(self.boards[position].symbols)
            found[[pattern.search(symbol) is not None for symbol in symbols.tolist()]] = position
        return found

    def lots(self, symbols: pd.Index) -> Lots:
        if self.lot is not None:
            return Lots(np.full(len(symbols), float(self.lot)), np.full(len(symbols), float(self.lot)))
        least = np.array([board.least_order for board in self.boards], np.float64)
        step = np.array([board.lot for board in self.boards], np.float64)
        return Lots(least, step)[self.boards_of(symbols)]

    def fees(self, day: int, amount: Floats, buying: Flags | bool) -> Floats:
        """Commission, tax and transfer fee on fills worth `amount`."""
        transfer = self.transfer_fee.on(day)
        levies = np.where(buying, transfer + self.buy_tax.on(day), transfer + self.sell_tax.on(day))
        commission = np.maximum(amount * self.commission.on(day), self.min_commission * (amount > 0))
        return np.asarray(commission + amount * levies)

    @cached_property
    def tightest_limit(self) -> float:
        """The smallest daily limit of any board on any date; infinite without limits."""
        rates = [rate for rule in self.price_limits for rate in (*rule.usual.rates, *rule.special_treatment.rates)]
        return min(filter(None, rates), default=np.inf)

    def limit_prices(
        self, day: int, reference: Floats, board: Integers, is_st: Flags, age: Integers
    ) -> tuple[Floats, Floats]:
        """The lowest and highest price allowed, from the ex-rights previous close and the sessions since listing."""
        table = np.array([(rule.usual.on(day), rule.special_treatment.on(day)) for rule in self.price_limits])
        free_sessions = np.array([rule.sessions_free_on(day) for rule in self.price_limits])
        limit = table[board, is_st.astype(np.int64)]
        limit[(limit == 0) | (age < free_sessions[board])] = np.nan
        reference = _round_half_up(reference)
        return _round_half_up(reference * (1 - limit)), _round_half_up(reference * (1 + limit))


def whole_shares(shares: float) -> float:
    """Drop the fraction of a share."""
    return float(int(shares + (_ROUNDING if shares > 0 else -_ROUNDING)))


def _round_half_up(price: Floats) -> Floats:
    return np.floor(price * 100 + (0.5 + _ROUNDING)) / 100


def _price_limits(boards: tuple[Board, ...], chosen: float | Mapping[date, float] | None) -> tuple[BoardLimits, ...]:
    """`chosen` is the user's: one limit for all stocks, False for none, or True or None for the boards' own."""
    if chosen is None or chosen is True:
        has_limits = any(board.limit or board.st_limit for board in boards)
        return tuple(map(BoardLimits.of, boards)) if has_limits else ()
    return (BoardLimits(Dated(chosen), Dated(chosen)),) * len(boards) if chosen else ()

"""Each market's trading rules, as dated data and array functions. Days are `date.toordinal` numbers."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ...feeds.settings import Market
from ...support.arrays import Flags, Floats, Integers
from ..settings import TradingSettings

MAIN_BOARD, CHINEXT, STAR = range(3)
NEW_LISTING_SESSIONS = 5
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
    new_listings_free_from: date = date.max


@dataclass(frozen=True)
class Lots:
    """For each stock, the smallest order and the step above it."""

    least: Floats
    step: Floats

    def __getitem__(self, stocks: Integers | Flags) -> "Lots":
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
    """The fields are those of `Rules`, all filled in."""

    commission: Dated
    min_commission: float
    buy_tax: Dated
    sell_tax: Dated
    transfer_fee: Dated
    slippage: Dated
    volume_cap: float
    lot: int | None  # None: each A-share board's own
    t_plus_one: bool
    price_limits: tuple[BoardLimits, ...]  # by board
    shorting: bool
    borrow_rate: Dated
    short_margin: float
    maintenance_margin: float
    delist_after: int
    unindexed_delist_after: int  # takes the place of `delist_after` without dated membership
    frictionless: bool = False

    @staticmethod
    def of(settings: TradingSettings) -> "MarketRules":
        """The market's rules with the user's changes."""
        changes: dict[str, Any] = settings.rules.model_dump(exclude_none=True)
        if settings.frictionless:
            return replace(_GENERAL, shorting=changes.get("shorting", True), frictionless=True)
        return _MARKETS[settings.market]._changed(changes)

    def _changed(self, changes: dict[str, Any]) -> Self:
        changes |= {name: Dated(rates) for name, rates in changes.items() if isinstance(getattr(self, name), Dated)}
        if "delist_after" in changes:
            changes["unindexed_delist_after"] = changes["delist_after"]
        if (limits := changes.get("price_limits")) is not None:
            one_for_all = (BoardLimits(Dated(limits), Dated(limits)),) * len(_A_SHARE_LIMITS)
            changes["price_limits"] = _A_SHARE_LIMITS if limits is True else one_for_all if limits else ()
        return replace(self, **changes)

    def lots(self, symbols: pd.Index) -> Lots:
        if self.lot is not None:
            return Lots(np.full(len(symbols), float(self.lot)), np.full(len(symbols), float(self.lot)))
        star = boards(symbols) == STAR
        return Lots(np.where(star, 200.0, 100.0), np.where(star, 1.0, 100.0))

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
        free = np.array([day >= rule.new_listings_free_from.toordinal() for rule in self.price_limits])
        limit = table[board, is_st.astype(np.int64)]
        limit[(limit == 0) | (free[board] & (age < NEW_LISTING_SESSIONS))] = np.nan
        reference = _round_half_up(reference)
        return _round_half_up(reference * (1 - limit)), _round_half_up(reference * (1 + limit))


def boards(symbols: pd.Index) -> Integers:
    """Each A-share's board, from its six digits. Any other symbol counts as the main board."""
    codes = map(re.compile(r"(\d\d)\d{4}").search, symbols.tolist())
    return np.array([_BOARD_BY_PREFIX.get(code[1], MAIN_BOARD) if code else MAIN_BOARD for code in codes], np.int64)


def whole_shares(shares: float) -> float:
    """Drop the fraction of a share."""
    return float(int(shares + (_ROUNDING if shares > 0 else -_ROUNDING)))


def _round_half_up(price: Floats) -> Floats:
    return np.floor(price * 100 + (0.5 + _ROUNDING)) / 100


_BOARD_BY_PREFIX = {"30": CHINEXT, "68": STAR}
_CHINEXT_REFORM = date(2020, 8, 24)
_A_SHARE_LIMITS = (
    BoardLimits(Dated(0.1), Dated({date.min: 0.05, date(2026, 7, 6): 0.1}), date(2023, 4, 10)),
    BoardLimits(
        Dated({date.min: 0.1, _CHINEXT_REFORM: 0.2}), Dated({date.min: 0.05, _CHINEXT_REFORM: 0.2}), _CHINEXT_REFORM
    ),
    BoardLimits(Dated(0.2), Dated(0.2), date.min),
)
_STAMP_DUTY = {date.min: 0.001, date(2007, 5, 30): 0.003, date(2008, 4, 24): 0.001}
_GENERAL = MarketRules(
    commission=Dated(0.0005),
    min_commission=0.0,
    buy_tax=Dated(0.0),
    sell_tax=Dated(0.0),
    transfer_fee=Dated(0.0),
    slippage=Dated(0.0005),
    volume_cap=0.1,
    lot=1,
    t_plus_one=False,
    price_limits=(),
    shorting=True,
    borrow_rate=Dated(0.005),
    short_margin=0.5,
    maintenance_margin=0.3,
    delist_after=5,
    unindexed_delist_after=15,  # silence is then the only evidence, so it must outlast a two-week suspension
)
_MARKETS: dict[Market, MarketRules] = {
    "other": _GENERAL,
    "sp500": replace(_GENERAL, sell_tax=Dated(0.00002)),
    "csi300": replace(
        _GENERAL,
        commission=Dated(0.00025),
        min_commission=5.0,
        buy_tax=Dated(_STAMP_DUTY | {date(2008, 9, 19): 0.0}),
        sell_tax=Dated(_STAMP_DUTY | {date(2023, 8, 28): 0.0005}),
        transfer_fee=Dated({date.min: 0.00002, date(2022, 4, 29): 0.00001}),
        lot=None,
        t_plus_one=True,
        price_limits=_A_SHARE_LIMITS,
        shorting=False,
        borrow_rate=Dated(0.08),
        short_margin=1.0,
        delist_after=250,
        unindexed_delist_after=250,
    ),
}

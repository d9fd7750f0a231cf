"""A panel as an account meets it: last prices, corporate actions and silences, worked out once for every book."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...feeds.days import day_numbers
from ...feeds.panel import Panel
from ...support.arrays import Flags, Floats, Integers
from .rules import NEW_LISTING_SESSIONS, MarketRules

# `adj_close / close` wobbles by this share, and by this much of a price, where both are given to many places.
_NOISE = 1e-4
_SINGLE_PRECISION = 5e-7


@dataclass(frozen=True, eq=False)
class LastKnown:
    """All that later sessions need to know of each stock at one close."""

    day: int
    price: Floats  # NaN before the first bar
    factor: Floats  # adj_close / close at the last bar
    idle: Integers  # sessions since the last trade
    age: Integers  # sessions since the first bar

    @classmethod
    def of(cls, history: Panel) -> Self:
        """What is known at the last close of `history`. Stocks that are there from its start count as old."""
        last, stocks = len(history.dates) - 1, np.arange(len(history.symbols))
        has_bar = ~np.isnan(history.close)
        first_bar, last_bar = has_bar.argmax(0), last - has_bar[::-1].argmax(0)
        close = history.close[last_bar, stocks]
        return cls(
            history.dates[last].toordinal(),
            close,
            history.adj_close[last_bar, stocks] / close,
            np.where(history.traded.any(0), history.traded[::-1].argmax(0), last + 1),
            np.where(first_bar > 0, last - first_bar, NEW_LISTING_SESSIONS),
        )


@dataclass(frozen=True, eq=False)
class CorporateActions:
    """In order of session. Those of session `row` are at ``starts[row]:starts[row + 1]``."""

    row: Integers
    stock: Integers
    ratio: Floats  # new shares for each old one
    dividend: Floats  # cash for each new share
    starts: list[int]

    @cached_property
    def listed(self) -> list[tuple[int, int, float, float]]:
        columns = (self.row, self.stock, self.ratio, self.dividend)
        return list(zip(*(column.tolist() for column in columns), strict=True))


class Tape:
    """The sessions of `panel`, which follow the close `before`.

    `days`, `price`, `factor` and `last_trade` end with a row for that close, so row -1 is the session before row 0.
    """

    def __init__(self, panel: Panel, before: LastKnown, rules: MarketRules) -> None:
        self.panel, self.rules, self.sessions = panel, rules, len(panel.dates)
        self.days = np.append(day_numbers(panel.dates), before.day)
        self.has_tables = not rules.frictionless and (panel.split is not None or panel.dividend is not None)
        self.price = np.vstack((panel.close, before.price))
        self.factor = np.vstack((panel.adj_close, before.factor))
        self.factor[:-1] /= panel.close
        self.last_trade = np.empty(self.price.shape, np.int32)
        self.last_trade[:-1], self.last_trade[-1] = np.arange(self.sessions)[:, None], -1 - before.idle
        self._before = before
        self._carry_forward()
        self.actions = self._listed_actions() if self.has_tables else self._implied_actions()
        self.lots = rules.lots(panel.symbols)

    @classmethod
    def after(cls, panel: Panel, row: int, rules: MarketRules) -> Self:
        """The sessions after position `row`."""
        return cls(panel.take(slice(row + 1, None)), LastKnown.of(panel.take(slice(row + 1))), rules)

    def row_of(self, day: int) -> int:
        """The last session on or before `day`."""
        return int(self.days[:-1].searchsorted(day, side="right")) - 1

    def known_at(self, row: int) -> LastKnown:
        idle = row - self.last_trade[row].astype(np.int64)
        return LastKnown(int(self.days[row]), self.price[row], self.factor[row], idle, row - self._listed)

    def opening(self, row: int, stocks: Integers) -> Floats:
        """The price of the session's fills: its open, or else its close. NaN where there is no trading."""
        opening = self.panel.open[row][stocks]
        opening = np.where(opening > 0, opening, self.price[row][stocks])
        return np.where(self.panel.traded[row][stocks], opening, np.nan)

    def ratios(self, row: int) -> Floats:
        """Every stock's new shares for each old one at the session's open."""
        ratios, today = np.ones(len(self.panel.symbols)), slice(*self.actions.starts[row : row + 2])
        ratios[self.actions.stock[today]] = self.actions.ratio[today]
        return ratios

    def reference(self, row: int) -> Floats:
        """Every stock's previous close, after the session's splits and dividends."""
        reference: Floats = self.price[row - 1] / self.ratios(row)
        return reference - self._dividends[row] if self.has_tables else reference

    def limit_prices(self, row: int, stocks: Integers) -> tuple[Floats, Floats]:
        """The session's lowest and highest allowed prices; NaN for no limit."""
        is_st, age = self.panel.is_st[row][stocks], row - self._listed[stocks]
        reference = self.reference(row)[stocks]
        return self.rules.limit_prices(int(self.days[row]), reference, self._boards[stocks], is_st, age)

    @cached_property
    def delisted(self) -> Flags:
        """True where a position is closed out at its last price."""
        idle = np.arange(self.sessions, dtype=np.int32)[:, None] - self.last_trade[:-1]
        if not self.panel.dated_membership:
            return idle >= self.rules.unindexed_delist_after
        return (idle >= self.rules.delist_after) & ~self.panel.member

    @cached_property
    def _boards(self) -> Integers:
        return self.rules.boards_of(self.panel.symbols)

    @cached_property
    def _listed(self) -> Integers:
        """The row of each stock's first bar."""
        unlisted = np.isnan(self.price[:-1]).sum(0)
        return np.where(np.isnan(self._before.price), unlisted, -1 - self._before.age)

    def _carry_forward(self) -> None:
        """Give a stock that does not trade the values of the session before."""
        missing, silent = np.isnan(self.panel.close), ~self.panel.traded
        for row in np.flatnonzero(silent.any(1)).tolist():
            np.copyto(self.last_trade[row], self.last_trade[row - 1], where=silent[row])
            np.copyto(self.factor[row], self.factor[row - 1], where=missing[row])
            price = self.price[row - 1]
            if self.has_tables:
                price = price / self._splits[row] - self._dividends[row]
            np.copyto(self.price[row], price, where=missing[row])

    @cached_property
    def _splits(self) -> Floats:
        return np.broadcast_to(1.0, self.panel.close.shape) if self.panel.split is None else self.panel.split

    @cached_property
    def _dividends(self) -> Floats:
        return np.broadcast_to(0.0, self.panel.close.shape) if self.panel.dividend is None else self.panel.dividend

    def _listed_actions(self) -> CorporateActions:
        row, stock = np.nonzero((self._splits != 1) | (self._dividends != 0))
        return self._actions(row, stock, self._splits[row, stock], self._dividends[row, stock])

    def _implied_actions(self) -> CorporateActions:
        """The changes in ``adj_close / close`` that rounding cannot explain."""
        change = np.empty(self.panel.close.shape)
        np.divide(self.factor[1:-1], self.factor[:-2], out=change[1:])
        np.divide(self.factor[:-1][:1], self.factor[-1], out=change[:1])
        row, stock = np.divmod(np.flatnonzero((change > 1 + _NOISE) | (change < 1 - _NOISE)), len(self.panel.symbols))
        close = np.stack((self.price[row - 1, stock], self.price[row, stock]))
        adjusted = close * np.stack((self.factor[row - 1, stock], self.factor[row, stock]))
        noise = _NOISE * (1 + 1 / close.min(0)) + _last_place(adjusted) * (1 / adjusted + 1 / close).mean(0)
        ratio = change[row, stock]
        real = np.abs(np.log(ratio)) > noise
        return self._actions(row[real], stock[real], _snap(ratio[real]), np.zeros(real.sum()))

    def _actions(self, row: Integers, stock: Integers, ratio: Floats, dividend: Floats) -> CorporateActions:
        return CorporateActions(row, stock, ratio, dividend, row.searchsorted(np.arange(self.sessions + 1)).tolist())


def _last_place(prices: Floats) -> Floats:
    """For each column, 0.01 or 0.001 if all its prices were rounded to that, else 0."""
    place = np.zeros(prices.shape[1])
    for decimals in (3, 2):
        place[(np.abs(prices.round(decimals) / prices - 1) < _SINGLE_PRECISION / 5).all(0)] = 10.0**-decimals
    return place


def _snap(ratio: Floats) -> Floats:
    """Read 1.9999999 as 2 and 0.3333334 as a third, so that a split loses no share to rounding."""
    for exact in (ratio.round(2), 1 / np.maximum((1 / ratio).round(), 1)):
        ratio = np.where(np.abs(exact / ratio - 1) < _SINGLE_PRECISION, exact, ratio)
    return ratio

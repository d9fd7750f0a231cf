"""A panel's sessions under one account's terms: its market's rules, its time of filling and its interest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...feeds.days import day_numbers
from ...feeds.markets.rules import LONGEST_NEW_LISTING
from ...feeds.panel import Panel
from ...feeds.quality.quotes import Fill
from ...support.arrays import Flags, Floats, Integers
from ..interest import cash_returns
from ..settings import TradingSettings
from .rules import MarketRules


@dataclass(frozen=True, eq=False)
class Handover:
    """What an account knew of each stock at the close `row`, from prices that it had before this panel."""

    row: int
    factor: Floats  # the ``adj_close / close`` up to which it had booked corporate actions
    idle: Integers  # sessions since the last trade


class Tape:
    """Rows and stocks are positions in `panel`. What no terms affect is in `quotes`, which every account shares."""

    def __init__(
        self, panel: Panel, settings: TradingSettings, rules: MarketRules, handover: Handover | None = None
    ) -> None:
        self.panel, self.rules, self.quotes = panel, rules, panel.quotes
        self.price = self.quotes.price
        self.days = day_numbers(panel.dates)
        self.lots = rules.lots(panel.symbols)
        # The paper's accounting fills at closes.
        self.fill: Fill = "close" if rules.frictionless else settings.fill
        # For each session, the return on cash since the one before.
        self.interest = np.append(0.0, cash_returns(settings, panel.dates)) if settings.risk_free else None
        self.actions = self.quotes.actions_after(handover.row, handover.factor) if handover else self.quotes.actions
        self._handover = handover

    def row_of(self, day: int) -> int:
        """The last session on or before `day`; -1 if there is none."""
        return int(self.days.searchsorted(day, side="right")) - 1

    def opening(self, row: int, stocks: Integers) -> Floats:
        """The price of the session's fills, before slippage. NaN where there is none to be had."""
        return self.quotes.fill_prices(row, self.fill)[stocks]

    def ratios(self, row: int) -> Floats:
        """Every stock's new shares for each old one at the session's open."""
        return self.actions.on(row)[0]

    def reference(self, row: int) -> Floats:
        """Every stock's previous close, after the session's splits and dividends."""
        ratios, dividends = self.actions.on(row)
        return np.asarray(self.price[row - 1] / ratios - dividends)

    def limit_prices(self, row: int, stocks: Integers) -> tuple[Floats, Floats]:
        """The session's lowest and highest allowed prices; NaN for no limit."""
        listed = self.quotes.first_rows[stocks]
        age = np.where(listed > 0, row - listed, LONGEST_NEW_LISTING)  # a stock that is there from the start is old
        # After an unconfirmed close, there is no telling which price the exchange set its limits by.
        was_doubted = self.panel.unconfirmed[row - 1][stocks]
        reference = np.where(was_doubted, np.nan, self.reference(row)[stocks])
        is_st = self.panel.is_st[row][stocks]
        return self.rules.limit_prices(self.days.item(row), reference, self._boards[stocks], is_st, age)

    def idle(self, first: int, last: int, stocks: Integers) -> Integers:
        """(sessions, stocks): how long the stocks have gone without a trade, at each close from `first` to `last`."""
        idle = self.quotes.idle[first : last + 1].take(stocks, 1).astype(np.int64)
        if self._handover is None:
            return idle
        sessions_since = np.arange(first, last + 1)[:, None] - self._handover.row
        return np.where(idle > sessions_since, self._handover.idle[stocks] + sessions_since, idle)

    def is_delisted(self, first: int, last: int, stocks: Integers) -> Flags:
        """(sessions, stocks): true where a position is closed out, at each close from `first` to `last`."""
        if self.rules.frictionless:
            gone = np.zeros((last + 1 - first, len(stocks)), bool)
        elif not self.panel.dated_membership:
            gone = self.idle(first, last, stocks) >= self.rules.unindexed_delist_after
        else:
            gone = self.idle(first, last, stocks) >= self.rules.delist_after
            if np.count_nonzero(gone):
                gone &= ~self.panel.member[first : last + 1].take(stocks, 1)
        if self.quotes.delisted is not None:
            gone |= self.quotes.delisted[first : last + 1].take(stocks, 1)
        return gone

    def handover(self, row: int, new_row: int) -> Handover:
        """What is known at the close `row`, for a panel in which that session is `new_row`."""
        idle = self.idle(row, row, np.arange(len(self.panel.symbols)))[0]
        return Handover(new_row, self.actions.factors_at(row), idle)

    @cached_property
    def _boards(self) -> Integers:
        return self.rules.boards_of(self.panel.symbols)

"""Backtrader feeds filled from arrays, with no Python work for each bar as they load."""

from array import array
from collections.abc import Iterable
from itertools import compress

import backtrader as bt
import numpy as np
import pandas as pd

from ...support.arrays import Floats
from ...support.errors import InputError
from ..days import day_numbers
from ..panel import Panel

_PRICES = ("open", "high", "low", "close")


class ArrayFeed(bt.feed.DataBase):  # type: ignore[misc]
    """A feed whose subclass gives every line as an array."""

    def columns(self) -> dict[str, Floats]:
        """Each line's values by name, `datetime` among them. Other lines are NaN."""
        raise NotImplementedError

    def start(self) -> None:
        super().start()
        columns = self.columns()
        unknown = np.full(len(columns["datetime"]), np.nan)
        self._bars = np.array([columns.get(name, unknown) for name in self.getlinealiases()], np.float64)
        self._loaded = 0

    def preload(self) -> None:
        if self._filters or self._tzinput or self.p.fromdate or self.p.todate or self._env.p.lookahead:
            super().preload()  # these work bar by bar
            return
        for line, values in zip(self.lines, self._bars, strict=True):
            line.array = array("d", values.tobytes())
        self._bars = self._bars[:, :0].copy()
        self.home()

    def _load(self) -> bool:
        if self._loaded == self._bars.shape[1]:
            return False
        for line, value in zip(self.lines, self._bars[:, self._loaded].tolist(), strict=True):
            line[0] = value
        self._loaded += 1
        return True


class ClockFeed(ArrayFeed):
    """Dates without prices: ``ClockFeed(dataname=dates)``. All that Cerebro needs when the broker has the panel."""

    def columns(self) -> dict[str, Floats]:
        return {"datetime": day_numbers(pd.DatetimeIndex(self.p.dataname)).astype(np.float64)}

    def _tick_fill(self, force: bool = False) -> None:
        """Backtrader would copy each line's value to a tick on every bar, and a clock has no values."""

    def _tick_nullify(self) -> None:
        """There are no ticks to clear."""


class PanelFeed(ArrayFeed):
    """One stock of a panel: ``PanelFeed(dataname=panel, name=symbol)``. A session without a bar is left out.

    Prices are as traded under a broker that applies splits and dividends, and total-return prices under any other,
    which would take a split for a crash. `adjusted` overrides that.
    """

    lines = ("adj_close", "is_st", "member")
    params = (("adjusted", None),)

    def columns(self) -> dict[str, Floats]:
        panel: Panel = self.p.dataname
        if self.p.name not in panel.symbols:
            raise InputError(f"There are no prices for {self.p.name!r}. Give the feed the name of one of the stocks.")
        stock = panel.symbols.get_loc(self.p.name)
        rows = np.flatnonzero(~np.isnan(panel.close[:, stock]))
        bars = {name: getattr(panel, name)[rows, stock] for name in (*_PRICES, "volume", "adj_close", "is_st")}
        bars["member"] = panel.member[rows, stock] & ~panel.barred[rows, stock]
        bars["datetime"] = day_numbers(panel.dates)[rows]
        as_traded = getattr(self._env.broker, "applies_corporate_actions", False)
        if not as_traded if self.p.adjusted is None else self.p.adjusted:
            factor = bars["adj_close"] / bars["close"]
            bars |= {name: bars[name] * factor for name in _PRICES}
            bars |= {"close": bars["adj_close"], "volume": bars["volume"] / factor}
        return bars


def add_feeds(cerebro: bt.Cerebro, panel: Panel, symbols: Iterable[str] | None = None, **options: object) -> None:
    """Give `cerebro` a `PanelFeed` for each of `symbols`, or for every stock that has a bar."""
    for symbol in compress(panel.symbols, np.isfinite(panel.close).sum(0)) if symbols is None else symbols:
        cerebro.adddata(PanelFeed(dataname=panel, name=symbol, **options))

"""Which stocks may be clustered and ranked at a rebalance."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ..feeds.panel import Panel, carry_forward
from ..support.arrays import Floats, Integers
from .schedule import Rebalance, Windows, windows
from .settings import SignalSettings


@dataclass(frozen=True, eq=False)
class Universe:
    """The eligible stocks of one rebalance, and the windows through which they may be seen."""

    panel: Panel
    rebalance: Rebalance
    windows: Windows
    columns: Integers

    @classmethod
    def at(cls, panel: Panel, settings: SignalSettings, rebalance: Rebalance) -> Self:
        """Eligible: a member that traded that day, is not ST or barred, and traded on enough of both windows."""
        seen = windows(panel.dates, settings, rebalance)
        today = seen.observe.stop - 1
        eligible = panel.member[today] & panel.traded[today] & ~panel.is_st[today] & ~panel.barred[today]
        for window in (seen.train, seen.observe):
            traded = panel.traded[window]
            needed = max(round(settings.coverage * len(traded), 9), 1) if len(traded) else 0
            eligible &= traded.sum(axis=0) >= needed
        return cls(panel, rebalance, seen, np.flatnonzero(eligible))

    @property
    def symbols(self) -> pd.Index:
        return self.panel.symbols[self.columns]

    def training_bars(self) -> Panel:
        """The training window, after one earlier close so that its first session has a return."""
        bars = self.panel.take(self._training_rows, self.columns)
        return replace(bars, sectors=None, findings=bars.findings.iloc[:0])

    def training_closes(self) -> Floats:
        """The `last_adj_close` of `training_bars`, without copying the rest."""
        return carry_forward(self.panel.adj_close[self._training_rows].take(self.columns, axis=1))

    @property
    def _training_rows(self) -> slice:
        return slice(max(self.windows.train.start - 1, 0), self.windows.train.stop)

    def observed_returns(self) -> Floats:
        """Total returns from the last close before the observation window to the signal's close."""
        prices, observe = self.panel.last_adj_close, self.windows.observe
        returns: Floats = prices[observe.stop - 1, self.columns] / prices[observe.start - 1, self.columns] - 1
        return returns

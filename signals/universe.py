"""Which stocks may be clustered and ranked at a rebalance."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
import pandas as pd

from ..feeds.exchange_days import open_sessions, traded_when_last_open
from ..feeds.panel import Panel
from ..feeds.quality.screening import carry_forward
from ..feeds.symbols import normalise_symbol, spelling_market
from ..support.arrays import Flags, Floats, Integers
from .schedule import Rebalance, Windows, windows_of_each
from .scores.score import History
from .settings import SignalSettings

NOT_A_MEMBER = "not a member of the index"
_ROUNDING = 1e-9  # 0.7 * 10 is a little over 7


@dataclass(frozen=True, eq=False)
class Universe:
    """The eligible stocks of one rebalance, and the windows through which they may be seen."""

    panel: Panel
    rebalance: Rebalance
    windows: Windows
    columns: Integers

    @classmethod
    def at(cls, panel: Panel, settings: SignalSettings, rebalance: Rebalance) -> Self:
        """The stocks that meet every one of `conditions`."""
        return cls.at_each(panel, settings, [rebalance])[0]

    @classmethod
    def at_each(cls, panel: Panel, settings: SignalSettings, rebalances: Sequence[Rebalance]) -> list[Self]:
        each = zip(rebalances, windows_of_each(panel.dates, settings, rebalances), strict=True)
        return [cls(panel, rebalance, seen, _meeting_all(panel, settings, seen)) for rebalance, seen in each]

    def to_cluster(self, settings: SignalSettings) -> Self:
        """The stocks that are fitted: those that would be eligible if the observation window were the gap.

        So runs that differ only in their observation windows share their fits.
        """
        gap = slice(self.windows.train.stop, self.windows.observe.stop)
        if gap == self.windows.observe:
            return self
        seen = replace(self.windows, observe=gap, scored=gap)
        return replace(self, windows=seen, columns=_meeting_all(self.panel, settings, seen))

    def left_out(self, settings: SignalSettings) -> pd.Series:
        """By symbol, why each stock of the panel that is not eligible is not."""
        reasons, met = zip(*conditions(self.panel, settings, self.windows), strict=True)
        first_unmet = np.select([~flags for flags in met], reasons, "")
        failed = np.flatnonzero(first_unmet != "")
        return pd.Series(first_unmet[failed], self.panel.symbols[failed], name="reason")

    def members_left_out(self, settings: SignalSettings) -> pd.Series:
        """`left_out`, for the members of the index alone."""
        reasons = self.left_out(settings)
        return reasons[reasons != NOT_A_MEMBER]

    @cached_property
    def symbols(self) -> pd.Index:
        return self.panel.symbols.take(self.columns)

    @property
    def training_rows(self) -> slice:
        """The training window, after one earlier close so that its first session has a return."""
        return slice(max(self.windows.train.start - 1, 0), self.windows.train.stop)

    def training_bars(self) -> Panel:
        bars = self.panel.good_bars(self.training_rows, self.columns)
        return replace(bars, sectors=None, findings=bars.findings.iloc[:0])

    def training_closes(self) -> Floats:
        """The `last_adj_close` of `training_bars`, without copying the rest."""
        training = self.history(self.training_rows)
        return carry_forward(np.where(training.bars("unconfirmed"), np.nan, training.bars("adj_close")))

    def history(self, window: slice) -> History:
        """What a score may see, with `window` to observe."""
        return History(self.panel, self.windows.observe.stop - 1, self.columns, window)

    def observed_returns(self) -> Floats:
        """Total returns from the last close before the observation window to the signal's close."""
        return self.history(self.windows.observe).total_return()


def conditions(panel: Panel, settings: SignalSettings, seen: Windows) -> Iterator[tuple[str, Flags]]:
    """Each condition of being eligible: what is said of a stock that fails it, and which stocks meet it."""
    today = seen.observe.stop - 1
    yield NOT_A_MEMBER, panel.member[today]
    if settings.exclude:
        yield "excluded by --exclude", ~is_excluded(panel.symbols, settings.exclude)
    yield "did not trade that day", traded_when_last_open(panel, today)
    yield "its close jumped, and awaits the next bar", ~panel.unconfirmed[today]
    yield "under special treatment (ST)", ~panel.is_st[today]
    yield "kept out by the data audit", ~panel.barred[today]
    for name, window in (("training", seen.train), ("observation", seen.observe)):
        traded = panel.traded[window]
        needed = np.maximum(settings.coverage * open_sessions(panel, window) - _ROUNDING, 1) if len(traded) else 0
        sessions = traded.sum(axis=0, dtype=np.int16)
        yield f"traded on under {settings.coverage:.0%} of the {name} window", sessions >= needed


def is_excluded(symbols: pd.Index, exclude: Collection[str]) -> Flags:
    """Which of `symbols` are among `exclude`, in any spelling."""
    return _is_excluded(tuple(symbols.tolist()), tuple(exclude))


@lru_cache(maxsize=8)
def _is_excluded(symbols: tuple[str, ...], exclude: tuple[str, ...]) -> Flags:
    market = spelling_market(symbols, "other")
    unwanted = {normalise_symbol(symbol, market) for symbol in exclude}
    return np.array([normalise_symbol(symbol, market) in unwanted for symbol in symbols], bool)


def _meeting_all(panel: Panel, settings: SignalSettings, seen: Windows) -> Integers:
    return np.flatnonzero(np.logical_and.reduce([met for _, met in conditions(panel, settings, seen)]))

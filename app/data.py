"""From data settings to a Panel: the user's files or tables, or else the download store."""

import datetime
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..feeds.load import load_index, load_panel
from ..feeds.panel import Panel
from ..feeds.settings import DataSettings
from ..signals.settings import SignalSettings
from ..signals.spans import longest_days

TABLES = ("prices", "members", "sectors", "index")
DEFAULT_HISTORY = pd.Timedelta(days=3653)


def take_tables(options: dict[str, Any]) -> dict[str, Any]:
    """Remove and return the data that was passed in memory and not as a path."""
    in_memory = [name for name in TABLES if not isinstance(options.get(name), str | os.PathLike | None)]
    return {name: options.pop(name) for name in in_memory}


def history_start(settings: SignalSettings, start: datetime.date | None) -> pd.Timestamp | None:
    """A day early enough for the windows of a period that begins on `start`."""
    days = longest_days(settings.train) + longest_days(settings.observe) + 14
    return None if start is None else pd.Timestamp(start) - pd.Timedelta(days=days)


@dataclass(frozen=True)
class Data:
    settings: DataSettings
    tables: Mapping[str, Any]

    def panel(
        self, first: datetime.date | None = None, last: datetime.date | None = None, also: Collection[str] = ()
    ) -> Panel:
        """The store must hold `first` to `last`, for the members and `also`; files are read whole."""
        settings, prices = self.settings, self._source("prices")
        if isinstance(prices, Panel):
            return prices
        if prices is not None:
            return load_panel(prices, **self._lists(), **settings.reading())
        from ..feeds.download.panel import stored_panel

        end = pd.Timestamp(last or datetime.date.today() + datetime.timedelta(days=1))  # it may be tomorrow in Shanghai
        begin = pd.Timestamp(first or end - DEFAULT_HISTORY)
        return stored_panel(
            settings.market,
            begin,
            end,
            store=settings.store,
            offline=settings.offline,
            also=also,
            date_order=settings.date_order,
            **self._lists(),
        )

    def panel_until(self, first: datetime.date | None, day: pd.Timestamp) -> Panel:
        """Read and audited afresh, without the rows after `day`."""
        prices = self._source("prices")
        if prices is None or isinstance(prices, Panel):
            return self.panel(first, day).until(day)
        return load_panel(prices, **self._lists(), **self.settings.reading(), until=day)

    def index(self) -> pd.Series | None:
        index = self._source("index")
        return index if index is None or isinstance(index, pd.Series) else load_index(index, **self.settings.reading())

    def _lists(self) -> dict[str, Any]:
        return {name: self._source(name) for name in ("members", "sectors")}

    def _source(self, name: str) -> Any:
        return self.tables.get(name, getattr(self.settings, name))

"""From data settings to a Panel: the user's files or tables, or else the download store."""

import datetime
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..feeds.load import load_index, load_panel, with_lists
from ..feeds.markets.record import LONGEST_HOLIDAY
from ..feeds.panel import Panel
from ..feeds.settings import DataSettings
from ..signals.settings import SignalSettings
lazy from ..feeds.download.panel import stored_panel, stored_renames
lazy from ..feeds.download.published_index import stored_index

TABLES = ("prices", "members", "sectors", "index")
DEFAULT_HISTORY = pd.Timedelta(days=3653)


def take_tables(options: dict[str, Any]) -> dict[str, Any]:
    """Remove and return the data that was passed in memory and not as a path."""
    in_memory = [name for name in TABLES if not isinstance(options.get(name), str | os.PathLike | None)]
    return {name: options.pop(name) for name in in_memory}


def history_start(settings: SignalSettings, start: datetime.date | None) -> pd.Timestamp | None:
    """A day early enough for the windows of a period that begins on `start`."""
    reach = datetime.timedelta(days=settings.history_days) + LONGEST_HOLIDAY
    return None if start is None else pd.Timestamp(start) - reach


@dataclass(frozen=True)
class Data:
    """The data that a command was given. `tables` holds what came in memory, by the name of its option."""

    settings: DataSettings
    tables: Mapping[str, Any]

    def panel(
        self, first: datetime.date | None = None, last: datetime.date | None = None, also: Collection[str] = ()
    ) -> Panel:
        """The store must hold `first` to `last`, for the members and `also`; files are read whole."""
        settings, prices = self.settings, self._source("prices")
        if isinstance(prices, Panel):
            return with_lists(prices, **self._lists(), **settings.reading())
        if prices is not None:
            return load_panel(prices, index=self._source("index"), **self._lists(), **settings.reading())
        end = pd.Timestamp(last or datetime.date.today() + datetime.timedelta(days=1))  # it may be tomorrow in Shanghai
        begin = pd.Timestamp(first or end - DEFAULT_HISTORY)
        return stored_panel(
            first=begin,
            last=end,
            store=settings.store,
            offline=settings.offline,
            also=also,
            **self._lists(),
            **settings.list_reading(),
        )

    def panel_until(self, first: datetime.date | None, day: pd.Timestamp) -> Panel:
        """Read and audited afresh, without the rows after `day`."""
        prices = self._source("prices")
        if prices is None or isinstance(prices, Panel):
            return self.panel(first, day).until(day)
        return load_panel(prices, index=self._source("index"), **self._lists(), **self.settings.reading(), until=day)

    def index(self) -> pd.Series | None:
        """The closes of `--index`, or else of the market's own index if it was downloaded with the prices."""
        index = self._source("index")
        if index is None and self._source("prices") is None:
            return stored_index(self.settings.market, self.settings.store)
        return index if index is None or isinstance(index, pd.Series) else load_index(index, **self.settings.reading())

    def renames(self) -> pd.DataFrame:
        """date, old, new: the changes of ticker that the downloaded prices follow, oldest first. Files have none."""
        if self._source("prices") is not None:
            return pd.DataFrame({"date": pd.DatetimeIndex([]), "old": [], "new": []})
        return stored_renames(self.settings.market, store=self.settings.store, offline=self.settings.offline)

    def _lists(self) -> dict[str, Any]:
        return {name: self._source(name) for name in ("members", "sectors")}

    def _source(self, name: str) -> Any:
        return self.tables.get(name, getattr(self.settings, name))

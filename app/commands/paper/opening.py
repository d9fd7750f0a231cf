"""Opening an account for one command, with its broker and its prices."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import pandas as pd

from ....feeds.panel import Panel
from ....feeds.settings import DataSettings
from ....strategies.paper.account import PaperAccount
from ....strategies.paper.brokers.base import PaperBroker
from ....strategies.paper.brokers.catalogue import find_broker
from ....strategies.paper.database import open_database
from ...data import Data, history_start, take_tables
from .settings import PaperSettings

# What an account cannot store. It keeps only their names, and each call that needs them passes them again.
_PYTHON_OBJECTS = ("score", "books")


@dataclass(frozen=True)
class OpenAccount:
    account: PaperAccount
    broker: PaperBroker
    data_options: Mapping[str, Any]
    """The data options and tables that stand in for the account's own in this call."""

    @property
    def settings(self) -> PaperSettings:
        return cast(PaperSettings, self.account.settings)

    @property
    def data(self) -> Data:
        given = dict(self.data_options)
        tables = take_tables(given)
        return Data(DataSettings(**self.settings.values_of(DataSettings) | given), tables)

    def prices(self, since: pd.Timestamp, day: pd.Timestamp, also: Collection[str]) -> Panel:
        """A `PriceSource`, with enough history for the options that wait for the next rebalance too."""
        starts = [history_start(each, since) for each in (self.settings, self.account.next_settings())]
        return self.data.panel(min(filter(None, starts)), day, also)


@contextmanager
def opened(folder: Path | str, given: Mapping[str, Any] | None = None, *, copy: bool = False) -> Iterator[OpenAccount]:
    """The account in `folder`. `given` are the call's other keywords. A `copy` takes no lock and changes nothing."""
    folder, data_options = Path(folder).expanduser(), dict(given or {})
    broker = data_options.pop("broker", None)
    objects = {name: data_options.pop(name) for name in _PYTHON_OBJECTS if name in data_options}
    with open_database(folder, copy=copy) as database:
        account = PaperAccount(database, None if copy else folder, PaperSettings, objects)
        opened = OpenAccount(account, find_broker(account.settings.broker, broker), data_options)
        _ = opened.data  # refuses a keyword that is no data option
        yield opened

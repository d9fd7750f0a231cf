"""Loading the prices for an account: under its symbols, and with every session that it has marked."""

from collections.abc import Collection
from typing import Protocol

import pandas as pd

from ...feeds.panel import Panel
from .account import PaperAccount
from .prices import covering, joined


class PriceSource(Protocol):
    def __call__(self, since: pd.Timestamp, day: pd.Timestamp, also: Collection[str]) -> Panel:
        """Prices up to `day` at least, enough for a signal on `since`, with the stocks in `also` if they have any."""


def load_prices(
    account: PaperAccount, prices: PriceSource, since: pd.Timestamp, day: pd.Timestamp, also: Collection[str]
) -> Panel:
    return with_renames(account, prices(since, day, also))


def with_renames(account: PaperAccount, panel: Panel) -> Panel:
    for old, new in account.database.execute("SELECT old, new FROM renames ORDER BY rowid").fetchall():
        panel = joined(panel, old, new)
    return panel


def known_symbols(account: PaperAccount, since: pd.Timestamp) -> set[str]:
    """The stocks that the account is in, and those of its signals and targets from that close on."""
    query = "SELECT symbol FROM signals WHERE as_of >= ?1 UNION SELECT symbol FROM targets WHERE as_of >= ?1"
    rows = account.database.execute(f"{query} UNION SELECT symbol FROM stocks", f"{since:%Y-%m-%d}")
    return {symbol for (symbol,) in rows}


def with_recorded_sessions(account: PaperAccount, panel: Panel, since: pd.Timestamp, symbols: Collection[str]) -> Panel:
    """A stock, or a session from `since` on, that has left the prices comes back without bars."""
    sessions = account.sessions()
    recorded = sessions[(sessions >= since) & (sessions > panel.dates[0])]
    return covering(panel, symbols, panel.dates.union(recorded))

"""A finished run: its tables and its verdict."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..signals.selection import book_name
from ..strategies.settings import TradingSettings


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """Each table is a CSV file of the run folder, under the same name. `book` is a column name of `returns`."""

    verdict: str
    """Whether the result can be told from luck, in one sentence."""
    settings: TradingSettings
    facts: Mapping[str, Any]
    """The rest of ``run.json``: every setting, the versions, the data hash and so on."""

    returns: pd.DataFrame
    """Daily simple returns, indexed by date."""
    summary: pd.DataFrame
    signals: pd.DataFrame
    orders: pd.DataFrame
    holdings: pd.DataFrame
    actions: pd.DataFrame
    daily: pd.DataFrame

    benchmark: pd.DataFrame
    """The return and risk columns of `summary`, for the equal-weight index."""
    pools: pd.DataFrame
    """as_of, threshold, eligible, buy, sell: the size of each pool."""
    periods: pd.DataFrame
    """as_of, then the excess return of each book in that holding period, as `p_value` tests it."""
    nulls: pd.DataFrame
    """Each book's pools against random pools and against shuffled clusters, without costs."""
    ic: pd.DataFrame
    """as_of, then the score's rank IC over each horizon."""
    horizons: pd.DataFrame
    """horizon, periods, mean, low, high, positive: the rank IC over the whole run."""
    quantiles: pd.DataFrame
    """quantile, score, excess, low, high: returns a period by fifth of the score."""
    years: pd.DataFrame
    """year, sessions, then each book's return."""
    cash: pd.DataFrame
    """as_of, book, then the share of the account left in cash for each cause."""
    unfilled: pd.DataFrame
    """book, reason, tries, share: the orders that did not fill in full."""
    stopped: pd.DataFrame
    """book, date, symbol, fate, shares, value, weight: positions in stocks whose prices stopped."""
    audit: pd.DataFrame
    """The findings of the data audit."""
    doubtful: pd.DataFrame
    """date, symbol, kind, book, profit, effect, later_effect: what each book made from doubtful prices."""
    stocks: pd.DataFrame
    """symbol, sector."""
    published: pd.DataFrame
    """date, growth: the published index from 1 at the first signal; empty without one."""
    elbow: pd.DataFrame
    """as_of, clusters, sse, chosen; empty unless the elbow chose the number of clusters."""

    def __repr__(self) -> str:
        return f"{self.verdict}\n\n{self.summary.to_string(columns=_HEADLINE_COLUMNS, index=False)}"

    def _repr_html_(self) -> str:
        from .pages.overview import draw_headline

        return draw_headline(self)


_HEADLINE_COLUMNS = ["book", "total_return", "excess_return", "max_drawdown", "p_value"]


def list_books(settings: TradingSettings) -> pd.DataFrame:
    """The `kind` and `threshold` of each book, indexed by its name."""
    books = {book_name(kind, level): (kind, level) for kind in settings.books for level in settings.thresholds}
    return pd.DataFrame(list(books.values()), pd.Index(list(books), name="book"), ["kind", "threshold"])


def spans_years(sessions: int, sessions_per_year: int, years: float = 1) -> bool:
    """Whether a run is that long, allowing for a year with more holidays than usual."""
    return sessions >= 0.96 * years * sessions_per_year


def drawdowns(returns: pd.DataFrame) -> pd.DataFrame:
    """How far each column is below its highest value so far, the starting value included."""
    growth = (1 + returns).cumprod()
    return growth / growth.cummax().clip(lower=1) - 1

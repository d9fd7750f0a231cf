"""What each book earned beyond its benchmark in each holding period: the numbers that the verdict on luck tests."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...signals.selection import select_pools, target_weights
from ...strategies.period_returns import HoldingPeriod
from ...strategies.result import EQUAL_WEIGHT
from ...strategies.settings import TradingSettings
from ...support.arrays import Floats
from ..tables import list_books


def period_excess(returns: pd.DataFrame, periods: Sequence[HoldingPeriod], settings: TradingSettings) -> pd.DataFrame:
    """A row for each holding period, by `as_of`, and a column for each book.

    It is the account's return less the index's, or for `long_short` the account's own. Costs and idle cash would help
    `sell` to lag, so its column is the pool's return before costs less the index's, and 0 while the pool is empty.
    """
    books = list_books(settings)
    as_of = signal_dates(periods)
    earned = (1 + returns).groupby(period_of(returns.index, as_of)).prod().reindex(as_of) - 1
    excess = earned[books.index] - np.outer(earned[EQUAL_WEIGHT], books["kind"] != "long_short")
    sell = (books["kind"] == "sell").to_numpy()
    if sell.any():
        pools = np.array([period.earned @ excess_weights(period.signal.score, settings) for period in periods])
        excess.loc[:, sell] = pools[:, sell]
    return excess.rename_axis(columns=None)


def hoped_signs(settings: TradingSettings) -> Floats:
    """For each book, 1 if the rule expects it to lead and -1 if to lag. Excess return times this is its edge."""
    return np.array([-1.0 if kind == "sell" else 1.0 for kind in settings.books for _ in settings.thresholds])


def book_weights(score: Floats, settings: TradingSettings) -> Floats:
    """Target weights, (stocks, books)."""
    pools = [select_pools(score, threshold, settings.direction) for threshold in settings.thresholds]
    return np.column_stack([target_weights(pool, kind) for kind in settings.books for pool in pools])


def excess_weights(score: Floats, settings: TradingSettings) -> Floats:
    """Each book's weights less its benchmark's, (stocks, books). Times the stocks' returns, they give its excess."""
    weights = book_weights(score, settings)
    kinds = np.repeat(settings.books, len(settings.thresholds))
    in_index = np.where(kinds == "sell", weights.any(axis=0), kinds != "long_short")
    return np.asarray(weights - in_index / max(len(score), 1))


def signal_dates(periods: Sequence[HoldingPeriod]) -> pd.DatetimeIndex:
    return pd.DatetimeIndex([period.signal.as_of for period in periods], name="as_of").as_unit("ns")


def period_of(sessions: pd.Index | pd.Series, as_of: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The last signal date before each session."""
    return as_of[np.maximum(np.searchsorted(as_of.to_numpy(), sessions.to_numpy()) - 1, 0)]

"""The tables of a finished backtest or sweep. Studies fill them, and pages draw them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from ..strategies.settings import TradingSettings
from .description import Description
from .labels import with_labels

UNNAMED_INDEX = "Published index"
_MAIN_TABLES = ("returns", "summary", "signals", "weights", "orders", "holdings", "actions", "daily", "profits")

NEW_IN_FORMAT_2 = {
    "weights": ("book", "as_of", "symbol", "weight"),
    "unaffordable": ("book", "as_of", "symbol", "weight"),
    "clusters": ("as_of", "cluster", "name", "centre", "sector", "size"),
    "profits": ("book", "as_of", "symbol", "profit", "costs"),
    "sector_profits": ("book", "as_of", "sector", "profit", "costs"),
    "cluster_profits": ("book", "as_of", "cluster", "profit", "costs"),
    "attribution": ("book", "as_of", "excess", "between", "within", "trading", "cash", "costs"),
    "exposures": ("book", "as_of", "factor", "sector", "exposure", "benchmark", "earned"),
    "causes": ("book", "sentence"),
    "groupings": (
        *("book", "grouping", "total_return", "annual_return", "volatility", "sharpe"),
        *("tracking_error", "turnover", "stocks", "ic"),
    ),
    "pool_members": ("as_of", "level", "symbol", "side"),
    "against_index": ("book", "total_return", "index_return", "excess_return", "volatility", "beta", "tracking_error"),
    "risk_free": ("date", "rate"),
}
"""The columns of each table that a run folder of format 1 lacks."""


@dataclass(frozen=True, eq=False, repr=False)
class RunTables:
    """Each table is a CSV file of the run folder, under the same name. `book` is a column name of `returns`.

    Money is in the market's currency, and returns and shares of an account are fractions.
    """

    verdict: str
    """Whether the result can be told from luck, in one sentence."""
    outcome: str
    """The verdict in a word: ``significant``, ``lost`` or ``undecided``."""
    settings: TradingSettings
    description: Description
    sessions_per_year: int
    null_draws: int
    index_name: str
    """The name of the published index that `published` and `against_index` are about."""

    returns: pd.DataFrame
    """Daily simple returns, indexed by date."""
    summary: pd.DataFrame
    signals: pd.DataFrame
    weights: pd.DataFrame
    """book, as_of, symbol, weight: what each book set out to hold."""
    orders: pd.DataFrame
    holdings: pd.DataFrame
    actions: pd.DataFrame
    daily: pd.DataFrame
    profits: pd.DataFrame
    """book, as_of, symbol, profit, costs: money made in each holding period, after costs. Interest has no symbol."""

    sector_profits: pd.DataFrame
    """book, as_of, sector, profit, costs: `profits` added up by sector; empty without sectors."""
    cluster_profits: pd.DataFrame
    """book, as_of, cluster, profit, costs: `profits` by that signal's clusters, and -1 for what it did not rank."""
    attribution: pd.DataFrame
    """book, as_of, excess, between, within, trading, cash, costs: each period's excess return and its five parts."""
    exposures: pd.DataFrame
    """book, as_of, factor, sector, exposure, benchmark, earned: what the target weights leant on, and what it made."""
    causes: pd.DataFrame
    """book, sentence: the largest causes of each book's excess return."""
    groupings: pd.DataFrame
    """book, grouping, then return, risk, turnover and IC: the same score within clusters, sectors and no groups."""
    benchmark: pd.DataFrame
    """The return and risk columns of `summary`, for the equal-weight index."""
    pools: pd.DataFrame
    """as_of, level, threshold, eligible, buy, sell: the size of each pool."""
    pool_members: pd.DataFrame
    """as_of, level, symbol, side: the pools that were traded."""
    clusters: pd.DataFrame
    """as_of, cluster, name, centre, sector, size: each cluster, named after its most central stock."""
    unaffordable: pd.DataFrame
    """book, as_of, symbol, weight: the picks of which the account could not hold one lot."""
    periods: pd.DataFrame
    """as_of, then the excess return of each book in that holding period, as `p_value` tests it."""
    nulls: pd.DataFrame
    """Each book's picks against random picks and against shuffled clusters, without costs."""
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
    against_index: pd.DataFrame
    """book, total_return, index_return, excess_return, volatility, beta, tracking_error: against that index."""
    risk_free: pd.DataFrame
    """date, rate: each session's return on cash; empty if cash earns nothing."""
    elbow: pd.DataFrame
    """as_of, clusters, sse, chosen; empty unless the elbow chose the number of clusters."""

    @property
    def labels(self) -> Mapping[str, str]:
        """What a reader must know before trusting any figure: a short name, and its explanation."""
        return self.description.labels

    @property
    def best_book(self) -> str:
        return str(best_first(self.summary)["book"].iloc[0])


@dataclass(frozen=True, eq=False, repr=False)
class SweepTables:
    """Each table is a CSV file of the sweep's folder, under the same name. A trial is one book of one setting."""

    verdict: str
    """Whether the best trial can be told from the best of so many lucky ones."""
    past: str
    """What choosing on past data alone would have earned, in one sentence."""
    varied: tuple[str, ...]
    """The settings that have a column in `summary`, because they took more than one value."""
    description: Description

    summary: pd.DataFrame
    """A row for each trial: `trial` numbers it, and the rest is as in a backtest's summary."""
    periods: pd.DataFrame
    """as_of, then each trial's excess return in that period of the longest hold."""
    choices: pd.DataFrame
    """as_of, trial, return, benchmark, hindsight: what the best trial so far went on to earn, and the best one."""
    growth: pd.DataFrame
    """date, chosen, hindsight, benchmark: `choices` as growth from 1, at the end of each period."""
    audit: pd.DataFrame
    """The findings of the data audit."""

    @property
    def labels(self) -> Mapping[str, str]:
        """What a reader must know before trusting any figure: a short name, and its explanation."""
        return self.description.labels

    @property
    def fixed(self) -> dict[str, Any]:
        """The settings that the grid leaves alone, with file names in place of paths."""
        settings = self.description.shown_settings
        grid = settings.pop("grid", {})
        single = {name: tried for name, tried in grid.items() if name not in self.varied}
        return {name: value for name, value in settings.items() if name not in grid} | single

    def ranked(self) -> pd.DataFrame:
        """The rows of `summary`, best first."""
        return best_first(self.summary)

    def name(self, trial: int) -> str:
        return trial_name(self.summary.iloc[trial], self.varied)


@dataclass(frozen=True, eq=False, repr=False)
class SideBySide:
    """Several runs. Each table is saved as the CSV of its name."""

    description: Description
    runs: pd.DataFrame
    """run, market, start, end, verdict."""
    settings: pd.DataFrame
    """setting, then a column of text for each run: only the settings in which they differ."""
    summary: pd.DataFrame
    """run, then the columns of each run's own summary."""
    growth: pd.DataFrame
    """run, book, date, growth: each book and the equal-weight index, from 1 at the run's first signal."""

    def __repr__(self) -> str:
        verdicts = self.runs["run"] + ": " + self.runs["verdict"]
        return with_labels(self.labels, *verdicts)

    @property
    def labels(self) -> Mapping[str, str]:
        """What a reader must know before trusting any figure: a short name, and its explanation."""
        return self.description.labels


def table_names(kind: type) -> list[str]:
    """The fields of a result's dataclass that are tables."""
    return [field.name for field in fields(kind) if field.type is pd.DataFrame]


def table_path(name: str) -> str:
    """Where a table of `RunTables` is in the run folder."""
    return f"{name}.csv" if name in _MAIN_TABLES else f"evidence/{name}.csv"


def empty_table(name: str) -> pd.DataFrame:
    """One of `NEW_IN_FORMAT_2`, without rows."""
    return pd.DataFrame(columns=list(NEW_IN_FORMAT_2[name]))


def best_first(summary: pd.DataFrame) -> pd.DataFrame:
    """The one order of merit: by `excess_return`.

    Books that are meant to lag come last, since nobody would hold them. Among those, the lowest `mean_excess` leads.
    """
    held = summary[summary["hoped_sign"] > 0].sort_values("excess_return", ascending=False, kind="stable")
    avoided = summary[summary["hoped_sign"] < 0].sort_values("mean_excess", kind="stable")
    return pd.concat([held, avoided])


def trial_name(row: pd.Series, varied: tuple[str, ...]) -> str:
    """Such as ``buy_0.06 with model ward, observe 1m``, for a row of a sweep's summary."""
    settings = ", ".join(f"{axis} {row[axis]}" for axis in varied)
    return f"{row['book']} with {settings}" if settings else str(row["book"])


def spans_years(sessions: int, sessions_per_year: int, years: float = 1) -> bool:
    """Whether a run is that long, allowing for a year with more holidays than usual."""
    return sessions >= 0.96 * years * sessions_per_year


def drawdowns(returns: pd.DataFrame) -> pd.DataFrame:
    """How far each column is below its highest value so far, the starting value included."""
    growth = (1 + returns.to_numpy()).cumprod(axis=0)
    return pd.DataFrame(growth / np.maximum.accumulate(growth).clip(min=1) - 1, returns.index, returns.columns)

"""The same score and book within clusters, within sectors and with no groups, side by side.

All three hold their target weights from the run's own entries, without costs, lots or limits.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...signals.books.allocator import Allocator
from ...signals.books.book import Book, Holdings
from ...signals.books.built_in import NeutralBook, PoolBook
from ...signals.books.target import Target
from ...signals.ranking import Signal
from ...strategies.period_returns import returns_of_portfolios
from ...strategies.settings import TradingSettings
from ...support.arrays import Floats, Integers
from ..tables import NEW_IN_FORMAT_2
from .accounts import Accounts
from .grid import PeriodGrid
from .performance import performance, yearly_spread
from .ranks import rank_correlation


def compare_groupings(
    grid: PeriodGrid, accounts: Accounts, settings: TradingSettings, own_ic: float, year: int
) -> pd.DataFrame:
    """A row for each book and grouping. `own_ic` is the mean rank IC of the run's own scores.

    A user's book may keep state, so it is not run again. If there is no other, the neutral book stands in for it.
    """
    books: list[Book] = [book for book in accounts.books if isinstance(book, PoolBook | NeutralBook)]
    books = books or [NeutralBook(settings)]
    tables = []
    for grouping, signals in _groupings(grid):
        is_own = signals is grid.signals
        weights = [
            grid.weights[book.name]
            if is_own and book in accounts.books
            else grid.weights_of(_targets(book, signals, settings))
            for book in books
        ]
        ic = own_ic if is_own else _mean_ic(grid, signals)
        tables.append(_figures(grid, accounts, books, weights, year).assign(grouping=grouping, ic=ic))
    table = pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)
    return table[list(NEW_IN_FORMAT_2["groupings"])]


def _groupings(grid: PeriodGrid) -> Iterator[tuple[str, Sequence[Signal]]]:
    if grid.has_peers:
        yield "clusters", grid.signals
    if grid.panel.sectors is not None:
        sector = pd.factorize(grid.panel.sectors.iloc[grid.columns])[0]
        yield "sectors", _regrouped(grid, sector)
    yield "none", _regrouped(grid, np.zeros(len(grid.columns), np.int64)) if grid.has_peers else grid.signals


def _regrouped(grid: PeriodGrid, groups: Integers) -> list[Signal]:
    """The signals, scored within `groups`, which numbers the group of each of the grid's stocks.

    They keep their own clusters for `per_cluster`, which would otherwise cut a pool with no groups to a few stocks.
    """
    pairs = zip(grid.signals, grid.stocks, strict=True)
    return [replace(signal.regrouped(groups[stocks]), cluster=signal.cluster) for signal, stocks in pairs]


def _targets(book: Book, signals: Sequence[Signal], settings: TradingSettings) -> list[Target]:
    """What `book` would have aimed at, if each rebalance had found it holding just what the one before aimed at."""
    allocator, holdings = Allocator(book, settings), Holdings()
    for signal in signals:
        target = allocator.allocate(signal, holdings)
        if settings.buffer > 1:
            holdings = Holdings(target.symbols, target.weights, np.ones(len(target.weights)))
    return allocator.targets


def _mean_ic(grid: PeriodGrid, signals: Sequence[Signal]) -> float:
    ic = rank_correlation(grid.spread([signal.score for signal in signals]), grid.earned)
    return float(pd.Series(ic[: grid.whole_periods]).mean())


def _figures(grid: PeriodGrid, accounts: Accounts, books: list[Book], weights: list[Floats], year: int) -> pd.DataFrame:
    """Each book's return, risk and turnover. What is not invested earns the return on cash."""
    in_signals = [np.column_stack([own[row, stocks] for own in weights]) for row, stocks in enumerate(grid.stocks)]
    invested = np.column_stack([np.einsum("ps,ps->p", own, grid.eligible) for own in weights])
    cash_rate = accounts.cash_rate[:, None]
    daily = returns_of_portfolios(grid.periods, in_signals) + np.repeat(1 - invested, grid.lengths, axis=0) * cash_rate
    benchmarks = np.where([book.benchmark == "index" for book in books], accounts.index[:, None], cash_rate)
    return performance(daily, year, accounts.cash_rate).assign(
        book=[book.name for book in books],
        tracking_error=yearly_spread(daily.to_numpy() - benchmarks, year),
        turnover=[_turnover(own, grid.earned) for own in weights],
        stocks=[np.count_nonzero(own) / len(own) for own in weights],
    )


def _turnover(weights: Floats, earned: Floats) -> float:
    """Half of purchases plus sales a rebalance, the first purchase included."""
    account = 1 + np.einsum("ps,ps->p", weights, earned)[:, None]
    drifted = weights * (1 + earned) / np.where(account > 0, account, np.inf)
    traded = np.abs(weights[0]).sum() + np.abs(weights[1:] - drifted[:-1]).sum()
    return float(traded / len(weights) / 2)

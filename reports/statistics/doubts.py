"""What the books made from prices that the audit doubts, and from stocks whose worth cannot be known."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...feeds.panel import Panel
from ...strategies.result import EQUAL_WEIGHT, BacktestResult
from ...support.arrays import Floats, Integers
from .accounts import Accounts
from .grid import PeriodGrid, positions_in
from .profits import changes

_COLUMNS = ["date", "symbol", "kind", "book", "profit", "effect", "later_effect"]


def doubtful_effects(grid: PeriodGrid, accounts: Accounts, result: BacktestResult) -> pd.DataFrame:
    """What each book, and the index, made from each stock that the audit doubts.

    `profit` and `effect` are those of the day on which the price counted, in money and as a share of the account.
    `later_effect` is that share summed over the holding periods whose scores took in that day, since a false move may
    have put the stock in a pool.
    """
    panel, signalled = grid.panel, grid.bounds[:-1]
    first, stop = grid.bounds[0], grid.bounds[-1] + 1
    found, day, stock = _doubts(panel, stop - 1)
    scored_from = _first_scored(grid)
    near = day >= scored_from[0]
    if not near.any():
        return pd.DataFrame(columns=_COLUMNS)
    day = day[near]
    stocks, column = np.unique(stock[near], return_inverse=True)
    # Row 0 is the first signal's own session, on which nothing is made.
    row, ends = np.maximum(day - first, 0), grid.bounds - first
    after, until = ends[signalled.searchsorted(day)], ends[scored_from.searchsorted(day, side="right")]

    prices = np.nan_to_num(panel.last_close[first:stop, stocks])
    figures = []
    for (shares, cash), opening in zip(_daily_changes(grid, accounts, result, stocks), accounts.opening.T, strict=True):
        profits = (np.diff(shares.cumsum(axis=0) * prices, axis=0, prepend=0) + cash).round(2)
        effects = np.nan_to_num(profits / np.append(np.inf, opening)[:, None])
        so_far = effects.cumsum(axis=0)
        figures.append([profits[row, column], effects[row, column], so_far[until, column] - so_far[after, column]])
    figures.append([np.full(len(day), np.nan), _index_effects(grid, row, stocks[column]), np.zeros(len(day))])

    profit, effect, later_effect = np.hstack(figures)
    names = pd.Index([*accounts.names, EQUAL_WEIGHT])
    table = found[near].iloc[np.tile(np.arange(len(day)), len(names))]
    table = table.assign(book=names.repeat(len(day)), profit=profit, effect=effect, later_effect=later_effect)
    touched: pd.DataFrame = table.loc[(effect != 0) | (later_effect != 0), _COLUMNS]
    return touched.reset_index(drop=True)


def unknown_worth(grid: PeriodGrid) -> tuple[Integers, Integers]:
    """The stocks that the audit found to stop for good with no word of why, and their last bars' rows in the run."""
    panel, first, last = grid.panel, grid.bounds[0], grid.bounds[-1]
    stocks = np.flatnonzero(panel.symbols.isin(panel.findings.loc[panel.findings["kind"] == "stopped", "symbol"]))
    last_bar = len(panel.dates) - 1 - panel.traded[::-1, stocks].argmax(axis=0)
    during = (last_bar >= first) & (last_bar < last)
    return stocks[during], last_bar[during]


def returns_at_nothing(grid: PeriodGrid, accounts: Accounts, result: BacktestResult) -> tuple[Floats, float]:
    """Each book's total return, and the index's, if the stocks of `unknown_worth` had been worth nothing.

    Each loss is taken from the account at the end of that holding period. NaN if nobody held such a stock.
    """
    stocks, last_bar = unknown_worth(grid)
    unaffected = np.full(len(accounts.books), np.nan), np.nan
    if not len(stocks):
        return unaffected
    period = grid.bounds.searchsorted(last_bar, side="right") - 1
    last_cells = last_bar - grid.bounds[0], np.arange(len(stocks))
    held = [shares.cumsum(axis=0)[last_cells] for shares, _ in _daily_changes(grid, accounts, result, stocks)]
    worth = np.array(held) * grid.panel.last_close[last_bar, stocks]
    lost, index_lost = np.zeros((len(grid.periods), len(accounts.books))), np.zeros(len(grid.periods))
    np.add.at(lost, period, worth.T)
    for number, stock in zip(period.tolist(), stocks.tolist(), strict=True):
        growth = grid.periods[number].growth[-1]
        index_lost[number] += growth[grid.columns[grid.stocks[number]] == stock].sum() / (growth.sum() or 1)
    if not (lost.any() or index_lost.any()):
        return unaffected
    kept = (1 - np.nan_to_num(lost / accounts.solvent_value[grid.starts + grid.lengths - 1])).clip(0).prod(axis=0)
    index = (1 + accounts.index).prod() * (1 - index_lost).prod() - 1
    return (1 + accounts.returns).prod(axis=0) * kept - 1, float(index)


def _doubts(panel: Panel, last: int) -> tuple[pd.DataFrame, Integers, Integers]:
    """The doubtful findings about one stock on one session, with the row on which each counted, and its column.

    A jump counts from the first bar that is believed after it. One that still waits at row `last` is left out.
    A wrong bar and the jump back from it count on one day, so only the later finding is kept.
    """
    found = panel.findings[panel.findings["severity"] == "doubtful"]
    day = panel.dates.get_indexer(pd.DatetimeIndex(found["date"]))
    stock = panel.symbols.get_indexer(pd.Index(found["symbol"]))
    placed = (day >= 0) & (day <= last) & (stock >= 0)
    for number in np.flatnonzero(placed & panel.unconfirmed[day, stock]):
        cells = slice(day[number], last + 1), stock[number]
        is_believed = panel.traded[cells] & ~panel.unconfirmed[cells]
        day[number] += is_believed.argmax()
        placed[number] = is_believed.any()
    found, day, stock = found[placed], day[placed], stock[placed]
    is_latest = (found["date"] == found["date"].groupby([day, stock]).transform("max")).to_numpy()
    return found[is_latest], day[is_latest], stock[is_latest]


def _first_scored(grid: PeriodGrid) -> Integers:
    """The row of the first session whose move is in each signal's scores, or of its own if it does not say."""
    days = pd.DatetimeIndex([signal.observed_from or signal.as_of for signal in grid.signals])
    return np.asarray(grid.panel.dates.searchsorted(days))


def _daily_changes(grid: PeriodGrid, accounts: Accounts, result: BacktestResult, stocks: Integers) -> Iterator[Floats]:
    """For each book, the shares and the cash that some stocks brought in: (2, closes, stocks)."""
    symbols, dates = grid.panel.symbols[stocks], grid.panel.dates[grid.bounds[0] : grid.bounds[-1] + 1]
    moves = changes(*(table[table["symbol"].isin(symbols)] for table in (result.orders, result.actions)))
    book, shape = positions_in(accounts.names, moves["book"]), (len(dates), len(stocks))
    cell = np.ravel_multi_index((dates.searchsorted(moves["date"]), positions_in(symbols, moves["symbol"])), shape)
    amounts = moves["shares"].to_numpy(float), moves["cash"].to_numpy(float)
    for number in range(len(accounts.books)):
        own = book == number
        yield np.array([np.bincount(cell[own], each[own], np.prod(shape)).reshape(shape) for each in amounts])


def _index_effects(grid: PeriodGrid, rows: Integers, stocks: Integers) -> Floats:
    """Each stock's part in the index's return on its row. A period's first session counts from the entry."""
    effects = np.zeros(len(rows))
    for number in np.flatnonzero(rows):
        period = grid.starts.searchsorted(rows[number] - 1, side="right") - 1
        session, growth = rows[number] - 1 - grid.starts[period], grid.periods[period].growth
        before = growth[session - 1] if session else np.ones(growth.shape[1])
        own = grid.columns[grid.stocks[period]] == stocks[number]
        effects[number] = (growth[session] - before)[own].sum() / (before.sum() or 1)
    return effects

"""The money that each stock made for each book: the change in the position's value, plus the cash that it paid."""

import numpy as np
import pandas as pd

from ...strategies.result import FLOW_KINDS, BacktestResult
from ...support.arrays import Floats, Integers
from ..tables import empty_table
from .accounts import Accounts
from .grid import PeriodGrid, positions_in

_DUST = 1e-6  # money below this is rounding error


def changes(orders: pd.DataFrame, actions: pd.DataFrame) -> pd.DataFrame:
    """book, date, symbol, shares, cash: every fill and then every action, but for money that the owner moved."""
    shares = orders["filled"].where(orders["side"] == "buy", -orders["filled"])
    fills = orders.assign(shares=shares, cash=-shares * orders["price"].fillna(0) - orders["fees"])
    tables = fills, actions[~actions["kind"].isin(FLOW_KINDS)]
    return pd.concat([table[["book", "date", "symbol", "shares", "cash"]] for table in tables], ignore_index=True)


def stock_profits(grid: PeriodGrid, accounts: Accounts, result: BacktestResult, *, frictionless: bool) -> pd.DataFrame:
    """book, as_of, symbol, profit, costs: a row for each stock that was held, traded or paid in a period."""
    moves, fills = changes(result.orders, result.actions), len(result.orders)
    stock, symbols = pd.factorize(moves["symbol"].astype(str), sort=True)
    if "" not in symbols:  # the row of what belongs to no stock
        stock, symbols = stock + 1, symbols.insert(0, "")
    book = positions_in(accounts.names, moves["book"])
    period = grid.period_of(moves["date"])
    period[:fills] = grid.period_of(result.orders["date"], from_the_close=frictionless)
    costs = np.zeros(len(moves))
    costs[:fills] = _costs_of_fills(result.orders, book[:fills], accounts)

    shape = len(grid.periods), len(symbols)
    cell = np.ravel_multi_index((period, stock), shape)
    amounts = moves["shares"].to_numpy(float), moves["cash"].to_numpy(float), costs
    marks, borrowing = _marks(grid, symbols), np.add.reduceat(accounts.borrowing, grid.starts)
    rows = []
    for number, name in enumerate(accounts.names):
        own = book == number
        bought, cash, cost = (np.bincount(cell[own], each[own], np.prod(shape)).reshape(shape) for each in amounts)
        worth = bought.cumsum(axis=0) * marks
        worth[-1] = _final_worth(result.positions, name, symbols)
        profit = np.diff(worth, axis=0, prepend=0) + cash
        cost[:, 0] = borrowing[:, number]
        kept = np.nonzero(np.abs(worth) + np.abs(profit) + np.abs(cost) > _DUST)
        rows.append((np.full(len(kept[0]), number), *kept, profit[kept], cost[kept]))
    book, period, stock, profit, cost = map(np.concatenate, zip(*rows, strict=True))
    keys = {"book": accounts.names.take(book), "as_of": grid.as_of.take(period), "symbol": symbols.take(stock)}
    return pd.DataFrame({**keys, "profit": profit, "costs": cost}, copy=False)


def sector_profits(profits: pd.DataFrame, grid: PeriodGrid) -> pd.DataFrame:
    """`profits` by sector. Stocks of no known sector share the empty one with interest and borrowing."""
    if grid.panel.sectors is None:
        return empty_table("sector_profits")
    codes, sectors = pd.factorize(pd.Index([*grid.panel.sectors, ""], dtype=str), sort=True)
    return _add_up(profits, grid, codes[positions_in(grid.panel.symbols, profits["symbol"])], sectors.rename("sector"))


def cluster_profits(profits: pd.DataFrame, grid: PeriodGrid) -> pd.DataFrame:
    """`profits` by the clusters of each period's signal, and -1 for whatever it did not rank."""
    clusters = np.pad(grid.cluster, ((0, 0), (0, 1)), constant_values=-1)  # where an unknown symbol's -1 points
    period = grid.period_of(profits["as_of"], from_the_close=True)
    found = clusters[period, positions_in(grid.symbols, profits["symbol"])]
    return _add_up(profits, grid, found + 1, pd.Index(np.arange(-1, clusters.max() + 1), name="cluster"))


def _add_up(profits: pd.DataFrame, grid: PeriodGrid, group: Integers, groups: pd.Index) -> pd.DataFrame:
    """`group` holds each row's position in `groups`."""
    book, books = pd.factorize(profits["book"])
    shape = max(len(books), 1), len(grid.periods), len(groups)
    period = grid.period_of(profits["as_of"], from_the_close=True)
    cell, cells = pd.factorize(np.ravel_multi_index((book, period, group), shape), sort=True)
    book, period, group = np.unravel_index(cells, shape)
    keys = {"book": books.take(book), "as_of": grid.as_of.take(period), str(groups.name): groups.take(group)}
    sums = {name: np.bincount(cell, profits[name]) for name in ("profit", "costs")}
    return pd.DataFrame({**keys, **sums}, copy=False)


def _costs_of_fills(orders: pd.DataFrame, book: Integers, accounts: Accounts) -> Floats:
    """Each fill's fees, and its share by value of that session's slippage."""
    session = np.minimum(accounts.dates.searchsorted(orders["date"]), len(accounts.dates) - 1)
    cell = np.ravel_multi_index((session, book), accounts.costs.shape)
    fees, value = orders["fees"].to_numpy(float), (orders["filled"] * orders["price"]).fillna(0).to_numpy(float)
    all_fees, all_value = (np.bincount(cell, each, accounts.costs.size)[cell] for each in (fees, value))
    slippage = (accounts.costs - accounts.borrowing).ravel()[cell] - all_fees
    return np.asarray(fees + slippage * value / np.where(all_value > 0, all_value, np.inf))


def _marks(grid: PeriodGrid, symbols: pd.Index) -> Floats:
    """(periods, symbols): the prices at which positions stood at each period's last close."""
    columns = grid.panel.symbols.get_indexer(symbols)
    return np.where(columns >= 0, np.nan_to_num(grid.panel.last_close[grid.bounds[1:]].take(columns, axis=1)), 0)


def _final_worth(positions: pd.DataFrame, book: str, symbols: pd.Index) -> Floats:
    """The account's own last marks, so that profits add up to its gain even if the prices were restated since."""
    own = positions[positions["book"] == book]
    worth = np.zeros(len(symbols))
    worth[symbols.get_indexer(pd.Index(own["symbol"]))] = own["value"].to_numpy(float)
    return worth

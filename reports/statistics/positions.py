"""What the books could not hold, could not sell, or held on doubtful prices."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from ...feeds.panel import Panel, carry_forward
from ...signals.spans import parse_span
from ...strategies.period_returns import HoldingPeriod
from ...strategies.result import EQUAL_WEIGHT, BacktestResult
from ...strategies.settings import TradingSettings
from ...support.arrays import Floats, Integers
from ..tables import list_books
from .excess import book_weights, signal_dates
from .performance import idle_share, opening_values

_BLOCKED_BUYS = ["no trading", "limit up", "volume cap", "margin limit"]
_DOUBTFUL_COLUMNS = ["date", "symbol", "kind", "book", "profit", "effect", "later_effect"]


def idle_cash(result: BacktestResult, periods: Sequence[HoldingPeriod], settings: TradingSettings) -> pd.DataFrame:
    """The share of each account that was not in long positions after each rebalance's first session, by cause."""
    books, first_days = list_books(settings).index, pd.DatetimeIndex([period.dates[0] for period in periods])
    keys = pd.MultiIndex.from_product([first_days, books], names=["date", "book"])
    accounts = result.daily.set_index(["date", "book"]).reindex(keys)
    value = accounts["value"].where(accounts["value"] > 0)
    idle = idle_share(accounts).fillna(0)
    wanted = np.concatenate([book_weights(period.signal.score, settings).clip(0).sum(axis=0) for period in periods])
    unwanted = idle.clip(upper=(1 - wanted).round(12))

    buys = result.orders[(result.orders["side"] == "buy") & result.orders["reason"].isin(_BLOCKED_BUYS)]
    missed = ((buys["ordered"] - buys["filled"]) * buys["price"]).groupby([buys["date"], buys["book"], buys["reason"]])
    blocked = missed.sum().unstack().reindex(keys, columns=_BLOCKED_BUYS).astype(float).div(value, axis=0).fillna(0)
    # A blocked sale raises no cash, so blocked buys can add up to more than was left.
    blocked = blocked.mul(((idle - unwanted) / blocked.sum(axis=1)).clip(upper=1).fillna(0), axis=0)

    rest = (idle - unwanted - blocked.sum(axis=1)).round(12).abs()
    causes = pd.concat([unwanted.rename("empty pool"), blocked, rest.rename("lots and rounding")], axis=1)
    return causes.reset_index().assign(date=signal_dates(periods).repeat(len(books))).rename(columns={"date": "as_of"})


def unfilled_orders(orders: pd.DataFrame, periods: Sequence[HoldingPeriod]) -> pd.DataFrame:
    """By book and reason: the tries that fell short, and the share of the value ordered that first tries missed."""
    first_days = [period.dates[0] for period in periods]
    price = orders["price"] * orders["date"].isin(first_days)
    ordered = (orders["ordered"] * price).groupby(orders["book"]).transform("sum")
    missed = orders[["book", "reason"]].assign(share=(orders["ordered"] - orders["filled"]) * price / ordered)
    short = missed[missed["reason"] != "filled"].groupby(["book", "reason"])["share"]
    return short.agg(tries="size", share="sum").reset_index()


def stopped_positions(result: BacktestResult, cash: float) -> pd.DataFrame:
    """Positions closed out at their last price, and those still held at the end in a stock that is not trading."""
    closed = result.actions[result.actions["kind"] == "delisted"]
    closed = closed.assign(fate="closed out", shares=-closed["shares"], value=closed["cash"])
    held = result.positions[result.positions["idle"] > 0].assign(fate="still held", date=result.returns.index[-1])
    columns = ["book", "date", "symbol", "fate", "shares", "value"]
    accounts = result.daily[["book", "date"]].assign(account=opening_values(result.daily, cash))
    rows = pd.concat([closed[columns], held[columns]]).astype({"date": accounts["date"].dtype})
    rows = rows.merge(accounts, how="left", on=["book", "date"])
    return rows.assign(weight=rows.pop("account").rdiv(rows["value"]))


def doubtful_effects(
    panel: Panel, result: BacktestResult, periods: Sequence[HoldingPeriod], settings: TradingSettings, observe: str
) -> pd.DataFrame:
    """What each book, and the index, made from each stock that the audit doubts.

    `profit` and `effect` are the doubtful day's, in money and as a share of the account. `later_effect` is that share
    summed over the holding periods whose scores took in the day, since a false move may have put the stock in a pool.
    """
    found = panel.findings[panel.findings["severity"] == "doubtful"]
    day = panel.dates.get_indexer(pd.DatetimeIndex(found["date"]))
    stock = panel.symbols.get_indexer(pd.Index(found["symbol"]))
    signalled = panel.dates.get_indexer(signal_dates(periods))
    first, stop = signalled[0], signalled[-1] + len(periods[-1].dates) + 1
    scored_from = _first_scored(panel.dates, signalled, observe)
    near = (day >= max(scored_from[0], 0)) & (day < stop) & (stock >= 0)
    if not near.any():
        return pd.DataFrame(columns=_DOUBTFUL_COLUMNS)
    doubts: pd.DataFrame = found.loc[near, ["date", "symbol", "kind"]]
    day = day[near]
    stocks, column = np.unique(stock[near], return_inverse=True)
    dates, symbols = panel.dates[first:stop], panel.symbols[stocks]
    closes = np.nan_to_num(carry_forward(panel.close[first:stop, stocks]))
    # Rows of `dates`. Row 0 is the first signal's own session, on which nothing is made.
    row = np.maximum(day - first, 0)
    ends = np.append(signalled, stop - 1) - first
    after, until = ends[np.searchsorted(signalled, day)], ends[np.searchsorted(scored_from, day, side="right")]

    def tabulate(book: str, profits: Floats, effects: Floats) -> pd.DataFrame:
        so_far = effects.cumsum(axis=0)
        later = so_far[until, column] - so_far[after, column]
        return doubts.assign(book=book, profit=profits[row, column], effect=effects[row, column], later_effect=later)

    changes, opening = _changes(result, symbols), opening_values(result.daily, settings.cash)
    tables = []
    for book in list_books(settings).index:
        profits = _daily_profits(changes[changes["book"] == book], dates, symbols, closes)
        own = result.daily["book"] == book
        values = opening[own].set_axis(result.daily["date"][own]).reindex(dates).fillna(np.inf).to_numpy()
        tables.append(tabulate(book, profits, profits / values[:, None]))
    in_index = _index_effects(periods, symbols)
    table = pd.concat([*tables, tabulate(EQUAL_WEIGHT, in_index * np.nan, in_index).assign(later_effect=0.0)])
    return table[(table["effect"] != 0) | (table["later_effect"] != 0)].reset_index(drop=True)


def _first_scored(sessions: pd.DatetimeIndex, signalled: Integers, observe: str) -> Integers:
    """The position of the first session whose move is in each signal's scores."""
    count, unit = parse_span(observe)
    if unit == "d":
        return signalled + 1 - count
    window = pd.DateOffset(months=count) if unit == "m" else pd.DateOffset(weeks=count)
    return np.asarray(sessions.searchsorted(sessions[signalled] + pd.Timedelta(days=1) - window))


def _changes(result: BacktestResult, symbols: pd.Index) -> pd.DataFrame:
    """book, date, symbol, shares, cash: every fill and action in some stocks."""
    orders, actions = (table[table["symbol"].isin(symbols)] for table in (result.orders, result.actions))
    shares = orders["filled"].where(orders["side"] == "buy", -orders["filled"])
    fills = orders.assign(shares=shares, cash=-shares * orders["price"] - orders["fees"])
    return pd.concat([table[["book", "date", "symbol", "shares", "cash"]] for table in (fills, actions)])


def _daily_profits(changes: pd.DataFrame, dates: pd.DatetimeIndex, symbols: pd.Index, closes: Floats) -> Floats:
    """The change in each position's value plus the cash that it paid, (dates, symbols)."""
    shares, cash = np.zeros((2, *closes.shape))
    cells = dates.get_indexer(pd.Index(changes["date"])), symbols.get_indexer(pd.Index(changes["symbol"]))
    np.add.at(shares, cells, changes["shares"].to_numpy(float))
    np.add.at(cash, cells, changes["cash"].to_numpy(float))
    return np.asarray(np.diff(shares.cumsum(axis=0) * closes, axis=0, prepend=0) + cash).round(2)


def _index_effects(periods: Sequence[HoldingPeriod], symbols: pd.Index) -> Floats:
    """Each stock's part in the index's daily return, (dates, symbols). The entry session counts from the entry."""
    bounds = np.cumsum([1, *(len(period.dates) for period in periods)])
    effects = np.zeros((bounds[-1], len(symbols)))
    for period, (first, stop) in zip(periods, pairwise(bounds), strict=True):
        columns = period.signal.symbols.get_indexer(symbols)
        worth = np.vstack([np.ones(len(period.earned)), period.growth])
        gains = np.diff(worth[:, columns[columns >= 0]], axis=0)
        effects[first:stop, columns >= 0] = gains / worth[:-1].sum(axis=1, keepdims=True)
    return effects

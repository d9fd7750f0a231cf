"""The rows of ``summary.csv``, returns by year, and returns against a published index."""

import numpy as np
import pandas as pd

from ...feeds.markets.record import Market
from ...support.arrays import Floats
from ..tables import drawdowns, empty_table, spans_years
from .accounts import Accounts
from .bootstrap import joint_bootstrap
from .excess import matched_returns
from .grid import PeriodGrid, positions_in

_LUCK_COLUMNS = ("mean_excess", "mean_excess_low", "mean_excess_high", "p_value")


def sessions_per_year(market: Market, sessions: pd.DatetimeIndex) -> int:
    """The market's own year; for another market, what its `sessions` show."""
    counted = round((len(sessions) - 1) * 365.25 / max((sessions[-1] - sessions[0]).days, 1))
    return market.sessions_per_year or counted


def performance(returns: pd.DataFrame, year: int, cash_rate: Floats) -> pd.DataFrame:
    """A row for each column of daily `returns`. Under a year of sessions, nothing is annualised."""
    daily, annual = returns.to_numpy(), _annual(len(returns), year)
    growth = (1 + daily).cumprod(axis=0)
    over_cash = daily - cash_rate[:, None]
    spread = yearly_spread(over_cash, year)
    columns = {
        "total_return": growth[-1] - 1,
        "annual_return": np.nan if np.isnan(annual) else growth[-1] ** (annual / len(daily)) - 1,
        "volatility": yearly_spread(daily, year),
        "sharpe": annual * over_cash.mean(axis=0) / np.where(spread > 1e-8, spread, np.nan),
        "max_drawdown": drawdowns(returns).to_numpy().min(axis=0),
    }
    return pd.DataFrame(columns, returns.columns)


def yearly_spread(daily: Floats, year: int) -> Floats:
    """The standard deviation of each column of `daily` returns, a year; NaN under a year of sessions."""
    if len(daily) < 2 or not spans_years(len(daily), year):
        return np.full(daily.shape[1], np.nan)
    return np.asarray(daily.std(axis=0, ddof=1) * year**0.5)


def summarise(
    grid: PeriodGrid, accounts: Accounts, holdings: pd.DataFrame, excess: pd.DataFrame, year: int
) -> pd.DataFrame:
    """A row for each book. `excess` is `period_excess`, and `with_luck` fills the columns that are about luck."""
    books, rebalances = accounts.books, len(grid.periods)
    figures = performance(pd.DataFrame(accounts.returns), year, accounts.cash_rate)
    costs, traded = accounts.share_of_opening(accounts.costs), accounts.share_of_opening(accounts.traded).sum(axis=0)
    edge_before_costs = np.maximum(excess.to_numpy().sum(axis=0) + costs.sum(axis=0), 0)
    is_held = (accounts.hoped_signs > 0) & (traded > 0)
    columns = {
        "book": accounts.names,
        "kind": [book.kind for book in books],
        "threshold": [book.threshold for book in books],
        **{str(name): figures[name] for name in figures},
        "index_return": _total(accounts.index),
        "excess_return": figures["total_return"] - _total(accounts.benchmarks),
        "rebalances": rebalances,
        **dict.fromkeys(_LUCK_COLUMNS, np.nan),
        "turnover": traded / rebalances / 2,
        "costs": costs.sum(axis=0) / rebalances,
        "break_even_cost": edge_before_costs / np.where(is_held, traded, np.nan),
        "mean_cash": pd.DataFrame(accounts.idle).mean(),
        "level": [book.level for book in books],
        "benchmark": [book.benchmark for book in books],
        "hoped_sign": [book.hoped_sign for book in books],
        "benchmark_return": _total(accounts.benchmarks),
        "gross_return": _total(accounts.returns + costs),
        "periods": len(excess),
        "exposure": accounts.exposure.mean(axis=0),
        "matched_return": _total(matched_returns(grid, accounts)),
        **_concentration(grid, accounts, holdings),
    }
    return pd.DataFrame(columns)


def with_luck(summary: pd.DataFrame, excess: Floats, seed: int) -> pd.DataFrame:
    """`summary` with one joint test of `excess`, which has a column for each of its rows."""
    signs = summary["hoped_sign"].to_numpy(float)
    luck = joint_bootstrap(signs * excess, seed=seed)
    low, high = np.sort([signs * luck.low, signs * luck.high], axis=0)
    return summary.assign(**dict(zip(_LUCK_COLUMNS, (excess.mean(axis=0), low, high, luck.p_value), strict=True)))


def returns_by_year(returns: pd.DataFrame) -> pd.DataFrame:
    years = (1 + returns).groupby(pd.DatetimeIndex(returns.index).year.astype("int64").rename("year"))
    return pd.concat([years.size().rename("sessions"), years.prod() - 1], axis=1).reset_index()


def published_growth(closes: pd.Series | None, as_of: pd.Timestamp, sessions: pd.Index) -> pd.DataFrame:
    """Growth from the first signal's close, for as long as `closes` last. No rows if they do not cover that day."""
    known = pd.Series() if closes is None else closes.dropna().sort_index()
    if known.empty or not known.index[0] <= as_of <= known.index[-1]:
        return pd.DataFrame(columns=["date", "growth"])
    levels = known.reindex(sessions[sessions <= known.index[-1]].insert(0, as_of), method="ffill")
    return pd.DataFrame({"date": levels.index, "growth": levels.to_numpy() / levels.iloc[0]})


def against_index(returns: pd.DataFrame, published: pd.DataFrame, year: int) -> pd.DataFrame:
    """Each column of `returns` against `published_growth`, over the sessions that both cover."""
    if len(published) < 2:
        return empty_table("against_index")
    index = published.set_index("date")["growth"].pct_change().iloc[1:]
    covered = returns.to_numpy()[: len(index)]
    total, index_total = _total(covered), _total(np.asarray(index, np.float64))
    moves = (index - index.mean()).to_numpy()
    columns = {
        "total_return": total,
        "index_return": index_total,
        "excess_return": total - index_total,
        "volatility": yearly_spread(covered, year),
        "beta": moves @ covered / (moves @ moves or np.nan),
        "tracking_error": yearly_spread(covered - index.to_numpy()[:, None], year),
    }
    return pd.DataFrame(columns, returns.columns).rename_axis("book").reset_index()


def _annual(sessions: int, year: int) -> float:
    return year if spans_years(sessions, year) else np.nan


def _total(daily: Floats) -> Floats:
    return np.asarray((1 + daily).prod(axis=0) - 1)


def _concentration(grid: PeriodGrid, accounts: Accounts, holdings: pd.DataFrame) -> dict[str, Floats]:
    """The mean number of positions after a rebalance, and the largest one's mean share of what was invested."""
    held = holdings[holdings["shares"] != 0]
    shape = len(accounts.books), len(grid.periods)
    cells = positions_in(accounts.names, held["book"]), grid.period_of(held["date"])
    size = held["value"].abs().to_numpy(float)
    count, invested, largest = np.zeros((3, *shape))
    np.add.at(count, cells, 1)
    np.add.at(invested, cells, size)
    np.maximum.at(largest, cells, size)
    share = pd.DataFrame(largest / np.where(invested > 0, invested, np.nan)).mean(axis=1)
    return {"mean_stocks": count.mean(axis=1), "largest_weight": share.to_numpy()}

"""The rows of ``summary.csv``, and returns by year."""

import numpy as np
import pandas as pd

from ...feeds.markets.record import Market
from ...strategies.result import EQUAL_WEIGHT, BacktestResult
from ...strategies.settings import TradingSettings
from ..tables import drawdowns, list_books, spans_years
from .bootstrap import joint_bootstrap
from .excess import hoped_signs


def sessions_per_year(market: Market, sessions: pd.DatetimeIndex) -> int:
    """The market's own year; for another market, what its `sessions` show."""
    counted = round((len(sessions) - 1) * 365.25 / max((sessions[-1] - sessions[0]).days, 1))
    return market.sessions_per_year or counted


def performance(returns: pd.DataFrame, year: int) -> pd.DataFrame:
    """A row for each column of daily `returns`. Under a year of sessions, nothing is annualised."""
    growth, spread = (1 + returns).prod(), returns.std()
    annual = year if spans_years(len(returns), year) else np.nan
    return pd.DataFrame(
        {
            "total_return": growth - 1,
            "annual_return": growth ** (annual / len(returns)) - 1 + 0 * annual,  # 1 ** NaN is 1
            "volatility": spread * annual**0.5,
            "sharpe": returns.mean() / spread.where(spread > 0) * annual**0.5,
            "max_drawdown": drawdowns(returns).min(),
        }
    )


def summarise(
    result: BacktestResult, excess: pd.DataFrame, settings: TradingSettings, year: int, seed: int
) -> pd.DataFrame:
    """A row for each book. `excess` is `period_excess`."""
    books, signs = list_books(settings), hoped_signs(settings)
    figures = performance(result.returns, year)
    index_return = figures["total_return"][EQUAL_WEIGHT]
    luck = joint_bootstrap(signs * excess.to_numpy(), seed=seed)
    low, high = np.sort([signs * luck.low, signs * luck.high], axis=0)
    summary = books.join(figures).assign(
        index_return=index_return,
        excess_return=lambda rows: rows["total_return"] - index_return * (rows["kind"] != "long_short"),
        rebalances=len(excess),
        mean_excess=excess.mean(),
        mean_excess_low=low,
        mean_excess_high=high,
        p_value=luck.p_value,
    )
    return summary.join(_trading(result.daily, excess, settings)).reset_index()


def returns_by_year(returns: pd.DataFrame) -> pd.DataFrame:
    years = (1 + returns).groupby(pd.DatetimeIndex(returns.index).year.astype("int64").rename("year"))
    return pd.concat([years.size().rename("sessions"), years.prod() - 1], axis=1).reset_index()


def opening_values(daily: pd.DataFrame, cash: float) -> pd.Series:
    """For each row of `daily`, the account's value at the close before; NaN once it is bust."""
    values = daily.groupby("book")["value"].shift(fill_value=cash)
    return values.where(values > 0)


def idle_share(daily: pd.DataFrame) -> pd.Series:
    """The share of the account that is not in long positions. Unlike its cash, it leaves out what shorts brought in."""
    return (1 - daily["long"] / daily["value"].where(daily["value"] > 0)).clip(lower=0)


def _trading(daily: pd.DataFrame, excess: pd.DataFrame, settings: TradingSettings) -> pd.DataFrame:
    """Turnover and costs a rebalance, as shares of the account, and the cost of trading that would leave no edge."""
    shares = daily[["traded", "costs"]].div(opening_values(daily, settings.cash), axis=0)
    traded, costs = (shares[name].groupby(daily["book"]).sum() / len(excess) for name in shares)
    edge = (excess.mean() + costs)[excess.columns[hoped_signs(settings) > 0]]
    return pd.DataFrame(
        {
            "turnover": traded / 2,
            "costs": costs,
            "break_even_cost": edge.clip(lower=0) / traded.where(traded > 0),
            "mean_cash": idle_share(daily).groupby(daily["book"]).mean(),
        }
    )

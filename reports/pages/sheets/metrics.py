"""The main table of a tear-sheet: those of quantstats' rows that can be made to mean what they say.

The figures come from the public functions of ``quantstats.stats``, which are passed in as `stats`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...tables import spans_years

_Rows = dict[str, str]
_TRAILING_MONTHS = {"3M": 3, "6M": 6, "1Y": 12, "3Y (ann.)": 36, "5Y (ann.)": 60, "10Y (ann.)": 120}
_CALENDAR_PERIODS = {"Month": "M", "Quarter": "Q", "Year": "Y"}
_TAIL = 0.05
_UNKNOWN = "-"


@dataclass(frozen=True, eq=False)
class _Measured:
    """One column of the table: its daily returns, and what they are measured with."""

    stats: Any
    returns: pd.Series
    cash: pd.Series
    year: int

    @property
    def annual(self) -> bool:
        return spans_years(len(self.returns), self.year)

    @property
    def over_cash(self) -> pd.Series:
        return less_cash(self.returns, self.cash)

    def yearly(self, returns: pd.Series) -> float:
        return float(self.stats.cagr(returns, periods=self.year))


def less_cash(returns: pd.Series, cash: pd.Series) -> pd.Series:
    """Returns beyond what cash earned. For a book in cash that is 0, and not rounding errors with a Sharpe ratio."""
    return (returns - cash).round(12).rename(str(returns.name))


def metrics_table(
    stats: Any, returns: pd.Series, benchmark: pd.Series, cash: pd.Series, year: int, against_cash: bool
) -> pd.DataFrame:
    """A column of text for the benchmark and one for the book, with an empty row between sections.

    Rows that need a longer run are left out. Cash, as a benchmark, has returns but no risk to measure.
    """
    book, other = _Measured(stats, returns, cash, year), _Measured(stats, benchmark, cash, year)
    sections = [_growth, _scaled_to_a_year, _drawdowns, _days, _trailing, _calendar]
    if not book.annual:
        sections.append(sections.pop(1))
    rows = []
    for section in sections:
        riskless = against_cash and section not in (_growth, _trailing)
        figures, others = section(book), {} if riskless else section(other)
        if section is _scaled_to_a_year and not book.annual:
            rows.append(("Scaled to a year, so rough:", "", ""))
        rows += [(name, others.get(name, _UNKNOWN), figure) for name, figure in figures.items()]
        if figures:
            rows.append(("", "", ""))
    if not against_cash:
        rows += [(name, _UNKNOWN, figure) for name, figure in _against_benchmark(book, other).items()]
    return pd.DataFrame(rows, columns=["Metric", benchmark.name, returns.name]).set_index("Metric")


def _growth(one: _Measured) -> _Rows:
    rows = {
        "Risk-Free Rate": _percent(one.yearly(one.cash)),
        "Cumulative Return": _percent(one.stats.comp(one.returns)),
    }
    if one.annual:
        rows["CAGR﹪"] = _percent(one.yearly(one.returns))
    return rows


def _scaled_to_a_year(one: _Measured) -> _Rows:
    stats = one.stats
    return {
        "Sharpe": _ratio(stats.sharpe(one.over_cash, periods=one.year)),
        "Prob. Sharpe Ratio": _percent(stats.probabilistic_sharpe_ratio(one.over_cash, periods=one.year)),
        "Sortino": _ratio(stats.sortino(one.over_cash, periods=one.year)),
        "Volatility (ann.)": _percent(stats.volatility(one.returns, one.year)),
    }


def _drawdowns(one: _Measured) -> _Rows:
    drawdown = one.stats.to_drawdown_series(one.returns)
    spells = one.stats.drawdown_details(drawdown)
    if spells.empty:
        return {"Max Drawdown": _percent(0)}
    deepest, fall = spells.loc[spells["max drawdown"].idxmin()], -drawdown.min()
    rows = {
        "Max Drawdown": _percent(-fall),
        "Max DD Date": deepest["valley"],
        "Max DD Period Start": deepest["start"],
        "Max DD Period End": deepest["end"],
        "Longest DD Days": f"{spells['days'].max()}",
        "Avg. Drawdown": _percent(spells["max drawdown"].mean() / 100),
        "Avg. Drawdown Days": f"{spells['days'].mean():.0f}",
        "Ulcer Index": _percent((drawdown**2).mean() ** 0.5),
        "Recovery Factor": _ratio(one.stats.comp(one.returns) / fall),  # quantstats drops the sign of a loss
    }
    if one.annual:
        rows["Calmar"] = _ratio(one.yearly(one.returns) / fall)
    return rows


def _days(one: _Measured) -> _Rows:
    stats, returns = one.stats, one.returns
    return {
        # By default quantstats takes these two from a bell curve, which has thinner tails than markets do.
        "Daily Value-at-Risk": _percent(float(returns.quantile(_TAIL))),
        "Expected Shortfall (cVaR)": _percent(stats.conditional_value_at_risk(returns, method="historical")),
        "Best Day": _percent(stats.best(returns)),
        "Worst Day": _percent(stats.worst(returns)),
        "Win Days": _win_rate(one, returns),
        "Avg. Win": _percent(stats.avg_win(returns)),
        "Avg. Loss": _percent(stats.avg_loss(returns)),
        "Payoff Ratio": _ratio(stats.payoff_ratio(returns)),
        "Profit Factor": _ratio(stats.profit_factor(returns)) if returns.any() else _UNKNOWN,
        "Tail Ratio": _ratio(stats.tail_ratio(returns)),
        "Max Consecutive Wins": f"{stats.consecutive_wins(returns)}",
        "Max Consecutive Losses": f"{stats.consecutive_losses(returns)}",
        "Skew": _ratio(stats.skew(returns)) if returns.any() else _UNKNOWN,
        "Excess Kurtosis": _ratio(stats.kurtosis(returns)) if returns.any() else _UNKNOWN,
    }


def _trailing(one: _Measured) -> _Rows:
    """quantstats takes a day too many, for years a month too few, and shows ten years of any run."""
    returns, dates = one.returns, pd.DatetimeIndex(one.returns.index)
    rows = {}
    for name, period in (("MTD", "M"), ("YTD", "Y")):
        start = dates[-1].to_period(period).start_time
        if dates[0] < start:
            rows[name] = _percent(one.stats.comp(returns[dates >= start]))
    for name, months in _TRAILING_MONTHS.items():
        if spans_years(len(returns), one.year, months / 12):
            last = returns[dates > dates[-1] - pd.DateOffset(months=months)]
            rows[name] = _percent(one.yearly(last) if months > 12 else one.stats.comp(last))
    return rows


def _calendar(one: _Measured) -> _Rows:
    rows = {}
    for name, period in _CALENDAR_PERIODS.items():
        grown = (1 + one.returns).groupby(pd.DatetimeIndex(one.returns.index).to_period(period)).prod() - 1
        if len(grown) > 1 and (one.annual or name == "Month"):
            rows[f"Best {name}"] = _percent(one.stats.best(grown))
            rows[f"Worst {name}"] = _percent(one.stats.worst(grown))
            rows[f"Win {name}"] = _win_rate(one, grown)
    return rows


def _against_benchmark(book: _Measured, benchmark: _Measured) -> _Rows:
    stats = book.stats
    correlation = book.returns.corr(benchmark.returns)
    rows = {"Correlation": _percent(correlation), "R^2": _ratio(correlation**2)}
    if not benchmark.returns.std() > 0:
        return rows
    greeks = stats.greeks(book.over_cash, benchmark.over_cash, book.year)
    rows["Beta"] = _ratio(greeks["beta"])
    if book.annual:
        # quantstats leaves the information ratio daily, and gives Treynor's the whole run's return.
        rows["Alpha"] = _percent(greeks["alpha"])
        rows["Information Ratio"] = _ratio(stats.information_ratio(book.returns, benchmark.returns) * book.year**0.5)
        rows["Treynor Ratio"] = _percent((book.yearly(book.returns) - book.yearly(book.cash)) / greeks["beta"])
    return rows


def _win_rate(one: _Measured, returns: pd.Series) -> str:
    return _percent(one.stats.win_rate(returns)) if returns.any() else _UNKNOWN


def _percent(value: float) -> str:
    return f"{value:z,.2%}" if np.isfinite(value) else _UNKNOWN


def _ratio(value: float) -> str:
    return f"{value:z,.2f}" if np.isfinite(value) else _UNKNOWN

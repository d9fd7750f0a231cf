"""A quantstats tear-sheet for one book, against the equal-weight index."""

import re
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pandas as pd
from markupsafe import Markup

from ...strategies.result import EQUAL_WEIGHT
from ..tables import RunTables, spans_years
from .heading import describe, market_name, warning_labels
from .kit import TEMPLATES, render

_GROWTH_A_YEAR = (
    "CAGR﹪",
    "Calmar",
    "Risk-Adjusted Return",
    "Expected Yearly",
    "All-time (ann.)",
    "Best Year",
    "Worst Year",
    "Win Year",
    "Alpha",
)
_TRAILING_MONTHS = {"3M": 3, "6M": 6, "1Y": 12, "3Y (ann.)": 36, "5Y (ann.)": 60, "10Y (ann.)": 120}
# The years of returns without which a row or a figure would not be what its name says.
_ROW_YEARS = {
    **dict.fromkeys(_GROWTH_A_YEAR, 1),
    **{row: months / 12 for row, months in _TRAILING_MONTHS.items()},
}
_FIGURE_YEARS = {
    **dict.fromkeys(("rolling_beta", "rolling_volatility", "rolling_sharpe", "rolling_sortino"), 0.6),
    **dict.fromkeys(("histogram", "distribution", "yearly_returns", "monthly_heatmap"), 0.25),
}
_SCALED_TO_A_YEAR = re.compile(r"(Smart )?(Sharpe|Sortino(/√2)?)|Volatility \(ann\.\)")


@dataclass(frozen=True, eq=False)
class Sheet:
    """All that a worker needs to draw a tear-sheet. Both series are simple daily returns on the same sessions."""

    book: str
    returns: pd.Series
    benchmark: pd.Series
    sessions_per_year: int
    subtitle: str
    labels: Mapping[str, str]


def sheet_for(run: RunTables, book: str) -> Sheet:
    labels = warning_labels(run)
    if not run.orders.loc[run.orders["book"] == book, "filled"].any():
        labels["Held cash"] = "This book never held a stock: its pool was empty, or no order could fill."
    returns, index = run.returns[book], run.returns[EQUAL_WEIGHT]
    return Sheet(
        book,
        returns,
        index,
        int(run.facts["sessions_per_year"]),
        f"{market_name(run.settings.market, run.facts)} · {describe(run)}",
        labels,
    )


def sheet_path(book: str) -> str:
    return f"tearsheets/{book}.html"


def draw_sheet(sheet: Sheet) -> str:
    """The page. quantstats draws its figures and tables, and never sees a user's text, which it would not escape."""
    from .quantstats_patches import tuned_quantstats

    with tuned_quantstats() as quantstats, ExitStack() as stack:
        for figure, years in _FIGURE_YEARS.items():
            if not spans_years(len(sheet.returns), sheet.sessions_per_year, years) or not sheet.returns.any():
                stack.enter_context(patch.object(quantstats.plots, figure))
        metrics = quantstats.reports.metrics
        stack.enter_context(patch.object(quantstats.reports, "metrics", lambda **kw: _earned(metrics(**kw), sheet)))
        body = Path(stack.enter_context(tempfile.TemporaryDirectory()), "sheet.html")
        quantstats.reports.html(
            sheet.returns,
            sheet.benchmark,
            output=body,
            template_path=TEMPLATES / "quantstats.html",
            periods_per_year=sheet.sessions_per_year,
            match_dates=False,  # matching drops every day until both series have moved
            strategy_title="Strategy",
            benchmark_title="Equal weight",
        )
        drawn = re.sub(r"<\?xml.*?\?>\s*<!DOCTYPE.*?>", "", body.read_text(encoding="utf-8"), flags=re.DOTALL)
    # The date under this heading is the last day under water, whether or not the book has recovered.
    drawn = drawn.replace("<th>Recovered</th>", "<th>Last day</th>").replace("<td>nan</td>", "<td>-</td>")
    context: dict[str, Any] = {"subtitle": sheet.subtitle, "labels": sheet.labels, "drawn": Markup(drawn)}
    return render("tearsheet.html", title=f"Tear-sheet: {sheet.book}", **context)


def _earned(metrics: pd.DataFrame, sheet: Sheet) -> pd.DataFrame:
    """The rows that the run is long enough for. Under a year, ratios that are scaled to a year move to the foot."""
    sessions = len(sheet.returns)
    metrics.loc[["R^2", "Information Ratio"], metrics.columns[0]] = "-"  # the book's figures, repeated for the index
    for row, months in _TRAILING_MONTHS.items():
        metrics.loc[row] = [
            _trailing(each, months, sheet.sessions_per_year) for each in (sheet.benchmark, sheet.returns)
        ]
    rows = metrics[[spans_years(sessions, sheet.sessions_per_year, _ROW_YEARS.get(row, 0)) for row in metrics.index]]
    if spans_years(sessions, sheet.sessions_per_year):
        return rows
    scaled = rows.index.map(lambda row: bool(_SCALED_TO_A_YEAR.fullmatch(row))).to_numpy(bool)
    heading = pd.DataFrame("", ["", "Scaled to a year, so rough:"], rows.columns)
    return pd.concat([rows[~scaled], heading, rows[scaled]])


def _trailing(returns: pd.Series, months: int, year: int) -> str:
    """The return of the last so many months. quantstats takes a day too many, and for years a month too few."""
    last = returns[returns.index > returns.index[-1] - pd.DateOffset(months=months)].to_numpy()
    return f"{(1 + last).prod() ** (year / len(last) if months > 12 else 1) - 1:.2%}"

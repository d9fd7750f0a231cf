"""The overview of a run: the verdict on luck, then the evidence."""

from collections.abc import Collection
from typing import Any

import pandas as pd
from markupsafe import Markup

from ...strategies.result import EQUAL_WEIGHT
from ..tables import RunTables, drawdowns, list_books, spans_years
from .charts import line_chart
from .evidence import data_section, luck_section, score_section, trading_section
from .heading import describe, market_name, warning_labels
from .kit import decimal, number_format, p_value, percent, render, signed, table, whole
from .pools import pools_section
from .tearsheet import sheet_path

INDEX = "Equal-weight index"
_PUBLISHED = "Published index"
_BOOKS = {
    "buy": ("To buy", "The buy pool, in equal weights."),
    "sell": ("To sell", "The sell pool, held long to show what was avoided. The rule expects it to lag."),
    "long_short": ("Long-short", "100% long the buy pool and 100% short the sell pool. Its benchmark is cash."),
    "tilt": ("Tilt", "The index, with the sell pool's weight moved to the buy pool."),
}


def draw_overview(run: RunTables, sheets: Collection[str]) -> str:
    """The page. `sheets` names the books that have a tear-sheet to link to."""
    annual = spans_years(len(run.returns), run.facts["sessions_per_year"])
    return render(
        "overview.html",
        title=f"{market_name(run.settings.market, run.facts)}: cluster stock selection",
        subtitle=describe(run),
        labels=warning_labels(run),
        run=run,
        annual=annual,
        tiles=_tiles(run),
        summary=_summary(run, sheets),
        sheets={book: sheet_path(book) for book in run.summary["book"] if book in sheets},
        by_threshold=_by_threshold(run),
        curves=[_curves(run, kind) for kind in run.settings.books],
        years=_years(run),
        pools=pools_section(run.pools, run.signals, run.stocks, run.elbow, run.settings),
        luck=luck_section(run, annual),
        score=score_section(run),
        trading=trading_section(run),
        data=data_section(run),
        facts=_facts(run),
    )


def draw_headline(run: RunTables) -> str:
    """The verdict and the summary, for a notebook."""
    return render("headline.html", run=run, subtitle=describe(run), labels=warning_labels(run), summary=_summary(run))


def _tiles(run: RunTables) -> dict[str, str]:
    first = run.summary[run.summary["kind"] == run.settings.books[0]]
    low, high = first["total_return"].min(), first["total_return"].max()
    least, sessions, rebalances = run.summary["p_value"].min(), len(run.returns), len(run.periods)
    spread = number_format("+.1%" if max(-low, high) < 1 else "+.0%")
    return {
        f"{run.settings.books[0]}, worst to best threshold" if len(first) > 1 else first["book"].iloc[0]: (
            f"{spread(low)} to {spread(high)}" if len(first) > 1 else signed(low)
        ),
        INDEX: signed(first["index_return"].iloc[0]),
        "Smallest p-value of any book": "Too few periods" if pd.isna(least) else p_value(least),
        f"Rebalance{'s' * (rebalances > 1)}, over {sessions:,} session{'s' * (sessions > 1)}": whole(rebalances),
    }


def _summary(run: RunTables, sheets: Collection[str] = ()) -> Markup:
    columns = {
        "total_return": ("Total return", signed),
        "excess_return": ("Over its benchmark", signed),
        "annual_return": ("Return a year", signed),
        "volatility": ("Volatility", percent),
        "sharpe": ("Sharpe", decimal),
        "max_drawdown": ("Largest drawdown", percent),
        "turnover": ("Turnover a rebalance", percent),
        "mean_cash": ("Mean cash", percent),
        "p_value": ("p-value", p_value),
    }
    rows = pd.concat([run.summary, run.benchmark.assign(book=INDEX)]).set_index("book")[list(columns)]
    link = Markup('<a href="{}">{}</a>')
    names = [link.format(sheet_path(book), book) if book in sheets else book for book in rows.index]
    rows = rows.dropna(axis=1, how="all").rename(columns=lambda name: columns[name][0])
    rows.index = pd.Index(names, dtype=object, name="Book")
    return table(rows, dict(columns.values()), index=True, strong=[INDEX])


def _by_threshold(run: RunTables) -> Markup:
    """The paper's Tables 5 and 6."""
    grown = 1 + run.summary.pivot(index="kind", columns="threshold", values="total_return")
    rows = grown.loc[list(run.settings.books)].rename(lambda kind: _BOOKS[kind][0])
    rows.loc["Average (equal weight)"] = 1 + run.summary["index_return"].iloc[0]
    if len(run.published) > len(run.returns):
        rows.loc[_PUBLISHED] = run.published["growth"].iloc[-1]
    return table(rows.rename_axis("Threshold"), number_format(".4f"), index=True, strong=["Average (equal weight)"])


def _curves(run: RunTables, kind: str) -> dict[str, Any]:
    books = list_books(run.settings).sort_values("threshold")
    names = list(books.index[books["kind"] == kind])
    returns = run.returns[names if kind == "long_short" else [*names, EQUAL_WEIGHT]]
    start = pd.DataFrame(0.0, run.periods["as_of"].iloc[:1], returns.columns)
    returns = pd.concat([start, returns]).rename(columns={EQUAL_WEIGHT: INDEX})
    growth = (1 + returns).cumprod()
    charts = [line_chart(drawdowns(returns), "Drawdown", unit="%", references=[INDEX], zero=True)]
    if kind != "long_short":
        lead = growth[names].div(growth[INDEX], axis=0) - 1
        charts.insert(0, line_chart(lead, "Ahead of or behind the equal-weight index", unit="%", zero=True))
        if len(run.published):
            growth[_PUBLISHED] = run.published.set_index("date")["growth"]
    charts.insert(0, line_chart(growth, f"{_BOOKS[kind][0]}: growth of 1", references=[INDEX, _PUBLISHED], log=True))
    return {"name": _BOOKS[kind][0], "meaning": _BOOKS[kind][1], "charts": charts}


def _years(run: RunTables) -> Markup:
    """A year that the run covers only in part says how many sessions it has."""
    whole_year = [spans_years(count, run.facts["sessions_per_year"]) for count in run.years["sessions"]]
    names = [
        str(year) if full else f"{year} ({count} session{'s' * (count > 1)})"
        for year, count, full in zip(run.years["year"], run.years["sessions"], whole_year, strict=True)
    ]
    rows = run.years.drop(columns=["year", "sessions"]).set_axis(names).T.rename({EQUAL_WEIGHT: INDEX})
    return table(rows.rename_axis("Book"), number_format("+.1%"), index=True, strong=[INDEX], shade=0)


def _facts(run: RunTables) -> Markup:
    flat = pd.json_normalize(dict(run.facts), sep=": ").iloc[0].dropna().map(str)
    return table(flat.rename("Value").rename_axis("Fact").to_frame(), index=True)

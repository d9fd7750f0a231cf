"""The overview of a run: the verdict on luck, its causes, then the evidence."""

from collections.abc import Collection

import pandas as pd
from markupsafe import Markup

from ...strategies.result import EQUAL_WEIGHT
from ..labels import counted
from ..tables import RunTables, spans_years, table_path
from .causes import causes_section
from .curves import INDEX, all_curves, kind_name
from .evidence import data_section, luck_section, score_section, trading_section
from .heading import provenance_table, run_subtitle, score_words
from .kit import Columns, columns_table, decimal, number_format, p_value, percent, render, signed, table
from .stocks import StockTables, level_name, sizes_section, stocks_section
from .tearsheet import sheet_path

SUMMARY_COLUMNS: Columns = {
    "total_return": ("Total return", signed),
    "excess_return": ("Less its benchmark's", signed),
    "gross_return": ("Return before costs", signed),
    "annual_return": ("Return a year", signed),
    "volatility": ("Volatility", percent),
    "sharpe": ("Sharpe", decimal),
    "max_drawdown": ("Largest drawdown", percent),
    "turnover": ("Turnover a rebalance", percent),
    "mean_cash": ("Mean cash", percent),
    "p_value": ("p-value", p_value),
}
_AVERAGE = "Average (equal weight)"


def draw_overview(run: RunTables, sheets: Collection[str]) -> str:
    """The page. `sheets` names the books that have a tear-sheet to link to."""
    annual = spans_years(len(run.returns), run.sessions_per_year)
    stocks = StockTables(
        run.description,
        run.settings.direction,
        run.signals,
        run.pools,
        run.pool_members,
        run.stocks,
        run.elbow,
        run.clusters,
    )
    return render(
        "overview.html",
        title=f"{run.description.title}: cluster stock selection",
        subtitle=run_subtitle(run),
        labels=run.labels,
        run=run,
        words=score_words(run.description),
        annual=annual,
        cause=_best_books_cause(run),
        tiles=_tiles(run),
        summary=_summary(run, sheets, csv=[table_path("summary"), table_path("benchmark")]),
        sheets={book: sheet_path(book) for book in run.summary["book"] if book in sheets},
        by_level=_by_level(run),
        against_index=_against_index(run),
        curves=all_curves(run),
        years=_years(run),
        causes=causes_section(run),
        sizes=sizes_section(stocks, pools_csv=table_path("pools"), elbow_csv=table_path("elbow")),
        stocks=stocks_section(stocks, csv=[table_path("signals")]),
        luck=luck_section(run, annual),
        score=score_section(run),
        trading=trading_section(run),
        data=data_section(run),
        provenance=provenance_table(run.description),
    )


def draw_headline(run: RunTables) -> str:
    """The verdict and the summary, for a notebook."""
    context = {"subtitle": run_subtitle(run), "cause": _best_books_cause(run), "summary": _summary(run, (), csv=[])}
    return render("headline.html", verdict=run.verdict, labels=run.labels, **context)


def _best_books_cause(run: RunTables) -> str:
    return "".join(run.causes["sentence"][run.causes["book"] == run.best_book])


def _tiles(run: RunTables) -> dict[str, str]:
    first = run.summary[run.summary["kind"] == run.summary["kind"].iloc[0]]
    low, high = first["total_return"].min(), first["total_return"].max()
    if len(first) > 1:
        spread = number_format("+.1%" if max(-low, high) < 1 else "+.0%")
        tiles = {f"{kind_name(first['kind'].iloc[0])}, worst to best book": f"{spread(low)} to {spread(high)}"}
    else:
        tiles = {first["book"].iloc[0]: signed(low)}
    tiles[INDEX] = signed(first["index_return"].iloc[0])
    if len(run.published) > len(run.returns):
        tiles[run.index_name] = signed(run.published["growth"].iloc[-1] - 1)
    least = run.summary["p_value"].min()
    tiles["Smallest p-value of any book"] = "Too few periods" if pd.isna(least) else p_value(least)
    tiles[f"over {counted(len(run.returns), 'session')}"] = counted(int(first["rebalances"].iloc[0]), "rebalance")
    return tiles


def _summary(run: RunTables, sheets: Collection[str], csv: list[str]) -> Markup:
    rows = pd.concat([run.summary, run.benchmark.assign(book=INDEX)])
    link = Markup('<a href="{}">{}</a>')
    names = [link.format(sheet_path(book), book) if book in sheets else book for book in rows["book"]]
    rows.index = pd.Index(names, dtype=object, name="Book")
    return columns_table(rows, SUMMARY_COLUMNS, index=True, strong=[INDEX], csv=csv)


def _by_level(run: RunTables) -> Markup | None:
    """The paper's Tables 5 and 6, for the books that trade pools."""
    books = run.summary[run.summary["level"] != ""]
    if books.empty:
        return None
    grown = 1 + books.pivot_table("total_return", "kind", "level", sort=False).rename(kind_name)
    grown.loc[_AVERAGE] = 1 + books["index_return"].iloc[0]
    if len(run.published) > len(run.returns):
        grown.loc[run.index_name] = run.published["growth"].iloc[-1]
    rows = grown.rename_axis(level_name(books["threshold"]))
    return table(rows, number_format(".4f"), index=True, strong=[_AVERAGE], csv=table_path("summary"))


def _against_index(run: RunTables) -> Markup | None:
    if run.against_index.empty:
        return None
    columns: Columns = {
        "total_return": ("Total return", signed),
        "index_return": (f"Return of {run.index_name}", signed),
        "excess_return": ("Difference", signed),
        "beta": ("Beta", decimal),
        "tracking_error": ("Tracking error a year", percent),
    }
    rows = run.against_index.set_index("book").rename({EQUAL_WEIGHT: INDEX}).rename_axis("Book")
    return columns_table(rows, columns, index=True, strong=[INDEX], csv=table_path("against_index"))


def _years(run: RunTables) -> Markup:
    """A year that the run covers only in part says how many sessions it has."""
    names = [
        str(year) if spans_years(sessions, run.sessions_per_year) else f"{year} ({counted(sessions, 'session')})"
        for year, sessions in zip(run.years["year"], run.years["sessions"], strict=True)
    ]
    rows = run.years.drop(columns=["year", "sessions"]).set_axis(names).T.rename({EQUAL_WEIGHT: INDEX})
    show = number_format("+.1%")
    return table(rows.rename_axis("Book"), show, index=True, strong=[INDEX], shade=0, csv=table_path("years"))

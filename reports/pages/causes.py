"""Why each book earned what it did: attribution, exposures, and each period's holdings and profits."""

from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from ..statistics.grid import positions_in
from ..tables import RunTables, table_path
from .charts import Chart, heat_chart, line_chart
from .kit import Columns, capital, columns_table, number_format, render, signed
from .packing import latest_that_fit, pack
from .stocks import cluster_names

_PARTS = {
    "excess": "Excess return",
    "between": "Between clusters",
    "within": "Within clusters",
    "trading": "Trading",
    "cash": "Cash",
    "costs": "Costs",
}
_ATTRIBUTION: Columns = {
    **{part: (_PARTS[part], signed) for part in ("between", "within", "trading", "cash")},
    "gross": ("Excess before costs", signed),
    "costs": ("Costs", signed),
    "excess": ("Excess after costs", signed),
}
_EXPOSURES: Columns = {
    "exposure": ("Mean exposure", number_format("+.2f")),
    "benchmark": ("The benchmark's", number_format("+.2f")),
    "earned": ("Earned in all", signed),
}
_FACTOR_NAMES = {"market": "Market", "specific": "The stocks themselves"}
_WHOLE_RUN = -1
_WEIGHT_STEPS = 10_000


def causes_section(run: RunTables) -> Markup:
    """A run folder of format 1 has only the holdings."""
    books = list(run.summary["book"])
    periods = _periods(run)
    shown = latest_that_fit(pd.DatetimeIndex(periods.index), len(run.profits) + len(run.holdings))
    charts = cause_charts(run)
    exposures = _exposure_tables(run.exposures)
    sentences = dict(zip(run.causes["book"], run.causes["sentence"], strict=True))
    section = render(
        "causes.html",
        attribution=_attribution_table(run) if len(run.attribution) else None,
        books=[(book, sentences.get(book), charts[book], exposures.get(book)) for book in books],
        best=run.best_book,
        periods=list(periods[shown]),
        periods_left_out=len(periods) - len(shown),
        has_profits=len(run.profits) > 0,
        path=table_path,
        data=_page_data(run, pd.Index(books), shown, pd.DatetimeIndex(periods.index)),
    )
    return Markup(section)


def cause_charts(run: RunTables) -> dict[str, list[Chart]]:
    """For each book, the parts of its excess return and its exposures over time."""
    charts: dict[str, list[Chart]] = {book: [] for book in run.summary["book"]}
    for book, rows in run.attribution.groupby("book", sort=False):
        sums = rows.set_index("as_of")[list(_PARTS)].cumsum().rename(columns=_PARTS)
        ends = [*sums.index[1:], run.returns.index[-1]]
        sums = sums.set_axis(ends).reindex([sums.index[0], *ends], fill_value=0.0)
        title = "Excess return and its parts, added up period by period"
        charts[str(book)].append(line_chart(sums, title, unit="%", references=[_PARTS["excess"]], zero=True))
    exposures = run.exposures.dropna(subset="exposure")
    is_sector = exposures["factor"] == "sector"
    for book, lines in _by_book(exposures[~is_sector], "factor").items():
        title = "Exposure to the market and to styles, less the benchmark's"
        charts[book].append(line_chart(lines.rename(columns=capital), title, zero=True))
    for book, lines in _by_book(exposures[is_sector], "sector").items():
        lines = lines.fillna(0).rename(columns={"": "No sector"})
        charts[book].append(heat_chart(lines, "Weight in each sector, less the benchmark's"))
    return charts


def _by_book(exposures: pd.DataFrame, name: str) -> dict[str, pd.DataFrame]:
    """For each book, its exposure less the benchmark's, with a row for each date and a column for each `name`."""
    active = exposures.assign(active=exposures["exposure"] - exposures["benchmark"])
    wide = active.pivot(index=["book", "as_of"], columns=name, values="active")
    return {str(book): rows.droplevel("book") for book, rows in wide.groupby(level="book")}


def _attribution_table(run: RunTables) -> Markup:
    sums = run.attribution.groupby("book", sort=False)[list(_PARTS)].sum().rename_axis("Book")
    sums["gross"] = sums["excess"] - sums["costs"]
    return columns_table(sums, _ATTRIBUTION, index=True, shade=0, csv=table_path("attribution"))


def _exposure_tables(exposures: pd.DataFrame) -> dict[str, Markup]:
    grouped = exposures.groupby(["book", "factor", "sector"], sort=False, dropna=False)
    totals = grouped.agg({"exposure": "mean", "benchmark": "mean", "earned": "sum"}).reset_index()
    names = [_factor_name(factor, sector) for factor, sector in zip(totals["factor"], totals["sector"], strict=True)]
    return {
        str(book): columns_table(rows, _EXPOSURES, index=True, csv=table_path("exposures"))
        for book, rows in totals.set_axis(pd.Index(names, name="Factor")).groupby("book")
    }


def _factor_name(factor: str, sector: str) -> str:
    return f"Sector: {sector or 'none'}" if factor == "sector" else _FACTOR_NAMES.get(factor, capital(factor))


def _periods(run: RunTables) -> pd.Series:
    """The first and last session of each holding period, as text, by the date of its signal."""
    sessions = pd.DatetimeIndex(run.returns.index)
    signals = pd.DatetimeIndex(run.cash["as_of"].unique()).union(pd.DatetimeIndex(run.periods["as_of"]))
    firsts = sessions.searchsorted(signals, side="right")
    lasts = np.append(firsts[1:], len(sessions)) - 1
    days = sessions.strftime("%Y-%m-%d")
    return pd.Series(days[firsts] + " to " + days[lasts], signals)


def _page_data(run: RunTables, books: pd.Index, shown: pd.DatetimeIndex, signals: pd.DatetimeIndex) -> dict[str, Any]:
    """What ``causes.js`` draws from. Books, periods, symbols and sectors travel as their positions in lists."""
    holdings = run.holdings.assign(as_of=signals[signals.searchsorted(run.holdings["date"]) - 1])
    holdings = holdings[holdings["as_of"].isin(shown)]
    parts = run.attribution[run.attribution["as_of"].isin(shown)]
    symbols = pd.Index(["", *run.stocks["symbol"]]).unique()
    sectors = pd.Index(run.sector_profits["sector"].unique())
    cluster_codes, clusters = pd.factorize(cluster_names(run.cluster_profits, run.clusters))
    return {
        "symbols": list(symbols),
        "clusters": list(clusters),
        "stockSectors": list(run.stocks.set_index("symbol")["sector"].reindex(symbols).fillna("")),
        "sectors": list(sectors),
        "weightSteps": _WEIGHT_STEPS,
        "holdings": pack(
            book=positions_in(books, holdings["book"]),
            period=positions_in(shown, holdings["as_of"]),
            key=positions_in(symbols, holdings["symbol"]),
            shares=holdings["shares"],
            weight=(_WEIGHT_STEPS * holdings["weight"].astype(float)).round(),
        ),
        "partNames": _PARTS,
        "parts": pack(
            book=positions_in(books, parts["book"]),
            period=positions_in(shown, parts["as_of"]),
            **{part: parts[part] for part in _PARTS},
        ),
        "byStock": _pack_profits(run.profits, positions_in(symbols, run.profits["symbol"]), books, shown),
        "bySector": _pack_profits(
            run.sector_profits, positions_in(sectors, run.sector_profits["sector"]), books, shown
        ),
        "byCluster": _pack_profits(run.cluster_profits, cluster_codes, books, shown),
    }


def _pack_profits(profits: pd.DataFrame, keys: np.ndarray, books: pd.Index, shown: pd.DatetimeIndex) -> dict[str, Any]:
    """Each shown period's rows, then their sums over the whole run, in whole units of money."""
    rows = profits[["profit", "costs"]].astype(float)
    rows = rows.assign(
        book=positions_in(books, profits["book"]), period=positions_in(shown, profits["as_of"]), key=keys
    )
    totals = rows.groupby(["book", "key"], as_index=False).sum().assign(period=_WHOLE_RUN)
    rows = pd.concat([rows[rows["period"] >= 0], totals]).round()
    return pack(**{str(name): rows[name] for name in rows})

"""Pool sizes and the searchable table of stocks: part of the overview, and the whole page of ``pools``."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from markupsafe import Markup

from ...signals.selection import select_pools
from ...strategies.settings import TradingSettings
from .charts import bar_chart, line_chart
from .heading import audit_labels, data_labels, market_name, signal_options
from .kit import render, table, whole

_FEW_REBALANCES = 3
_MOST_DOUBTS = 50
_UNIT = 100_000  # returns travel as whole thousandths of a percent


def draw_pools(
    section: Markup, signals: pd.DataFrame, audit: pd.DataFrame, settings: TradingSettings, facts: Mapping[str, Any]
) -> str:
    """One date's page, around its `pools_section`."""
    doubts = audit[(audit["severity"] == "doubtful") & audit["symbol"].isin(signals["symbol"])]
    latest = doubts.sort_values("date", ascending=False).head(_MOST_DOUBTS)[["date", "symbol", "detail"]]
    counts = f"{len(signals):,} stocks in {signals['cluster'].nunique():,} clusters"
    return render(
        "pools.html",
        title=f"{market_name(settings.market, facts)}: pools on {signals['as_of'].iloc[0]:%Y-%m-%d}",
        subtitle=" · ".join([counts, settings.direction, *signal_options(facts)]),
        labels=data_labels(facts) | audit_labels(audit),
        section=section,
        doubts=table(latest.set_axis(["Date", "Stock", "Finding"], axis=1)) if len(latest) else None,
    )


def pools_section(
    pools: pd.DataFrame,
    signals: pd.DataFrame,
    stocks: pd.DataFrame,
    elbow: pd.DataFrame | None,
    settings: TradingSettings,
) -> Markup:
    """The tables are those of a `Run`, under the same names."""
    curves = [] if elbow is None or elbow.empty else _elbow(elbow)
    explorer = _explorer(signals, stocks, settings)
    return Markup(render("pools_section.html", sizes=_sizes(pools), elbow=curves, explorer=explorer))


def _sizes(pools: pd.DataFrame) -> dict[str, Any]:
    rows = pools.assign(no_buy=pools["buy"] == 0, no_sell=pools["sell"] == 0).groupby("threshold")
    sizes = rows.agg(
        **{
            "Eligible stocks": ("eligible", "mean"),
            "Buy pool": ("buy", "mean"),
            "Sell pool": ("sell", "mean"),
            "Times the buy pool was empty": ("no_buy", "sum"),
            "Times the sell pool was empty": ("no_sell", "sum"),
        }
    )
    rebalances = pools["as_of"].nunique()
    if rebalances <= _FEW_REBALANCES:
        charts = [bar_chart(sizes[["Buy pool", "Sell pool"]], "Stocks in each pool", x_label="Threshold")]
    else:
        by_date = {side: pools.pivot(index="as_of", columns="threshold", values=side) for side in ("buy", "sell")}
        charts = [line_chart(counts, f"Stocks in the {side} pool", zero=True) for side, counts in by_date.items()]
    shown = sizes.loc[:, ~sizes.columns.str.startswith("Times") | (rebalances > 1)].rename_axis("Threshold")
    return {"table": table(shown, whole, index=True), "charts": charts, "rebalances": rebalances}


def _elbow(elbow: pd.DataFrame) -> list[Markup]:
    last = elbow[elbow["as_of"] == elbow["as_of"].max()]
    knee = last[last["chosen"]]
    title = f"Sum of squared errors on {last['as_of'].iloc[0]:%Y-%m-%d}; the ring is the elbow"
    dots = list(zip(knee["clusters"], knee["sse"], strict=True))
    charts = [line_chart(last.set_index("clusters")[["sse"]], title, x_label="Clusters", dots=dots, legend=False)]
    chosen = elbow[elbow["chosen"]].set_index("as_of")[["clusters"]]
    if len(chosen) > 1:
        charts.append(line_chart(chosen, "Clusters chosen at each fit", zero=True, legend=False))
    return charts


def _explorer(signals: pd.DataFrame, stocks: pd.DataFrame, settings: TradingSettings) -> dict[str, Any]:
    """Columns of whole numbers for each rebalance, from which the page draws only the rows in view.

    `depth` counts the thresholds at which a stock is in the buy pool or, below zero, the sell pool. It is worked out
    before rounding, so the page agrees with the books on a score at the very threshold.
    """
    thresholds = sorted(settings.thresholds)
    codes, symbols = pd.factorize(signals["symbol"], sort=True)
    pools = [select_pools(signals["score"].to_numpy(), level, settings.direction) for level in thresholds]
    columns = signals[["cluster", "rank"]].assign(
        stock=codes,
        depth=sum(pool.buy.astype(int) - pool.sell for pool in pools),
        observed=(_UNIT * signals["observed_return"]).round(),
        score=(_UNIT * signals["score"]).round(),
    )
    by_date = columns.astype("int64").groupby(signals["as_of"].dt.strftime("%Y-%m-%d"))
    return {
        "unit": _UNIT,
        "thresholds": thresholds,
        "reversal": settings.direction == "reversal",
        "symbols": list(symbols),
        "sectors": list(stocks.set_index("symbol")["sector"].reindex(symbols).fillna("")),
        "rebalances": [{"date": date, **{name: rows[name].tolist() for name in rows}} for date, rows in by_date],
    }

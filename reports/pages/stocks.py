"""Every stock at every rebalance: the searchable table, the map of the market, and the sizes of the pools."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from ..description import Description
from ..statistics.grid import positions_in
from .charts import FONT, LOW_TO_HIGH, Chart, bar_chart, chart_text, line_chart
from .heading import ScoreWords, score_words
from .kit import capital, render, table, whole
from .packing import latest_that_fit, pack

_FEW_REBALANCES = 3


@dataclass(frozen=True, eq=False)
class StockTables:
    """The tables of a `Run` that one date's pools have too, under the same names."""

    description: Description
    direction: str
    signals: pd.DataFrame
    pools: pd.DataFrame
    pool_members: pd.DataFrame
    stocks: pd.DataFrame
    elbow: pd.DataFrame
    clusters: pd.DataFrame
    ineligible: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["symbol", "reason"]))


def stocks_section(tables: StockTables, *, csv: list[str], opens_on: str = "") -> Markup:
    """The table of stocks and the map. `opens_on` is ``buy`` for a table that starts with the buy pool."""
    words = score_words(tables.description)
    dates = pd.DatetimeIndex(tables.signals["as_of"].unique()).sort_values()
    shown = latest_that_fit(dates, len(tables.signals) + len(tables.pool_members))
    levels = _levels(tables.pools)
    section = render(
        "stocks.html",
        words=words,
        dates=list(shown.strftime("%Y-%m-%d")),
        dates_left_out=len(dates) - len(shown),
        levels=list(levels.index),
        level_name=level_name(levels),
        first_level=first_level(tables.pools),
        opens_on=opens_on,
        csv=csv,
        map=market_map(tables.signals.iloc[:0], tables.clusters, words, colour_limit(tables.signals)),
        data=_page_data(tables, shown, levels, words),
    )
    return Markup(section)


def first_level(pools: pd.DataFrame) -> str | None:
    """The middle threshold or top, on which a page opens."""
    levels = _levels(pools).index
    return str(levels[(len(levels) - 1) // 2]) if len(levels) else None


def level_name(thresholds: pd.Series) -> str:
    """The heading over the pools' names, which are thresholds only if they all have one."""
    return "Threshold" if thresholds.notna().all() else "Pool"


def cluster_names(rows: pd.DataFrame, clusters: pd.DataFrame) -> pd.Series:
    """The name of the `cluster` of each of `rows` at its `as_of`, or else its number. -1 stands for no cluster."""
    numbers, distinct = pd.factorize(rows["cluster"])
    numbered = pd.Index([f"Cluster {number}" if number >= 0 else "Not ranked" for number in distinct], dtype=str)
    names = pd.Series(numbered.take(numbers), rows.index)
    if clusters.empty or rows.empty:
        return names
    named = rows[["as_of", "cluster"]].merge(clusters[["as_of", "cluster", "name"]], how="left")["name"]
    return named.set_axis(rows.index).fillna(names)


def colour_limit(signals: pd.DataFrame) -> float:
    """The score that gets the map's strongest colour. A few extreme scores would leave all the others pale."""
    limit = signals["score"].astype(float).abs().quantile(0.95)
    return float(limit) if limit > 0 else 1.0


def market_map(signals: pd.DataFrame, clusters: pd.DataFrame, words: ScoreWords, limit: float) -> Chart:
    """One date's `signals` as a tile for each stock inside a frame for each cluster. ``stocks.js`` fills it alike."""
    names = [chart_text(name) for name in cluster_names(signals, clusters)]
    parents = [f"cluster {number}" for number in signals["cluster"]]
    frames = dict(zip(parents, names, strict=True))
    symbols = [chart_text(symbol) for symbol in signals["symbol"]]
    hovers = [
        f"{symbol}<br>Score {words.show(score)}<br>In {name}"
        for symbol, score, name in zip(symbols, signals["score"], names, strict=True)
    ]
    trace = {
        "type": "treemap",
        "ids": [*frames, *map(str, range(len(symbols)))],
        "labels": [""] * len(frames) + symbols,
        "parents": [""] * len(frames) + parents,
        "hovertext": [*frames.values(), *hovers],
        "hoverinfo": "text",
        "textposition": "middle center",
        "pathbar": {"visible": False},
        "tiling": {"pad": 2},
        "marker": {
            "colors": [0] * len(frames) + signals["score"].fillna(0).tolist(),
            "colorscale": LOW_TO_HIGH,
            "cmin": -limit,
            "cmax": limit,
            "pad": {"t": 0, "l": 0, "r": 0, "b": 0},
            "line": {"width": 0},
            "colorbar": {"thickness": 10, "outlinewidth": 0, "tickformat": "+.1~%" if words.fractions else "+.3~g"},
            "showscale": True,
        },
    }
    layout = {"font": FONT, "margin": {"l": 0, "r": 0, "t": 24, "b": 0}}
    return Chart("Map of the market: stocks by cluster, coloured by score", [trace], layout)


def sizes_section(tables: StockTables, *, pools_csv: str, elbow_csv: str) -> Markup:
    """How large the pools were, and how the number of clusters was chosen. Empty if there is neither to show."""
    pools = tables.pools
    section = render(
        "sizes.html",
        rebalances=pools["as_of"].nunique(),
        sizes=_sizes(pools, pools_csv) if len(pools) else None,
        charts=size_charts(pools),
        elbow=elbow_charts(tables.elbow),
        elbow_csv=elbow_csv,
    )
    return Markup(section)


def size_charts(pools: pd.DataFrame) -> list[Chart]:
    if pools.empty:
        return []
    levels = _levels(pools)
    if pools["as_of"].nunique() <= _FEW_REBALANCES:
        means = pools.groupby("level")[["buy", "sell"]].mean().reindex(levels.index)
        means.columns = pd.Index(["Buy pool", "Sell pool"])
        return [bar_chart(means, "Stocks in each pool", x_label=level_name(levels))]
    by_date = {side: pools.pivot(index="as_of", columns="level", values=side) for side in ("buy", "sell")}
    return [line_chart(sizes[levels.index], f"Stocks in the {side} pool", zero=True) for side, sizes in by_date.items()]


def elbow_charts(elbow: pd.DataFrame) -> list[Chart]:
    if elbow.empty:
        return []
    last = elbow[elbow["as_of"] == elbow["as_of"].max()]
    knee = last[last["chosen"]]
    title = f"Sum of squared errors on {last['as_of'].iloc[0]:%Y-%m-%d}; the ring is the elbow"
    dots = list(zip(knee["clusters"], knee["sse"], strict=True))
    charts = [line_chart(last.set_index("clusters")[["sse"]], title, x_label="Clusters", dots=dots, legend=False)]
    chosen = elbow[elbow["chosen"]].set_index("as_of")[["clusters"]]
    if len(chosen) > 1:
        charts.append(line_chart(chosen, "Clusters chosen at each fit", zero=True, legend=False))
    return charts


def _levels(pools: pd.DataFrame) -> pd.Series:
    """Each pool's threshold, or NaN if it has none, by the pool's name."""
    thresholds = pools.drop_duplicates("level").set_index("level")["threshold"]
    return thresholds.astype(float).sort_values(kind="stable")


def _sizes(pools: pd.DataFrame, csv: str) -> Markup:
    columns = {"Eligible stocks": ("eligible", "mean"), "Buy pool": ("buy", "mean"), "Sell pool": ("sell", "mean")}
    if pools["as_of"].nunique() > 1:
        columns["Times the buy pool was empty"] = ("no_buy", "sum")
        columns["Times the sell pool was empty"] = ("no_sell", "sum")
    sizes = pools.assign(no_buy=pools["buy"] == 0, no_sell=pools["sell"] == 0).groupby("level").agg(**columns)
    levels = _levels(pools)
    return table(sizes.reindex(levels.index).rename_axis(level_name(levels)), whole, index=True, csv=csv)


def _page_data(tables: StockTables, dates: pd.DatetimeIndex, levels: pd.Series, words: ScoreWords) -> dict[str, Any]:
    """What ``stocks.js`` draws from. Dates, pools and symbols travel as their positions in lists."""
    signals = tables.signals[tables.signals["as_of"].isin(dates)]
    members = tables.pool_members[tables.pool_members["as_of"].isin(dates)]
    symbols = pd.Index(signals["symbol"].unique()).sort_values()
    name_codes, names = pd.factorize(cluster_names(signals, tables.clusters))
    return {
        "symbols": list(symbols),
        "clusterNames": list(names),
        "sectors": list(tables.stocks.set_index("symbol")["sector"].reindex(symbols).fillna("")),
        "thresholds": [None if np.isnan(threshold) else threshold for threshold in levels],
        "reversal": tables.direction == "reversal",
        "words": {"value": words.value, "heading": capital(words.value), "peers": words.peers},
        "fractions": words.fractions,
        "weighted": words.weighted,
        "ineligible": tables.ineligible[["symbol", "reason"]].to_numpy().tolist(),
        "signals": pack(
            date=positions_in(dates, signals["as_of"]),
            stock=positions_in(symbols, signals["symbol"]),
            cluster=signals["cluster"],
            name=name_codes,
            rank=signals["rank"],
            value=signals["value"],
            score=signals["score"],
        ),
        "members": pack(
            date=positions_in(dates, members["as_of"]),
            level=positions_in(levels.index, members["level"]),
            stock=positions_in(symbols, members["symbol"]),
            buy=members["side"] == "buy",
        ),
    }

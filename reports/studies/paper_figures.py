"""The numbers behind the paper's Figures 5-8."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...signals.clustering.inputs import rebased_prices
from ...signals.universe import Universe
from .compare import SPACES
from .published import SIMULATION_END, TRAINING_START, Published
lazy from ...models.elbow import find_elbow

_PRICE_LINES, _CLUSTER_CHARTS, _CLUSTER_LINES = 5, 4, 9


def elbow_curve(universe: Universe, inputs: str, seed: int) -> pd.DataFrame:
    elbow = find_elbow(SPACES[inputs](universe.training_closes()), seed)
    return pd.DataFrame({"clusters": elbow.clusters, "sse": elbow.sse, "chosen": elbow.clusters == elbow.knee})


def price_lines(universe: Universe, seed: int) -> pd.DataFrame:
    panel, drawn = universe.panel, np.sort(np.random.default_rng(seed).permutation(universe.columns)[:_PRICE_LINES])
    closes = pd.DataFrame(panel.close[:, drawn], panel.dates, panel.symbols[drawn])
    return _long({"Closing prices": closes.loc[TRAINING_START:SIMULATION_END]})


def cluster_lines(universe: Universe, labels: pd.Series, paper: Published, seed: int) -> pd.DataFrame:
    """Clusters of two or more drawn at random, then those of the stocks that the paper names."""
    bars, sizes = universe.training_bars(), labels.value_counts().sort_index()
    prices = pd.DataFrame(rebased_prices(bars.last_adj_close).T, bars.dates[1:], bars.symbols)
    drawn = np.random.default_rng(seed).permutation(sizes.index[sizes > 1])[:_CLUSTER_CHARTS]
    titles = dict.fromkeys(drawn, "Drawn at random")
    named = labels[labels.index.isin(paper.named_cluster)]
    titles |= {cluster: f"Holds {', '.join(symbols.index)}" for cluster, symbols in named.groupby(named)}
    charts = {}
    for cluster, title in titles.items():
        members = labels.index[labels == cluster]
        shown = sorted(members, key=lambda symbol: symbol not in named)[:_CLUSTER_LINES]
        extent = f"{len(shown)} of its {len(members)} stocks" if len(shown) < len(members) else f"size {len(members)}"
        charts[f"{title}: cluster {cluster}, {extent}"] = prices[shown]
    return _long(charts)


def _long(charts: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    rows = [
        lines.rename_axis("date").melt(var_name="symbol", value_name="price", ignore_index=False)
        for lines in charts.values()
    ]
    return pd.concat(rows, keys=list(charts), names=["chart"]).reset_index() if rows else pd.DataFrame()

"""The default model with each of its parts left out, and its rivals. It needs the prices in ../shared/data.

python -m benchmarks.ablation [--tuning] [--stocks N]
"""

import argparse
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import euclidean_distances

from benchmarks.harness import SHARED_DATA
from clusterpick.feeds import load_panel
from clusterpick.models import TCNDeepClustering, build_model, limited_threads
from clusterpick.models.assignment import shares, student_kernel
from clusterpick.reports import coherence, variance_explained
from clusterpick.reports.studies.hedges import rival_baskets
from clusterpick.signals import SignalSettings
from clusterpick.signals.clustering.baskets import cluster_baskets
from clusterpick.signals.clustering.fitting import default_cluster_count
from clusterpick.signals.clustering.inputs import model_inputs
from clusterpick.signals.schedule import rebalance_at
from clusterpick.signals.universe import Universe
from clusterpick.support.progress import track

# The days on which training windows end.
TUNING = pd.date_range("2013-03-31", "2017-09-30", freq="QE")
REPORTING = pd.date_range("2018-03-31", "2020-09-30", freq="QE")
SEEDS = (0, 1, 2)
WARD, PLAIN, FULL = "Ward on residual returns", "Plain tracking basket", "`tcn`"
UNTRAINED, CLOSES = "No network: the untrained encoder", "`tcn` on closes alone"
THRESHOLD = 0.06  # of the buy pool whose change between seeds is measured

Found = dict[str, Any]  # labels or baskets, by the name of their row


def fit_each_way(universe: Universe, seed: int) -> tuple[Found, Found]:
    """The clusters and the baskets of each variant. Those that no seed changes are made for the first seed only."""
    bars = universe.training_bars()
    count, inputs = default_cluster_count(len(bars.symbols)), model_inputs(bars, "tcn")
    ward = build_model("ward", n_clusters=count, seed=seed).fit_predict

    def tcn(series: np.ndarray = inputs, **parts: int) -> TCNDeepClustering:
        return TCNDeepClustering(count, random_state=seed, **parts).fit(series)

    full, closes = tcn(), tcn(inputs[:, :1])
    labels = {FULL: full.labels_, "Without the KL stage": tcn(max_iter=0).labels_, CLOSES: closes.labels_}
    baskets = {FULL: full.peer_weights(), CLOSES: closes.peer_weights()}
    if seed != SEEDS[0]:
        return labels, baskets

    bare, rivals = tcn(epochs=0, max_iter=0), rival_baskets(universe)
    labels |= {
        UNTRAINED: bare.labels_,
        "Ward on the embeddings": ward(full.embedding_),
        WARD: ward(model_inputs(bars, "ward")),
    }
    q = shares(student_kernel(euclidean_distances(full.embedding_, full.cluster_centers_, squared=True)))
    baskets |= {
        UNTRAINED: bare.peer_weights(),
        "The decoder's own weights": without_self(np.maximum(full.embedding_ @ full.embedding_.T, 0) ** 4),
        "Shared soft assignments (Eq. 8)": without_self(q @ q.T),
        "The same, with Q to the tenth power": without_self(shares(q**10) @ shares(q**10).T),
        "The `tcn` cluster": cluster_baskets(full.labels_),
        PLAIN: rivals["plain tracking"],
        "15 principal components": rivals["principal components"],
        "Sector": rivals["sectors"],
    }
    return labels, baskets


def without_self(weights: np.ndarray) -> np.ndarray:
    return shares((weights + 1e-30) * (1 - np.eye(len(weights))))


def pool_change(universe: Universe, labels: list[np.ndarray]) -> float:
    """The mean share of one seed's buy pool that is not in another's."""
    returns = pd.Series(universe.observed_returns())
    pools = [returns - returns.groupby(each).transform("mean") > THRESHOLD for each in labels]
    return float(np.mean([(one & ~other).sum() / max(one.sum(), 1) for one, other in permutations(pools, 2)]))


def score_window(universe: Universe) -> tuple[pd.Series, pd.Series, float]:
    """Each variant's coherence and variance explained, as means over seeds, and the pool's change between seeds."""
    panel, symbols, stop = universe.panel, universe.symbols, universe.windows.train.stop
    unseen = panel.dates[stop - 1], min(63, len(panel.dates) - stop)
    with limited_threads(1):
        labels, baskets = zip(*(fit_each_way(universe, seed) for seed in SEEDS), strict=True)
    coherent = [{name: coherence(panel, symbols, one, *unseen) for name, one in found.items()} for found in labels]
    explained = [
        {name: variance_explained(panel, symbols, one, *unseen).mean() for name, one in found.items()}
        for found in baskets
    ]
    change = pool_change(universe, [found[FULL] for found in labels])
    return pd.DataFrame(coherent).mean(), pd.DataFrame(explained).mean(), change


def universes_of(market: str, ends: pd.DatetimeIndex, stocks: int | None) -> list[Universe]:
    """The eligible stocks of each window, or a random draw of `stocks` of them."""
    tables = {name: SHARED_DATA / f"{market}_{name}.csv" for name in ("members", "sectors")}
    signal_days = ends + pd.offsets.QuarterEnd()
    panel = load_panel(SHARED_DATA / f"{market}.parquet", market=market, **tables).until(signal_days[-1])
    universes = [Universe.at(panel, SignalSettings(), rebalance_at(panel.dates, day)) for day in signal_days]
    rng = np.random.default_rng(0)
    return [replace(one, columns=np.sort(rng.permutation(one.columns)[:stocks])) for one in universes]


def summarise(windows: pd.DataFrame, baseline: str) -> pd.DataFrame:
    leads = windows.rsub(windows[FULL], axis=0).drop(columns=FULL)
    return pd.DataFrame(
        {
            "Mean": windows.mean().map("{:.4f}".format),
            f"Over {baseline}": (windows.mean() / windows[baseline].mean() - 1).map("{:+.1%}".format),
            "Lead of `tcn`": leads.apply(lambda lead: f"{lead.mean():+.4f} ± {lead.sem():.4f}"),
            "Windows led": (leads > 0).sum().map(f"{{}} of {len(leads)}".format),
        },
        windows.columns,
    ).fillna("")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="use the windows on which the model was tuned")
    parser.add_argument("--stocks", type=int, help="draw this many of each window's stocks")
    arguments = parser.parse_args()
    for market in ("sp500", "csi300"):
        universes = universes_of(market, TUNING if arguments.tuning else REPORTING, arguments.stocks)
        coherent, explained, changes = zip(*map(score_window, track(universes, market)), strict=True)
        for title, windows, baseline in (("coherence", coherent, WARD), ("variance explained", explained, PLAIN)):
            table = summarise(pd.DataFrame(windows), baseline).rename_axis(f"{market}: {title}")
            print(table.to_markdown(disable_numparse=True), end="\n\n")
        print(f"Another seed changes {np.mean(changes):.1%} of the buy pool at {THRESHOLD}.\n", flush=True)


if __name__ == "__main__":
    main()

"""Clustering methods side by side, on the same stocks, windows, seeds and number of clusters."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...feeds.markets.settings import MarketSettings
from ...feeds.panel import Panel
from ...models.catalogue import Model, find_model
from ...signals.clustering.cache import FitCache
from ...signals.clustering.clusters import fit_clusters
from ...signals.clustering.fitting import Fit, default_cluster_count
from ...signals.clustering.inputs import model_inputs, rebased_prices, residual_returns, standard_ratios, window_closes
from ...signals.schedule import Rebalance
from ...signals.settings import SignalSettings
from ...signals.universe import Universe
from ...support.arrays import Floats
from ...support.errors import InputError
from ...support.progress import track
from ..description import Description, describe
from ..labels import numbered
from ..statistics.cluster_quality import INDICATORS, cluster_sizes, sector_agreement, separation, stability
from ..statistics.coherence import coherence, variance_explained
from .comparison import BASELINE, FEWEST_SCORED_SESSIONS, SCORED_SESSIONS, Comparison
from .hedges import effective_peers, rank_hedges, rival_baskets
lazy from ...models.elbow import find_elbow

SPACES: dict[str, Callable[[Floats], Floats]] = {
    "ratios": standard_ratios,
    "residuals": residual_returns,
    "rebased": rebased_prices,
}
FEWEST_STOCKS = 3
_SIZE_BANDS = {"1": 1, "2": 2, "3-4": 4, "5-8": 8, "9-16": 16, "17-32": 32, "33+": np.inf}


def compare_models(
    panel: Panel,
    rebalances: Sequence[Rebalance],
    settings: SignalSettings,
    models: Sequence[Any],
    seeds: Sequence[int],
    *,
    space: str = "ratios",
    cache: FitCache | None = None,
    jobs: int | None = None,
    description: Description | None = None,
) -> Comparison:
    """Fit each model with each seed on each rebalance's training window, and measure them all alike.

    `models` holds names, `Model` records or scikit-learn clusterers. `space`, one of `SPACES`, is where SC, CH and DB
    compare them. Coherence and variance explained are taken on the 63 sessions after each window.
    """
    methods = [find_model(model) for model in models]
    named = dict(zip(numbered([method.name for method in methods]), methods, strict=True))
    universes = [eligible_universe(panel, settings, rebalance).to_cluster(settings) for rebalance in rebalances]
    counts = [_cluster_count(universe, settings, space) for universe in universes]
    requests = {
        (universe, name, seed): settings.model_copy(update={"model": model, "seed": seed, "clusters": count})
        for universe, count in zip(universes, counts, strict=True)
        for name, model in named.items()
        for seed in seeds
    }
    done = fit_clusters([(key[0], chosen) for key, chosen in requests.items()], cache=cache, jobs=jobs, baskets=True)
    fitted = dict(zip(requests, done, strict=True))
    labels = {
        key: pd.Series(fit.labels, key[0].symbols.rename("symbol"), name="cluster") for key, fit in fitted.items()
    }
    before = dict(zip(universes[1:], universes, strict=False))
    rows, hedge_rows = [], []
    for universe in track(universes, "Measuring clusters"):
        bars = universe.training_bars()
        common = SPACES[space](window_closes(bars))
        for name, model in named.items():
            for seed in seeds:
                fit, own = fitted[universe, name, seed], labels[universe, name, seed]
                other_seeds = [labels[universe, name, other] for other in seeds if other != seed]
                last_window = [labels[before[universe], name, seed]] if universe in before else []
                hedge_rows.append(_measure_baskets(universe, name, fit.baskets))
                rows.append(
                    {"as_of": universe.rebalance.as_of, "model": name, "seed": seed}
                    | {"coherence": _coherence(universe, fit)}
                    | {"variance_explained": hedge_rows[-1]["variance_explained"]}
                    | separation(common, fit.labels)
                    | _own_separation(bars, model, fit, settings.rebased)
                    | sector_agreement(own, panel.sectors)
                    | {"seed_stability": _mean_stability(own, other_seeds)}
                    | {"window_stability": _mean_stability(own, last_window)}
                    | cluster_sizes(fit.labels)
                    | {"fit_seconds": fit.seconds}
                )
        rivals = rival_baskets(universe) if _scored_sessions(universe) else {}
        hedge_rows += [_measure_baskets(universe, name, one) for name, one in rivals.items() if name not in named]

    fits = pd.DataFrame(rows)
    keys = [(universe.rebalance.as_of, name, seed) for universe, name, seed in labels]
    clusters = pd.concat(labels.values(), keys=keys, names=["as_of", "model", "seed"]).reset_index()
    by_window = fits.groupby(["as_of", "model"])["coherence"].mean().unstack()[list(named)]
    scored = pd.DataFrame(hedge_rows).dropna(subset="variance_explained")
    hedges_by_window = scored.groupby(["as_of", "train_end", "basket"], sort=False, as_index=False).mean()
    description = description or describe(panel, MarketSettings(), {"models": list(named)}, command="compare")
    return Comparison(
        summary=_summarise(fits, by_window, [name for name, model in named.items() if model.estimator is None]),
        fits=fits,
        windows=pd.DataFrame(map(_describe, universes, counts, strict=True)).join(by_window, on="as_of"),
        sizes=_size_shares(clusters),
        clusters=clusters,
        hedges=rank_hedges(hedges_by_window),
        hedges_by_window=hedges_by_window,
        description=description,
        space=space,
        seeds=tuple(seeds),
    )


def eligible_universe(panel: Panel, settings: SignalSettings, rebalance: Rebalance) -> Universe:
    universe = Universe.at(panel, settings, rebalance)
    if len(universe.columns) < FEWEST_STOCKS:
        raise InputError(
            f"Comparing clusters needs {FEWEST_STOCKS} eligible stocks, and {rebalance.as_of:%Y-%m-%d} has "
            f"{len(universe.columns)}. Bring more stocks, check --members, or lower --coverage."
        )
    return universe


def _cluster_count(universe: Universe, settings: SignalSettings, space: str) -> int:
    if settings.clusters == "elbow":  # once, in the common space: each model's own knee would make K unequal
        return find_elbow(SPACES[space](universe.training_closes()), settings.seed).knee
    return settings.clusters or default_cluster_count(len(universe.columns))


def _scored_sessions(universe: Universe) -> int:
    left: int = len(universe.panel.dates) - universe.windows.train.stop
    return min(left, SCORED_SESSIONS) if left >= FEWEST_SCORED_SESSIONS else 0


def _training_end(universe: Universe) -> pd.Timestamp:
    stop: int = universe.windows.train.stop
    return universe.panel.dates[stop - 1]


def _coherence(universe: Universe, fit: Fit) -> float:
    if not (sessions := _scored_sessions(universe)):
        return np.nan
    return coherence(universe.panel, universe.symbols, fit.labels, _training_end(universe), sessions)


def _measure_baskets(universe: Universe, name: str, baskets: Any) -> dict[str, Any]:
    end, explained = _training_end(universe), np.nan
    if sessions := _scored_sessions(universe):
        explained = variance_explained(universe.panel, universe.symbols, baskets, end, sessions).mean()
    return {
        "as_of": universe.rebalance.as_of,
        "train_end": end,
        "basket": name,
        "variance_explained": explained,
        "peers": effective_peers(baskets),
    }


def _own_separation(bars: Panel, model: Model, fit: Fit, rebased: bool) -> dict[str, float]:
    """SC, CH and DB in a network's embedding, or else in what the model was shown."""
    if model.estimator is None:
        scores = dict.fromkeys(INDICATORS, np.nan)
    else:
        scores = separation(model_inputs(bars, model, rebased) if fit.embedding is None else fit.embedding, fit.labels)
    return {f"own_{name}": score for name, score in scores.items()}


def _mean_stability(labels: pd.Series, others: Iterable[pd.Series]) -> float:
    return float(pd.Series([stability(labels, other) for other in others], dtype=float).mean())


def _describe(universe: Universe, count: int) -> dict[str, Any]:
    training = universe.panel.dates[universe.windows.train]
    return {
        "as_of": universe.rebalance.as_of,
        "train_start": training[0],
        "train_end": training[-1],
        "stocks": len(universe.columns),
        "k": count,
        "scored_sessions": _scored_sessions(universe),
    }


def _summarise(fits: pd.DataFrame, by_window: pd.DataFrame, without_k: list[str]) -> pd.DataFrame:
    summary = fits.drop(columns=["as_of", "seed"]).groupby("model", sort=False).mean()
    baseline = by_window.get(BASELINE, pd.Series(np.nan, by_window.index))
    leads = (
        by_window.drop(columns=[BASELINE, *without_k], errors="ignore").sub(baseline, axis=0).dropna(axis=1, how="all")
    )
    spreads = {
        "seed_sd": fits.groupby(["model", "as_of"])["coherence"].std().groupby("model").mean(),
        "lead_over_ward": leads.mean(),
        "lead_se": leads.sem(),
        "windows_ahead": (leads > 0).sum(),
    }
    summary = summary[["coherence"]].assign(**spreads).join(summary.drop(columns="coherence"))
    return summary.sort_values("coherence", ascending=False, kind="stable").reset_index()


def _size_shares(clusters: pd.DataFrame) -> pd.DataFrame:
    size = clusters.groupby(["as_of", "model", "seed", "cluster"])["symbol"].transform("size")
    bands = pd.cut(size, [0, *_SIZE_BANDS.values()], labels=list(_SIZE_BANDS)).rename("size")
    shares = pd.crosstab(bands, clusters["model"], normalize="columns", dropna=False)
    return shares.rename_axis(columns=None).reset_index().astype({"size": str})

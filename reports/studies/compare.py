"""Clustering methods side by side, on the same stocks, windows, seeds and number of clusters."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...feeds.panel import Panel
from ...models.catalogue import find_model
from ...models.elbow import find_elbow
from ...signals.cache import FitCache
from ...signals.clusters import fit_clusters
from ...signals.fitting import Fit, default_cluster_count
from ...signals.inputs import model_inputs, rebased_prices, residual_returns, standard_ratios
from ...signals.schedule import Rebalance
from ...signals.settings import SignalSettings
from ...signals.universe import Universe
from ...support.arrays import Floats
from ...support.errors import InputError
from ...support.progress import track
from ..statistics.cluster_quality import INDICATORS, cluster_sizes, sector_agreement, separation, stability
from ..statistics.coherence import coherence
from ..statistics.listings import audit_records, audit_table, with_data_facts

SPACES: dict[str, Callable[[Floats], Floats]] = {
    "ratios": standard_ratios,
    "residuals": residual_returns,
    "rebased": rebased_prices,
}
BASELINE = "ward"
UNTRAINED = ("sectors", "none")  # they take no number of clusters
FEWEST_STOCKS = 3
SCORED_SESSIONS = 63
FEWEST_SCORED_SESSIONS = 20
_SIZE_BANDS = {"1": 1, "2": 2, "3-4": 4, "5-8": 8, "9-16": 16, "17-32": 32, "33+": np.inf}


@dataclass(frozen=True, eq=False)
class Comparison:
    """Each table is saved as the CSV of its name."""

    summary: pd.DataFrame
    """A row for each model, best coherence first: the means of `fits`, and the lead over Ward."""

    fits: pd.DataFrame
    """A row for each window (`as_of`), model and seed, with every measure."""

    windows: pd.DataFrame
    """as_of, train_start, train_end, stocks, k, scored_sessions, and each model's coherence as a mean over seeds."""

    sizes: pd.DataFrame
    """size, and for each model the share of stocks that are in clusters of that size."""

    clusters: pd.DataFrame
    """as_of, model, seed, symbol, cluster."""

    facts: Mapping[str, Any]

    @property
    def verdict(self) -> str:
        ranked = self.summary[~self.summary["model"].isin(UNTRAINED)].dropna(subset="coherence")
        if self.summary["coherence"].isna().all():
            return (
                f"Coherence needs {FEWEST_SCORED_SESSIONS} sessions after a training window, and the prices end too "
                "soon. Choose an earlier date to rank the models."
            )
        if ranked["coherence"].round(9).nunique() < 2:
            return "No model leads another at the same number of clusters."
        best = ranked.iloc[0]
        rival = ranked[1:].sort_values("model", key=lambda names: names != BASELINE, kind="stable").iloc[0]
        leads = (self.windows[best["model"]] - self.windows[rival["model"]]).dropna()
        return (
            f"{best['model']} has the highest coherence on unseen days: {best['coherence']:.3f}, against "
            f"{rival['coherence']:.3f} for {rival['model']}. "
            + (f"It is ahead in {(leads > 0).sum()} of {len(leads)} windows." if len(leads) > 1 else "")
            + ("That is one window; another may rank them differently." if len(leads) == 1 else "")
        )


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
    facts: Mapping[str, Any] | None = None,
) -> Comparison:
    """Fit each model with each seed on each rebalance's training window, and measure them all alike.

    `models` holds names or scikit-learn clusterers. `space`, one of `SPACES`, is where SC, CH and DB compare them.
    """
    named = {find_model(model).name: model for model in models}
    universes = [eligible_universe(panel, settings, rebalance) for rebalance in rebalances]
    counts = [_cluster_count(universe, settings, space) for universe in universes]
    requests = {
        (universe, name, seed): settings.model_copy(update={"model": model, "seed": seed, "clusters": count})
        for universe, count in zip(universes, counts, strict=True)
        for name, model in named.items()
        for seed in seeds
    }
    done = fit_clusters([(key[0], chosen) for key, chosen in requests.items()], cache=cache, jobs=jobs)
    fitted = dict(zip(requests, done, strict=True))
    labels = {
        key: pd.Series(fit.labels, key[0].symbols.rename("symbol"), name="cluster") for key, fit in fitted.items()
    }
    before = dict(zip(universes[1:], universes, strict=False))
    rows = []
    for universe in track(universes, "Measuring clusters"):
        bars = universe.training_bars()
        common = SPACES[space](bars.last_adj_close)
        for name, model in named.items():
            for seed in seeds:
                fit, own = fitted[universe, name, seed], labels[universe, name, seed]
                other_seeds = [labels[universe, name, other] for other in seeds if other != seed]
                last_window = [labels[before[universe], name, seed]] if universe in before else []
                rows.append(
                    {"as_of": universe.rebalance.as_of, "model": name, "seed": seed}
                    | {"coherence": _coherence(universe, fit)}
                    | separation(common, fit.labels)
                    | _own_separation(bars, model, fit, settings.rebased)
                    | sector_agreement(own, panel.sectors)
                    | {"seed_stability": _mean_stability(own, other_seeds)}
                    | {"window_stability": _mean_stability(own, last_window)}
                    | cluster_sizes(fit.labels)
                    | {"fit_seconds": fit.seconds}
                )
    fits = pd.DataFrame(rows)
    keys = [(universe.rebalance.as_of, name, seed) for universe, name, seed in labels]
    clusters = pd.concat(labels.values(), keys=keys, names=["as_of", "model", "seed"]).reset_index()
    by_window = fits.groupby(["as_of", "model"])["coherence"].mean().unstack()[list(named)]
    windows = pd.DataFrame(map(_describe, universes, counts)).join(by_window, on="as_of")
    about = {
        **with_data_facts(facts or {}, panel),
        "command": "compare",
        "space": space,
        "seeds": list(seeds),
        "hindsight": "sectors" in named,
        "audit": audit_records(audit_table(panel)),
    }
    return Comparison(_summarise(fits, by_window), fits, windows, _size_shares(clusters), clusters, about)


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


def _coherence(universe: Universe, fit: Fit) -> float:
    sessions, training_end = _scored_sessions(universe), universe.panel.dates[universe.windows.train.stop - 1]
    return coherence(universe.panel, universe.symbols, fit.labels, training_end, sessions) if sessions else np.nan


def _own_separation(bars: Panel, model: Any, fit: Fit, rebased: bool) -> dict[str, float]:
    """SC, CH and DB in a network's embedding, or else in what the model was shown."""
    if model in UNTRAINED:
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


def _summarise(fits: pd.DataFrame, by_window: pd.DataFrame) -> pd.DataFrame:
    summary = fits.drop(columns=["as_of", "seed"]).groupby("model", sort=False).mean()
    baseline = by_window.get(BASELINE, pd.Series(np.nan, by_window.index))
    leads = (
        by_window.drop(columns=[BASELINE, *UNTRAINED], errors="ignore").sub(baseline, axis=0).dropna(axis=1, how="all")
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

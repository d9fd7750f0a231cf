"""One model fitted to one training window."""

import time
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
lazy from joblib import cpu_count

from ...feeds.panel import Panel
from ...models.aligned.partition import cluster_sums
from ...models.hardware import limited_threads, resolve_device, resolve_precision
from ...support.arrays import Floats, Integers, Sparse
from ...support.errors import InputError
from .baskets import checked_baskets
from .inputs import model_inputs, residual_returns, window_closes
from .settings import ModelSettings
lazy from ...models.elbow import find_elbow

CLUSTERS_PER_STOCK = 0.31  # the paper's 150 clusters of 478 stocks


@dataclass(frozen=True, eq=False)
class Fit:
    labels: Integers  # numbered from 0, in order of first appearance
    seconds: float = 0.0
    embedding: np.ndarray | None = None  # the model's own space, if it has one
    elbow: np.ndarray | None = None  # rows of clusters, SSE (Eq. 13) and 1 for the knee
    cautions: tuple[str, ...] = ()  # what the model warned of, such as clusters that lost all their members
    baskets: Sparse | None = None  # (stocks, stocks); each row holds a stock's weights on its peers
    centrality: Floats | None = None  # each stock's mean correlation with the other members of its cluster


@dataclass(frozen=True)
class Extras:
    """The parts of a fit that take time or space, and are worked out only when they are wanted."""

    embedding: bool = True
    baskets: bool = False


def describe_compute(settings: ModelSettings) -> dict[str, Any]:
    """The device, precision and thread count of a fit on this machine."""
    method = settings.method
    # A thread count that does not follow --jobs keeps results the same however the fits are spread.
    threads = settings.threads or method.threads or _cores()
    if "device" not in method.takes:
        return {"device": "cpu", "precision": method.precision, "threads": threads}
    device = resolve_device(settings.device)
    return {"device": device, "precision": resolve_precision(device), "threads": threads}


def default_cluster_count(stocks: int) -> int:
    return max(round(CLUSTERS_PER_STOCK * stocks), 1)


def check_cluster_count(stocks: int, settings: ModelSettings, as_of: pd.Timestamp) -> None:
    if isinstance(settings.clusters, int) and settings.clusters > stocks:
        raise InputError(
            f"--clusters {settings.clusters} is more than the {stocks} stocks eligible on {as_of:%Y-%m-%d}. "
            "Lower it, or leave it out."
        )


def fit_window(bars: Panel, settings: ModelSettings, extras: Extras = Extras()) -> Fit:
    """Cluster the stocks of a training window. `Fit.baskets` is filled only by a model with baskets of its own."""
    method, stocks = settings.method, len(bars.symbols)
    threads = describe_compute(settings)["threads"]
    inputs = model_inputs(bars, method, settings.rebased)
    count, curve = _cluster_count(inputs, settings, threads)
    # With one cluster, or one for each stock, only one partition exists and a model is needed only for its baskets.
    forced = np.arange(stocks) % count if count in (1, stocks) and not method.has_own_count else None
    model = method.build(count if forced is None else 1, settings.seed, settings.epochs, settings.device, quick=True)
    wants_baskets = extras.baskets and hasattr(model, "peer_weights") and stocks > 1
    if forced is not None and not wants_baskets:
        return Fit(forced, elbow=curve, centrality=_centrality(bars, forced))
    with limited_threads(threads), warnings.catch_warnings(record=True, action="always", category=UserWarning) as seen:
        began = time.perf_counter()
        labels = np.asarray(model.fit_predict(inputs))
        seconds = time.perf_counter() - began
        baskets = checked_baskets(model.peer_weights(), stocks, method.name) if wants_baskets else None
        embedding = _compact(getattr(model, "embedding_", None)) if extras.embedding else None
    if labels.shape != (stocks,):
        raise InputError(f"{method} gave labels of shape {labels.shape}. It must give one for each of {stocks} stocks.")
    # scikit-learn marks noise with -1; such stocks have no peers.
    labels = renumber(np.where(labels < 0, -1 - np.arange(stocks), labels)) if forced is None else forced
    centrality = getattr(model, "centrality_", None) if forced is None else None
    if centrality is None:
        centrality = _centrality(bars, labels)
    cautions = tuple(dict.fromkeys(str(one.message) for one in seen if issubclass(one.category, UserWarning)))
    return Fit(labels, seconds, embedding, curve, cautions, baskets, centrality)


def renumber(labels: np.ndarray) -> Integers:
    return pd.factorize(labels)[0].astype(np.int64)


def _cores() -> int:
    return int(cpu_count())


def _cluster_count(inputs: np.ndarray, settings: ModelSettings, threads: int) -> tuple[int | None, np.ndarray | None]:
    """K, or None to leave it to the clusterer, and the elbow's curve if that chose it."""
    if settings.clusters == "elbow":
        find = find_elbow  # this loads its libraries, and only loaded ones can be limited
        with limited_threads(threads):
            elbow = find(inputs, settings.seed)
        return elbow.knee, np.column_stack([elbow.clusters, elbow.sse, np.equal(elbow.clusters, elbow.knee)])
    if settings.clusters or settings.method.has_own_count:
        return settings.clusters, None
    return default_cluster_count(len(inputs)), None


def _centrality(bars: Panel, labels: Integers) -> Floats:
    residuals = residual_returns(window_closes(bars))
    others = cluster_sums(residuals, labels)[labels] - residuals
    means = (residuals * others).mean(axis=1) / np.maximum(np.bincount(labels)[labels] - 1, 1)
    return np.asarray(means.round(9))  # so that the two of a pair tie


def _compact(embedding: np.ndarray | None) -> np.ndarray | None:
    """The same distances, in no more dimensions than there are stocks."""
    if embedding is None or embedding.shape[1] <= len(embedding):
        return embedding
    return np.asarray(np.linalg.qr(embedding.T, mode="r")).T

"""One model fitted to one training window."""

import time
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..feeds.panel import Panel
from ..support.arrays import Integers
from ..support.errors import InputError
from .inputs import model_inputs
from .settings import SignalSettings

CLUSTERS_PER_STOCK = 0.31  # the paper's 150 clusters of 478 stocks
NETWORKS = ("tcn", "tcn-published", "dec")


@dataclass(frozen=True, eq=False)
class Fit:
    labels: Integers  # numbered from 0, in order of first appearance
    seconds: float = 0.0
    embedding: np.ndarray | None = None  # the model's own space, if it has one
    elbow: np.ndarray | None = None  # rows of clusters, SSE (Eq. 13) and 1 for the knee
    cautions: tuple[str, ...] = ()  # what the model warned of, such as clusters that lost all their members


def describe_compute(settings: SignalSettings) -> dict[str, Any]:
    """The device, precision and thread count of a fit on this machine. Equal results need all three equal."""
    from joblib import cpu_count

    # A thread count that does not follow --jobs keeps results the same however the fits are spread.
    threads = settings.threads or (cpu_count() if settings.model == "tcn-published" else 1)
    if settings.model not in NETWORKS:
        return {"device": "cpu", "precision": "float64", "threads": threads}
    from ..models.hardware import resolve_device, resolve_precision

    device = resolve_device(settings.device)
    return {"device": device, "precision": resolve_precision(device), "threads": threads}


def default_cluster_count(stocks: int) -> int:
    return max(round(CLUSTERS_PER_STOCK * stocks), 1)


def check_cluster_count(stocks: int, settings: SignalSettings, as_of: pd.Timestamp) -> None:
    if isinstance(settings.clusters, int) and settings.clusters > stocks:
        raise InputError(
            f"--clusters {settings.clusters} is more than the {stocks} stocks eligible on {as_of:%Y-%m-%d}. "
            "Lower it, or leave it out."
        )


def fit_window(bars: Panel, settings: SignalSettings) -> Fit:
    """Cluster the stocks of a training window."""
    from ..models.catalogue import build_model
    from ..models.elbow import find_elbow
    from ..models.hardware import limited_threads

    stocks, threads, curve = len(bars.symbols), describe_compute(settings)["threads"], None
    with limited_threads(threads):
        inputs = model_inputs(bars, settings.model, settings.rebased)
        if settings.clusters == "elbow":
            elbow = find_elbow(inputs.reshape(stocks, -1), settings.seed)
            count = int(elbow.knee)
            curve = np.column_stack([elbow.clusters, elbow.sse, np.equal(elbow.clusters, count)])
        else:
            count = settings.clusters or default_cluster_count(stocks)
    if not isinstance(settings.model, str):
        model = _users_model(settings, count)
    elif count in (1, stocks):  # only one partition exists
        return Fit(np.arange(stocks) % count, elbow=curve)
    else:
        model = build_model(
            settings.model, n_clusters=count, seed=settings.seed, epochs=settings.epochs, device=settings.device
        )
    # The limit is set again for the libraries that the model loaded.
    with limited_threads(threads), warnings.catch_warnings(record=True, action="always", category=UserWarning) as seen:
        began = time.perf_counter()
        labels = np.asarray(model.fit_predict(inputs))
        seconds = time.perf_counter() - began
    # scikit-learn marks noise with -1; such stocks have no peers.
    labels = np.where(labels < 0, -1 - np.arange(stocks), labels)
    cautions = tuple(dict.fromkeys(str(one.message) for one in seen if issubclass(one.category, UserWarning)))
    return Fit(renumber(labels), seconds, getattr(model, "embedding_", None), curve, cautions)


def renumber(labels: np.ndarray) -> Integers:
    return pd.factorize(labels)[0].astype(np.int64)


def _users_model(settings: SignalSettings, count: int) -> Any:
    """A fresh copy. It keeps its own number of clusters and its own seed, if it has them and none was asked for."""
    from sklearn.base import clone

    model = clone(settings.model)
    for name, value in model.get_params().items():
        if name.endswith("random_state") and value is None:
            model.set_params(**{name: settings.seed})
        if name.endswith("n_clusters") and settings.clusters:
            model.set_params(**{name: count})
    return model

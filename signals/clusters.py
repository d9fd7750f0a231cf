"""Clusters for many rebalances: each distinct fit is done once, in parallel, and kept."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..feeds.panel import Panel
from ..support.arrays import Integers
from ..support.errors import InputError
from ..support.workers import run_job, run_jobs, worker_count
from .cache import FitCache, fit_key
from .fitting import NETWORKS, Fit, check_cluster_count, describe_compute, fit_window, renumber
from .inputs import residual_returns, standardise
from .settings import SignalSettings
from .universe import Universe

FitRequest = tuple[Universe, SignalSettings]

# Starting workers takes as long as Ward linkage on this many stock-days. A network is about 30 times as slow.
_WORTH_WORKERS = 2e7

log = logging.getLogger(__name__)


def fit_clusters(
    requests: Sequence[FitRequest], *, cache: FitCache | None = None, jobs: int | None = None, embeddings: bool = True
) -> list[Fit]:
    """A fit for each request. Each one is saved as it arrives, so an interrupted call resumes."""
    # A command's settings also hold trading rules and data, which no fit needs and no worker should be sent.
    requests = [(universe, SignalSettings(**settings.values_of(SignalSettings))) for universe, settings in requests]
    computes = {settings: run_job(describe_compute, settings) for settings in {settings for _, settings in requests}}
    keys = list(_keys(requests, computes, embeddings))
    fits: dict[str | int, Fit] = {}
    missing: dict[str | int, FitRequest] = {}

    def keep(key: str | int, fit: Fit) -> None:
        fits[key] = fit if embeddings else replace(fit, embedding=None)

    distinct = dict(zip(keys, requests, strict=True))
    for key, (universe, settings) in distinct.items():
        if not _needs_training(universe, settings):
            keep(key, Fit(_given_labels(universe, settings)))
        elif cache and isinstance(key, str) and (saved := cache.load(key)):
            keep(key, saved)
        else:
            check_cluster_count(len(universe.columns), settings, universe.rebalance.as_of)
            missing[key] = (universe, settings)

    threads = max((computes[settings]["threads"] for _, settings in missing.values()), default=1)
    workers = worker_count(jobs) // threads if sum(map(_effort, missing.values())) > _WORTH_WORKERS else 1
    work = ((universe.training_bars(), how, _keeps_embedding(how, embeddings)) for universe, how in missing.values())
    done = run_jobs(_fit, work, total=len(missing), label="Fitting clusters", workers=max(workers, 1))
    for key, fit in zip(missing, done, strict=True):
        keep(key, fit)
        if cache and isinstance(key, str):
            cache.save(key, fit)
    for key, (universe, settings) in distinct.items():
        for caution in fits[key].cautions:
            log.warning("The %s fit for %s: %s", settings.model, universe.rebalance.as_of.date(), caution)
    return [fits[key] for key in keys]


def adopt(universe: Universe, known: pd.Series) -> Integers:
    """Labels from `known`, by symbol. A stock that has none joins the cluster it moved with most in training."""
    labels = pd.factorize(known.reindex(universe.symbols))[0]
    strangers = labels < 0
    if strangers.any():
        returns = residual_returns(universe.training_closes())
        totals = pd.DataFrame(returns[~strangers]).groupby(labels[~strangers]).sum().to_numpy()
        labels[strangers] = (returns[strangers] @ standardise(totals).T).argmax(axis=1)
    return renumber(labels)


def _keys(
    requests: Sequence[FitRequest], computes: Mapping[SignalSettings, Any], embeddings: bool
) -> Iterator[str | int]:
    """Each fit's cache key, or just its position: a user's own clusterer is not cached, since its code is unknown."""
    hashes: dict[object, str] = {}
    for position, (universe, settings) in enumerate(requests):
        if _needs_training(universe, settings) and isinstance(settings.model, str):
            train = universe.windows.train
            window = (universe.panel, train.start, train.stop, universe.columns.tobytes())
            if window not in hashes:
                hashes[window] = universe.training_bars().fingerprint
            yield fit_key(hashes[window], settings, computes[settings], _keeps_embedding(settings, embeddings))
        else:
            yield position


def _needs_training(universe: Universe, settings: SignalSettings) -> bool:
    return settings.model not in ("sectors", "none") and len(universe.columns) > 0


def _given_labels(universe: Universe, settings: SignalSettings) -> Integers:
    if settings.model == "none" or not len(universe.columns):
        return np.zeros(len(universe.columns), np.int64)
    sectors = universe.panel.sectors
    if sectors is None or not (sectors[universe.symbols] != "").any():
        raise InputError("--model sectors needs a sector for the eligible stocks. Pass a file with --sectors.")
    return adopt(universe, sectors[sectors != ""])


def _effort(request: FitRequest) -> int:
    universe, settings = request
    stock_days: int = len(universe.columns) * (universe.windows.train.stop - universe.windows.train.start)
    return stock_days * (30 if settings.model in (*NETWORKS, "kshape") or settings.clusters == "elbow" else 1)


def _keeps_embedding(settings: SignalSettings, wanted: bool) -> bool:
    """The default model's embedding is large and quick to make again. The others' are small and slow."""
    return wanted or settings.model != "tcn"


def _fit(job: tuple[Panel, SignalSettings, bool]) -> Fit:
    bars, settings, keeps_embedding = job
    fit = fit_window(bars, settings)
    if fit.embedding is None or not keeps_embedding:
        return replace(fit, embedding=None)
    if fit.embedding.shape[1] > len(fit.embedding):  # the same distances fit in as many dimensions as stocks
        return replace(fit, embedding=np.asarray(np.linalg.qr(fit.embedding.T, mode="r")).T)
    return fit

"""Clusters for many rebalances: each distinct fit is done once, and kept."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...support.arrays import Integers
from ...support.errors import InputError
from ...support.residuals import standardise
from ...support.workers import run_job
from ..universe import Universe
from .baskets import cluster_baskets
from .cache import FitCache, fit_key
from .fit_jobs import FitRequest, run_fits
from .fitting import Extras, Fit, check_cluster_count, describe_compute, renumber
from .inputs import model_inputs, residual_returns
from .settings import ModelSettings
from .window_hash import window_hash

log = logging.getLogger(__name__)


def fit_clusters(
    requests: Sequence[FitRequest],
    *,
    cache: FitCache | None = None,
    jobs: int | None = None,
    embeddings: bool = True,
    baskets: bool = False,
) -> list[Fit]:
    """A fit for each request. Each one is saved as it arrives, so an interrupted call resumes.

    With `baskets`, every fit has them: the model's own, or else its clusters as baskets.
    """
    # A command's settings also hold trading rules and data, which no fit needs and no worker should be sent.
    given = {id(settings): settings for _, settings in requests}
    narrowed = {number: ModelSettings(**settings.values_of(ModelSettings)) for number, settings in given.items()}
    requests = [(universe, narrowed[id(settings)]) for universe, settings in requests]
    computes = {settings: run_job(describe_compute, settings) for settings in set(narrowed.values())}
    keys = [_key(request, computes) or position for position, request in enumerate(requests)]
    distinct = dict(zip(keys, requests, strict=True))
    extras = Extras(embeddings, baskets)

    fits: dict[str | int, Fit] = {}
    missing: dict[str | int, FitRequest] = {}
    for key, (universe, settings) in distinct.items():
        if not _needs_training(universe, settings):
            fits[key] = Fit(_given_labels(universe, settings))
        elif cache and isinstance(key, str) and (saved := cache.load(key, extras)):
            fits[key] = saved
        else:
            check_cluster_count(len(universe.columns), settings, universe.rebalance.as_of)
            missing[key] = (universe, settings)

    needs = [computes[settings] for _, settings in missing.values()]
    if any(need["device"] == "cuda" for need in needs):  # every worker would start a CUDA context of its own
        jobs = jobs or 1
    threads = max((need["threads"] for need in needs), default=1)
    for key, fit in zip(missing, run_fits(list(missing.values()), extras, jobs, threads), strict=True):
        fits[key] = fit
        if cache and isinstance(key, str):
            cache.save(key, extras, fit)

    for key, (universe, settings) in distinct.items():
        for caution in fits[key].cautions:
            log.warning("The %s fit for %s: %s", settings.method, universe.rebalance.as_of.date(), caution)
        if baskets and fits[key].baskets is None:
            fits[key] = replace(fits[key], baskets=cluster_baskets(fits[key].labels))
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


def _key(request: FitRequest, computes: Mapping[ModelSettings, Any]) -> str | None:
    """The fit's key in the cache. A model without a version has none, since its code is unknown."""
    universe, settings = request
    if not _needs_training(universe, settings) or settings.method.version is None:
        return None
    return fit_key(window_hash(universe.panel, universe.training_rows, universe.columns), settings, computes[settings])


def _needs_training(universe: Universe, settings: ModelSettings) -> bool:
    return settings.method.estimator is not None and len(universe.columns) > 0


def _given_labels(universe: Universe, settings: ModelSettings) -> Integers:
    """The labels of a model without an estimator, whose inputs are its labels."""
    if not len(universe.columns) or settings.method.inputs is None:
        return np.zeros(len(universe.columns), np.int64)
    window = universe.panel.take(universe.training_rows)  # with all its stocks, nothing need be copied
    labels = model_inputs(window, settings.method)[universe.columns]
    known = pd.notna(labels) & (labels != "")
    if known.all():
        return renumber(labels)
    if not known.any():
        raise InputError(
            f"--model {settings.method} labels none of the stocks eligible on {universe.rebalance.as_of:%Y-%m-%d}. "
            "Check that its labels, such as those of --sectors, use the same symbols as the prices."
        )
    return adopt(universe, pd.Series(labels, universe.symbols)[known])

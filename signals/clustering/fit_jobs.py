"""Spreading fits over workers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from ...feeds.panel import Panel
from ...support.arrays import Integers
from ...support.workers import run_jobs, worker_count
from ..universe import Universe
from .fitting import Extras, Fit, fit_window
from .settings import ModelSettings

FitRequest = tuple[Universe, ModelSettings]
Cut = tuple[slice, Integers | slice, ModelSettings]  # a window's sessions and stocks in a panel, and how to fit it

_WORTH_WORKERS = 2.0  # seconds of fitting, below which starting workers takes longer than it saves
_BATCH_SECONDS = 0.7  # quick fits travel together, since their windows overlap and are slow to send one by one
_ELBOW_COST = 3.0


def run_fits(requests: Sequence[FitRequest], extras: Extras, jobs: int | None, threads: int) -> Iterator[Fit]:
    """The fit of each request, in order. `threads` is the most that any of them uses."""
    if not requests:
        return iter(())
    worth_workers = sum(map(_seconds, requests)) > _WORTH_WORKERS
    memory = max(settings.method.memory(*_shape(universe)) for universe, settings in requests)
    workers = max(min(worker_count(jobs) // threads, worker_count(jobs, memory)), 1) if worth_workers else 1
    batches = list(_batches(requests)) if workers > 1 else [[request] for request in requests]
    work = ((*_shared_bars(batch), extras) for batch in batches)
    done = run_jobs(_fit_batch, work, total=len(batches), label="Fitting clusters", workers=workers, memory=memory)
    return chain.from_iterable(done)


def _shape(universe: Universe) -> tuple[int, int]:
    return len(universe.columns), universe.windows.train.stop - universe.windows.train.start


def _seconds(request: FitRequest) -> float:
    universe, settings = request
    stocks, days = _shape(universe)
    cost = settings.method.cost + (_ELBOW_COST if settings.clusters == "elbow" else 0)
    return cost * stocks * days / 1e6


def _batches(requests: Sequence[FitRequest]) -> Iterator[list[FitRequest]]:
    """Runs of requests on one panel that take about `_BATCH_SECONDS`."""
    batch: list[FitRequest] = []
    for request in requests:
        if batch and (request[0].panel is not batch[0][0].panel or sum(map(_seconds, batch)) >= _BATCH_SECONDS):
            yield batch
            batch = []
        batch.append(request)
    yield batch


def _shared_bars(batch: Sequence[FitRequest]) -> tuple[Panel, list[Cut]]:
    """The bars that span the batch's windows, and where each window lies in them."""
    first = batch[0][0]
    if len(batch) == 1:
        return first.training_bars(), [(slice(None), slice(None), batch[0][1])]
    trains = [universe.windows.train for universe, _ in batch]
    train = slice(min(one.start for one in trains), max(one.stop for one in trains))
    columns = np.unique(np.concatenate([universe.columns for universe, _ in batch]))
    whole = replace(first, windows=replace(first.windows, train=train), columns=columns)
    origin = whole.training_rows.start
    cuts: list[Cut] = []
    for universe, settings in batch:
        rows = universe.training_rows
        cuts.append((slice(rows.start - origin, rows.stop - origin), columns.searchsorted(universe.columns), settings))
    return whole.training_bars(), cuts


def _fit_batch(job: tuple[Panel, list[Cut], Extras]) -> list[Fit]:
    bars, cuts, extras = job
    return [fit_window(bars.take(sessions, stocks), settings, extras) for sessions, stocks, settings in cuts]

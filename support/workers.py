"""Independent jobs on this machine's cores, through joblib, or on a Dask cluster."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

from .errors import InputError
from .progress import track

if TYPE_CHECKING:
    from .dask_workers import Cluster

Job = TypeVar("Job")
Result = TypeVar("Result")

_cluster: ContextVar["Cluster | None"] = ContextVar("cluster", default=None)


def worker_count(jobs: int | None) -> int:
    """The cluster's workers if one is in use, else `jobs`, else one for each core that this process may use."""
    from joblib import cpu_count

    cluster = _cluster.get()
    return cluster.worker_count() if cluster else jobs or int(cpu_count())


def run_jobs(
    work: Callable[[Job], Result], jobs: Iterable[Job], *, total: int, label: str, workers: int | None = None
) -> Iterator[Result]:
    """Yield ``work(job)`` for each job, in order. Jobs are drawn only as workers come free.

    `workers` defaults to one for each core. With one worker or one job, the work stays in this process.
    """
    from joblib import Parallel, delayed

    if cluster := _cluster.get():
        results = cluster.map(work, jobs)
    elif (count := min(total, worker_count(workers))) > 1:
        # joblib takes a worker that has grown, as by loading torch, for a leaking one. No job is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        results = Parallel(n_jobs=count, return_as="generator", batch_size=1)(delayed(work)(job) for job in jobs)
    else:
        results = map(work, jobs)
    return track(results, label, total) if total > 1 else results


def run_job(work: Callable[[Job], Result], job: Job) -> Result:
    """``work(job)``, on the Dask cluster if one is in use."""
    [result] = run_jobs(work, [job], total=1, label="")
    return result


@contextmanager
def on_scheduler(address: str | None) -> Iterator[None]:
    """Send the jobs of the block to the Dask scheduler at `address`, if one is given."""
    if address is None:
        yield
        return
    try:
        from .dask_workers import connect
    except ImportError:
        raise InputError('--scheduler needs Dask: install clusterpick with its "dask" extra.') from None
    with connect(address) as cluster:
        token = _cluster.set(cluster)
        try:
            yield
        finally:
            _cluster.reset(token)

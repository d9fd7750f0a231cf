"""Independent jobs on this machine's cores, through joblib, or on a Dask cluster."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

lazy import psutil
lazy from joblib import Parallel, cpu_count, delayed
lazy from joblib.externals.loky.process_executor import TerminatedWorkerError

from .errors import ClusterpickError, InputError
from .memory import REMEDY, free_memory, search_for_garbage_less
from .progress import track
lazy from .dask_workers import Cluster

WORKER_MEMORY = 500 * 2**20  # the libraries, and a job of ordinary size
_WATCH_SECONDS = 0.5

_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


def worker_count(jobs: int | None, memory: int = 0) -> int:
    """The cluster's workers if one is in use, else `jobs`, else one for each core that this process may use.

    That last number is lowered until each worker can have `memory` bytes of what is free now.
    """
    if cluster := _cluster.get():
        return cluster.worker_count()
    if jobs:
        return jobs
    cores = int(cpu_count())
    return max(1, min(cores, free_memory() // memory)) if memory else cores


def run_jobs[Job, Result](
    work: Callable[[Job], Result],
    jobs: Iterable[Job],
    *,
    total: int,
    label: str,
    workers: int | None = None,
    memory: int = WORKER_MEMORY,
) -> Iterator[Result]:
    """Yield ``work(job)`` for each job, in order. Jobs are drawn only as workers come free.

    `workers` defaults to one for each core, as far as the free memory gives each `memory` bytes. With one worker or
    one job, the work stays in this process.
    """
    if cluster := _cluster.get():
        results = cluster.map(work, jobs)
    elif total > 1 and (count := min(total, worker_count(workers, memory))) > 1:
        results = _map_in_processes(work, jobs, count)
    else:
        results = map(work, jobs)
    return track(results, label, total) if total > 1 else results


def run_job[Job, Result](work: Callable[[Job], Result], job: Job) -> Result:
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


def _map_in_processes[Job, Result](work: Callable[[Job], Result], jobs: Iterable[Job], count: int) -> Iterator[Result]:
    """Start the jobs at once, so that the caller can do other work before it asks for their results."""
    # joblib takes a worker that has grown, as by loading torch, for a leaking one. No job is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    # After an error or a signal, joblib would add advice on the jobs that it has cancelled.
    warnings.filterwarnings("ignore", ".*adjusting the input task iterator")
    parallel = Parallel(count, return_as="generator", batch_size=1, initializer=_start_worker, initargs=(os.getpid(),))
    return _explain_lost_workers(parallel(delayed(work)(job) for job in jobs))


def _explain_lost_workers[Result](results: Iterator[Result]) -> Iterator[Result]:
    try:
        yield from results
    except TerminatedWorkerError as error:
        raise ClusterpickError(f"A worker was killed, most likely because memory ran out. {REMEDY}") from error


def _start_worker(parent: int) -> None:
    search_for_garbage_less()
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """End this worker when its parent has gone. A parent that was killed had no chance to stop it."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_WATCH_SECONDS)
    os._exit(1)

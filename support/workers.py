"""Independent jobs on this machine's cores, or on a Dask cluster, through joblib."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from .errors import ClusterpickError, InputError
from .progress import track

Job = TypeVar("Job")
Result = TypeVar("Result")

CONNECT_SECONDS = 5


def run_jobs(
    work: Callable[[Job], Result], jobs: Iterable[Job], *, total: int, label: str, workers: int | None = None
) -> Iterator[Result]:
    """Yield ``work(job)`` for each job, in order. Jobs are drawn only as workers come free.

    `workers` defaults to one for each core. With one worker or one job, the work stays in this process.
    """
    from joblib import Parallel, delayed, effective_n_jobs

    count = max(1, min(total, effective_n_jobs(workers or -1)))
    if count == 1:
        return track(map(work, jobs), label, total) if total > 1 else map(work, jobs)
    parallel = Parallel(n_jobs=count, return_as="generator", batch_size=1)
    return track(parallel(delayed(work)(job) for job in jobs), label, total)


@contextmanager
def on_scheduler(address: str | None) -> Iterator[None]:
    """Send the `run_jobs` calls of the block to the Dask scheduler at `address`, if one is given."""
    if address is None:
        yield
        return
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask: install clusterpick with its "dask" extra.') from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError):
        raise ClusterpickError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from None
    with client, parallel_config(backend="dask"):
        yield

"""Independent jobs on this machine's cores, or on a Dask cluster, through joblib."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from .errors import ClusterpickError, InputError
from .progress import track

Job = TypeVar("Job")
Result = TypeVar("Result")

CONNECT_SECONDS = 5

_remote: ContextVar[bool] = ContextVar("remote", default=False)


def worker_count(jobs: int | None) -> int:
    """`jobs`, or else one for each core that this process may use."""
    from joblib import cpu_count

    return jobs or int(cpu_count())


def run_jobs(
    work: Callable[[Job], Result], jobs: Iterable[Job], *, total: int, label: str, workers: int | None = None
) -> Iterator[Result]:
    """Yield ``work(job)`` for each job, in order. Jobs are drawn only as workers come free.

    `workers` defaults to one for each core. With one worker or one job, the work stays in this process.
    """
    from joblib import Parallel, delayed

    count = -1 if _remote.get() else min(total, worker_count(workers))
    if count in (0, 1):
        results = map(work, jobs)
    else:
        results = Parallel(n_jobs=count, return_as="generator", batch_size=1)(delayed(work)(job) for job in jobs)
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
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask: install clusterpick with its "dask" extra.') from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError):
        raise ClusterpickError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from None
    token = _remote.set(True)
    try:
        with client, parallel_config(backend="dask"):
            yield
    finally:
        _remote.reset(token)

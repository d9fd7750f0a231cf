"""Jobs on a Dask cluster. Each carries its own data, so no disk is shared and a lost worker loses nothing."""

import threading
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from distributed import Client, Future, KilledWorker

from .errors import ClusterpickError

CONNECT_SECONDS = 5
WORKER_WAIT_SECONDS = 60

# Thread limits and torch's generator belong to the process, so jobs on a threaded worker take turns.
_turn = threading.Lock()


@dataclass(frozen=True)
class Cluster:
    client: Client

    def worker_count(self) -> int:
        return max(len(self.client.nthreads()), 1)

    def map(self, work: Callable[[Any], Any], jobs: Iterable[Any]) -> Iterator[Any]:
        sent: deque[Future[Any]] = deque()
        for job in jobs:
            with warnings.catch_warnings():  # Dask advises scattering, but scattered data dies with its worker
                warnings.filterwarnings("ignore", "Sending large graph")
                sent.append(self.client.submit(_Task(work, job), key=f"clusterpick-{uuid.uuid4().hex}"))
            if len(sent) > 3 * self.worker_count():
                yield self._result(sent.popleft())
        while sent:
            yield self._result(sent.popleft())

    def _result(self, future: Future[Any]) -> Any:
        while True:
            try:
                return future.result(timeout=WORKER_WAIT_SECONDS)
            except TimeoutError:
                if future.status == "error":
                    raise
                self.client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)


@dataclass(frozen=True, eq=False)
class _Task:
    """A call that Dask passes on whole; as plain arguments, it would take the job's containers apart."""

    work: Callable[[Any], Any]
    job: Any

    def __call__(self) -> Any:
        with _turn:
            return self.work(self.job)


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError, ValueError:
        raise ClusterpickError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            yield Cluster(client)
        except TimeoutError:
            raise ClusterpickError(f"The scheduler has no workers. Start one with `dask worker {address}`.") from None
        except (CancelledError, KilledWorker) as error:
            raise ClusterpickError(f"The Dask cluster lost a job: {error} Run again to resume.") from None

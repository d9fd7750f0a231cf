"""A Dask scheduler on loopback, with workers that are real processes."""

import subprocess
import sys
from contextlib import contextmanager

from distributed import LocalCluster


@contextmanager
def dask_cluster(folder, workers=2):
    """Yield the scheduler's address and the worker processes, which run in a folder of their own."""
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, processes=True) as cluster:
        command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address, "--host", "127.0.0.1"]
        command += ["--no-nanny", "--no-dashboard", "--nthreads", "2"]
        running = [subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) for _ in range(workers)]
        try:
            if workers:
                cluster.wait_for_workers(workers, timeout=120)
            yield cluster.scheduler_address, running
        finally:
            for worker in running:
                worker.kill()
                worker.wait()

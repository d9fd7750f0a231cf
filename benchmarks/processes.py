"""The time and peak memory of a whole process, its workers included."""

import math
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psutil

CLUSTERPICK = [sys.executable, "-c", "from clusterpick.app.cli import run_program; run_program()"]
_ROOT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float
    printed: str


def run_process(*words: object, cores: int | None = None, patience: float = math.inf) -> Cost:
    """Memory is the resident size of all its processes together, sampled ten times a second.

    After `patience` seconds it is stopped, and its time is infinite.
    """
    with tempfile.TemporaryFile("w+") as output:
        began, peak = time.perf_counter(), 0
        process = subprocess.Popen(list(map(str, words)), cwd=_ROOT, stdout=output, stderr=subprocess.STDOUT)
        watched = psutil.Process(process.pid)
        if cores:
            watched.cpu_affinity(watched.cpu_affinity()[:cores])
        for sample in count():
            if process.poll() is not None:
                break
            if time.perf_counter() - began > patience:
                process.kill()
                process.wait()
                return Cost(math.inf, peak / 1e9, "inf")
            with suppress(psutil.Error):
                if sample % 10 == 0:  # listing them more often would take CPU time from the workers
                    family = [watched, *watched.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
        seconds = time.perf_counter() - began
        output.seek(0)
        printed = output.read()
    if process.returncode:
        raise RuntimeError(f"{' '.join(map(str, words))} failed:\n{printed}")
    return Cost(seconds, peak / 1e9, printed)


def run_command(*words: object, cores: int | None = None, **options: object) -> Cost:
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    return run_process(*CLUSTERPICK, *words, *flags, cores=cores)

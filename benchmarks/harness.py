"""Timing, and the row that each comparison reports."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@dataclass(frozen=True)
class Ratio:
    """One job done by clusterpick and by a baseline, in the same run. `target` is the least speed-up wanted."""

    work: str
    baseline: str
    seconds: float
    baseline_seconds: float
    target: float
    note: str = ""

    @property
    def speedup(self) -> float:
        return self.baseline_seconds / self.seconds


def best_of(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest wall time of `work`, in seconds."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def best_in_turns(works: Sequence[Callable[[], object]], repeats: int = 3) -> list[float]:
    """The shortest wall time of each. Taking turns spreads any drift in the machine's speed over them all."""
    rounds = [[best_of(work, 1) for work in works] for _ in range(repeats)]
    return list(map(min, zip(*rounds, strict=True)))

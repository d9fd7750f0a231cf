"""Progress of long work: a bar on a terminal or in a notebook, and now and then a plain line anywhere else."""

import sys
from collections.abc import Iterable, Iterator, Sized
from contextvars import ContextVar
from multiprocessing import parent_process
from time import monotonic

lazy from rich import progress
lazy from rich.console import Console

# In a log, quick work stays silent, and each line waits twice as long as the one before.
_FIRST_WAIT_SECONDS = 3
_LONGEST_WAIT_SECONDS = 60

_showing: ContextVar[bool] = ContextVar("showing", default=False)


def track[Item](items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """Yield `items` and show progress on standard error, unless an outer loop or the parent process already does."""
    if _showing.get() or parent_process() or sys.stderr is None:
        yield from items
        return
    if total is None and isinstance(items, Sized):
        total = len(items)
    show = _with_bar if sys.stderr.isatty() or "ipykernel" in sys.modules else _with_lines
    _showing.set(True)
    try:
        yield from show(items, label, total)
    finally:
        _showing.set(False)


def _with_bar[Item](items: Iterable[Item], label: str, total: int | None) -> Iterable[Item]:
    return progress.track(items, label, total, console=Console(stderr=True), transient=True)


def _with_lines[Item](items: Iterable[Item], label: str, total: int | None) -> Iterator[Item]:
    started = last_line = monotonic()
    wait = _FIRST_WAIT_SECONDS
    for done, item in enumerate(items, start=1):
        yield item
        now = monotonic()
        if now - last_line >= wait and done != total:
            print(f"{label}: {_how_far(done, total, now - started)}", file=sys.stderr, flush=True)
            last_line = now
            wait = min(2 * wait, _LONGEST_WAIT_SECONDS)


def _how_far(done: int, total: int | None, seconds: float) -> str:
    if total is None or done > total:
        return f"{done:,} done"
    left = seconds / done * (total - done)
    time_left = f"{max(left, 1):.0f} s" if left < 120 else f"{left / 60:.0f} min"
    return f"{done:,} of {total:,}, about {time_left} left"

"""Progress bars for long work. They show on a terminal only, and go when the work is done."""

from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from multiprocessing import parent_process
from typing import TypeVar

Item = TypeVar("Item")

_showing: ContextVar[bool] = ContextVar("showing", default=False)


def track(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """Yield `items` under a progress bar, unless an outer loop or the parent process already shows one."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    if _showing.get() or parent_process() or not (console.is_terminal or console.is_jupyter):
        yield from items
        return
    _showing.set(True)
    try:
        yield from progress.track(items, label, total, console=console, transient=True)
    finally:
        _showing.set(False)

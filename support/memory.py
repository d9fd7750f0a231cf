"""How much memory is free, and what running out of it looks like."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

lazy import psutil

REMEDY = "Close other programs, lower --jobs, or use fewer stocks or a shorter period."

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")
# For each version of Linux's control groups: the limit's file, the usage's file, and the name of the droppable cache.
_CGROUP_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)
# Torch and the loader of libraries report a failed allocation in words, not as a MemoryError.
_FAILED_ALLOCATIONS = ("allocate memory", "out of memory", "not enough memory", "bad_alloc", "failed to map segment")


def free_memory() -> int:
    """The bytes that this process and its workers may still take: the machine's, or less inside a container."""
    return int(min([psutil.virtual_memory().available, *_free_in_cgroups()]))


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, RuntimeError | OSError | ImportError):
        return any(words in str(error).lower() for words in _FAILED_ALLOCATIONS)
    return isinstance(error, MemoryError)


def search_for_garbage_less() -> None:
    """For a process of our own. Its libraries make millions of lasting objects, and searching them slows imports."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # or Python would search them all once more on its way out


def _free_in_cgroups() -> Iterator[int]:
    """The room under each limit on this process's control group and on the groups above it."""
    for folder in _cgroup_folders():
        for limit_file, usage_file, cache_name in _CGROUP_FILES:
            with suppress(OSError, ValueError):  # there is no such group, or its limit is "max"
                limit = int((folder / limit_file).read_text())
                usage = int((folder / usage_file).read_text())
                counts = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
                yield max(limit - usage + int(counts.get(cache_name, 0)), 0)


def _cgroup_folders() -> Iterator[Path]:
    if not _OWN_CGROUPS.exists():
        return
    for line in _OWN_CGROUPS.read_text().splitlines():
        _, controller, group = line.split(":", 2)
        if controller in ("", "memory"):
            inner = Path(group.lstrip("/"))
            yield from (_CGROUPS / controller / level for level in (inner, *inner.parents))

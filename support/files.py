"""Writes that leave either the old file or the whole new one, and no drafts."""

import os
import re
import secrets
import shutil
import socket
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

lazy import psutil

# A draft's name says which machine and process is writing it, so that a later one can tell when it was abandoned.
_DRAFT = re.compile(r"\..*\.(?P<machine>[0-9a-f]{8})-(?P<process>[0-9]{1,9})-[0-9a-f]{8}\.tmp")
_ABANDONED_AFTER_SECONDS = 24 * 3600


@contextmanager
def atomic_path(path: Path | str) -> Iterator[Path]:
    """Yield a hidden path to write to, which replaces `path` if the block finishes."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    _clear_stale_drafts_once(path.parent)
    draft = draft_beside(path)
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path | str, text: str) -> None:
    with atomic_path(path) as draft:
        draft.write_text(text, encoding="utf-8")


def draft_beside(path: Path) -> Path:
    """A new, hidden name for a draft of the file or folder `path`."""
    return path.with_name(f".{path.name}.{_this_machine()}-{os.getpid()}-{secrets.token_hex(4)}.tmp")


def clear_stale_drafts(folder: Path) -> None:
    """Remove the drafts that killed processes left in `folder`. Another machine's are given a day."""
    for path in folder.glob(".*.tmp"):
        with suppress(OSError):  # somebody else has just cleared it, or it is not ours to clear
            if not _is_stale_draft(path):
                continue
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


@cache
def _clear_stale_drafts_once(folder: Path) -> None:
    """A store or a cache has thousands of files, so it is not searched again for each one written."""
    clear_stale_drafts(folder)


def _is_stale_draft(path: Path) -> bool:
    writer = _DRAFT.fullmatch(path.name)
    if writer is None:
        return False
    if writer["machine"] == _this_machine() and not psutil.pid_exists(int(writer["process"])):
        return True
    return time.time() - path.stat().st_mtime > _ABANDONED_AFTER_SECONDS


def _this_machine() -> str:
    return f"{zlib.crc32(socket.gethostname().encode()):08x}"

"""Run folders: built aside, swapped in whole, and never written over somebody else's files."""

import itertools
import json
import logging
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy from filelock import FileLock

from .errors import InputError
from .files import clear_stale_drafts, draft_beside, write_text

FORMAT_VERSION = 2
MANIFEST = "run.json"

log = logging.getLogger(__name__)


@dataclass
class NewRun:
    """A run folder in the making."""

    draft: Path
    """The empty folder to fill."""
    folder: Path
    """Where the run is, once it is finished."""


def read_manifest(folder: Path | str) -> dict[str, Any]:
    """The content of a run folder's ``run.json``."""
    try:
        manifest: dict[str, Any] = json.loads(Path(folder, MANIFEST).read_bytes())
        version = int(manifest["clusterpick_format"])
    except OSError, ValueError, LookupError, TypeError:
        raise InputError(f"{folder} is not a clusterpick run: it has no {MANIFEST} written by clusterpick.") from None
    if version > FORMAT_VERSION:
        raise InputError(f"{folder} was written by a newer clusterpick (format {version}). Upgrade to open it.")
    return manifest


def check_destination(out: Path) -> None:
    """Refuse an `out` that is neither new, empty nor an earlier run. Call it before long work."""
    if Path.cwd().is_relative_to(out.resolve()):
        raise InputError(f"--out {out} holds the current folder, which cannot be replaced. Name a subfolder.")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        try:
            read_manifest(out)
        except InputError as error:
            raise InputError(f"{error} It was left as it is; choose another --out.") from None


def usable_destination(out: Path) -> Path:
    """`out`, checked; or a new folder beside it, if a table of the earlier run is open in a spreadsheet."""
    check_destination(out)
    for table in out.rglob("*.csv"):
        if _is_open_elsewhere(table):
            return _turn_aside(out, f"{table} is open in another program")
    return out


@contextmanager
def new_run_folder(out: Path | str, facts: Mapping[str, Any]) -> Iterator[NewRun]:
    """Yield a draft that becomes `out`, with `facts` in its manifest, if the block finishes.

    Files that the user added to an earlier run in `out` are kept. If that run cannot be moved away, it stays whole, the
    new one gets a name beside it, and a warning is logged.
    """
    out = Path(out).expanduser()
    check_destination(out)
    with _draft_folder(out.resolve()) as draft:
        new = NewRun(draft, out)
        yield new
        _write_manifest(draft, {**facts, "clusterpick_format": FORMAT_VERSION}, _files(draft))
        try:
            _swap_in(draft, out.resolve())
        except PermissionError:  # Windows moves no folder while a file in it is open
            new.folder = _turn_aside(out.resolve(), f"A file in {out} is open in another program")
            draft.rename(new.folder)


@contextmanager
def added_to_run_folder(folder: Path | str) -> Iterator[Path]:
    """Yield an empty folder whose files join the run in `folder` if the block finishes. Its format stays as it is."""
    folder = Path(folder)
    manifest = read_manifest(folder)
    with _draft_folder(folder / MANIFEST) as draft:
        yield draft
        added = _files(draft)
        _write_manifest(folder, manifest, added | set(manifest["files"]))
        for name in added:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).replace(folder / name)


@contextmanager
def _draft_folder(beside: Path) -> Iterator[Path]:
    clear_stale_drafts(beside.parent)
    draft = draft_beside(beside)
    try:
        draft.mkdir(parents=True)
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _swap_in(draft: Path, out: Path) -> None:
    earlier = out.with_name(f".{out.name}.earlier")
    with _locked(out.with_name(f".{out.name}.lock")):
        if earlier.exists() and not out.exists():  # an earlier swap was killed half way
            earlier.rename(out)
        check_destination(out)
        shutil.rmtree(earlier, ignore_errors=True)
        if out.exists():
            clear_stale_drafts(out)
            _keep_users_files(out, draft)
            out.rename(earlier)
        draft.rename(out)
        shutil.rmtree(earlier, ignore_errors=True)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Take turns with other runs, and leave no lock file among the user's folders."""
    with FileLock(path):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows removes it on release instead
                path.unlink()


def _is_open_elsewhere(path: Path) -> bool:
    """Whether a file that we may write is refused all the same, as Windows does while a spreadsheet has it."""
    try:
        path.open("rb+").close()
    except OSError as error:
        return isinstance(error, PermissionError) and os.access(path, os.W_OK)
    return False


def _turn_aside(out: Path, cause: str) -> Path:
    names = (out.with_name(f"{out.name}-{number}") for number in itertools.count(2))
    aside = next(name for name in names if not name.exists())
    log.warning("%s, so the earlier run stays there, and the new run is in %s.", cause, aside)
    return aside


def _files(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_symlink() or path.is_file()}


def _write_manifest(folder: Path, facts: Mapping[str, Any], files: set[str]) -> None:
    manifest = {**facts, "files": sorted(files)}
    write_text(folder / MANIFEST, json.dumps(manifest, indent=2, ensure_ascii=False, default=str) + "\n")


def _keep_users_files(earlier: Path, draft: Path) -> None:
    ours = {MANIFEST, *read_manifest(earlier)["files"]} if (earlier / MANIFEST).exists() else set()
    for name in _files(earlier) - ours:
        if (draft / name).exists():
            raise InputError(f"{earlier / name} is not part of the earlier run. Move it, or choose another --out.")
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(earlier / name, draft / name, follow_symlinks=False)

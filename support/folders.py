"""Run folders: built aside, swapped in whole, and never written over somebody else's files."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from .errors import InputError
from .files import write_text

FORMAT_VERSION = 1
MANIFEST = "run.json"


def read_manifest(folder: Path) -> dict[str, Any]:
    """The content of a run folder's ``run.json``."""
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        version = int(manifest["clusterpick_format"])
    except (OSError, ValueError, LookupError, TypeError):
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


@contextmanager
def new_run_folder(out: Path, facts: Mapping[str, Any]) -> Iterator[Path]:
    """Yield an empty folder that becomes `out`, with `facts` in its manifest, if the block finishes.

    Files that the user added to an earlier run in `out` are kept.
    """
    check_destination(out)
    out = out.resolve()
    with _draft_beside(out) as draft:
        yield draft
        _write_manifest(draft, facts, _files(draft))
        earlier = out.with_name(f".{out.name}.earlier")
        with FileLock(out.with_name(f".{out.name}.lock")):
            if earlier.exists() and not out.exists():  # an earlier swap was killed half way
                earlier.rename(out)
            check_destination(out)
            shutil.rmtree(earlier, ignore_errors=True)
            if out.exists():
                _keep_users_files(out, draft)
                out.rename(earlier)
            draft.rename(out)
            shutil.rmtree(earlier, ignore_errors=True)


@contextmanager
def added_to_run_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty folder whose files join the run in `folder` if the block finishes."""
    manifest = read_manifest(folder)
    with _draft_beside(folder / MANIFEST) as draft:
        yield draft
        added = _files(draft)
        _write_manifest(folder, manifest, added | set(manifest["files"]))
        for name in added:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).replace(folder / name)


@contextmanager
def _draft_beside(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as private:
        draft = Path(private, "draft")  # unlike its parent, it gets the user's usual permissions
        draft.mkdir()
        yield draft


def _files(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_symlink() or path.is_file()}


def _write_manifest(folder: Path, facts: Mapping[str, Any], files: set[str]) -> None:
    manifest = {**facts, "clusterpick_format": FORMAT_VERSION, "files": sorted(files)}
    write_text(folder / MANIFEST, json.dumps(manifest, indent=2, ensure_ascii=False, default=str) + "\n")


def _keep_users_files(earlier: Path, draft: Path) -> None:
    ours = {MANIFEST, *read_manifest(earlier)["files"]} if (earlier / MANIFEST).exists() else set()
    for name in _files(earlier) - ours:
        if (draft / name).exists():
            raise InputError(f"{earlier / name} is not part of the earlier run. Move it, or choose another --out.")
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(earlier / name, draft / name, follow_symlinks=False)

"""Fits on disk, found again by everything that decided them."""

import hashlib
import logging
import os
import platform
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path
lazy from scipy.sparse import csr_array

from ...support.files import atomic_path
from .fitting import Extras, Fit
from .settings import ModelSettings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FitCache:
    """A folder of plain arrays, so loading it runs no code. If it is lost, damaged or unwritable, that costs time."""

    folder: Path

    def load(self, key: str, extras: Extras) -> Fit | None:
        """The fit of `key` with `extras`, or None if it must be fitted again."""
        richer = [Extras(embedding, baskets) for embedding in (False, True) for baskets in (False, True)]
        for held in richer:
            if held.embedding >= extras.embedding and held.baskets >= extras.baskets:
                try:
                    return _recall(self._path(key, held), extras)
                except Exception:  # a damaged archive can raise nearly anything
                    continue
        return None

    def save(self, key: str, extras: Extras, fit: Fit) -> None:
        """Keep `fit`, which was made with `extras`."""
        arrays: dict[str, Any] = {"labels": fit.labels, "seconds": fit.seconds, "cautions": fit.cautions}
        arrays |= {"embedding": fit.embedding, "elbow": fit.elbow, "centrality": fit.centrality}
        if fit.baskets is not None:
            arrays |= {"weights": fit.baskets.data, "peers": fit.baskets.indices, "starts": fit.baskets.indptr}
        arrays = {name: value for name, value in arrays.items() if value is not None}
        try:
            with atomic_path(self._path(key, extras)) as draft, draft.open("wb") as file:
                # Nothing else guards the archive's list of names, and a part that went missing would pass for None.
                np.savez(file, names=list(arrays), **arrays)
        except OSError as error:
            _warn_once(self.folder, error.strerror)

    def _path(self, key: str, extras: Extras) -> Path:
        return self.folder / f"{key}-{extras.embedding:d}{extras.baskets:d}.npz"


def open_cache(folder: Path | str | None = None) -> FitCache:
    """The cache of fits in `folder`, else in ``$CLUSTERPICK_CACHE``, else in the user's cache folder."""
    return FitCache(Path(folder or os.environ.get("CLUSTERPICK_CACHE") or user_cache_path("clusterpick") / "fits"))


def fit_key(window_hash: str, settings: ModelSettings, compute: Mapping[str, object]) -> str:
    """A hash of the window's values, the settings that the model uses, the hardware's, and the code that fits."""
    method = settings.method
    seed = settings.seed if "seed" in method.takes or settings.clusters == "elbow" else None
    epochs = settings.epochs if "epochs" in method.takes else None
    model = (method.name, method.version, settings.rebased, settings.clusters, epochs, seed)
    return hashlib.sha256(repr((window_hash, model, sorted(compute.items()), _code_hash())).encode()).hexdigest()


def _recall(path: Path, extras: Extras) -> Fit:
    """Fits without extras are small, so they stay in memory for as long as their file is unchanged."""
    if extras.embedding or extras.baskets:
        return _read(path, extras)
    status = path.stat()
    return deepcopy(_read_once(path, (status.st_ino, status.st_size, status.st_mtime_ns)))


@lru_cache(maxsize=512)
def _read_once(path: Path, status: tuple[int, ...]) -> Fit:
    return _read(path, Extras(embedding=False))


def _read(path: Path, extras: Extras) -> Fit:
    unwanted = set() if extras.embedding else {"embedding"}
    if not extras.baskets:
        unwanted |= {"weights", "peers", "starts"}
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        saved = {name: archive[name] for name in archive["names"].tolist() if name not in unwanted}
    labels, baskets = saved["labels"], None
    if "weights" in saved:
        baskets = csr_array((saved["weights"], saved["peers"], saved["starts"]), shape=(len(labels), len(labels)))
    cautions = tuple(saved["cautions"].tolist())
    optional = {name: saved.get(name) for name in ("embedding", "elbow", "centrality")}
    return Fit(labels, float(saved["seconds"]), cautions=cautions, baskets=baskets, **optional)


@cache
def _warn_once(folder: Path, reason: str | None) -> None:
    log.warning("Fits cannot be kept in %s (%s), so they will be made again. Choose another --cache.", folder, reason)


@cache
def _code_hash() -> str:
    here = Path(__file__).parent
    package = here.parents[1]
    sources = [
        *sorted((package / "models").rglob("*.py")),
        package / "feeds/panel.py",
        package / "support/residuals.py",
    ]
    sources += [here / f"{name}.py" for name in ("baskets", "channels", "fitting", "inputs")]
    libraries = [version(name) for name in ("numpy", "scikit-learn", "scipy", "torch")]
    digest = hashlib.sha256(repr((libraries, platform.machine())).encode())
    for source in sources:
        digest.update(source.read_bytes())
    return digest.hexdigest()

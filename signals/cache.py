"""Fits on disk, found again by everything that decided them."""

import hashlib
import os
import platform
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from platformdirs import user_cache_path

from ..support.files import atomic_path
from .fitting import NETWORKS, Fit
from .settings import SignalSettings


@dataclass(frozen=True)
class FitCache:
    """A folder of plain arrays, so loading it runs no code. Deleting it only costs time."""

    folder: Path

    def load(self, key: str) -> Fit | None:
        try:
            with (self.folder / f"{key}.npz").open("rb") as file, np.load(file, allow_pickle=False) as saved:
                seconds, cautions = float(saved["seconds"]), tuple(saved["cautions"].tolist())
                return Fit(saved["labels"], seconds, saved.get("embedding"), saved.get("elbow"), cautions)
        except (OSError, ValueError, KeyError, EOFError, BadZipFile):  # missing or damaged: fit again
            return None

    def save(self, key: str, fit: Fit) -> None:
        with atomic_path(self.folder / f"{key}.npz") as draft, draft.open("wb") as file:
            np.savez(file, **{name: value for name, value in asdict(fit).items() if value is not None})


def open_cache(folder: Path | None = None) -> FitCache:
    """The cache in `folder`, else in ``$CLUSTERPICK_CACHE``, else in the user's cache folder."""
    return FitCache(Path(folder or os.environ.get("CLUSTERPICK_CACHE") or user_cache_path("clusterpick") / "fits"))


def fit_key(window_hash: str, settings: SignalSettings, compute: Mapping[str, object], embedding: bool) -> str:
    """A hash of the window's values, the model's settings, the hardware's, and the code that fits."""
    seed = None if settings.model == "ward" and settings.clusters != "elbow" else settings.seed
    epochs = settings.epochs if settings.model in NETWORKS else None
    model = (settings.model, settings.rebased, settings.clusters, epochs, seed, embedding)
    return hashlib.sha256(repr((window_hash, model, sorted(compute.items()), _code_hash())).encode()).hexdigest()


@cache
def _code_hash() -> str:
    here = Path(__file__).parent
    sources = [*sorted((here.parent / "models").rglob("*.py")), here.parent / "feeds" / "panel.py"]
    sources += [here / f"{name}.py" for name in ("channels", "fitting", "inputs")]
    libraries = [version(name) for name in ("numpy", "scikit-learn", "scipy", "torch", "tslearn")]
    digest = hashlib.sha256(repr((libraries, platform.machine())).encode())
    for source in sources:
        digest.update(source.read_bytes())
    return digest.hexdigest()

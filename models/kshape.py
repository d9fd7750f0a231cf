"""tslearn's k-Shape, made practical for long series and many small clusters."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft
from sklearn.preprocessing import normalize

from ..support.arrays import Floats, Integers
from ..support.errors import InputError
from .checks import require_distinct_series

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "h5py not installed")
    from tslearn import clustering


class KShape(clustering.KShape):  # type: ignore[misc]
    """k-Shape (Paparrizos and Gravano, 2015) for (series, days), with tslearn's parameters and results.

    tslearn transforms both series of each pair anew, solves a days-by-days eigenproblem for each cluster, and abandons
    a start when a cluster empties, which is common with three series to a cluster. Those three steps are replaced.
    In them, `X` is tslearn's (series, days, 1), standardised.
    """

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        series = _with_channel(X)
        require_distinct_series(series, self.n_clusters)
        super().fit(series)
        return self

    def predict(self, X: ArrayLike) -> Integers:
        return np.asarray(super().predict(_with_channel(X)))

    def _cross_dists(self, X: Floats, norms: Floats | None = None) -> Floats:
        """Shape-based distances, (series, clusters)."""
        size = fft.next_fast_len(2 * X.shape[1] - 1, real=True)
        series, centres = _unit_spectra(X, size), _unit_spectra(self.cluster_centers_, size).conj()
        return 1 - np.array([fft.irfft(centres * spectrum, size).max(axis=1) for spectrum in series], dtype=np.float64)

    def _assign(self, X: Floats) -> None:
        distances = self._cross_dists(X)
        labels, nearest = distances.argmin(axis=1), distances.min(axis=1)
        # As in k-means, an empty cluster takes the worst-fitted series that another cluster can spare.
        for empty in np.setdiff1d(np.arange(self.n_clusters), labels):
            worst = np.where(np.bincount(labels)[labels] > 1, nearest, -np.inf).argmax()
            labels[worst], nearest[worst], self.cluster_centers_[empty] = empty, 0, X[worst]
        self.labels_, self.inertia_ = labels, np.mean(nearest**2)

    def _shape_extraction(self, X: Floats, k: int) -> Floats:
        """The first principal direction of cluster `k`'s members, each shifted to match its centre."""
        members, days = X[self.labels_ == k], X.shape[1]
        size = 2 * days - 1
        centre = _unit_spectra(self.cluster_centers_[[k]], size)
        shifts = fft.irfft(centre * _unit_spectra(members, size).conj(), size).argmax(axis=1)
        padded = np.pad(members[:, :, 0], ((0, 0), (0, days - 1)))
        aligned = np.take_along_axis(padded, (np.arange(days) - shifts[:, None]) % size, axis=1)
        shape = np.linalg.svd(aligned - aligned.mean(axis=1, keepdims=True), full_matrices=False).Vh[0]
        nearer = min(shape, -shape, key=lambda centre: np.linalg.norm(aligned - centre, axis=1).sum())
        return np.asarray(nearer[:, None])


def _with_channel(X: ArrayLike) -> Floats:
    table = np.asarray(X, dtype=np.float64)
    if table.ndim != 2:
        raise InputError("k-Shape takes one channel: pass (series, days).")
    return table[:, :, None]


def _unit_spectra(X: Floats, size: int) -> np.ndarray:
    return fft.rfft(normalize(X[:, :, 0]).astype(np.float32), size)

"""k-Shape (Paparrizos and Gravano, 2015), made practical for long series and many small clusters."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.preprocessing import normalize
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from ..support.arrays import Floats, Integers
from ..support.errors import InputError
from ..support.residuals import standardise
from .checks import require_distinct_series


class KShape(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """k-Shape for (series, days), with the results of tslearn's.

    Parameters
    ----------
    n_clusters
        K. There must be at least as many different series.
    max_iter, tol
        A start ends after `max_iter` rounds, or once a round lowers `inertia_` by less than `tol`.
    n_init, init
        The number of ``random`` starts, of which the best is kept; or the starting centres, (clusters, days).

    Attributes
    ----------
    labels_ : (series,)
    cluster_centers_ : (clusters, days, 1)
    inertia_ : the mean squared shape-based distance of the series to their centres
    n_iter_ : the rounds of the best start
    """

    def __init__(
        self,
        n_clusters: int = 3,
        max_iter: int = 100,
        tol: float = 1e-6,
        n_init: int = 1,
        random_state: int | np.random.RandomState | None = None,
        init: str | ArrayLike = "random",
    ) -> None:
        self.n_clusters = n_clusters
        self.max_iter = max_iter
        self.tol = tol
        self.n_init = n_init
        self.random_state = random_state
        self.init = init

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn from `X`, which is (series, days)."""
        table = _read(X)
        require_distinct_series(table, self.n_clusters)
        series = standardise(table)
        outcomes = (self._improve(series, centres) for centres in self._starts(series))
        self.inertia_, self.labels_, centres, self.n_iter_ = min(outcomes, key=lambda outcome: outcome[0])
        self.cluster_centers_ = centres[:, :, None]
        return self

    def predict(self, X: ArrayLike) -> Integers:
        """The nearest cluster of each row of `X`, which is (series, days)."""
        check_is_fitted(self)
        return np.asarray(_distances(standardise(_read(X)), self.cluster_centers_[:, :, 0]).argmin(axis=1))

    def _starts(self, series: Floats) -> list[Floats]:
        if not isinstance(self.init, str):
            return [np.array(self.init, np.float64).reshape(self.n_clusters, series.shape[1])]
        if self.init != "random":
            raise InputError(f"init is {self.init!r}. Pass 'random' or the starting centres.")
        rng = check_random_state(self.random_state)
        return [series[rng.choice(len(series), self.n_clusters, replace=False)] for _ in range(self.n_init)]

    def _improve(self, series: Floats, centres: Floats) -> tuple[float, Integers, Floats, int]:
        """The inertia, labels and centres that one start ends with, and its number of rounds."""
        labels, inertia = _assign(series, centres)
        for rounds in range(1, self.max_iter + 1):
            shapes = standardise(np.array([_shape(series[labels == k], centre) for k, centre in enumerate(centres)]))
            new_labels, new_inertia = _assign(series, shapes)
            if rounds > 1 and inertia - new_inertia < self.tol:
                return inertia, labels, centres, rounds
            centres, labels, inertia = shapes, new_labels, new_inertia
        return inertia, labels, centres, self.max_iter


def _read(X: ArrayLike) -> Floats:
    if np.ndim(X) != 2:
        raise InputError("k-Shape takes one channel: pass (series, days).")
    return np.asarray(check_array(X, dtype=np.float64))


def _distances(series: Floats, centres: Floats) -> Floats:
    """Shape-based distances, (series, clusters). Each series is transformed once for all centres."""
    size = fft.next_fast_len(2 * series.shape[1] - 1, real=True)
    targets = _unit_spectra(centres, size).conj()
    peaks = [fft.irfft(targets * spectrum, size).max(axis=1) for spectrum in _unit_spectra(series, size)]
    return 1 - np.array(peaks, dtype=np.float64)


def _assign(series: Floats, centres: Floats) -> tuple[Integers, float]:
    """Each series' cluster, and the inertia. The centre of an empty cluster is moved in place."""
    distances = _distances(series, centres)
    labels, nearest = distances.argmin(axis=1), distances.min(axis=1)
    # As in k-means, an empty cluster takes the worst-fitted series that another cluster can spare.
    for empty in np.setdiff1d(np.arange(len(centres)), labels):
        worst = np.where(np.bincount(labels)[labels] > 1, nearest, -np.inf).argmax()
        labels[worst], nearest[worst], centres[empty] = empty, 0, series[worst]
    return labels, float(np.mean(nearest**2))


def _shape(members: Floats, centre: Floats) -> Floats:
    """The first principal direction of a cluster's members, each shifted to match its centre."""
    days = len(centre)
    size = 2 * days - 1
    shifts = fft.irfft(_unit_spectra(centre[None], size) * _unit_spectra(members, size).conj(), size).argmax(axis=1)
    padded = np.pad(members, ((0, 0), (0, days - 1)))
    aligned = np.take_along_axis(padded, (np.arange(days) - shifts[:, None]) % size, axis=1)
    shape = np.linalg.svd(aligned - aligned.mean(axis=1, keepdims=True), full_matrices=False).Vh[0]
    return np.asarray(min(shape, -shape, key=lambda sign: np.linalg.norm(aligned - sign, axis=1).sum()))


def _unit_spectra(series: Floats, size: int) -> np.ndarray:
    return fft.rfft(normalize(series).astype(np.float32), size)

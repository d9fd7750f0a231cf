"""Spectral clustering, with a kernel that takes its width from the data."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import spectral_clustering
from sklearn.metrics import euclidean_distances
from sklearn.utils.validation import validate_data

from .checks import require_distinct_series

_LEAST_AFFINITY = 1e-6  # a series with none would swamp the embedding, and the rest would fall into one cluster


class Spectral(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """scikit-learn's spectral clustering of (series, days), on a Gaussian kernel as wide as the median distance.

    scikit-learn's own width of 1 would put every pair of long series at an affinity of zero.
    """

    def __init__(self, n_clusters: int = 8, random_state: int | None = None) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        table = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        require_distinct_series(table, self.n_clusters)
        squared = euclidean_distances(table, squared=True)
        width = np.median(squared[squared > 0]) if squared.any() else 1.0
        affinity = np.maximum(np.exp(-squared / width), _LEAST_AFFINITY)
        self.labels_ = spectral_clustering(affinity, n_clusters=self.n_clusters, random_state=self.random_state)
        return self

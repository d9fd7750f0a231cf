"""The number of clusters, by the elbow of Eq. 13."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform
from sklearn.cluster import kmeans_plusplus
from sklearn.metrics import euclidean_distances

from ..support.arrays import Floats, Integers
from ..support.errors import InputError

GRID_POINTS = 20
MAX_ROUNDS = 30
# Past this many clusters, k-means++ is both slower and worse than a start from Ward's tree.
MAX_SEEDED_CLUSTERS = 30


@dataclass(frozen=True)
class Elbow:
    """`sse[i]` is Eq. 13 for k-means with `clusters[i]` clusters. `knee` is one of `clusters`."""

    clusters: Integers
    sse: Floats
    knee: int


def find_elbow(X: ArrayLike, seed: int = 0) -> Elbow:
    """Eq. 13 from one cluster to one for each series, and the K at which it lies furthest below its chord.

    Past that knee, a further cluster removes less error than the average series holds.
    `X` is (series, days) or (series, channels, days).
    """
    points = np.asarray(X, dtype=np.float64)
    if points.ndim < 2 or not points.size or not np.isfinite(points).all():
        raise InputError("The elbow needs a table of (series, days) with no missing or infinite value.")
    points = points.reshape(len(points), -1)
    if (points == points[0]).all():
        return Elbow(np.array([1]), np.zeros(1), 1)
    squared = euclidean_distances(points - points.mean(axis=0), squared=True)
    tree = linkage(np.sqrt(squareform(squared, checks=False)), "ward")
    clusters = _grid(tree)
    sse = np.empty(len(clusters))
    for i, k in enumerate(clusters):
        starts = [fcluster(tree, k, "maxclust")]
        if 1 < k <= MAX_SEEDED_CLUSTERS:
            starts.append(squared[kmeans_plusplus(points, k, random_state=seed)[1]].argmin(axis=0))
        sse[i] = min(_kmeans_sse(squared, labels) for labels in starts)
    return Elbow(clusters, sse, _knee(clusters, sse))


def _grid(tree: Floats) -> Integers:
    """Even and geometric steps, and the knee of Ward's own curve, which the tree gives at every K."""
    count = len(tree) + 1
    ward_sse = np.append(np.cumsum(tree[:, 2] ** 2 / 2)[::-1], 0)
    steps = [np.linspace(1, count, GRID_POINTS), np.geomspace(1, count, GRID_POINTS // 2)]
    return np.union1d(np.rint(np.concatenate(steps)).astype(np.int64), [_knee(np.arange(1, count + 1), ward_sse)])


def _knee(clusters: Integers, sse: Floats) -> int:
    chord = np.interp(clusters, clusters[[0, -1]], sse[[0, -1]])
    return int(clusters[np.argmax(chord - sse)])


def _kmeans_sse(squared: Floats, labels: ArrayLike) -> float:
    """Eq. 13 after Lloyd's rounds from `labels`. Working on squared distances makes a round's cost free of days."""
    series = np.arange(len(squared))
    for _ in range(MAX_ROUNDS):
        _, members, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        to_centres = np.asarray(csr_array((1 / sizes[members], (members, series))) @ squared)
        # The mean squared distance to a cluster's members exceeds that to its centre by the cluster's spread.
        spread = np.bincount(members, to_centres[members, series]) / sizes / 2
        to_centres -= spread[:, None]
        labels = to_centres.argmin(axis=0)
        if np.array_equal(labels, members):
            break
    return float(spread @ sizes)

"""Lines 4-11 of Algorithm 1 for the default model, worked out from the embeddings' inner products.

The encoder stays as pre-training left it. Each centre is a weighted mean of its members, and KL(P || Q) moves those
weights. So a pass costs nothing that grows with the number of days.
"""

import numpy as np

from ...support.arrays import Integers
from ..assignment import shares, student_kernel, target_distribution
from .partition import cluster_sums

_RATE = 1.0
_BLOCK = 128  # series at a time, to bound the memory


def refine(products: np.ndarray, labels: Integers, max_iter: int, tol: float) -> tuple[Integers, list[float]]:
    """The assignments after the KL stage, from the clusters `labels`, and each pass's mean loss (Eq. 10).

    It stops once a pass changes under `tol` of the assignments. A pass that would empty a cluster is not made.
    """
    weights, losses = _equal_weights(labels), []
    with_centres, distances = to_centres(products, labels, weights)
    for _ in range(max_iter):
        loss, slope = loss_and_gradient(products, labels, with_centres, distances)
        moved = np.maximum(weights - _RATE * slope, weights / 2)
        moved = (moved / np.bincount(labels, moved)[labels]).astype(np.float32)
        with_centres, distances = to_centres(products, labels, moved)
        nearest = distances.argmin(axis=0)
        losses.append(loss)
        if len(np.unique(nearest)) < len(distances):
            break
        changed = np.mean(nearest != labels)
        labels, weights = nearest, moved
        if changed < tol:
            break
        if changed:  # the centres take in their new members
            weights = _equal_weights(labels)
            with_centres, distances = to_centres(products, labels, weights)
    return labels, losses


def loss_and_gradient(
    products: np.ndarray, labels: Integers, with_centres: np.ndarray, distances: np.ndarray
) -> tuple[float, np.ndarray]:
    """Eq. 10 over the number of series, and the gradient of Eq. 10 for each series' weight in its centre."""
    kernel = student_kernel(distances.T)
    q = shares(kernel)
    p = target_distribution(q)
    pull = (2 * kernel * (p - q)).T  # Eq. 12: a centre's gradient adds up pull x (centre - series)
    blocks = [slice(start, start + _BLOCK) for start in range(0, len(labels), _BLOCK)]
    along_series = np.concatenate([(pull[labels[rows]] * products[rows]).sum(axis=1) for rows in blocks])
    along_centre = pull.sum(axis=1)[labels] * with_centres[labels, np.arange(len(labels))]
    return float((p * np.log(p / q)).sum()) / len(labels), along_centre - along_series


def nearest_means(products: np.ndarray, labels: Integers) -> Integers:
    """For each series, the cluster whose plain mean is nearest."""
    return np.asarray(to_centres(products, labels, _equal_weights(labels))[1].argmin(axis=0))


def _equal_weights(labels: Integers) -> np.ndarray:
    return np.asarray(1 / np.bincount(labels)[labels], np.float32)


def to_centres(products: np.ndarray, labels: Integers, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inner products and the squared distances of centres and series, both (clusters, series)."""
    with_centres = cluster_sums(products, labels, weights)
    lengths = np.bincount(labels, weights * with_centres[labels, np.arange(len(labels))]).astype(np.float32)
    distances = lengths[:, None] + products.diagonal().copy()  # the diagonal itself is scattered, and slow to read
    distances -= 2 * with_centres
    return with_centres, np.maximum(distances, 0, out=distances)

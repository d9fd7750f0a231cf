"""Splitting series into exactly K clusters so that each series correlates most with the rest of its cluster."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import ward
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

from ..support.arrays import Floats, Integers

Similarity = NDArray[np.float32]  # correlations between series, with zeros on the diagonal

_NEIGHBOURS = 16  # a series may join the cluster of one of its nearest neighbours
_TRIED = 3  # of which it tries this many in a round
_ROUNDS = 400
_TEMPERATURE = 0.03  # at the start, in units of one series' correlation


def ward_partition(similarity: Similarity, n_clusters: int) -> Integers:
    """Ward's clusters of unit vectors with these inner products. Ties never cost a cluster."""
    count = len(similarity)
    if n_clusters >= count:
        return np.arange(count)
    merges = ward(np.sqrt(np.maximum(1 - squareform(similarity, checks=False), 0)))[: count - n_clusters]
    children, parents = merges[:, :2].ravel().astype(np.int64), count + np.arange(len(merges)).repeat(2)
    forest = coo_array((np.ones(len(children)), (children, parents)), shape=(count + len(merges),) * 2)
    return connected_components(forest, directed=False)[1][:count].astype(np.int64)


def expected_coherence(size: Integers, total: Floats) -> Floats:
    """The sum over a cluster's members of each one's correlation with the sum of the others.

    `total` adds the correlations of all ordered pairs of members, and every pair is taken to have their mean.
    """
    variance = size - 1 + (size - 2) * np.maximum(total, 0) / np.maximum(size, 1)
    return total / np.sqrt(np.maximum(variance, 1))


def anneal(similarity: Similarity, start: Integers, rng: np.random.Generator) -> Integers:
    """Raise the `expected_coherence` of the clusters `start` by simulated annealing, keeping their number."""
    count = len(start)
    if start.max() + 1 in (1, count):
        return start
    near = min(_NEIGHBOURS, count - 1)
    neighbours = np.stack([np.argpartition(row, -near)[-near:] for row in similarity], axis=1)
    partition = _Partition(similarity, start)
    at_start = partition.values().sum()
    for temperature in np.linspace(_TEMPERATURE, 0, min(_ROUNDS, 4 * count)):
        partition.try_moves(neighbours[rng.integers(near, size=_TRIED)], temperature, rng)
    return partition.labels if partition.values().sum() > at_start else start


class _Partition:
    def __init__(self, similarity: Similarity, labels: Integers) -> None:
        self.similarity, self.labels, self.series = similarity, labels.copy(), np.arange(len(labels))
        self.size = np.bincount(labels)
        # links[cluster, series] adds the series' correlations with the cluster's members.
        self.links = np.stack([similarity[labels == cluster].sum(0) for cluster in range(len(self.size))])
        self.total = np.bincount(labels, self.links[labels, self.series]).astype(np.float64)

    def values(self) -> Floats:
        return expected_coherence(self.size, self.total)

    def try_moves(self, neighbours: Integers, temperature: float, rng: np.random.Generator) -> None:
        """Every series tries the clusters of `neighbours`, (tried, series). Moves that share no cluster are made."""
        series, home, values = self.series, self.labels, self.values()
        leaving = (
            expected_coherence(self.size[home] - 1, self.total[home] - 2 * self.links[home, series]) - values[home]
        )
        tried = home[neighbours]
        joining = expected_coherence(self.size[tried] + 1, self.total[tried] + 2 * self.links[tried, series])
        joining = np.where(tried == home, -np.inf, joining - values[tried])
        best = joining.argmax(0)
        target, gain = tried[best, series], leaving + joining[best, series]

        # A series that is alone may leave only if one that is little missed elsewhere takes over its cluster.
        is_alone = self.size[home] == 1
        alone, missed = np.flatnonzero(is_alone), np.where(is_alone, np.inf, -leaving)
        successor = series.copy()
        willing = np.argsort(missed - temperature * rng.gumbel(size=len(series)))[: min(len(alone), (~is_alone).sum())]
        successor[alone] = rng.choice(willing, len(alone))
        gain[alone] += np.where(home[successor[alone]] == target[alone], -np.inf, leaving[successor[alone]])

        movers = rng.permutation(np.flatnonzero(gain > -temperature * rng.exponential(size=len(series))))
        touched = np.stack([home[movers], target[movers], home[successor[movers]]])
        claimant = np.full(len(values), len(movers))
        np.minimum.at(claimant, touched.ravel(), np.tile(np.arange(len(movers)), 3))
        movers = movers[(claimant[touched] == np.arange(len(movers))).all(0)]
        replaced = movers[is_alone[movers]]
        vacated = home[replaced]
        self._move(movers, target[movers])
        self._move(successor[replaced], vacated)

    def _move(self, series: Integers, target: Integers) -> None:
        home, rows = self.labels[series], self.similarity[series]
        self.total[home] -= 2 * self.links[home, series]
        self.total[target] += 2 * self.links[target, series]
        self.links[home] -= rows
        self.links[target] += rows
        self.size[home] -= 1
        self.size[target] += 1
        self.labels[series] = target

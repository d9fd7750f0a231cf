"""Splitting series into exactly K clusters so that each series correlates most with the rest of its cluster."""

import heapq

import numpy as np
from numpy.typing import NDArray

from ..support.arrays import Floats, Integers

Similarity = NDArray[np.float32]  # correlations between series, with zeros on the diagonal

_NEIGHBOURS = 16  # a series may join the cluster of one of its nearest neighbours
_TRIED = 3  # of which it tries this many in a round
_ROUNDS = 400
_TEMPERATURE = 0.01  # at the start, in units of one series' correlation


def expected_coherence(size: Integers, total: Floats) -> Floats:
    """The sum over a cluster's members of each one's correlation with the sum of the others.

    `total` adds the correlations of all ordered pairs of members, and every pair is taken to have their mean.
    """
    variance = size - 1 + (size - 2) * np.maximum(total, 0) / np.maximum(size, 1)
    return total / np.sqrt(np.maximum(variance, 1))


def merge_greedily(similarity: Similarity, n_clusters: int) -> Integers:
    """From one cluster for each series, join the two that add most `expected_coherence` until `n_clusters` are left."""
    count = len(similarity)
    links, labels = similarity.copy(), np.arange(count)  # links[a, b] adds the correlations between two clusters
    size, total, value = np.ones(count, np.int64), np.zeros(count), np.zeros(count)

    def best_offer(cluster: int) -> tuple[float, int, int, int, int]:
        gains = expected_coherence(size + size[cluster], total + total[cluster] + 2 * links[cluster]) - value
        gains[cluster] = -np.inf
        other = int(gains.argmax())
        return value[cluster] - gains[other], cluster, other, size[cluster], size[other]

    offers = sorted(map(best_offer, range(count)))
    while count > n_clusters:
        _, cluster, other, size_then, other_size_then = heapq.heappop(offers)
        if size[cluster] != size_then:
            continue
        if size[other] == other_size_then:
            total[cluster] += total[other] + 2 * links[cluster, other]
            links[cluster] = links[:, cluster] = links[cluster] + links[other]
            size[cluster], size[other] = size[cluster] + size[other], 0
            value[cluster], value[other] = expected_coherence(size, total)[cluster], np.inf
            labels[labels == other] = cluster
            count -= 1
        heapq.heappush(offers, best_offer(cluster))
    return np.unique(labels, return_inverse=True)[1]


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

"""Splitting series into exactly K clusters so that each series correlates most with the rest of its cluster."""

import heapq

import numpy as np
from numpy.typing import NDArray

from ...support.arrays import Integers

Similarity = NDArray[np.float32]  # correlations between series, whose diagonal is not used

_OFFERS_AT_ONCE = 16
_MOST_ROUNDS = 50
_LEAST_GAIN = 1e-5  # above rounding, so that no two series trade places for ever


def expected_coherence(size: np.ndarray, total: np.ndarray) -> np.ndarray:
    """The sum over a cluster's members of each one's correlation with the sum of the others.

    `total` adds the correlations of all ordered pairs of members, and every pair is taken to have their mean.
    """
    variance = size - 1 + (size - 2) * np.maximum(total, 0) / np.maximum(size, 1)
    return np.asarray(total / np.sqrt(np.maximum(variance, 1)))


def merge_greedily(similarity: Similarity, n_clusters: int) -> Integers:
    """From one cluster for each series, join the two that add most `expected_coherence` until `n_clusters` are left."""
    merger = _Merger(similarity)
    for merges_left in range(len(similarity) - n_clusters, 0, -1):
        # While many merges remain their exact order matters little, and offers are far quicker to make in groups.
        merger.merge_best(waiting=min(1 + merges_left // _OFFERS_AT_ONCE, _OFFERS_AT_ONCE))
    return np.unique(merger.labels, return_inverse=True)[1]


def improve(similarity: Similarity, start: Integers, neighbours: Integers) -> Integers:
    """Move series between the clusters `start` while that raises their `expected_coherence`, keeping their number.

    A series may join the cluster of any of its `neighbours`, which are (series, some).
    """
    if start.max() + 1 in (1, len(start)):
        return start
    partition = _Partition(similarity, start)
    for _ in range(_MOST_ROUNDS):
        if not partition.make_moves(neighbours.T):
            break
    return partition.labels


def cluster_sums(rows: np.ndarray, labels: Integers, weights: np.ndarray | None = None) -> np.ndarray:
    """The sum of each cluster's `rows`, each times its weight if there are any, added in a fixed order."""
    sums = np.zeros((labels.max() + 1, rows.shape[1]), rows.dtype)
    order = np.argsort(labels, kind="stable")
    place = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])  # among its cluster's members
    for turn in range(place.max() + 1):
        members = order[place == turn]
        sums[labels[members]] += rows[members] if weights is None else rows[members] * weights[members, None]
    return sums


class _Merger:
    """Clusters that go by the number of one member. Each keeps an offer to join its best partner on a heap."""

    def __init__(self, similarity: Similarity) -> None:
        count = len(similarity)
        self.labels = np.arange(count)
        self.links = 2 * similarity  # what joining two clusters adds to their totals
        np.fill_diagonal(self.links, -np.inf)
        self.size, self.total = np.ones(count, np.float32), np.zeros(count, np.float32)
        self.gone = np.zeros(count, np.float32)  # infinite once a cluster has joined another, so no offer to it gains
        self.changes = [0] * count  # an offer is out of date once either of its clusters has changed
        self.without_offer: list[int] = []
        partners = enumerate(self.links.argmax(axis=1).tolist())
        self.offers = sorted((-float(self.links[one, other]), one, other, 0, 0) for one, other in partners)

    def merge_best(self, waiting: int) -> None:
        """Take the best offer that still holds. Clusters make new offers once `waiting` of them have none."""
        while True:
            if len(self.without_offer) >= waiting or not self.offers:
                self._make_offers()
            _, cluster, other, changes_then, other_changes_then = heapq.heappop(self.offers)
            if self.changes[cluster] != changes_then:
                continue
            self.without_offer.append(cluster)
            if self.changes[other] == other_changes_then:
                self._merge(cluster, other)
                return

    def _merge(self, cluster: int, other: int) -> None:
        self.total[cluster] += self.total[other] + self.links[cluster, other]
        self.size[cluster] += self.size[other]
        self.links[cluster] = self.links[:, cluster] = self.links[cluster] + self.links[other]
        self.gone[other] = np.inf
        self.changes[cluster] += 1
        self.changes[other] += 1
        self.labels[self.labels == other] = cluster
        if other in self.without_offer:
            self.without_offer.remove(other)

    def _make_offers(self) -> None:
        rows = np.array(self.without_offer)
        self.without_offer.clear()
        values = expected_coherence(self.size, self.total) + self.gone
        sizes, totals = self.size + self.size[rows, None], self.total + self.total[rows, None] + self.links[rows]
        gains = expected_coherence(sizes, totals) - values
        partners = gains.argmax(axis=1)
        losses = values[rows] - gains[np.arange(len(rows)), partners]
        for loss, cluster, other in zip(losses.tolist(), rows.tolist(), partners.tolist(), strict=True):
            heapq.heappush(self.offers, (loss, cluster, other, self.changes[cluster], self.changes[other]))


class _Partition:
    def __init__(self, similarity: Similarity, labels: Integers) -> None:
        self.similarity, self.labels, self.series = similarity, labels.copy(), np.arange(len(labels))
        self.size = np.bincount(labels)
        self.links = cluster_sums(similarity, labels)  # (clusters, series): a series' correlations with the members
        self.links[labels, self.series] -= similarity.diagonal()
        self.total = np.bincount(labels, self.links[labels, self.series])

    def make_moves(self, neighbours: Integers) -> bool:
        """Make the best moves that gain and share no cluster, and say whether there were any."""
        series, home = self.series, self.labels
        values = expected_coherence(self.size, self.total)
        without = expected_coherence(self.size[home] - 1, self.total[home] - 2 * self.links[home, series])
        leaving = without - values[home]
        tried = home[neighbours]
        joining = expected_coherence(self.size[tried] + 1, self.total[tried] + 2 * self.links[tried, series])
        joining = np.where(tried == home, -np.inf, joining - values[tried])
        best = joining.argmax(axis=0)
        target, gain = tried[best, series], leaving + joining[best, series]

        # A series that is alone may leave only if one that is little missed elsewhere takes over its cluster.
        is_alone = self.size[home] == 1
        alone = _best_first(np.flatnonzero(is_alone), gain)
        successor = series.copy()
        successor[alone] = np.resize(_best_first(np.flatnonzero(~is_alone), leaving), len(alone))
        gain[alone] += np.where(home[successor[alone]] == target[alone], -np.inf, leaving[successor[alone]])

        movers = _best_first(np.flatnonzero(gain > _LEAST_GAIN), gain)
        touched = np.stack([home[movers], target[movers], home[successor[movers]]])
        first_claim = np.full(len(values), len(movers))
        np.minimum.at(first_claim, touched.ravel(), np.tile(np.arange(len(movers)), 3))
        movers = movers[(first_claim[touched] == np.arange(len(movers))).all(axis=0)]
        replaced = movers[is_alone[movers]]
        vacated = home[replaced]
        self._move(movers, target[movers])
        self._move(successor[replaced], vacated)
        return len(movers) > 0

    def _move(self, series: Integers, target: Integers) -> None:
        home, rows = self.labels[series], self.similarity[series]
        rows[np.arange(len(series)), series] = 0
        self.total[home] -= 2 * self.links[home, series]
        self.total[target] += 2 * self.links[target, series]
        self.links[home] -= rows
        self.links[target] += rows
        self.size[home] -= 1
        self.size[target] += 1
        self.labels[series] = target


def _best_first(series: Integers, gain: np.ndarray) -> Integers:
    return series[np.argsort(-gain[series], kind="stable")]

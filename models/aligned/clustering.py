"""A whole fit of the default model."""

from dataclasses import dataclass
from typing import Self

import numpy as np
lazy from scipy.sparse import csr_array

from ...support.arrays import Integers
from ...support.errors import InputError
from ..checks import canonical_order, require_finite
from ..exact import nearest_rows
from . import kl_stage
from .encoder import Encoder
from .partition import cluster_sums, improve, merge_greedily
from .peers import peer_baskets
from .pretraining import pretrain
from .scaling import Scaling

MAX_SERIES = 20_000  # memory grows with the square
_NEIGHBOURS = 8  # a series may move to the cluster of one of this many


@dataclass
class AlignedClustering:
    """``TCNDeepClustering(architecture="aligned")`` without scikit-learn, which takes longer to import than ten fits.

    See that class for the parameters and attributes. The results are the same on any CPU and number of threads.
    """

    n_clusters: int
    seed: int
    epochs: int | None = None
    max_iter: int = 50
    tol: float = 0.001
    batch_size: int | None = None
    learning_rate: float | None = None

    def fit(self, table: np.ndarray) -> Self:
        """Learn from `table`, which is (series, channels, days)."""
        if len(table) > MAX_SERIES:
            raise InputError(f"{len(table):,} series are over the limit of {MAX_SERIES:,}. Cluster fewer at a time.")
        table = table.astype(np.float32, copy=False)
        order = canonical_order(table, self.n_clusters)
        self._places, table = np.argsort(order), table[order]
        self._changes = table[:, 0].copy()
        self.scaling_, series = Scaling.learn(table)

        rng = np.random.default_rng(self.seed)
        self.network_ = Encoder.untrained(series.shape[1], rng)
        with np.errstate(all="ignore"):  # divergence is reported below
            self.pretraining_loss_ = pretrain(
                self.network_, series, rng, self.epochs, self.batch_size, self.learning_rate
            )
            self._embedding = self.network_.embed(series)
            self._products = self._embedding @ self._embedding.T
        require_finite(float(self._products.trace()), "pre-training")

        self._cluster()
        return self

    def fit_predict(self, table: np.ndarray) -> Integers:
        return self.fit(table).labels_

    @property
    def embedding_(self) -> np.ndarray:
        return np.asarray(self._embedding[self._places], np.float64)

    @property
    def cluster_centers_(self) -> np.ndarray:
        sums = cluster_sums(self._embedding[self._distinct].astype(np.float64), self._members)
        return np.asarray(sums / np.bincount(self._members)[:, None])[self._used]

    def transform(self, table: np.ndarray) -> np.ndarray:
        return self.network_.embed(self.scaling_.apply(table.astype(np.float32))).astype(np.float64)

    def peer_weights(self) -> csr_array:
        baskets = peer_baskets(self._products, self._changes, self.scaling_.market[0])
        in_given_order: csr_array = baskets[self._places][:, self._places]
        return in_given_order

    def _cluster(self) -> None:
        """Starting centres, the KL stage and final centres, on one of each set of equal embeddings."""
        self._distinct, twin = np.unique(_first_equal(self._products), return_inverse=True)
        has_copies = len(self._distinct) < len(twin)
        products = self._products[np.ix_(self._distinct, self._distinct)] if has_copies else self._products

        labels = merge_greedily(products, self.n_clusters)
        labels, self.clustering_loss_ = kl_stage.refine(products, labels, self.max_iter, self.tol)
        self._members = improve(products, labels, nearest_rows(products, min(_NEIGHBOURS, len(products) - 1)))

        self._used, labels = np.unique(kl_stage.nearest_means(products, self._members), return_inverse=True)
        self.labels_: Integers = labels[twin][self._places]
        self.centrality_ = _centrality(products, labels)[twin][self._places]


def _first_equal(products: np.ndarray) -> Integers:
    """For each series, the first whose embedding is the same. The inner products are exact, so that can be told."""
    lengths = products.diagonal().copy()
    first = np.arange(len(products))
    _, same_length, counts = np.unique(lengths, return_inverse=True, return_counts=True)
    for series in np.flatnonzero(counts[same_length] > 1):
        first[series] = np.argmax((products[series] == lengths[series]) & (lengths == lengths[series]))
    return first


def _centrality(products: np.ndarray, labels: Integers) -> np.ndarray:
    """Each series' mean cosine with the other members of its cluster, or 0 if there are none."""
    totals = cluster_sums(products, labels)[labels, np.arange(len(labels))].astype(np.float64)
    return np.asarray((totals - products.diagonal()) / np.maximum(np.bincount(labels)[labels] - 1, 1))

"""The steps around a network: scaling its input, planning its training and placing the centres."""

import numpy as np
from sklearn.cluster import KMeans
from torch import Tensor

from ..support.arrays import Floats
from .trainer import Plan


class Recipe:
    """The paper's steps. `table` is always (series, channels, days), and the constructor learns from it."""

    def __init__(self, table: Floats) -> None:
        spread = table.std(axis=(0, 2))[:, None]
        self.mean, self.spread = table.mean(axis=(0, 2))[:, None], np.where(spread > 0, spread, 1.0)
        self.plan = Plan()

    def scale(self, table: Floats) -> np.ndarray:
        """The network's input, as float32."""
        return np.asarray((table - self.mean) / self.spread, np.float32)

    def starting_centres(self, embedding: Tensor, n_clusters: int, seed: int) -> Tensor:
        """Line 1 of Algorithm 1."""
        kmeans = KMeans(n_clusters, n_init=10, random_state=seed).fit(embedding.cpu().numpy())
        return embedding.new_tensor(kmeans.cluster_centers_)

    def final_centres(self, embedding: Tensor, centres: Tensor, seed: int) -> Tensor:
        """The centres to keep, given those that the KL stage ended with."""
        return centres

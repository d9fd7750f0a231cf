"""TCN-Deep Clustering as a scikit-learn estimator."""

from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.cluster.hierarchy import cut_tree, ward
from torch import Tensor, nn

from ..support.arrays import Floats
from .aligned import AlignedAutoencoder
from .deep import DeepClustering
from .hardware import resolve_precision


class TCNDeepClustering(DeepClustering):
    """A causal TCN autoencoder followed by the KL stage."""

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        architecture: Literal["aligned", "published"] = "aligned",
        epochs: int | None = None,
        max_iter: int = 50,
        tol: float = 0.001,
        reconstruction_weight: float = 0.0,
        batch_size: int = 32,
        learning_rate: float = 0.001,
        dropout: float = 0.1,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.architecture = architecture
        self.epochs = epochs
        self.max_iter = max_iter
        self.tol = tol
        self.reconstruction_weight = reconstruction_weight
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.dropout = dropout
        self.device = device
        self.random_state = random_state

    def _default_epochs(self) -> int:
        return 100 if self.architecture == "published" else 0

    def _build_network(self, channels: int, days: int) -> nn.Module:
        if self.architecture == "aligned":
            return AlignedAutoencoder(channels)
        from .published import PublishedAutoencoder

        return PublishedAutoencoder(channels, days, self.dropout, resolve_precision(self.device))

    def _learn_scaling(self, table: Floats) -> None:
        super()._learn_scaling(table)
        self.market_ = table.mean(0)

    def _scaled(self, table: Floats) -> Tensor:
        if self.architecture == "published":
            return super()._scaled(table)
        residual = table - self.market_
        return torch.from_numpy(np.tanh(residual / (2 * residual.std(2, keepdims=True) + 1e-12))).float()

    def _starting_centres(self, embedding: NDArray[np.float32], seed: int) -> Floats:
        if self.architecture == "published":
            return super()._starting_centres(embedding, seed)
        labels = cut_tree(ward(embedding), self.n_clusters).ravel()
        return np.stack([embedding[labels == label].mean(0) for label in range(self.n_clusters)])

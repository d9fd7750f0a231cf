"""Deep Embedded Clustering (Xie, Girshick and Farhadi, 2016): an MLP autoencoder before the same KL stage."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from ..support.arrays import Floats
from .deep import DeepClustering, Rule, whole_number
from .network_clustering import NetworkClustering


class MLPAutoencoder(nn.Module):
    """Dense layers of `widths` and their mirror image. The embedding and the output are linear."""

    def __init__(self, channels: int, days: int, widths: Sequence[int]) -> None:
        super().__init__()
        sizes, self.shape = [channels * days, *widths], (channels, days)
        self.encoder, self.decoder = _dense_layers(sizes), _dense_layers(sizes[::-1])

    def encode(self, series: Tensor) -> Tensor:
        columns: Tensor = self.encoder(series.flatten(1).T)
        return columns.T

    def decode(self, embedding: Tensor) -> Tensor:
        columns: Tensor = self.decoder(embedding.T)
        return columns.T.reshape(-1, *self.shape)


class _Dense(nn.Linear):
    """A linear layer on (features, series). With few series, a CPU multiplies this way round in half the time."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.is_wide = inputs > outputs
        if self.is_wide:  # the gradient of a tall matrix is quicker too
            self.weight = nn.Parameter(self.weight.detach().T.contiguous())

    def forward(self, columns: Tensor) -> Tensor:
        return torch.addmm(self.bias[:, None], self.weight.T if self.is_wide else self.weight, columns)


def _dense_layers(sizes: list[int]) -> nn.Sequential:
    layers: list[nn.Module] = [layer for pair in pairwise(sizes) for layer in (_Dense(*pair), nn.ReLU(inplace=True))]
    return nn.Sequential(*layers[:-1])


def _are_sizes(sizes: Any) -> bool:
    _, is_size = whole_number(1)
    return isinstance(sizes, tuple | list) and all(map(is_size, sizes))


class DEC(DeepClustering):
    """DEC on any table of series, (series, days) or (series, channels, days).

    `hidden_sizes` and `embedding_size` shape the encoder, and the decoder mirrors it. The other parameters and the
    fitted attributes are those of `TCNDeepClustering`; `epochs` defaults to 100.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        **DeepClustering._rules,
        "hidden_sizes": ("a list of whole numbers from 1", _are_sizes),
        "embedding_size": whole_number(1),
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        hidden_sizes: Sequence[int] = (500, 500, 2000),
        embedding_size: int = 10,
        epochs: int | None = None,
        max_iter: int = 50,
        tol: float = 0.001,
        reconstruction_weight: float = 0.0,
        batch_size: int = 32,
        learning_rate: float = 0.001,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.hidden_sizes = hidden_sizes
        self.embedding_size = embedding_size
        self.epochs = epochs
        self.max_iter = max_iter
        self.tol = tol
        self.reconstruction_weight = reconstruction_weight
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.device = device
        self.random_state = random_state

    def _train(self, table: Floats, seed: int) -> NetworkClustering:
        build_network = partial(MLPAutoencoder, widths=[*self.hidden_sizes, self.embedding_size])
        return NetworkClustering(table, build_network, self, seed)

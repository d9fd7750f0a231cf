"""Deep Embedded Clustering (Xie, Girshick and Farhadi, 2016): an MLP autoencoder before the same KL stage."""

from collections.abc import Sequence
from itertools import pairwise
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import torch
from sklearn.utils._param_validation import Interval
from torch import Tensor, nn

from ..support.errors import InputError
from .deep import DeepClustering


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


class DEC(DeepClustering):
    """DEC on any table of series, (series, days) or (series, channels, days).

    `hidden_sizes` and `embedding_size` shape the encoder, and the decoder mirrors it. The other parameters and the
    fitted attributes are those of `TCNDeepClustering`; `epochs` defaults to 100.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **DeepClustering._parameter_constraints,
        "hidden_sizes": [tuple, list],
        "embedding_size": [Interval(Integral, 1, None, closed="left")],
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

    def _build_network(self, channels: int, days: int) -> nn.Module:
        if not all(isinstance(size, Integral) and size > 0 for size in self.hidden_sizes):
            raise InputError(f"hidden_sizes is {self.hidden_sizes}. Give whole numbers above 0.")
        return MLPAutoencoder(channels, days, [*self.hidden_sizes, self.embedding_size])

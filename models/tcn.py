"""TCN-Deep Clustering as a scikit-learn estimator."""

from numbers import Real
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions
from torch import nn

from ..support.arrays import Floats
from .aligned import AlignedAutoencoder
from .aligned_recipe import AlignedRecipe
from .deep import DeepClustering
from .hardware import resolve_precision
from .published import PublishedAutoencoder
from .recipe import Recipe


class TCNDeepClustering(DeepClustering):
    """A causal TCN autoencoder followed by the KL stage, on (series, days) or (series, channels, days).

    Parameters
    ----------
    n_clusters
        K. There must be at least as many different series.
    architecture
        ``aligned`` groups series that move together once their common factor is removed. Give it changes, such as
        daily returns, as the first channel. ``published`` is the paper's Table 2; it centres and scales each channel.
    epochs, batch_size, learning_rate
        Of pre-training. None takes the architecture's own: 100, 32 and 0.001 for ``published``.
    max_iter, tol
        The KL stage stops after `max_iter` passes (0 skips it), or once a pass changes under `tol` of the assignments.
    reconstruction_weight
        The weight of Eq. 7 in the KL stage. 0 drops the decoder, and 1 is Eq. 2.
    dropout
        The share of channels that ``published`` drops in pre-training.
    device
        ``cpu``, ``cuda``, or ``auto`` for CUDA when it is there. The fitted network is kept on the CPU.
    random_state
        The same seed gives the same clusters, whatever the order of the rows.

    Attributes
    ----------
    labels_ : (series,), numbered from 0 without gaps
    embedding_ : (series, features)
    cluster_centers_ : (clusters, features)
    n_iter_ : the passes of the KL stage
    pretraining_loss_, clustering_loss_ : each pass's mean loss
    network_ : the autoencoder
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **DeepClustering._parameter_constraints,
        "architecture": [StrOptions({"aligned", "published"})],
        "dropout": [Interval(Real, 0, 1, closed="left")],
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        architecture: Literal["aligned", "published"] = "aligned",
        epochs: int | None = None,
        max_iter: int = 50,
        tol: float = 0.001,
        reconstruction_weight: float = 0.0,
        batch_size: int | None = None,
        learning_rate: float | None = None,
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

    def _learn_recipe(self, table: Floats) -> Recipe:
        return AlignedRecipe(table) if self.architecture == "aligned" else Recipe(table)

    def _build_network(self, channels: int, days: int) -> nn.Module:
        if self.architecture == "aligned":
            return AlignedAutoencoder(channels)
        return PublishedAutoencoder(channels, days, self.dropout, resolve_precision(self.device))

"""TCN-Deep Clustering as a scikit-learn estimator."""

from functools import partial
from numbers import Real
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted
lazy from scipy.sparse import csr_array

from ..support.arrays import Floats
from ..support.errors import InputError
from .aligned.clustering import AlignedClustering
from .deep import DeepClustering, Rule
from .hardware import resolve_precision
lazy from .network_clustering import NetworkClustering
lazy from .published import PublishedAutoencoder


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
        Of pre-training. None takes the architecture's own: 100, 32 and 0.001 for ``published``; six steps in all,
        128 and 0.06 for ``aligned``.
    max_iter, tol
        The KL stage stops after `max_iter` passes (0 skips it), or once a pass changes under `tol` of the assignments.
    reconstruction_weight
        The weight of Eq. 7 in the KL stage of ``published``. 0 drops the decoder, and 1 is Eq. 2.
    dropout
        The share of channels that ``published`` drops in pre-training.
    device
        Where ``published`` trains: ``cpu``, ``cuda``, or ``auto`` for CUDA when it is there. The fitted network is kept
        on the CPU. ``aligned`` always uses the CPU.
    random_state
        The same seed gives the same clusters, whatever the order of the rows; for ``aligned``, on any machine.

    Attributes
    ----------
    labels_ : (series,), numbered from 0 without gaps
    embedding_ : (series, features)
    cluster_centers_ : (clusters, features)
    n_iter_ : the passes of the KL stage
    pretraining_loss_, clustering_loss_ : each pass's mean loss
    network_ : the PyTorch autoencoder of ``published``, or the encoder of ``aligned``
    """

    _rules: ClassVar[dict[str, Rule]] = {
        **DeepClustering._rules,
        "architecture": ("aligned or published", lambda value: value in ("aligned", "published")),
        "dropout": ("from 0 to under 1", lambda value: isinstance(value, Real) and 0 <= float(value) < 1),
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

    @available_if(lambda self: self.architecture == "aligned")  # type: ignore[untyped-decorator]
    def peer_weights(self) -> csr_array:
        """Each fitted series' basket: sparse (series, series), with rows that add up to 1 and a diagonal of zeros.

        A row holds up to 60 weights, none negative, on the series that should track it best on the days to come.
        They are worked out when you call this. Only ``aligned`` has them.
        """
        check_is_fitted(self)
        baskets: csr_array = self._trained.peer_weights()
        return baskets

    def _train(self, table: Floats, seed: int) -> Any:
        if self.architecture == "published":
            return self._train_published(table, seed)
        if self.reconstruction_weight:
            raise InputError("The KL stage of aligned moves only the centres. Leave reconstruction_weight at 0.")
        training = (self.epochs, self.max_iter, self.tol, self.batch_size, self.learning_rate)
        return AlignedClustering(self.n_clusters, seed, *training).fit(table)

    def _train_published(self, table: Floats, seed: int) -> Any:
        build_network = partial(PublishedAutoencoder, dropout=self.dropout, precision=resolve_precision(self.device))
        return NetworkClustering(table, build_network, self, seed)

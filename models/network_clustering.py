"""The paper's steps around any PyTorch autoencoder: scaling, pre-training, k-means and the KL stage."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin
from torch import nn

from ..support.arrays import Floats
from .checks import canonical_order
from .hardware import resolve_device
from .trainer import Plan, Trainer, embed


class NetworkClustering:
    """A fit to `table`, (series, channels, days), with the parameters of the `estimator` that asks for it.

    `build_network(channels, days)` gives an autoencoder with ``encode`` and ``decode``, both float32 in and out.
    """

    def __init__(
        self, table: Floats, build_network: Callable[[int, int], nn.Module], estimator: Any, seed: int
    ) -> None:
        order = canonical_order(table, estimator.n_clusters)
        table = table[order]
        spread = table.std(axis=(0, 2))[:, None]
        self._mean, self._spread = table.mean(axis=(0, 2))[:, None], np.where(spread > 0, spread, 1.0)
        given = {name: getattr(estimator, name) for name in ("epochs", "batch_size", "learning_rate")}
        plan = Plan(**{name: value for name, value in given.items() if value is not None})
        series = self._scaled(table).to(resolve_device(estimator.device))
        with _seeded(seed, series.device), torch.enable_grad():
            trainer = Trainer(build_network(*series.shape[1:]).to(series.device), series, plan)
            self.pretraining_loss_ = trainer.pretrain()
            embedding = embed(trainer.network, series, plan.batch_size)
            kmeans = KMeans(estimator.n_clusters, n_init=10, random_state=seed).fit(embedding.cpu().numpy())
            centres = embedding.new_tensor(kmeans.cluster_centers_)  # line 1 of Algorithm 1
            embedding, centres, self.clustering_loss_ = trainer.refine(
                embedding, centres, estimator.max_iter, estimator.tol, estimator.reconstruction_weight
            )
        self.network_ = trainer.network.cpu()
        self.embedding_ = embedding.cpu().numpy()[np.argsort(order)].astype(np.float64)
        all_centres = centres.cpu().double().numpy()
        used, self.labels_ = np.unique(pairwise_distances_argmin(self.embedding_, all_centres), return_inverse=True)
        self.cluster_centers_ = all_centres[used]

    def transform(self, table: Floats) -> Floats:
        # One by one, so that rounding ignores the other rows.
        return embed(self.network_, self._scaled(table), 1).double().numpy()

    def _scaled(self, table: Floats) -> torch.Tensor:
        return torch.from_numpy(np.asarray((table - self._mean) / self._spread, np.float32))


@contextmanager
def _seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch's generators for the block, and put the caller's states back afterwards."""
    on_gpu = device.type == "cuda"
    with torch.random.fork_rng([device] if on_gpu else []):
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            torch.cuda.manual_seed(seed)
        yield

"""Algorithm 1 for any autoencoder: pre-training, then the KL stage."""

import warnings
from dataclasses import dataclass
from typing import Any

import torch
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor

from ..support.progress import track
from .adam import Adam
from .assignment import target_distribution
from .checks import require_finite
from .kl import clustering_loss, soft_assignment

Autoencoder = Any  # an nn.Module with ``encode`` and ``decode``, both float32 in and out


def reconstruction_loss(network: Autoencoder, batch: Tensor, embedding: Tensor | None) -> Tensor:
    """Eq. 7. `embedding` is the batch's, if it is at hand."""
    rebuilt: Tensor = network.decode(network.encode(batch) if embedding is None else embedding)
    return (batch - rebuilt).square().sum() / len(batch)


@dataclass(frozen=True)
class Plan:
    """How a network is trained. The defaults are the paper's."""

    epochs: int = 100
    batch_size: int = 32
    learning_rate: float = 0.001


@dataclass(frozen=True)
class Trainer:
    network: Autoencoder
    series: Tensor  # (series, channels, days), on the network's device for the whole fit
    plan: Plan

    def pretrain(self) -> list[float]:
        """Lines 2-3: minimise the reconstruction loss. Returns each pass's mean loss."""
        plan, losses = self.plan, []
        optimiser = Adam(self.network.parameters())
        self.network.train()
        for _ in track(range(plan.epochs), "Pre-training"):
            total = self.series.new_zeros(())
            for rows in self._batches():
                loss = reconstruction_loss(self.network, self.series[rows], None)
                optimiser.step(loss, plan.learning_rate)
                total += loss.detach() * len(rows)
            losses.append(require_finite(float(total / len(self.series)), "pre-training"))
        return losses

    def refine(
        self, embedding: Tensor, centres: Tensor, max_iter: int, tol: float, reconstruction_weight: float
    ) -> tuple[Tensor, Tensor, list[float]]:
        """Lines 4-11: move the centres and the encoder to minimise KL(P || Q), without dropout.

        Stops once a pass changes under `tol` of the assignments. Takes and returns the embedding and the centres,
        and also returns each pass's mean loss.
        """
        self.network.eval()
        moving = centres.clone().requires_grad_()
        optimiser = Adam([*self.network.parameters(), moving])
        q = soft_assignment(embedding, centres)
        at_start = len(q.argmax(1).unique())
        losses: list[float] = []
        for _ in track(range(max_iter), "KL stage"):
            labels, weights = q.argmax(1), {name: value.clone() for name, value in self.network.state_dict().items()}
            loss = self._kl_pass(optimiser, moving, target_distribution(q), reconstruction_weight)
            refined = embed(self.network, self.series, self.plan.batch_size)
            q = soft_assignment(refined, moving.detach())
            if 2 * (left := len(q.argmax(1).unique())) < at_start:
                message = f"Pass {len(losses) + 1} of the KL stage collapsed {at_start} clusters to {left}; undone."
                warnings.warn(message, ConvergenceWarning, stacklevel=2)
                self.network.load_state_dict(weights)
                break
            embedding, centres = refined, moving.detach().clone()
            losses.append(loss)
            if (q.argmax(1) != labels).float().mean() < tol:
                break
        return embedding, centres, losses

    def _kl_pass(self, optimiser: Adam, centres: Tensor, p: Tensor, reconstruction_weight: float) -> float:
        total = self.series.new_zeros(())
        for rows in self._batches():
            batch = self.series[rows]
            embedding = self.network.encode(batch)
            loss = clustering_loss(p[rows], soft_assignment(embedding, centres)) / len(rows)
            if reconstruction_weight:  # Eq. 2
                loss = loss + reconstruction_weight * reconstruction_loss(self.network, batch, embedding)
            optimiser.step(loss, self.plan.learning_rate)
            total += loss.detach() * len(rows)
        return require_finite(float(total / len(self.series)), "the KL stage")

    def _batches(self) -> list[Tensor]:
        return list(torch.randperm(len(self.series)).to(self.series.device).split(self.plan.batch_size))


@torch.no_grad()
def embed(network: Autoencoder, series: Tensor, batch_size: int) -> Tensor:
    """Every series' embedding, without dropout."""
    network.eval()
    embedding = torch.cat([network.encode(batch) for batch in series.split(batch_size)])
    require_finite(float(embedding.sum()), "encoding")
    return embedding

"""Algorithm 1 for any autoencoder: pre-training, then the KL stage."""

import warnings
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass

import torch
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor, nn

from ..support.errors import ClusterpickError
from ..support.progress import track
from .kl import clustering_loss, soft_assignment, target_distribution


class TrainingError(ClusterpickError):
    """Training gave numbers that cannot be used."""


@dataclass(frozen=True)
class Trainer:
    """`network` has ``encode(series)`` and ``decode(embedding)``; `series` is on its device for the whole fit."""

    network: nn.Module
    series: Tensor  # (series, channels, days)
    batch_size: int
    learning_rate: float

    def pretrain(self, epochs: int) -> list[float]:
        """Lines 2-3: minimise the reconstruction loss. Returns each pass's mean loss."""
        optimiser = torch.optim.Adam(self.network.parameters(), self.learning_rate, fused=True)
        self.network.train()
        losses = []
        for _ in track(range(epochs), "Pre-training"):
            total = self.series.new_zeros(())
            for rows in self._batches():
                batch = self.series[rows]
                total += _step(optimiser, self._reconstruction_loss(batch, self.network.encode(batch))) * len(rows)
            losses.append(_finite(total / len(self.series), "pre-training"))
        return losses

    def refine(
        self, centres: Tensor, max_iter: int, tol: float, reconstruction_weight: float
    ) -> tuple[Tensor, list[float]]:
        """Lines 4-11: move the centres and the encoder to minimise KL(P || Q), without dropout.

        Stops once a pass changes under `tol` of the assignments. Returns the centres and each pass's mean loss.
        """
        centres = nn.Parameter(centres.clone())
        optimiser = torch.optim.Adam([*self.network.parameters(), centres], self.learning_rate, fused=True)
        q = soft_assignment(embed(self.network, self.series, self.batch_size), centres.detach())
        at_start = len(q.argmax(1).unique())
        losses: list[float] = []
        for _ in track(range(max_iter), "KL stage"):
            p, labels = target_distribution(q), q.argmax(1)
            weights_before, centres_before = deepcopy(self.network.state_dict()), centres.detach().clone()
            total = self.series.new_zeros(())
            for rows in self._batches():
                batch = self.series[rows]
                embedding = self.network.encode(batch)
                loss = clustering_loss(p[rows], soft_assignment(embedding, centres)) / len(rows)
                if reconstruction_weight:  # Eq. 2
                    loss = loss + reconstruction_weight * self._reconstruction_loss(batch, embedding)
                total += _step(optimiser, loss) * len(rows)
            mean_loss = _finite(total / len(self.series), "the KL stage")
            q = soft_assignment(embed(self.network, self.series, self.batch_size), centres.detach())
            if 2 * (left := len(q.argmax(1).unique())) < at_start:
                message = (
                    f"Pass {len(losses) + 1} of the KL stage collapsed {at_start} clusters to {left} and is undone."
                )
                warnings.warn(message, ConvergenceWarning, stacklevel=2)
                self.network.load_state_dict(weights_before)
                return centres_before, losses
            losses.append(mean_loss)
            if (q.argmax(1) != labels).float().mean() < tol:
                break
        return centres.detach(), losses

    def _reconstruction_loss(self, batch: Tensor, embedding: Tensor) -> Tensor:
        """Eq. 7."""
        loss: Tensor = (batch - self.network.decode(embedding)).square().sum() / len(batch)
        return loss

    def _batches(self) -> Iterator[Tensor]:
        yield from torch.randperm(len(self.series)).to(self.series.device).split(self.batch_size)


@torch.no_grad()
def embed(network: nn.Module, series: Tensor, batch_size: int) -> Tensor:
    """Every series' embedding, without dropout. Leaves the network in evaluation mode."""
    network.eval()
    embedding = torch.cat([network.encode(batch) for batch in series.split(batch_size)])
    _finite(embedding.sum(), "encoding")
    return embedding


def _step(optimiser: torch.optim.Optimizer, loss: Tensor) -> Tensor:
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    return loss.detach()


def _finite(value: Tensor, stage: str) -> float:
    if not value.isfinite():
        raise TrainingError(f"The network's numbers stopped being finite during {stage}. Lower the learning rate.")
    return float(value)

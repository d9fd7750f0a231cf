"""The clustering layer of the paper's section 2.2.2. Rows are series and columns are clusters."""

import torch
from torch import Tensor


def soft_assignment(embedding: Tensor, centres: Tensor, alpha: float = 1.0) -> Tensor:
    """Eq. 8: Q, a Student's t kernel with `alpha` degrees of freedom, normalised over the clusters."""
    lengths = embedding.square().sum(1, keepdim=True) + centres.square().sum(1)
    squared_distance = torch.addmm(lengths, embedding, centres.T, alpha=-2).clamp_min(0)
    kernel = (1 + squared_distance / alpha).pow(-(alpha + 1) / 2)
    return kernel / kernel.sum(1, keepdim=True)


def target_distribution(q: Tensor) -> Tensor:
    """Eq. 9: P, which sharpens Q and discounts large clusters. `q` must cover every series, not a batch."""
    weight = q.square() / q.sum(0)
    return weight / weight.sum(1, keepdim=True)


def clustering_loss(p: Tensor, q: Tensor) -> Tensor:
    """Eq. 10: KL(P || Q), summed over series and clusters."""
    return (torch.xlogy(p, p) - torch.xlogy(p, q)).sum()

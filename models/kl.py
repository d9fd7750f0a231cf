"""The clustering layer of the paper's section 2.2.2, in PyTorch. Rows are series and columns are clusters."""

import torch
from torch import Tensor

from .assignment import shares, student_kernel


def soft_assignment(embedding: Tensor, centres: Tensor, alpha: float = 1.0) -> Tensor:
    """Eq. 8: Q, a Student's t kernel with `alpha` degrees of freedom, normalised over the clusters."""
    lengths = embedding.square().sum(1, keepdim=True) + centres.square().sum(1)
    squared_distance = torch.addmm(lengths, embedding, centres.T, alpha=-2).clamp_min(0)
    return shares(student_kernel(squared_distance, alpha))


def clustering_loss(p: Tensor, q: Tensor) -> Tensor:
    """Eq. 10: KL(P || Q), summed over series and clusters."""
    return (torch.xlogy(p, p) - torch.xlogy(p, q)).sum()

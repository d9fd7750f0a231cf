"""The soft assignments of the paper's section 2.2.2, for NumPy arrays and PyTorch tensors alike.

Rows are series and columns are clusters.
"""

from typing import Any


def student_kernel[Table: Any](squared_distance: Table, alpha: float = 1.0) -> Table:
    """The numerator of Eq. 8: a Student's t kernel with `alpha` degrees of freedom."""
    kernel: Table = 1 / (1 + squared_distance / alpha) ** ((alpha + 1) / 2)
    return kernel


def shares[Table: Any](weight: Table) -> Table:
    """Each row scaled to add up to 1. Of `student_kernel`, this is Q (Eq. 8)."""
    scaled: Table = weight / weight.sum(1)[:, None]
    return scaled


def target_distribution[Table: Any](q: Table) -> Table:
    """Eq. 9: P, which sharpens Q and discounts large clusters. `q` must cover every series, not a batch."""
    p: Table = shares(q * q / q.sum(0))
    return p

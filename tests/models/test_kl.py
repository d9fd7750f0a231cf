import math

import pytest
import torch
from torch.testing import assert_close

from clusterpick.models.assignment import target_distribution
from clusterpick.models.kl import clustering_loss, soft_assignment

POINTS, CENTRES = torch.tensor([[0.0, 0.0], [1.0, 2.0]]), torch.tensor([[0.0, 0.0], [1.0, 0.0]])
# Squared distances of 0, 1 and 5, 4 give kernels of 1, 1/2 and 1/6, 1/5.
Q = torch.tensor([[2 / 3, 1 / 3], [5 / 11, 6 / 11]])


def test_eq_8():
    assert_close(soft_assignment(POINTS, CENTRES), Q)
    # With three degrees of freedom the first point's kernels are 1 and (4/3)^-2.
    assert_close(soft_assignment(POINTS, CENTRES, alpha=3)[0], torch.tensor([16 / 25, 9 / 25]))


def test_eq_9():
    # The clusters' frequencies are 37/33 and 29/33.
    expected = torch.tensor([[116 / 153, 37 / 153], [725 / 2057, 1332 / 2057]])
    assert_close(target_distribution(Q), expected)


def test_eq_10():
    p = torch.tensor([[1.0, 0.0], [0.5, 0.5]])
    assert float(clustering_loss(p, Q)) == pytest.approx(math.log(1.5) + math.log(121 / 120) / 2, rel=1e-5)
    assert clustering_loss(Q, Q) == 0


@pytest.mark.parametrize("alpha", [1.0, 2.5])
def test_autograd_gives_eqs_11_and_12(alpha):
    generator = torch.Generator().manual_seed(0)
    points, centres = (torch.randn(n, 5, generator=generator, dtype=torch.float64, requires_grad=True) for n in (9, 4))
    q = soft_assignment(points, centres, alpha)
    p = target_distribution(q.detach())
    clustering_loss(p, q).backward()
    gaps = (points[:, None] - centres).detach()
    pulls = (alpha + 1) / alpha * ((p - q.detach()) / (1 + gaps.square().sum(2) / alpha))[..., None] * gaps
    assert_close(points.grad, pulls.sum(1))
    assert_close(centres.grad, -pulls.sum(0))

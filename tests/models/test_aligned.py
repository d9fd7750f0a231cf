"""The default model's parts. PyTorch's autograd is the oracle of the gradients that are written by hand."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional

from clusterpick.models import TCNDeepClustering
from clusterpick.models.aligned import kl_stage
from clusterpick.models.aligned.decoder import reconstruction_loss
from clusterpick.models.aligned.encoder import DILATIONS, Encoder
from clusterpick.models.assignment import target_distribution
from clusterpick.models.exact import GRID, inner_products, nearest_rows, on_grid
from clusterpick.models.kl import clustering_loss, soft_assignment
from tests.kit.series import planted_series

RNG = np.random.default_rng(0)


def torch_forward(weights, series):
    size = series.square() - 0.5
    hidden = size
    for depth, dilation in enumerate(DILATIONS):
        padded, kernel = functional.pad(hidden, (2 * dilation, 0)), weights[f"kernel{depth}"].flip(2)
        update = (functional.conv1d(padded, kernel, dilation=dilation) + weights[f"bias{depth}"]).relu()
        hidden = hidden + update if depth else update
    score = functional.conv1d(hidden, weights["head"]) + weights["level"] - weights["damping"] * size
    return series * score.asinh().exp()


@pytest.mark.parametrize("days", [4, 40])
def test_the_encoder_and_its_gradient_are_those_of_pytorch(days):
    rng = np.random.default_rng(days)
    weights = {name: rng.normal(0, 0.4, values.shape) for name, values in Encoder.untrained(3, rng).weights.items()}
    series, by_output = rng.normal(size=(2, 5, 3, days))
    trace = Encoder(weights).forward(series)
    tensors = {name: torch.tensor(values, requires_grad=True) for name, values in weights.items()}
    output = torch_forward(tensors, torch.tensor(series))
    output.backward(torch.tensor(by_output))
    np.testing.assert_allclose(trace.weighted, output.detach())
    gradient = Encoder(weights).gradient(trace, by_output)
    for name, tensor in tensors.items():
        np.testing.assert_allclose(gradient[name], tensor.grad, atol=1e-10, err_msg=name)


def test_a_day_changes_no_earlier_weight_and_only_the_next_26():
    shapes = Encoder.untrained(2, RNG).weights
    encoder = Encoder({name: np.full(values.shape, 0.1) for name, values in shapes.items()})
    series = 1 + RNG.random((3, 2, 80))  # large enough that no ReLU is dead
    changed = series.copy()
    changed[:, 0, 30] += 3
    differs = (encoder.forward(series).weighted != encoder.forward(changed).weighted).any(axis=(0, 1))
    assert np.flatnonzero(differs)[[0, -1]].tolist() == [30, 56]


def test_the_decoders_loss_and_gradient_are_those_of_pytorch():
    series = planted_series(noise=1)[0]
    loss, gradient = reconstruction_loss(series[:, :40], series[:, 40:])
    embedding, target = (
        torch.tensor(series[:, :40], requires_grad=True),
        functional.normalize(torch.tensor(series[:, 40:])),
    )
    unit = functional.normalize(embedding)
    baskets = (unit @ unit.T * (1 - torch.eye(len(unit)))).relu() ** 4
    expected = (target - functional.normalize(baskets @ target)).square().sum(1).mean()
    expected.backward()
    assert loss == pytest.approx(expected.item(), abs=1e-3)
    np.testing.assert_allclose(gradient, embedding.grad, atol=0.02 * np.abs(gradient).max())


def test_the_kl_stage_follows_the_gradient_of_eq_10():
    series, labels = planted_series(noise=1.5)
    points = on_grid(series)
    products = points @ points.T
    weights = torch.full((len(points),), 1 / 6, dtype=torch.float64, requires_grad=True)
    centres = (torch.tensor(np.eye(4)[labels].T) * weights) @ torch.tensor(points).double()
    q = soft_assignment(torch.tensor(points).double(), centres)
    expected = clustering_loss(target_distribution(q.detach()), q)
    expected.backward()
    measured = kl_stage.to_centres(products, labels, np.full(len(points), 1 / 6, np.float32))
    loss, gradient = kl_stage.loss_and_gradient(products, labels, *measured)
    assert loss == pytest.approx(expected.item() / len(points), rel=1e-3)
    np.testing.assert_allclose(gradient, weights.grad, atol=1e-5)


def test_the_kl_stage_returns_a_misplaced_series_to_its_group():
    series, groups = planted_series()
    points, start = on_grid(series), groups.copy()
    start[0] = (start[0] + 1) % 4
    labels, losses = kl_stage.refine(points @ points.T, start, max_iter=9, tol=0.001)
    assert (labels.tolist(), len(losses)) == (groups.tolist(), 2)


@settings(max_examples=25)
@given(st.integers(1, 3000), st.integers(0, 99), st.sampled_from([1e-9, 1.0, 1e9]))
def test_products_on_the_grid_equal_those_of_whole_numbers(length, seed, unit):
    rows = unit * (1 + np.random.default_rng(seed).standard_cauchy((6, length)) * (seed % 3))
    grid = on_grid(rows)
    whole = (grid * GRID).astype(np.int64)
    assert np.array_equal((grid @ grid.T).astype(np.float64) * GRID**2, whole @ whole.T)
    lengths = np.linalg.norm(rows, axis=1)
    assert (np.abs(inner_products(rows, rows) - rows @ rows.T) <= 0.03 * np.outer(lengths, lengths)).all()


def test_of_equally_near_rows_the_earlier_wins():
    grid = on_grid(np.array([[1.0, 0], [0, 1], [1, 1], [1, 1], [1, 1]]))
    assert nearest_rows(grid @ grid.T, 2).tolist() == [[2, 3], [2, 3], [3, 4], [2, 4], [2, 3]]


def test_centrality_is_the_mean_cosine_with_the_rest_of_the_cluster():
    model = TCNDeepClustering(8, random_state=0).fit(planted_series(noise=1)[0])
    together = (model.labels_[:, None] == model.labels_) & ~np.eye(24, dtype=bool)
    expected = (model.embedding_ @ model.embedding_.T * together).sum(1) / np.maximum(together.sum(1), 1)
    np.testing.assert_allclose(model._trained.centrality_, expected, atol=1e-6)

import pickle

import pytest
import torch
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from benchmarks.baselines.plain_tcn import PlainAutoencoder
from clusterpick.models import published
from clusterpick.models.published import PublishedAutoencoder

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA"))]


def twins(channels, days, dropout, precision):
    torch.manual_seed(0)
    plain, fast = PlainAutoencoder(channels, days, dropout), PublishedAutoencoder(channels, days, dropout, precision)
    # Moved off the start, where each weight's length equals its direction's.
    weights = parameters_to_vector(plain.parameters()).detach()
    weights += 0.02 * torch.randn_like(weights)
    for network in plain, fast:
        vector_to_parameters(weights.clone(), network.parameters())
    return plain, fast


def outputs_and_gradients(network, x):
    torch.manual_seed(1)
    x = x.clone().requires_grad_()
    embedding = network.encode(x)
    decoded = network.decode(embedding)
    gradients = torch.autograd.grad((decoded - x.detach()).square().mean(), [x, *network.parameters()])
    return [embedding, decoded, *gradients]


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


def test_parameter_counts_are_those_of_table_2():
    network = PublishedAutoencoder(1, 796)
    assert [count(block) for block in network.encoder] == [5160, 9760, 9760, 9760, 9760, 103_200]
    assert (count(network.embed), count(network.expand)) == (51_520, 255_516)
    assert [count(block) for block in network.decoder] == [5160, 9760, 9760, 9760, 9760, 168]
    assert count(network) == 498_804


def test_it_starts_from_the_same_weights_as_the_plain_network():
    starts = []
    for architecture in PlainAutoencoder, PublishedAutoencoder:
        torch.manual_seed(0)
        starts.append(parameters_to_vector(architecture(1, 20).parameters()))
    torch.testing.assert_close(*starts)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("dropout", "training"), [(0.0, True), (0.3, True), (0.3, False)])
@pytest.mark.parametrize("shape", [(5, 1, 300), (3, 2, 70), (2, 1, 9), (1, 1, 1)], ids=str)
def test_outputs_and_gradients_equal_the_plain_network(shape, dropout, training, device, monkeypatch):
    monkeypatch.setattr(published, "PART_BYTES", 2 * 300 * 8)  # five series go in parts of 2, 2 and 1
    networks = [network.to(device, torch.float64).train(training) for network in twins(*shape[1:], dropout, "float64")]
    x = torch.randn(shape, dtype=torch.float64, device=device)
    for expected, found in zip(*(outputs_and_gradients(network, x) for network in networks), strict=True):
        torch.testing.assert_close(found.squeeze(), expected.squeeze(), rtol=1e-8, atol=1e-11)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("precision", "output_error", "gradient_error"), [("float32", 1e-3, 1e-2), ("bfloat16", 0.03, 0.15)]
)
def test_working_precisions_stay_close_to_the_plain_network(precision, output_error, gradient_error, device):
    x = torch.randn(3, 1, 140, generator=torch.Generator().manual_seed(2)).to(device)
    expected, found = (outputs_and_gradients(network.to(device), x) for network in twins(1, 140, 0.1, precision))
    assert {value.dtype for value in found} == {torch.float32}

    def error(part):
        ours, theirs = (torch.cat([value.flatten() for value in values[part]]) for values in (found, expected))
        return (ours - theirs).norm() / theirs.norm()

    assert error(slice(2)) < output_error
    assert error(slice(3, 3 + 42)) < gradient_error  # the encoder's convolutions, whose gradients are the smallest
    assert error(slice(3, None)) < gradient_error


def test_a_day_changes_only_the_next_252():
    torch.manual_seed(0)
    blocks = published.Blocks(1, 8, published.ResidualBlock, dropout=0).double()
    x = torch.randn(4, 400, 1, dtype=torch.float64)
    nudged = x.clone()
    nudged[:, 100] += 5
    changed = (blocks(nudged) != blocks(x)).any(2).any(0).nonzero().flatten()
    assert (changed.min(), changed.max()) == (100, 100 + 2 * 2 * (1 + 2 + 4 + 8 + 16 + 32))


def test_a_series_is_encoded_alike_alone_in_a_batch_and_after_pickling():
    network = twins(1, 90, 0.1, "float32")[1].eval()
    x = torch.randn(3, 1, 90)
    together = network.encode(x)
    torch.testing.assert_close(network.encode(x[1:2]), together[1:2])
    assert torch.equal(pickle.loads(pickle.dumps(network)).encode(x), together)


@pytest.mark.parametrize("layer", ["encoder.0.first", "encoder.5.first", "encoder.5.second", "decoder.2.second"])
def test_a_weight_that_is_not_a_number_reaches_the_output(layer):
    network = twins(1, 40, 0.1, "float32")[1]
    network.get_submodule(layer).length.data[3] = torch.nan
    assert network.decode(network.encode(torch.randn(4, 1, 40))).isnan().any()

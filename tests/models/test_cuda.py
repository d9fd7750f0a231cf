import numpy as np
import pytest
import torch
from sklearn.metrics import adjusted_rand_score

from clusterpick.feeds import simulate_market
from clusterpick.models import DEC, TCNDeepClustering
from clusterpick.signals import SignalSettings, make_signals
from tests.kit.series import planted_series

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")


def published(n_clusters, **settings):
    return TCNDeepClustering(n_clusters, architecture="published", **settings)


@pytest.mark.parametrize("estimator", [published, DEC])
def test_a_network_finds_planted_groups_and_is_kept_on_the_cpu(estimator):
    X, groups = planted_series(groups=3, days=40, noise=0.2)
    model = estimator(3, epochs=30, device="cuda", random_state=0).fit(X)
    assert adjusted_rand_score(groups, model.labels_) == 1
    assert np.array_equal(model.predict(X), model.labels_)
    assert {weight.device.type for weight in model.network_.parameters()} == {"cpu"}


@pytest.mark.parametrize("estimator", [published, DEC])
def test_the_same_seed_gives_the_same_fit_and_leaves_the_callers_generator_alone(estimator):
    X, _ = planted_series(groups=20, members=10, days=500, noise=2)
    before = torch.cuda.get_rng_state()
    first, second = (estimator(20, epochs=5, max_iter=2, device="cuda", random_state=0).fit(X) for _ in range(2))
    assert np.array_equal(first.embedding_, second.embedding_)
    assert torch.equal(torch.cuda.get_rng_state(), before)


@pytest.mark.parametrize(("model", "uses_gpu"), [({"model": "tcn-published", "epochs": 2}, True), ({}, False)])
def test_auto_fits_the_published_network_in_this_process_and_keeps_the_default_model_off_the_gpu(model, uses_gpu):
    def allocations():
        return torch.cuda.memory_stats().get("allocation.all.allocated", 0)

    before = allocations()
    signals = make_signals(simulate_market(20), "2020-09-01", "2020-12-31", SignalSettings(train="6m", **model))
    assert len(signals) == 4
    assert (allocations() > before) == uses_gpu

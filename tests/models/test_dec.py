import pickle

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from torch import nn

from clusterpick.models import DEC, TrainingError
from clusterpick.models.dec import MLPAutoencoder
from clusterpick.models.trainer import Plan, Trainer
from tests.kit.series import planted_series


def small_dec(n_clusters=4, **settings):
    return DEC(n_clusters, **{"hidden_sizes": (32,), "epochs": 30, "max_iter": 3, "random_state": 0, **settings})


@pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::sklearn.exceptions.SkipTestWarning"
)
def test_it_passes_the_estimator_checks():
    results = check_estimator(small_dec(3, epochs=2, max_iter=1), on_fail=None)
    assert len(results) > 40
    assert {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"} == {}


def test_the_default_network_is_that_of_the_dec_paper():
    network = DEC(2, epochs=0, max_iter=0).fit(planted_series(days=50)[0]).network_
    widths = [len(parameter) for parameter in network.parameters() if parameter.ndim == 1]
    assert widths == [500, 500, 2000, 10, 2000, 500, 500, 50]


def test_training_equals_that_of_plain_layers_under_torchs_adam():
    series = torch.randn(8, 1, 300, generator=torch.Generator().manual_seed(0))
    torch.manual_seed(0)
    ours = Trainer(MLPAutoencoder(1, 300, [400, 5]), series, Plan(epochs=5)).pretrain()
    torch.manual_seed(0)
    plain = nn.Sequential(
        nn.Linear(300, 400), nn.ReLU(), nn.Linear(400, 5), nn.Linear(5, 400), nn.ReLU(), nn.Linear(400, 300)
    )
    optimiser = torch.optim.Adam(plain.parameters())
    for our_loss in ours:
        loss = (plain(series) - series).square().sum() / len(series)
        assert our_loss == pytest.approx(loss.item(), rel=1e-4)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()


def test_it_finds_planted_groups_in_a_pipeline_and_survives_clone_and_pickle():
    X, groups = planted_series()
    pipeline = make_pipeline(StandardScaler(), small_dec())
    labels = pipeline.fit_predict(X)
    assert adjusted_rand_score(groups, labels) == 1
    assert pipeline[-1].pretraining_loss_[-1] < 0.9 * pipeline[-1].pretraining_loss_[0]
    assert np.array_equal(pickle.loads(pickle.dumps(pipeline)).predict(X), labels)
    assert np.array_equal(clone(pipeline).fit_predict(X), labels)


def test_channels_are_read_side_by_side():
    X, groups = planted_series()
    assert adjusted_rand_score(groups, small_dec().fit_predict(X.reshape(len(X), 2, -1))) == 1


@pytest.mark.parametrize("settings", [{"hidden_sizes": (8, 0)}, {"hidden_sizes": 8}, {"embedding_size": 0}], ids=str)
def test_a_bad_size_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        small_dec(**settings).fit(planted_series()[0])


def test_divergence_is_an_error():
    with pytest.raises(TrainingError, match="learning rate"):
        small_dec(learning_rate=1e20).fit(planted_series()[0])

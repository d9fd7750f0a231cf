import pickle

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

from clusterpick.models import TCNDeepClustering, TrainingError
from clusterpick.models.aligned import clustering
from clusterpick.models.trainer import Plan, Trainer
from clusterpick.support import InputError
from tests.kit.series import planted_series

QUICK = {"aligned": {}, "published": {"epochs": 2, "max_iter": 2, "learning_rate": 1e-5}}
either_architecture = pytest.mark.parametrize("architecture", QUICK)


def tcn(n_clusters=4, architecture="aligned", **settings):
    return TCNDeepClustering(
        n_clusters, architecture=architecture, **{"random_state": 0} | QUICK[architecture] | settings
    )


@either_architecture
@pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::sklearn.exceptions.SkipTestWarning"
)
def test_it_passes_the_estimator_checks(architecture):
    results = check_estimator(tcn(3, architecture, epochs=1, max_iter=1), on_fail=None)
    assert len(results) > 40
    assert {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"} == {}


def test_it_finds_planted_groups_under_a_stronger_common_factor_in_a_pipeline():
    X, groups = planted_series(groups=6, days=200, noise=1)
    rng = np.random.default_rng(1)
    X += rng.uniform(1, 4, (len(X), 1)) * rng.normal(size=200)
    pipeline = make_pipeline(FunctionTransformer(np.diff), tcn(6))
    levels = X.cumsum(axis=1)
    labels = pipeline.fit_predict(levels)
    assert adjusted_rand_score(groups, labels) == 1
    assert np.array_equal(pickle.loads(pickle.dumps(pipeline)).predict(levels[:5]), labels[:5])
    assert np.array_equal(clone(pipeline).fit_predict(levels), labels)


def test_the_published_network_finds_planted_groups():
    X, groups = planted_series(groups=3, days=40, noise=0.2)
    model = TCNDeepClustering(3, architecture="published", epochs=30, random_state=0).fit(X)
    assert adjusted_rand_score(groups, model.labels_) == 1
    assert model.pretraining_loss_[-1] < model.pretraining_loss_[0] / 2


def test_training_learns_to_ignore_a_misleading_channel():
    X, groups = planted_series(groups=8, members=5, days=200, noise=1.2)
    decoy, _ = planted_series(groups=8, members=5, days=200, noise=0.3, seed=1)
    both = np.stack([X, decoy, decoy], axis=1)
    assert adjusted_rand_score(groups, tcn(8, epochs=0, max_iter=0).fit_predict(both)) < 0.3
    assert adjusted_rand_score(groups, tcn(8).fit_predict(both)) == 1


@either_architecture
def test_the_order_of_the_rows_changes_nothing(architecture):
    X, _ = planted_series(noise=3, days=30)
    order = np.random.default_rng(0).permutation(len(X))
    first, second = (tcn(7, architecture).fit(rows) for rows in (X, X[order]))
    assert np.array_equal(first.labels_[order], second.labels_)
    assert np.array_equal(first.embedding_[order], second.embedding_)
    assert not np.array_equal(first.embedding_, tcn(7, architecture, random_state=1).fit(X).embedding_)


def test_a_fit_leaves_torchs_generator_alone_and_works_without_gradients_enabled():
    state = torch.get_rng_state()
    with torch.no_grad():
        tcn(4, "published").fit(planted_series(days=20)[0])
    assert torch.equal(torch.get_rng_state(), state)


@either_architecture
def test_the_kl_stage_stops_by_its_rule(architecture):
    X, _ = planted_series(days=30)
    rules = {"max_iter": 0}, {"max_iter": 3, "tol": 1}, {"max_iter": 3, "tol": 0}
    assert [tcn(4, architecture, **rule).fit(X).n_iter_ for rule in rules] == [0, 1, 3]


def test_only_the_published_network_can_keep_its_decoder_in_the_kl_stage():
    X, _ = planted_series(days=30)
    without, kept = (tcn(4, "published", reconstruction_weight=weight).fit(X) for weight in (0, 1))
    assert kept.clustering_loss_[0] > without.clustering_loss_[0] + 0.01
    with pytest.raises(InputError, match="reconstruction_weight"):
        tcn(reconstruction_weight=1).fit(X)


@pytest.mark.parametrize("bad", [{"n_clusters": 0}, {"tol": "1"}, {"device": "gpu"}, {"dropout": 1}], ids=str)
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        tcn(**bad).fit(planted_series()[0])


def test_a_pass_that_collapses_the_clusters_is_undone_with_a_warning():
    torch.manual_seed(0)
    network, series = torch.nn.Linear(4, 4), 0.01 * torch.randn(12, 4)
    network.encode = network.forward
    start = network(series).detach()
    with pytest.warns(ConvergenceWarning, match="collapsed 12 clusters"):
        embedding, centres, losses = Trainer(network, series, Plan(learning_rate=5)).refine(start, start, 5, 0, 0)
    assert losses == []
    assert all(torch.equal(kept, start) for kept in (embedding, centres, network(series)))


@either_architecture
def test_divergence_is_an_error(architecture):
    with pytest.raises(TrainingError, match="learning rate"):
        tcn(4, architecture, learning_rate=1e20).fit(planted_series()[0])


def test_series_of_another_shape_and_too_many_series_are_refused(monkeypatch):
    X, _ = planted_series()
    with pytest.raises(InputError, match="but the fit had"):
        tcn().fit(X.reshape(len(X), 2, 40)).predict(X[:, :60].reshape(len(X), 2, 30))
    monkeypatch.setattr(clustering, "MAX_SERIES", 10)
    with pytest.raises(InputError, match="over the limit of 10"):
        tcn().fit(X)

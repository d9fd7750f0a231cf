import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from clusterpick.models import DEC, TrainingError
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
    weights = [tuple(parameter.shape) for parameter in network.parameters() if parameter.ndim == 2]
    assert weights == [(500, 50), (500, 500), (2000, 500), (10, 2000), (2000, 10), (500, 2000), (500, 500), (50, 500)]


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

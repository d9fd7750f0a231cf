import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from clusterpick.models import Spectral, build_model
from clusterpick.support.errors import InputError
from tests.kit.series import planted_series

CLASSICAL = ["kmeans", "kshape", "spectral", "ward"]
EVERY = [*CLASSICAL, "dec", "tcn", "tcn-published"]


def labels_of(name, X, n_clusters):
    model = build_model(name, n_clusters=n_clusters, seed=0, epochs=1, device="cpu")
    if name not in CLASSICAL:
        model.set_params(max_iter=1, learning_rate=1e-5)  # barely trained embeddings lie too close for full steps
    return model.fit_predict(X)


@pytest.mark.parametrize("name", CLASSICAL)
def test_classical_models_find_planted_groups_after_clone_and_pickle(name):
    X, groups = planted_series(groups=3)
    model = clone(build_model(name, n_clusters=3, seed=0)).fit(X)
    assert adjusted_rand_score(groups, pickle.loads(pickle.dumps(model)).labels_) == 1


def test_networks_get_their_settings():
    settings = build_model("tcn-published", n_clusters=7, seed=3, epochs=0, device="cpu").get_params()
    expected = {"architecture": "published", "n_clusters": 7, "random_state": 3, "epochs": 0, "device": "cpu"}
    assert expected.items() <= settings.items()
    assert build_model("tcn", n_clusters=7, seed=3).architecture == "aligned"


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(InputError, match=r"'kmean'.*kmeans"):
        build_model("kmean", n_clusters=2, seed=0)


def test_ward_loads_no_torch():
    script = (
        "import sys; from clusterpick.models import build_model, limited_threads\n"
        "model = build_model('ward', n_clusters=2, seed=0)\n"
        "with limited_threads(1): model.fit([[0], [1], [5]])\n"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("name", EVERY)
def test_constant_and_duplicated_series_are_clustered_with_their_twins(name):
    X, _ = planted_series(members=3, days=30)
    X[0], X[1], X[2] = 0, 0, X[3]
    labels = labels_of(name, X, 4)
    assert (labels[0], labels[2], len(set(labels))) == (labels[1], labels[3], 4)


@pytest.mark.filterwarnings("ignore:k >= N")
@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize(("series", "days", "n_clusters"), [(3, 30, 1), (3, 30, 3), (2, 30, 2), (8, 3, 2)])
def test_a_handful_of_series_or_days_is_enough(name, series, days, n_clusters):
    labels = labels_of(name, planted_series(days=days)[0][:series], n_clusters)
    assert (len(labels), len(set(labels))) == (series, n_clusters)


@pytest.mark.parametrize("name", EVERY)
def test_more_clusters_than_series_and_missing_values_are_refused(name):
    X, _ = planted_series(groups=2, members=2)
    with pytest.raises(ValueError, match="clusters"):
        labels_of(name, X, 5)
    X[0, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        labels_of(name, X, 2)


@pytest.mark.parametrize("name", ["kshape", "spectral", "dec", "tcn", "tcn-published"])
def test_copies_of_one_series_cannot_fill_two_clusters(name):
    with pytest.raises(InputError, match="different series"):
        labels_of(name, np.tile(np.arange(20.0), (5, 1)), 2)


def test_one_far_series_does_not_collapse_spectral_clusters():
    X, groups = planted_series()
    X[0] += 10
    assert adjusted_rand_score(groups[1:], labels_of("spectral", X, 5)[1:]) == 1


def test_spectral_does_not_depend_on_the_unit():
    X, _ = planted_series(noise=2)
    assert adjusted_rand_score(labels_of("spectral", X, 6), labels_of("spectral", X / 1024, 6)) == 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_spectral_passes_the_estimator_checks():
    results = check_estimator(Spectral(2, random_state=0), on_fail=None)
    assert len(results) > 30
    assert {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"} == {}

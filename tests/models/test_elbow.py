import numpy as np
import pytest

from clusterpick.models import find_elbow
from clusterpick.support.errors import InputError
from tests.kit.series import planted_series


def test_eq_13_on_a_worked_example():
    elbow = find_elbow([[0], [2], [10], [14]], seed=0)
    assert elbow.clusters.tolist() == [1, 2, 3, 4]
    assert elbow.sse == pytest.approx([6.5**2 + 4.5**2 + 3.5**2 + 7.5**2, 2 + 8, 2, 0])
    assert elbow.knee == 2


@pytest.mark.parametrize("groups", [3, 13, 47])
def test_the_knee_is_the_number_of_planted_groups(groups):
    X, labels = planted_series(groups)
    elbow = find_elbow(X, seed=0)
    assert elbow.knee == groups
    planted_sse = sum(((X[labels == group] - X[labels == group].mean(0)) ** 2).sum() for group in range(groups))
    assert elbow.sse[elbow.clusters == groups] == pytest.approx(planted_sse)
    assert (np.diff(elbow.sse) < 0).all()


def test_lloyds_rounds_improve_on_wards_tree():
    # Ward joins 4 with 6.9 first and so ends at {0, 0.9}, {4, 6.9, 10, 10.1}; k-means moves the 4 across.
    elbow = find_elbow(np.array([[0], [0.9], [4], [6.9], [10], [10.1]]), seed=0)
    assert elbow.sse[1] == pytest.approx(3 * np.var([0, 0.9, 4]) + 3 * np.var([6.9, 10, 10.1]))


@pytest.mark.parametrize(
    ("X", "knee"), [([[1, 2]], 1), ([[1, 2], [3, 5]], 1), (np.ones((9, 4)), 1), (np.repeat(np.eye(3), 5, axis=0), 3)]
)
def test_few_or_repeated_series(X, knee):
    assert find_elbow(X, seed=0).knee == knee


def test_channels_count_as_more_days():
    X, _ = planted_series()
    assert find_elbow(X.reshape(len(X), 2, -1), seed=0).sse == pytest.approx(find_elbow(X, seed=0).sse)


@pytest.mark.parametrize("X", [[1, 2, 3], np.empty((0, 5)), [[1, np.nan], [2, 3]]])
def test_unusable_input_is_refused(X):
    with pytest.raises(InputError, match="series, days"):
        find_elbow(X, seed=0)

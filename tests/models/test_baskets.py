import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from clusterpick.models import TCNDeepClustering
from clusterpick.models.tracking import tracking_baskets
from tests.kit.series import planted_series


def model_baskets(returns):
    return TCNDeepClustering(1, random_state=0).fit(returns).peer_weights()


either_basket = pytest.mark.parametrize("baskets_of", [model_baskets, tracking_baskets])


def test_the_plain_basket_is_what_a_general_solver_finds():
    returns = planted_series(groups=3, members=4, days=150, noise=1)[0] * np.linspace(0.01, 0.03, 12)[:, None]
    returns[3, 50] = 1
    moves = returns - returns.mean(axis=0)
    moves = moves.clip(-4 * moves.std(1, keepdims=True), 4 * moves.std(1, keepdims=True))
    days = 1e4 / (100 + np.arange(150)[::-1])

    def cost(weights):
        return days @ (moves[0] - weights @ moves[1:]) ** 2 + 0.5 * weights**2 @ (moves[1:] ** 2 @ days)

    adds_up = {"type": "eq", "fun": lambda weights: weights.sum() - 1}
    best = minimize(cost, np.full(11, 1 / 11), bounds=[(0, 1)] * 11, constraints=adds_up, tol=1e-12).x
    np.testing.assert_allclose(tracking_baskets(returns).toarray()[0], [0, *best], atol=2e-3)


def test_some_rows_get_the_baskets_that_they_get_among_all():
    returns = planted_series()[0]
    some, every = tracking_baskets(returns, np.array([3, 7])).toarray(), tracking_baskets(returns).toarray()
    np.testing.assert_allclose(some, every * np.isin(np.arange(24), [3, 7])[:, None], atol=1e-3)


@either_basket
def test_baskets_are_sparse_and_hold_a_series_own_group(baskets_of):
    returns, groups = planted_series(groups=30, members=6, days=200, noise=0.7)
    baskets = baskets_of(returns).toarray()
    assert (baskets * (groups[:, None] == groups)).sum(axis=1).mean() > 0.7  # 0.03 by chance
    assert (baskets > 0).sum(axis=1).max() <= 100


@either_basket
def test_a_twin_comes_first_and_a_constant_series_is_nobodys_peer(baskets_of):
    returns, _ = planted_series(noise=1, days=200)
    returns[0], returns[2] = returns[1], 0
    returns[3] = returns[4] + 0.1 * np.random.default_rng(1).normal(size=200)  # another share class
    baskets = baskets_of(returns).toarray()
    assert baskets[[0, 1, 3, 4]].argmax(axis=1).tolist() == [1, 0, 4, 3]
    assert baskets[[0, 1, 3, 4]].max(axis=1).min() > (0.9 if baskets_of is model_baskets else 0.5)
    assert not baskets[:, 2].any()
    assert baskets[2].max() < 0.2  # nothing tracks it, so it gets something like the market


@either_basket
@settings(max_examples=30, deadline=None)
@given(series=st.integers(2, 9), days=st.integers(1, 30), flat=st.integers(0, 9), copies=st.integers(0, 4))
def test_any_handful_of_series_gets_whole_baskets(baskets_of, series, days, flat, copies):
    returns = planted_series(days=days, seed=days)[0][:series]
    returns[: copies + 1] = returns[0]
    returns[::-1][:flat] = 0
    baskets = baskets_of(returns).toarray()
    np.testing.assert_allclose(baskets.sum(axis=1), 1)
    assert baskets.min() == 0 == baskets.trace()


def test_the_published_network_has_no_baskets():
    assert not hasattr(TCNDeepClustering(architecture="published"), "peer_weights")

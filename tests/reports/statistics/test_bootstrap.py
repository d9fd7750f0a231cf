import numpy as np
import pytest
from scipy import stats

from clusterpick.reports import joint_bootstrap


def noise(periods, books, seed=0):
    return np.random.default_rng(seed).normal(0, 0.01, (periods, books))


def test_one_book_of_independent_periods_agrees_with_the_t_test():
    edges = noise(2000, 1)
    edges += 1.5 * 0.01 / 2000**0.5 - edges.mean()
    luck, expected = joint_bootstrap(edges), stats.ttest_1samp(edges[:, 0], 0, alternative="greater")
    interval = stats.ttest_1samp(edges[:, 0], 0).confidence_interval()
    assert luck.p_value[0] == pytest.approx(expected.pvalue, abs=0.02)
    assert (luck.low[0], luck.high[0]) == pytest.approx(tuple(interval), abs=6e-5)


def test_independent_books_raise_the_p_value_and_copies_do_not():
    edges = noise(600, 10)
    edges[:, 0] += 2 * 0.01 / 600**0.5 - edges[:, 0].mean()
    alone = joint_bootstrap(edges[:, :1]).p_value[0]
    assert joint_bootstrap(edges).p_value[0] == pytest.approx(1 - (1 - alone) ** 10, abs=0.05)
    assert joint_bootstrap(np.tile(edges[:, :1], 20)).p_value == pytest.approx(alone)


def test_the_order_of_many_books_does_not_matter():
    edges = noise(30, 40)
    forwards, backwards = joint_bootstrap(edges, draws=499), joint_bootstrap(edges[:, ::-1], draws=499)
    assert forwards.p_value == pytest.approx(backwards.p_value[::-1])
    assert forwards.low == pytest.approx(backwards.low[::-1])


def test_it_is_one_sided():
    luck = joint_bootstrap(noise(60, 2) + np.array([0.01, -0.01]))
    assert luck.p_value[0] < 0.001 < 0.99 < luck.p_value[1]


@pytest.mark.parametrize("periods", [24, 84])
def test_the_best_of_ten_related_books_passes_one_time_in_twenty(periods):
    runs = [joint_bootstrap(noise(periods, 10, seed).cumsum(axis=1), seed=seed, draws=399) for seed in range(600)]
    assert 0.025 < np.mean([luck.p_value.min() <= 0.05 for luck in runs]) < 0.075
    assert 0.92 < np.mean([(luck.low < 0) & (luck.high > 0) for luck in runs]) < 0.98


def test_overlapping_periods_widen_the_interval():
    daily = noise(1020, 1)[:, 0]
    overlapping = np.convolve(daily, np.ones(21), "valid")[:, None]
    luck = joint_bootstrap(overlapping, overlap=21)
    assert luck.high[0] - luck.low[0] == pytest.approx(2 * 1.96 * 21 * 0.01 / 1000**0.5, rel=0.3)


def test_under_24_periods_there_is_only_a_mean():
    edges = noise(24, 2)
    luck = joint_bootstrap(edges[:23])
    assert np.isnan([luck.low, luck.high, luck.p_value]).all()
    assert luck.mean == pytest.approx(edges[:23].mean(axis=0))
    assert np.isfinite(joint_bootstrap(edges).p_value).all()


def test_idle_books_are_never_significant_and_do_not_hide_a_real_edge():
    edges = np.zeros((48, 4))
    edges[:, 0] = noise(48, 1)[:, 0] + 0.007
    edges[:, 1] = 1e-17  # rounding error, as when a book is the index
    edges[[5, 30], 2] = -0.02, -0.0001
    edges[7, 3] = 0.5
    p_value = joint_bootstrap(edges).p_value
    assert p_value[0] < 0.05 < p_value[1:].min()
    assert p_value[1] == 1

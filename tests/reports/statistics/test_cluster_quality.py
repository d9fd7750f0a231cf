import numpy as np
import pandas as pd
import pytest

from clusterpick.reports.statistics.cluster_quality import cluster_sizes, sector_agreement, separation, stability


def by_symbol(values, symbols="ABCDEF"):
    return pd.Series(list(values), list(symbols))


def test_separation_follows_the_papers_equations():
    scores = separation(np.array([[0.0], [2], [10], [14]]), np.array([0, 0, 1, 1]))
    silhouettes = [1 - 2 / 12, 1 - 2 / 10, 1 - 4 / 9, 1 - 4 / 13]
    between, within = 4 * 5.5**2, 2 * 1**2 + 2 * 2**2
    assert scores == pytest.approx({"sc": np.mean(silhouettes), "ch": between / (within / 2), "db": (1 + 2) / 11})


@pytest.mark.parametrize("labels", [[0, 0, 0], [0, 1, 2]])
def test_separation_is_undefined_for_one_cluster_or_all_singletons(labels):
    assert np.isnan(list(separation(np.eye(3), np.array(labels)).values())).all()


def test_sizes():
    sizes = cluster_sizes(np.array([0, 1, 1, 2, 2, 2, 2, 3]))
    assert sizes == {"clusters": 4, "singletons": 2, "median_size": 1.5, "largest": 4}


def test_sector_agreement_leaves_out_stocks_without_a_sector():
    sectors = by_symbol(["Oil", "Oil", "Gas", "Gas", "", ""])
    assert sector_agreement(by_symbol([0, 0, 1, 1, 0, 1]), sectors) == {"sector_ami": 1, "same_sector": 1}
    assert sector_agreement(by_symbol([0, 0, 0, 1, 0, 1]), sectors)["same_sector"] == pytest.approx(1 / 3)


@pytest.mark.parametrize("sectors", [None, by_symbol([""] * 6), by_symbol(["Oil"] * 6)])
def test_sector_agreement_needs_two_sectors(sectors):
    assert np.isnan(list(sector_agreement(by_symbol([0, 0, 1, 1, 2, 2]), sectors).values())).all()


def test_stability_matches_stocks_by_symbol_and_ignores_cluster_numbers():
    first = by_symbol([0, 0, 1, 1, 2], "ABCDE")
    assert stability(first, by_symbol([7, 3, 7, 3, 3], "CADBZ")) == 1
    assert stability(first, by_symbol([0, 1, 0, 1], "ABCD")) == pytest.approx(-0.5)
    assert np.isnan(stability(first, by_symbol([0, 0], "AZ")))

from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest

from clusterpick.signals import Signal
from tests.kit.runs import study
from tests.kit.trading import market

OBSERVED = np.array([0.30, 0.10, 0.02, -0.04, -0.11, -0.25])
EARNED = np.array([0.08, -0.02, 0.05, 0.01, -0.06, 0.03])
CLUSTERS = np.array([0, 0, 0, 1, 1, 2])


def nulls(clusters=CLUSTERS, **options):
    panel = market({symbol: [10, 10 * (1 + gain)] for symbol, gain in zip("ABCDEF", EARNED, strict=True)})
    signal = Signal.from_returns(panel.dates[0], panel.symbols, clusters, OBSERVED)
    run = study(panel, [signal], thresholds=0.03, frictionless=True, books="buy,sell,long_short,tilt", **options)
    return run.nulls.set_index(run.summary["kind"])


def test_the_real_pools_earn_what_they_do_by_hand():
    buy, sell, index = EARNED[[0, 3]].mean(), EARNED[[1, 2, 4]].mean(), EARNED.mean()
    assert list(nulls()["real"]) == pytest.approx([buy - index, sell - index, buy - sell, (buy - sell) / 2])


def test_random_pools_match_every_pool_of_the_real_size():
    every = np.array([np.mean(pair) for pair in combinations(EARNED, 2)]) - EARNED.mean()
    buy = nulls().loc["buy"]
    assert buy["random"] == pytest.approx(0, abs=0.003)
    assert (buy["random_low"], buy["random_high"]) == pytest.approx((every.min(), every.max()))
    assert buy["random_beaten"] == pytest.approx(12.5 / 15, abs=0.04)  # two pairs do better, and one is the real pool


@pytest.mark.parametrize(("direction", "sign", "size"), [("momentum", 1, 2), ("reversal", -1, 3)])
def test_shuffled_clusters_match_every_way_of_dealing_the_stocks(direction, sign, size):
    every = []
    for labels in set(permutations(CLUSTERS)):
        scores = pd.Series(OBSERVED) - pd.Series(OBSERVED).groupby(list(labels)).transform("mean")
        every.append(EARNED[(sign * scores).nlargest(size).index].mean() - EARNED.mean())
    assert nulls(direction=direction).loc["buy", "shuffled"] == pytest.approx(np.mean(every), abs=0.002)


def test_shuffling_one_cluster_changes_nothing():
    table = nulls(np.zeros(6, int))
    assert list(table["shuffled_low"]) == pytest.approx(list(table["real"]))
    assert (table["shuffled_beaten"] == 0.5).all()

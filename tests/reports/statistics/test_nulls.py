from dataclasses import replace
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from clusterpick.feeds import simulate_market
from clusterpick.reports.statistics import nulls as nulls_module
from clusterpick.signals import Signal
from tests.kit.runs import group_signals, study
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


def nulls_of(signal_from, **options):
    panel = market({symbol: [10, 10 * (1 + gain)] for symbol, gain in zip("ABCDEF", EARNED, strict=True)})
    return study(panel, [signal_from(panel.dates[0], panel.symbols)], frictionless=True, **options).nulls.iloc[0]


def test_a_users_values_are_dealt_and_stocks_without_one_stay_out():
    values = np.array([5.0, np.nan, 1, -7, 2, np.nan])
    clusters = np.array([0, 0, 0, 1, 1, 1])
    found = nulls_of(lambda *keys: Signal.from_values(*keys, clusters, values, OBSERVED), top=1, books="buy")
    scored = pd.Series(values).dropna()
    best = [
        (scored - scored.groupby(list(deal)).transform("mean")).idxmax() for deal in set(permutations([0, 0, 1, 1]))
    ]
    assert found["real"] == pytest.approx(EARNED[4] - EARNED.mean())
    assert found["shuffled"] == pytest.approx(EARNED[best].mean() - EARNED.mean(), abs=0.005)
    assert found["random"] == pytest.approx(EARNED[scored.index].mean() - EARNED.mean(), abs=0.005)


def test_baskets_are_shuffled_too():
    baskets = np.random.default_rng(0).random((6, 6)) ** 4 * (1 - np.eye(6))
    baskets /= baskets.sum(axis=1, keepdims=True)
    found = nulls_of(
        lambda *keys: Signal.from_values(*keys, CLUSTERS, OBSERVED, OBSERVED, csr_array(baskets)), top=2, books="buy"
    )
    every = []
    for deal in map(list, permutations(range(6))):
        scores = OBSERVED[deal] - baskets @ OBSERVED[deal]
        every.append(EARNED[deal][scores.argsort()[-2:]].mean() - EARNED.mean())
    assert found["shuffled"] == pytest.approx(np.mean(every), abs=0.002)
    assert (found["shuffled_low"], found["shuffled_high"]) == pytest.approx(np.quantile(every, [0.025, 0.975]))


@pytest.mark.parametrize("clusters", [1, 4])
def test_a_score_that_ignores_the_clusters_gives_them_no_credit(clusters):
    panel = simulate_market(20, "2020-01-01", "2020-09-30", messy=False)
    signals = []
    for signal in group_signals(panel, every=5)[:-1]:
        row = panel.dates.get_loc(signal.as_of)
        foresight = panel.adj_close[row + 5] / panel.adj_close[row] - 1
        signals.append(replace(signal.regrouped(np.arange(20) % clusters), score=foresight))
    run = study(panel, signals, top=4, books="buy", frictionless=True)
    assert run.nulls[["random_beaten", "clustering_p_value"]].to_numpy().tolist() == [[1, 1]]
    assert "Score may be misdated" in run.labels


def test_few_deals_give_the_spread_of_many(monkeypatch):
    panel = simulate_market(20, "2020-01-01", "2020-12-31")
    signals = group_signals(panel, every=4)
    many = study(panel, signals, books="neutral").nulls.iloc[0]
    monkeypatch.setattr(nulls_module, "_CELLS_IN_ALL", 1)
    few = study(panel, signals, books="neutral").nulls.iloc[0]
    width = many["shuffled_high"] - many["shuffled_low"]
    assert few["shuffled_high"] - few["shuffled_low"] == pytest.approx(width, rel=0.15)
    assert few["shuffled"] == pytest.approx(many["shuffled"], abs=width / 5)


def test_the_normal_curve_of_a_long_run_is_that_of_real_deals(monkeypatch):
    panel = simulate_market(20, "2020-01-01", "2020-08-31")
    signals = group_signals(panel, every=5)
    worked_out = study(panel, signals, top=3, books="buy,tilt").nulls
    monkeypatch.setattr(nulls_module, "FEWEST_PERIODS", 1000)
    dealt = study(panel, signals, top=3, books="buy,tilt").nulls
    for column in ("random_low", "random_high"):
        assert list(worked_out[column]) == pytest.approx(list(dealt[column]), rel=0.15)
    assert list(worked_out["random_beaten"]) == pytest.approx(list(dealt["random_beaten"]), abs=0.05)


@pytest.mark.parametrize("knows", ["an earlier score", "nothing of the score"])
def test_what_a_book_knows_besides_the_score_is_not_put_down_to_the_clusters(knows):
    panel = simulate_market(20, "2020-01-01", "2020-09-30", messy=False)
    later = panel.wide().pct_change(5).shift(-5).fillna(0)
    rng, signals = np.random.default_rng(0), []
    for signal in group_signals(panel, every=5)[:-2]:
        next_but_one = later.shift(-5).loc[signal.as_of].to_numpy()
        clusters = rng.permutation(20) % 4
        signals.append(Signal.from_values(signal.as_of, signal.symbols, clusters, next_but_one, signal.observed_return))

    def seer(signal, holdings):
        return pd.Series(0.25, later.loc[signal.as_of].nlargest(4).index)

    options = {"books": "buy", "top": 4, "tranches": 2} if knows == "an earlier score" else {"books": seer}
    found = study(panel, signals, frictionless=True, **options).nulls.iloc[0]
    assert found["random_beaten"] == 1
    assert found["clustering_p_value"] > 0.002  # with random clusters it is spread evenly from 0 to 1
    assert found["shuffled"] == pytest.approx(found["real"], rel=0.2)

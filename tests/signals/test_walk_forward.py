from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import DBSCAN, KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

from clusterpick.feeds import simulate_market
from clusterpick.signals import SignalSettings, make_signals, signal_as_of, signals_to_frame
from clusterpick.signals.ranking import elbows_to_frame
from clusterpick.signals.schedule import schedule
from clusterpick.signals.walk_forward import next_signal
from clusterpick.support import InputError
from tests.kit.panels import panel_of_closes

MARKET = simulate_market(30, "2019-01-01", "2020-06-30", groups=5, seed=1)


def short(**options):
    return SignalSettings(**{"train": "10m", "observe": "1m", "model": "ward", "clusters": 5} | options)


def agreement_with_planted_groups(signal):
    return adjusted_rand_score(MARKET.sectors[signal.symbols], signal.cluster)


def test_who_is_eligible_and_what_they_returned():
    names = ["barred", "enough", "gap_at_base", "halted", "idle", "left", "sparse_observe", "sparse_train", "st"]
    closes = pd.DataFrame(10.0, pd.bdate_range("2020-01-01", periods=16), names)  # 1 + 10 to train + 5 to observe
    closes.iloc[-1] = 12.0
    closes.iloc[[2, 3, 12], 1] = np.nan
    closes.iloc[[9, 10], 2] = [8.0, np.nan]
    closes.iloc[-1, 3] = np.nan
    closes.iloc[[12, 13], 6] = np.nan
    closes.iloc[[2, 3, 4], 7] = np.nan

    def today(name):
        flags = np.zeros(closes.shape, bool)
        flags[-1, names.index(name)] = True
        return flags

    volume = np.where(today("idle"), 0.0, 100.0)
    panel = panel_of_closes(closes, barred=today("barred"), member=~today("left"), is_st=today("st"), volume=volume)
    signal = signal_as_of(panel, closes.index[-1], SignalSettings(train="10d", observe="5d", model="none"))
    assert list(signal.symbols) == ["enough", "gap_at_base"]
    np.testing.assert_allclose(signal.observed_return, [0.2, 0.5])
    np.testing.assert_allclose(signal.score, [-0.15, 0.15])


def test_the_default_number_of_clusters_is_the_papers_share():
    signal = signal_as_of(MARKET, "2020-03-31", short(clusters=None))
    assert len(set(signal.cluster)) == round(0.31 * len(signal.symbols)) > 5


@pytest.mark.parametrize("model", ["tcn", "ward", "sectors", make_pipeline(PCA(5), KMeans(2, n_init=5))], ids=str)
def test_planted_groups_are_recovered(model):
    assert agreement_with_planted_groups(signal_as_of(MARKET, "2020-03-31", short(model=model))) > 0.9


def test_a_users_clusterer_keeps_its_own_count_and_noise_has_no_peers():
    assert len(set(signal_as_of(MARKET, "2020-03-31", short(model=KMeans(3), clusters=None)).cluster)) == 3
    all_noise = signal_as_of(MARKET, "2020-03-31", short(model=DBSCAN(eps=1e-6), clusters=None))
    assert len(set(all_noise.cluster)) == len(all_noise.symbols)


def test_the_elbow_finds_the_planted_count_and_keeps_its_curve():
    signal = signal_as_of(MARKET, "2020-03-31", short(clusters="elbow"))
    curve = elbows_to_frame([signal])
    assert curve.loc[curve["chosen"], "clusters"].tolist() == [len(set(signal.cluster))]
    assert 4 <= len(set(signal.cluster)) <= 7


def test_a_stock_without_a_sector_joins_the_one_it_moves_with():
    unlabelled = replace(MARKET, sectors=MARKET.sectors.mask(np.arange(30) < 3, ""))
    assert agreement_with_planted_groups(signal_as_of(unlabelled, "2020-03-31", short(model="sectors"))) == 1
    with pytest.raises(InputError, match="--sectors"):
        signal_as_of(replace(MARKET, sectors=None), "2020-03-31", short(model="sectors"))


def test_between_refits_clusters_stay_and_a_new_member_joins_its_group():
    member = MARKET.member.copy()
    member[MARKET.dates < "2020-02-15", :2] = False
    panel, settings = replace(MARKET, member=member), short(refit="4m")
    signals = make_signals(panel, "2020-01-01", "2020-06-30", settings)
    assert "SIM00" not in signals[0].symbols
    assert "SIM00" in signals[2].symbols
    assert agreement_with_planted_groups(signals[2]) == 1

    fitted = None
    for signal, rebalance in zip(signals, schedule(panel.dates, settings, pd.Timestamp("2020-01-01")), strict=True):
        step = next_signal(panel.until(rebalance.as_of), rebalance, settings, fitted)
        pd.testing.assert_frame_equal(step.to_frame(), signal.to_frame())
        fitted = step if rebalance.refit else fitted


def test_a_month_without_an_eligible_stock_has_an_empty_signal():
    member = MARKET.member & (MARKET.dates > "2020-01-15")[:, None]
    signals = make_signals(replace(MARKET, member=member), "2020-01-01", "2020-03-31", short(refit="6m"))
    assert [len(set(signal.cluster)) for signal in signals] == [0, 5, 5]
    assert signals_to_frame(signals)["as_of"].nunique() == 2
    with pytest.raises(InputError, match="No stock is eligible on 2019-12-31"):
        make_signals(replace(MARKET, member=member), "2020-01-01", "2020-01-31", short())


def test_more_clusters_than_stocks_are_refused():
    with pytest.raises(InputError, match=r"--clusters 31 is more than the \d+ stocks eligible on 2020-03-31"):
        signal_as_of(MARKET, "2020-03-31", short(clusters=31))


@pytest.mark.parametrize("stocks", [1, 2, 3, 6])
def test_a_handful_of_stocks_is_ranked(stocks):
    panel = simulate_market(stocks, "2019-01-01", "2020-06-30", messy=False)
    signal = signal_as_of(panel, "2020-03-31", short(model="tcn", clusters=None))
    assert len(signal.symbols) == stocks
    assert signal.score.sum() == pytest.approx(0, abs=1e-12)

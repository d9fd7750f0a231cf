"""A model from outside the package, and the baskets that any model gives."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.cluster import KMeans

from clusterpick.app import backtest, compare
from clusterpick.feeds import simulate_market
from clusterpick.models import Model, build_model
from clusterpick.signals import SignalSettings, open_cache, signal_as_of
from clusterpick.signals.clustering import baskets, fit_jobs
from clusterpick.signals.clustering.baskets import carry_baskets, cluster_baskets
from clusterpick.signals.clustering.clusters import fit_clusters
from clusterpick.signals.clustering.inputs import model_inputs
from clusterpick.signals.schedule import rebalance_at
from clusterpick.signals.universe import Universe
from clusterpick.support import InputError

MARKET = simulate_market(20, "2019-06-01", "2020-06-30", groups=4, messy=False)
WINDOWS = {"train": "5m", "observe": "1m"}


class ByRank:
    """Equal slices of the stocks, by their one input. Each stock's peer is the next one up."""

    fits = 0

    def __init__(self, n_clusters, seed):
        self.n_clusters = n_clusters

    def fit_predict(self, values):
        ByRank.fits += 1
        self.rank = values.argsort().argsort()
        return self.rank * self.n_clusters // len(values)

    def peer_weights(self):
        return 7.0 * ((self.rank[:, None] + 1) % len(self.rank) == self.rank)


BY_PRICE = Model("by price", ByRank, inputs=lambda window: window.close[-1], version="1")


def universe_at(day, panel=MARKET):
    return Universe.at(panel, SignalSettings(**WINDOWS), rebalance_at(panel.dates, pd.Timestamp(day)))


def test_a_users_model_runs_through_to_the_pages(tmp_path):
    options = {"prices": MARKET, "clusters": 4, "jobs": 1, **WINDOWS}
    run = backtest(model=BY_PRICE, start="2020-05-01", thresholds=0.02, books="buy", out=tmp_path / "run", **options)
    first = run.signals[run.signals["as_of"] == "2020-04-30"].set_index("symbol")["cluster"]
    slices = pd.qcut(MARKET.wide("close").loc["2020-03-31"], 4)
    assert first.groupby(slices).nunique().tolist() == [1, 1, 1, 1]
    assert first.nunique() == 4
    assert "by price" in (tmp_path / "run" / "index.html").read_text()
    comparison = compare(models=[BY_PRICE, "ward"], seeds=0, as_of="2020-03-31", out=tmp_path / "both", **options)
    assert comparison.hedges.set_index("basket").loc["by price", "peers"] == 1
    assert "by price" in (tmp_path / "both" / "index.html").read_text()


@pytest.mark.parametrize(("versions", "fits"), [(["1", "1"], 1), (["1", "2"], 2), ([None, None], 2)])
def test_a_users_model_is_cached_by_its_version(versions, fits, tmp_path, monkeypatch):
    monkeypatch.setattr(ByRank, "fits", 0)
    for version in versions:
        settings = SignalSettings(model=replace(BY_PRICE, version=version), **WINDOWS)
        signal_as_of(MARKET, "2020-03-31", settings, cache=open_cache(tmp_path))
    assert ByRank.fits == fits


def test_a_model_without_an_estimator_gives_its_inputs_as_labels():
    halves = Model("halves", None, inputs=lambda window: np.where(window.symbols < "SIM10", "first", "second"))
    signal = signal_as_of(MARKET, "2020-03-31", SignalSettings(model=halves, **WINDOWS))
    assert signal.cluster.tolist() == [0] * 10 + [1] * 10


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"inputs": lambda window: window.close}, "a row for each of the 20 stocks"),
        ({"inputs": "returns"}, "residuals, ratios or channels"),
        ({"estimator": 3}, "must have fit_predict"),
        ({"takes": ("epoch",)}, "cannot take 'epoch'"),
    ],
)
def test_a_bad_model_is_refused_with_the_remedy(parts, message):
    with pytest.raises(InputError, match=message):
        signal_as_of(MARKET, "2020-03-31", SignalSettings(model=replace(BY_PRICE, **parts), **WINDOWS))


@pytest.mark.parametrize("weights", [np.eye(3), -np.ones((3, 3)), np.ones((3, 2)), np.full((3, 3), np.nan)])
def test_unusable_peer_weights_are_refused(weights):
    with pytest.raises(InputError, match="peer_weights of mine"):
        baskets.checked_baskets(weights, 3, "mine")


def test_the_pipelines_default_model_is_the_scikit_learn_estimator():
    universe = universe_at("2020-03-31")
    [fit] = fit_clusters([(universe, SignalSettings(seed=3))], baskets=True)
    estimator = build_model("tcn", n_clusters=6, seed=3).fit(model_inputs(universe.training_bars(), "tcn"))
    assert np.array_equal(pd.factorize(estimator.labels_)[0], fit.labels)
    np.testing.assert_allclose(fit.baskets.toarray(), estimator.peer_weights().toarray())


def test_baskets_are_made_only_when_asked_for_and_do_not_depend_on_k(tmp_path):
    def fit(wanted, **options):
        request = universe_at("2020-03-31"), SignalSettings(**options)
        return fit_clusters([request], cache=open_cache(tmp_path), baskets=wanted)[0].baskets

    assert fit(False) is None
    made, cached = fit(True), fit(True)
    assert fit(False) is None
    for other in cached, fit(True, clusters=1), fit(True, clusters=20):
        assert np.array_equal(made.toarray(), other.toarray())


def test_a_clusters_basket_is_its_other_members_and_a_stock_alone_gets_everyone(monkeypatch):
    expected = np.array([[0, 0, 3, 3], [2, 0, 2, 2], [3, 0, 0, 3], [3, 0, 3, 0]]) / 6
    np.testing.assert_allclose(cluster_baskets(np.array([0, 1, 0, 0])).toarray(), expected)
    monkeypatch.setattr(baskets, "MAX_WEIGHTS", 10)
    with pytest.raises(InputError, match="over the limit"):
        cluster_baskets(np.zeros(4, int))


def test_between_refits_a_lost_peers_weight_is_shared_and_a_new_stock_is_tracked():
    known = pd.Index(["GONE", "SIM01", "SIM02", "SIM03"])
    weights = csr_array([[0, 1, 0, 0], [0.2, 0, 0.6, 0.2], [0.9, 0.1, 0, 0], [0, 0, 1, 0]])
    carried = carry_baskets(universe_at("2020-03-31"), known, weights).toarray()
    np.testing.assert_allclose(carried[[1, 3], 2:4], [[0.75, 0.25], [1, 0]])
    np.testing.assert_allclose(carried.sum(axis=1), 1)
    sectors = MARKET.sectors.to_numpy()
    assert (sectors[carried[[0, 2]].argmax(axis=1)] == sectors[[0, 2]]).all()


@pytest.mark.parametrize("model", ["tcn", KMeans(3)], ids=str)
def test_fits_that_travel_together_equal_those_made_alone(model):
    member = MARKET.member.copy()
    member[MARKET.dates < "2020-02-15", :2] = member[MARKET.dates > "2020-03-15", 5] = False
    panel, settings = replace(MARKET, member=member), SignalSettings(model=model)
    batch = [(universe_at(day, panel), settings) for day in ("2020-02-29", "2020-01-31", "2020-04-30")]
    together = fit_jobs._fit_batch((*fit_jobs._shared_bars(batch), fit_jobs.Extras()))
    for one, other in zip(together, fit_clusters(batch, jobs=1), strict=True):
        assert np.array_equal(one.labels, other.labels)
        assert np.array_equal(one.centrality, other.centrality)


@pytest.mark.parametrize("model", ["tcn", "ward"])
def test_a_bad_tick_in_training_counts_as_a_day_without_a_bar(model):
    def fit(factor):
        bars = {name: getattr(MARKET, name).copy() for name in ("open", "high", "low", "close", "adj_close")}
        for values in bars.values():
            values[100, 3] *= factor
        volume = np.where(np.isnan(bars["close"]), np.nan, MARKET.volume)
        universe = universe_at("2020-03-31", replace(MARKET, **bars, volume=volume))
        return fit_clusters([(universe, SignalSettings(model=model))])[0]

    assert np.array_equal(fit(100).centrality, fit(np.nan).centrality)

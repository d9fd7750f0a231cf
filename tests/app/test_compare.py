import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score, silhouette_score

from clusterpick.app import compare
from clusterpick.feeds import simulate_market
from clusterpick.models.tracking import recent_moves
from clusterpick.reports import read_study
from clusterpick.reports.studies.hedges import component_baskets
from clusterpick.signals import SignalSettings, signal_as_of
from clusterpick.support import InputError
from tests.kit.command_line import run_command
from tests.kit.panels import panel_of_closes, with_another_future

# A network that has had one pass loses clusters, and says so.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

MARKET = simulate_market(24, "2019-01-01", "2020-12-31", groups=4, messy=False)
CLOSES = pd.DataFrame(MARKET.adj_close, MARKET.dates, MARKET.symbols)
QUICK = {"prices": MARKET, "train": "6m", "models": "ward,kmeans", "seeds": "0", "jobs": 1}
QUARTERS = {"start": "2020-01-01", "end": "2020-09-30", "hold": "3m"}


@pytest.fixture(scope="module")
def quarters():
    return compare(**QUICK | QUARTERS | {"models": "kmeans,ward,spectral", "seeds": "0,1", "clusters": 9})


def labels_of(comparison, as_of, model, seed=0):
    rows = comparison.clusters.set_index(["as_of", "model", "seed"]).sort_index().loc[as_of, model, seed]
    return rows.set_index("symbol")["cluster"]


def test_windows_and_clusters_are_those_of_a_backtest(quarters):
    windows = quarters.windows[["as_of", "train_start", "train_end"]].astype(str)
    assert windows.to_numpy().tolist() == [
        ["2019-12-31", "2019-04-01", "2019-09-30"],
        ["2020-03-31", "2019-07-01", "2019-12-31"],
        ["2020-06-30", "2019-10-01", "2020-03-31"],
    ]
    signal = signal_as_of(MARKET, "2020-03-31", SignalSettings(model="kmeans", train="6m", clusters=9, seed=1))
    assert list(labels_of(quarters, "2020-03-31", "kmeans", 1)) == list(signal.cluster)
    assert len(compare(**QUICK | QUARTERS | {"refit": "6m"}).windows) == 2


def test_each_measure_is_taken_on_the_right_days_and_in_the_right_space(quarters):
    labels = labels_of(quarters, "2020-03-31", "ward")
    fit = quarters.fits.set_index(["as_of", "model", "seed"]).sort_index().loc["2020-03-31", "ward", 0]
    returns = CLOSES.pct_change()

    def residuals(days):
        market = np.column_stack([np.ones(len(days)), days.mean(axis=1)])
        left = days - market @ np.linalg.lstsq(market, days)[0]
        return left / left.std()

    training, unseen = returns["2019-07-01":"2019-12-31"], residuals(returns["2020-01-01":].head(63))
    peers = {stock: labels.index[labels == labels[stock]].drop(stock) for stock in labels.index}
    together = [unseen[stock].corr(unseen[rest].sum(axis=1)) if len(rest) else 0 for stock, rest in peers.items()]
    assert fit["coherence"] == pytest.approx(np.mean(together))
    assert fit["sc"] == pytest.approx(silhouette_score(((training - training.mean()) / training.std()).T, labels))
    assert fit["own_sc"] == pytest.approx(silhouette_score(residuals(np.log1p(training)).T, labels))
    assert fit["window_stability"] == adjusted_rand_score(labels, labels_of(quarters, "2019-12-31", "ward"))


def test_the_summary_pairs_each_model_with_ward_window_by_window(quarters):
    summary, coherence = quarters.summary.set_index("model"), quarters.fits.set_index(["model", "seed"])["coherence"]
    by_seed = {key: values.to_numpy() for key, values in coherence.groupby(["model", "seed"])}
    leads = (by_seed["kmeans", 0] + by_seed["kmeans", 1]) / 2 - by_seed["ward", 0]
    expected = [leads.mean(), leads.std(ddof=1) / 3**0.5, (leads > 0).sum()]
    assert list(summary.loc["kmeans", ["lead_over_ward", "lead_se", "windows_ahead"]]) == pytest.approx(expected)
    assert summary.loc["ward", "seed_stability"] == 1 > summary.loc["kmeans", "seed_stability"]
    assert summary["coherence"].is_monotonic_decreasing
    assert quarters.verdict.startswith(f"{summary.index[0]} has the highest coherence")
    assert list(quarters.sizes[list(summary.index)].sum()) == pytest.approx([1, 1, 1])


def test_planted_groups_are_found_and_models_without_a_k_are_not_ranked(tmp_path):
    comparison = compare(**QUICK | {"models": "ward,sectors,none", "clusters": 4, "out": tmp_path})
    summary = comparison.summary.set_index("model")
    assert list(summary.loc["ward", ["sector_ami", "same_sector", "largest"]]) == [1, 1, 6]
    assert summary.loc["none", ["sc", "own_sc", "lead_over_ward"]].isna().all()
    assert comparison.verdict.startswith("No model leads")
    page = (tmp_path / "index.html").read_text()
    assert all(label in page for label in ("Simulated data", "Hindsight", "none has 1"))


def test_baskets_are_ranked_with_their_rivals_by_variance_explained(tmp_path):
    comparison = compare(**QUICK | QUARTERS | {"models": "tcn,ward", "clusters": 9, "out": tmp_path})
    hedges = comparison.hedges.set_index("basket")
    assert set(hedges.index) == {"tcn", "ward", "sectors", "plain tracking", "principal components"}
    assert hedges["variance_explained"].is_monotonic_decreasing
    assert hedges.loc["tcn", "variance_explained"] > hedges.loc["ward", "variance_explained"]
    assert hedges.loc["sectors", "peers"] == pytest.approx(5)

    by_window = comparison.hedges_by_window.set_index(["basket", "as_of"])["variance_explained"]
    returns = CLOSES.pct_change()["2020-01-01":].head(63)
    mates = (returns.T.groupby(MARKET.sectors).transform("sum").T - returns) / 5
    expected = 1 - ((returns - mates) ** 2).sum() / (returns.sub(returns.mean(axis=1), axis=0) ** 2).sum()
    assert by_window["sectors", pd.Timestamp("2020-03-31")] == pytest.approx(expected.mean())
    assert hedges.loc["tcn", "lead_over_plain"] == pytest.approx(
        (by_window["tcn"] - by_window["plain tracking"]).mean()
    )
    assert "principal components" in (tmp_path / "index.html").read_text()
    assert read_study(tmp_path).verdict == comparison.verdict


def test_the_component_basket_is_a_regression_on_the_other_stocks_factors():
    returns = CLOSES.pct_change()[1:].to_numpy().T
    moves = recent_moves(returns, returns.mean(axis=0))
    spread = np.linalg.norm(moves, axis=1)
    loadings = np.linalg.eigh(moves @ moves.T / np.outer(spread, spread))[1][:, -6:]
    weights = spread[0] * loadings[0] @ np.linalg.pinv(loadings[1:]) / spread[1:]
    np.testing.assert_allclose(component_baskets(returns)[0], [0, *weights + (1 - weights.sum()) / 23], atol=1e-9)


def test_the_elbow_gives_every_model_the_same_k():
    comparison = compare(**QUICK | {"clusters": "elbow"})
    assert set(comparison.fits["clusters"]) == set(comparison.windows["k"]) == {4}


def test_later_prices_change_the_scores_on_unseen_days_and_nothing_else():
    options = QUICK | {"as_of": "2020-06-30", "coverage": 0.5}
    changed = replace(with_another_future(MARKET, "2020-03-31"), member=MARKET.member, is_st=MARKET.is_st)
    changed = replace(
        changed, **{name: np.nan_to_num(getattr(changed, name), nan=50) for name in ("close", "adj_close")}
    )
    before, after = compare(**options).fits, compare(**options | {"prices": changed}).fits
    assert (before["coherence"] != after["coherence"]).all()
    pd.testing.assert_frame_equal(
        *(fits.drop(columns=["coherence", "variance_explained", "fit_seconds"]) for fits in (before, after))
    )


def test_every_default_model_runs_and_a_network_is_scored_in_its_embedding():
    fits = compare(prices=MARKET, train="3m", epochs=1, seeds=[0], jobs=1).fits.set_index("model")
    assert list(fits.index) == ["tcn", "dec", "kmeans", "kshape", "spectral", "ward"]
    assert fits.loc["kmeans", "own_ch"] == fits.loc["kmeans", "ch"]
    assert fits.loc["dec", "own_ch"] != pytest.approx(fits.loc["dec", "ch"])


def test_a_users_clusterer_gets_the_same_k():
    comparison = compare(**QUICK | {"models": [AgglomerativeClustering(2, linkage="complete"), "ward"]})
    assert list(comparison.fits["model"]) == ["AgglomerativeClustering(linkage='complete')", "ward"]
    assert list(comparison.fits["clusters"]) == [7, 7]


@pytest.mark.parametrize(("observe", "scored"), [("30d", 30), ("19d", 0)])
def test_too_few_later_days_shorten_or_drop_coherence(observe, scored, tmp_path):
    comparison = compare(**QUICK | {"observe": observe, "out": tmp_path})
    assert list(comparison.windows["scored_sessions"]) == [scored]
    assert comparison.fits["coherence"].isna().all() == ("prices end too soon" in comparison.verdict) == (not scored)
    assert comparison.fits["sc"].notna().all()


def test_a_handful_of_odd_stocks_without_sectors_gives_a_page(tmp_path):
    closes = CLOSES.iloc[:, :3].assign(TWIN=CLOSES.iloc[:, 0], ZERO=5.0)
    doubt = {"date": pd.NaT, "symbol": "", "kind": "splits", "severity": "doubtful", "detail": "Never adjusted."}
    comparison = compare(**QUICK | {"prices": panel_of_closes(closes, findings=pd.DataFrame([doubt])), "out": tmp_path})
    labels = labels_of(comparison, "2020-12-31", "ward")
    assert labels["TWIN"] == labels.iloc[0]
    assert comparison.fits["sector_ami"].isna().all()
    page = (tmp_path / "index.html").read_text()
    assert all(text in page for text in ("--sectors", "Never adjusted."))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prices": panel_of_closes(CLOSES.iloc[:, :2])}, "needs 3 eligible stocks, and 2020-12-31 has 2"),
        ({"prices": panel_of_closes(CLOSES), "models": "ward,sectors"}, "--sectors"),
        ({"clusters": 25}, "more than the 24 stocks"),
        ({"models": "ward,wart"}, "--models cannot be 'wart'"),
        ({"seeds": ""}, "--seeds"),
        ({"as_of": "2020-06-30", "start": "2020-01-01"}, "not both"),
        ({"as_of": "2019-03-01"}, "Too little history"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(InputError, match=message):
        compare(**QUICK | options)


def test_the_command_writes_a_folder_that_repeats_and_redraws(tmp_path):
    prices, first, second = tmp_path / "prices.csv", tmp_path / "first", tmp_path / "second"
    MARKET.to_frame().to_csv(prices, index=False)
    options = ["--prices", prices, "--models", "ward,kmeans", "--train", "6m", "--jobs", 1]
    status, printed = run_command("compare", *options, "--out", first)
    assert status == 0
    assert read_study(first).verdict in printed
    assert json.loads((first / "run.json").read_text())["seeds"] == [0, 1]
    page = (first / "index.html").read_text()
    assert all("Survivorship bias" in text for text in (printed, page))
    run_command("compare", "--config", first / "config.toml", "--jobs", 1, "--out", second)
    (first / "index.html").unlink()
    run_command("report", first)
    assert (first / "index.html").read_text() == page == (second / "index.html").read_text()

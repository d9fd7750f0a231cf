from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from clusterpick.feeds import simulate_market
from clusterpick.reports import study_score
from clusterpick.reports.pages.heading import score_words
from clusterpick.reports.statistics.ranks import centred_ranks, quantile_numbers
from clusterpick.signals import Signal, SignalSettings, make_signals, signals_to_frame
from clusterpick.support import InputError
from tests.kit.runs import group_signals, study
from tests.kit.trading import market


@pytest.mark.filterwarnings("ignore:::alphalens")
def test_the_rank_ic_equals_that_of_alphalens():
    alphalens = pytest.importorskip("alphalens", reason="alphalens-reloaded comes with the test extra")
    panel = simulate_market(40, "2019-01-01", "2019-12-31", groups=25, effect=0.001)  # lone stocks tie at a score of 0
    run = study(panel, group_signals(panel, every=21), thresholds=0.02, books="buy", frictionless=True)

    factor = run.signals.set_index(["as_of", "symbol"])["score"].rename_axis(["date", "asset"])
    prices = pd.DataFrame(panel.adj_close, panel.dates, panel.symbols).ffill()
    later = alphalens.utils.compute_forward_returns(factor, prices, periods=(1, 5, 21, 63))
    for horizon, name in zip(("1d", "5d", "21d", "63d"), later.columns, strict=True):
        data = later[[name]].assign(factor=factor).dropna()
        expected = alphalens.performance.factor_information_coefficient(data)[name].dropna()
        ours = run.ic.set_index("as_of")[horizon].dropna()
        assert len(ours) >= 8
        assert ours.to_dict() == pytest.approx(expected.to_dict(), abs=1e-12)
    assert list(run.ic["hold"][:-1]) == pytest.approx(list(run.ic["21d"][:-1]))


def test_returns_by_fifth_of_the_score():
    gains = np.array([-4, -2, 0, 0, 1, 1, 2, 4, 5, 13]) / 100
    panel = market({f"S{number}": [1, 1 + gain] for number, gain in enumerate(gains)})
    signal = Signal.from_returns(panel.dates[0], panel.symbols, np.zeros(10, int), -np.arange(10.0))
    run = study(panel, [signal], frictionless=True, thresholds=1)
    assert list(run.quantiles["excess"]) == pytest.approx([0.07, 0.01, -0.01, -0.02, -0.05])
    assert list(run.quantiles["score"]) == pytest.approx([-4, -2, 0, 2, 4])
    assert run.horizons.set_index("horizon")["periods"].to_dict() == {"hold": 1, "1d": 1, "5d": 0, "21d": 0, "63d": 0}


@pytest.fixture(scope="module")
def clustered():
    """A panel, a daily score with ties and holes, signals of it, and alphalens' table with their clusters as groups."""
    alphalens = pytest.importorskip("alphalens", reason="alphalens-reloaded comes with the test extra")
    panel = simulate_market(23, "2019-01-01", "2019-04-15", messy=False, effect=0.002)
    score = panel.wide().pct_change(5).round(3).iloc[45:-5]
    score = score.mask(np.random.default_rng(0).random(score.shape) < 0.1)
    settings = SignalSettings(model="ward", clusters=4, train="1m", observe="5d", hold="1d", refit="2w", score=score)
    signals = make_signals(panel, panel.dates[46], panel.dates[-5], settings, jobs=1)
    groups = signals_to_frame(signals).set_index(["as_of", "symbol"])["cluster"].rename_axis(["date", "asset"])

    def clean(factor):
        return alphalens.utils.get_clean_factor_and_forward_returns(
            factor.rename_axis(["date", "asset"]), panel.wide(), groups, periods=(1, 5), filter_zscore=None
        )

    return alphalens.performance, clean, panel, score, signals


@pytest.mark.filterwarnings("ignore")
def test_the_quick_study_equals_alphalens_with_our_clusters_as_groups(clustered):
    theirs, clean, panel, score, signals = clustered
    data, ours = clean(score.stack().dropna()), study_score(panel, score, signals, horizons=(1, 5))
    np.testing.assert_allclose(ours.ic, theirs.factor_information_coefficient(data, group_adjust=True), atol=1e-12)
    np.testing.assert_allclose(ours.factor_returns, theirs.factor_returns(data, group_adjust=True), atol=1e-12)
    by_quantile, _ = theirs.mean_return_by_quantile(data, group_adjust=True)
    np.testing.assert_allclose(ours.quantile_returns, by_quantile, atol=1e-12)


@pytest.mark.filterwarnings("ignore")
def test_a_runs_quantile_returns_equal_those_of_alphalens(clustered):
    theirs, clean, panel, _, signals = clustered
    run = study(panel, signals, end=panel.dates[-5], books="buy", frictionless=True)
    data = clean(run.signals.set_index(["as_of", "symbol"])["score"].dropna())
    np.testing.assert_allclose(run.quantiles["excess"], theirs.mean_return_by_quantile(data)[0]["1D"], atol=1e-12)
    np.testing.assert_allclose(run.ic["hold"], theirs.factor_information_coefficient(data)["1D"], atol=1e-12)


def test_the_quick_study_refuses_what_matches_nothing_and_labels_foresight():
    panel = simulate_market(20, "2020-01-01", "2020-03-31", messy=False)
    foresight = panel.wide().pct_change().shift(-1)
    found = study_score(panel, foresight, horizons=(1, 100))
    assert found.summary["mean_ic"].tolist() == pytest.approx([1, np.nan], nan_ok=True)
    assert "Score may be misdated" in found.labels
    for score, message in [(foresight.add_prefix("X"), "No symbol"), (foresight.shift(-400, "D"), "no value from")]:
        with pytest.raises(InputError, match=message):
            study_score(panel, score)


def test_the_quick_study_does_not_earn_a_crash_that_the_score_had_already_seen():
    calm = simulate_market(10, "2020-01-01", "2020-02-28", messy=False)
    fall = np.ones(calm.close.shape)
    fall[20:, 3] = 0.15
    prices = {name: getattr(calm, name) * fall for name in ("open", "high", "low", "close", "adj_close")}
    panel = replace(calm, **prices)
    assert panel.unconfirmed[20, 3]
    score, day = panel.wide().pct_change(), panel.dates[20]
    others = score.loc[day].drop(panel.symbols[3])
    weights = (others - others.mean()) / (others - others.mean()).abs().sum()
    earned = study_score(panel, score, horizons=(1,)).factor_returns.loc[day, "1d"]
    assert earned == pytest.approx((weights * score.iloc[21]).sum())


def test_ranks_and_quantiles_are_those_of_pandas():
    rng = np.random.default_rng(0)
    values = pd.DataFrame(rng.integers(0, 40, (50, 17))).mask(rng.random((50, 17)) < 0.2)
    ranks = values.rank(axis=1)
    np.testing.assert_allclose(centred_ranks(values.to_numpy()), ranks.sub(ranks.mean(axis=1), axis=0).fillna(0))
    cut = values.apply(lambda row: pd.qcut(row, 4, labels=False), axis=1).fillna(-1)
    np.testing.assert_array_equal(quantile_numbers(values.to_numpy(), 4), cut)


@pytest.mark.parametrize(("values", "are_returns"), [([0.1, 0.2, 0.4], True), ([15.0, 9.0, 30.0], False)])
def test_values_from_a_table_of_signals_are_called_returns_only_if_they_are(values, are_returns):
    panel = market({symbol: [10, 11] for symbol in "ABC"})
    observed = np.array([0.1, 0.2, 0.4])
    signal = Signal.from_values(panel.dates[0], panel.symbols, np.zeros(3, int), np.array(values), observed)
    words = score_words(study(panel, signal.to_frame(), top=1).description)
    assert (words.fractions, "return" in words.meaning) == (are_returns, are_returns)

import gc
import weakref

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from clusterpick.app import backtest, sweep
from clusterpick.feeds import simulate_market
from clusterpick.reports import read_study
from clusterpick.reports.statistics.overfitting import choose_on_the_past, deflated_sharpe
from clusterpick.reports.studies import sweep as sweep_module
from clusterpick.signals.clustering import fit_jobs
from clusterpick.support import InputError
from tests.kit.command_line import run_command

MARKET = simulate_market(30, "2017-06-01", "2020-06-30", effect=0.002)
COMMON = {"prices": MARKET, "train": "4m", "observe": "2m", "model": "ward", "thresholds": [0.02, 0.06]}
COMMON |= {"start": "2018-01-01"}


@pytest.fixture(scope="module")
def swept():
    return sweep(**COMMON, grid={"clusters": [3, 5], "direction": ["momentum", "reversal"]})


def test_each_row_is_the_backtest_of_its_setting_with_a_stricter_p_value(swept):
    alone = backtest(**COMMON, clusters=5, direction="reversal").summary
    rows = swept.summary.query("clusters == '5' and direction == 'reversal'")
    assert len(swept.summary) == 16
    for figure in ("total_return", "mean_excess", "turnover"):
        np.testing.assert_allclose(rows[figure], alone[figure], rtol=1e-12)
    assert (rows["p_value"].to_numpy() >= alone["p_value"]).all()


def test_a_planted_effect_is_found_and_chosen_on_the_past(swept):
    assert "direction momentum" in swept.verdict
    assert "unlikely to be luck" in swept.verdict
    assert set(swept.summary.loc[swept.choices["trial"], "direction"]) == {"momentum"}
    assert len(swept.choices) == 30 - 12


def test_shared_fits_are_done_once_and_kept(tmp_path, monkeypatch):
    done, real = [], fit_jobs.fit_window
    monkeypatch.setattr(fit_jobs, "fit_window", lambda *job, **more: done.append(1) or real(*job, **more))
    grid = {"seed": [0, 1], "hold": ["1m", "2m"], "direction": ["momentum", "reversal"]}
    for _ in range(2):
        result = sweep(**COMMON, end="2018-04-30", cache=tmp_path, grid=grid)
        assert len(done) == 4
    assert result.periods["as_of"].dt.month.tolist() == [12, 2]
    assert "Too few periods" in result.verdict


def test_the_command_writes_a_csv_and_heat_maps_that_report_draws_again(tmp_path):
    MARKET.to_frame().to_parquet(tmp_path / "p.parquet")
    config = "prices = 'p.parquet'\nstart = 2019-01-01\n[grid]\nmodel = ['ward', 'none']\ntrain = ['3m', '6m']\n"
    (tmp_path / "grid.toml").write_text(config + "thresholds = [0.05]\n")
    assert run_command("sweep", "--config", tmp_path / "grid.toml", "--out", tmp_path / "out")[0] == 0
    assert pd.read_csv(tmp_path / "out" / "summary.csv")["model"].tolist() == ["ward"] * 4 + ["none"] * 4
    page = (tmp_path / "out" / "index.html").read_text(encoding="utf-8")
    assert "model by train" in page
    assert "Survivorship" in page or "Simulated" in page
    assert run_command("report", tmp_path / "out")[0] == 0
    assert (tmp_path / "out" / "index.html").read_text(encoding="utf-8") == page
    assert read_study(tmp_path / "out").verdict in page.replace("&#39;", "'")


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({}, "needs a grid"),
        ({"market": ["sp500", "other"]}, "cannot vary 'market'"),
        ({"seed": []}, "no value"),
        ({"train": ["3m", "soon"]}, "--train cannot be"),
        ({"seed": range(1000), "clusters": range(1, 1000)}, "the limit is 5,000"),
    ],
)
def test_a_bad_grid_is_refused(grid, message):
    with pytest.raises(InputError, match=message):
        sweep(**COMMON, grid=grid)


def test_the_deflated_sharpe_ratio_by_another_route():
    edges = np.random.default_rng(0).gumbel(-0.4, 1, (60, 20))
    sharpe = edges.mean(axis=0) / edges.std(axis=0, ddof=1)
    hurdle = sharpe.std(ddof=1) * (0.42278 * 1.64485 + 0.57722 * stats.norm.isf(1 / (20 * np.e)))
    variance = 1 - stats.skew(edges) * sharpe + (stats.kurtosis(edges) + 2) / 4 * sharpe**2
    expected = stats.norm.cdf((sharpe - hurdle) * np.sqrt(59 / variance))
    padded = np.column_stack([edges, edges[:, 0], np.zeros(60)])
    np.testing.assert_allclose(deflated_sharpe(padded), [*expected, expected[0], np.nan], atol=1e-4)


def test_choosing_on_the_past_changes_only_after_the_lead_does_and_pays_for_it():
    days = pd.bdate_range("2020-01-01", periods=16)
    returns = pd.DataFrame({7: 0.01, 9: [0.0] * 13 + [0.5, 0.02]}, days[1:])
    choices = choose_on_the_past(returns, returns * 0, days[:-1], pd.Series({7: 0.001, 9: 0.002}))
    assert choices["trial"].tolist() == [7, 7, 9]
    np.testing.assert_allclose(choices["return"], [0.01, 0.01, 1.02 * 0.997 - 1])
    np.testing.assert_allclose(choices["hindsight"], [0, 0.5, 0.02])


SHORT = {"prices": MARKET, "train": "4m", "model": "ward", "start": "2020-03-01", "books": "buy", "jobs": 1}


def test_scores_of_every_kind_get_labels_and_share_their_fits(tmp_path, monkeypatch):
    done, real = [], fit_jobs.fit_window
    monkeypatch.setattr(fit_jobs, "fit_window", lambda *job, **more: done.append(1) or real(*job, **more))
    closes = MARKET.wide()
    closes.to_csv(tmp_path / "price.csv")

    def cheapest(history):
        return -history.wide().iloc[-1]

    scores = ["return", "volatility", tmp_path / "price.csv", closes, -closes, cheapest]
    result = sweep(**SHORT, top=5, cache=tmp_path / "fits", out=tmp_path / "out", grid={"score": scores})
    returns = result.summary.set_index("score")["total_return"]
    assert list(returns.index) == ["return", "volatility", "price.csv", "table 1", "table 2", "cheapest"]
    assert returns["price.csv"] == returns["table 1"] != returns["table 2"]
    assert len(done) == 4
    assert read_study(tmp_path / "out").verdict == result.verdict
    assert str(tmp_path) not in (tmp_path / "out" / "index.html").read_text(encoding="utf-8")

    named = sweep(**SHORT, grid={"score": {"dear": closes, "paper": "return"}}).summary
    assert named.groupby("score")["book"].first().to_dict() == {"dear": "buy_top10pct", "return": "buy_0.02"}


@pytest.mark.parametrize(
    ("grid", "alone"),
    [
        ({"rules": {"commission": [0, 0.01]}}, {"rules": {"commission": 0.01}}),
        ({"slippage": [0, 0.01]}, {"rules": {"slippage": 0.01}}),
        ({"per-cluster": ["none", 1], "ranked": [False, True]}, {"per_cluster": 1, "ranked": True}),
        ({"exclude": [[], list(MARKET.symbols[:9])]}, {"exclude": list(MARKET.symbols[:9])}),
        ({"skip": ["none", "1m"], "tranches": [1, 2]}, {"skip": "1m", "tranches": 2}),
    ],
)
def test_the_last_row_of_any_grid_is_its_own_backtest(grid, alone):
    returns = sweep(**SHORT, grid=grid | {"top": [8]}).summary["total_return"]
    assert returns.iloc[-1] == backtest(**SHORT, top=8, **alone).summary["total_return"][0]
    assert returns.iloc[-1] != returns.iloc[0]


def test_growth_ends_where_the_sentence_does_and_the_best_is_ranked_as_it_is_quoted(swept):
    assert swept.growth["date"].iloc[-1] == MARKET.dates[-1]
    assert swept.growth["chosen"].iloc[-1] == pytest.approx((1 + swept.choices["return"]).prod())
    assert f"{swept.growth['chosen'].iloc[-1] - 1:+.2%}" in swept.past
    best = swept.summary.loc[swept.summary.query("kind == 'buy'")["total_return"].idxmax()]
    assert f"{swept.name(best['trial'])}, returned {best['total_return']:+.2%}" in swept.verdict


def test_a_large_sweep_lets_go_of_each_round_of_signals_and_gives_the_same_rows(tmp_path, monkeypatch):
    options = SHORT | {"top": 5, "grid": {"score": ["return", "volatility"], "seed": [0, 1]}}
    at_once = sweep(**options).summary
    made, alive, fits = [], [], []
    make_signals, fit_window = sweep_module.signals_for_each, fit_jobs.fit_window

    def watched(*given, **more):
        gc.collect()
        alive.append(sum(signal() is not None for signal in made))
        [signals] = make_signals(*given, **more)
        made.extend(map(weakref.ref, signals))
        return [signals]

    monkeypatch.setattr(sweep_module, "_SCORES_AT_ONCE", 1)
    monkeypatch.setattr(sweep_module, "signals_for_each", watched)
    monkeypatch.setattr(fit_jobs, "fit_window", lambda *job: fits.append(1) or fit_window(*job))
    pd.testing.assert_frame_equal(sweep(**options, cache=tmp_path).summary, at_once)
    assert alive == [0, 0, 0, 0]
    assert len(fits) == 4  # one for each month


def test_the_label_on_misdated_scores_names_the_one_that_won():
    foresight = MARKET.wide().pct_change(21).shift(-21)
    result = sweep(**SHORT | {"hold": "1w"}, top=5, grid={"score": {"worst": -foresight, "winner": foresight}})
    assert "score winner" in result.verdict
    assert "(winner)" in result.labels["Score may be misdated"]

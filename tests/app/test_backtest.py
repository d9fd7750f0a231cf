import json
import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest

from clusterpick.app import backtest, pools
from clusterpick.feeds import load, simulate_market
from clusterpick.signals.clustering import fit_jobs
from clusterpick.signals.universe import Universe
from tests.kit.command_line import run_command

BARS = simulate_market(25, "2019-06-01", "2020-03-31", seed=3).to_frame()
SHORT = {"train": "5m", "observe": "1m", "model": "ward", "thresholds": "0.02"}
TABLES = ("returns", "signals", "orders", "holdings", "summary")


@pytest.fixture(scope="module")
def prices(tmp_path_factory):
    path = tmp_path_factory.mktemp("prices") / "prices.parquet"
    BARS.to_parquet(path)
    return path


@pytest.fixture(scope="module")
def finished(prices):
    out = prices.with_name("run")
    status, printed = run_command("backtest", *options(prices=prices, start="2020-01-01", out=out), "--verify")
    assert status == 0, printed
    assert "Too few periods" in printed
    return out


def options(**chosen):
    return [f"--{name.replace('_', '-')}={value}" for name, value in (SHORT | chosen).items()]


def test_the_run_folder_has_its_files_and_columns(finished):
    header = {name: (finished / f"{name}.csv").read_text().partition("\n")[0] for name in TABLES}
    assert header["returns"] == "date,buy_0.02,sell_0.02,equal_weight"
    assert header["signals"] == "as_of,symbol,cluster,observed_return,cluster_return,score,rank,value,peer_value"
    assert header["orders"] == "book,date,symbol,side,ordered,filled,price,fees,reason"
    assert {"book", "total_return", "p_value"} <= set(header["summary"].split(","))
    assert [path.name for path in (finished / "tearsheets").iterdir()] == ["buy_0.02.html"]
    facts = json.loads((finished / "run.json").read_text(encoding="utf-8"))
    assert {"versions", "seed", "device", "precision", "threads", "data_hash", "audit"} <= set(facts)
    assert facts["verified"] == ["2019-12-31", "2020-01-31", "2020-02-28"]


def test_its_config_repeats_it_from_anywhere_without_training(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fit_jobs, "fit_window", None)
    assert run_command("backtest", "--config", finished / "config.toml", "--out", "again", "--no-verify")[0] == 0
    for name in TABLES:
        assert (tmp_path / "again" / f"{name}.csv").read_bytes() == (finished / f"{name}.csv").read_bytes()


def test_pools_gives_the_backtests_signal_from_the_same_config(finished, tmp_path):
    status, printed = run_command(
        "pools", "--config", finished / "config.toml", "--as-of=2020-02-29", "--out", tmp_path
    )
    assert status == 0
    assert "2020-02-28" in printed
    traded = pd.read_csv(finished / "signals.csv").query("as_of == '2020-02-28'").reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "signals.csv"), traded)
    table = pools(prices=BARS, as_of="2020-02-29", **SHORT)
    assert (table["pool_0.02"] == "buy").tolist() == (traded["score"] > 0.02).tolist()


def test_report_draws_another_books_sheets(finished):
    assert run_command("report", finished, "--book", "sell")[0] == 0
    (finished / "tearsheets" / "sell_0.02.html").unlink()


def test_the_papers_accounting_equals_a_mean_of_price_ratios():
    run = backtest(prices=BARS, start="2020-01-01", end="2020-01-31", frictionless=True, **SHORT)
    closes = BARS.pivot(index="date", columns="symbol", values="adj_close").ffill()
    grown, scores = closes.loc["2020-01-31"] / closes.loc["2019-12-31"], run.signals.set_index("symbol")["score"]
    chosen = [scores.index[scores > 0.02], scores.index[scores < -0.02], scores.index]
    np.testing.assert_allclose((1 + run.returns).prod(), [grown[pool].mean() for pool in chosen], rtol=1e-12)


def test_a_config_as_people_type_it(prices, tmp_path):
    text = f"prices = '{prices.name}'\r\nas-of = 2020-02-28\r\nmodel = 'none'\r\ntrain = '5m'\r\nthresholds = [0.5]\r\n"
    prices.with_name("typed.toml").write_text(text, encoding="utf-8-sig")
    status, printed = run_command("pools", "--config", prices.with_name("typed.toml"), "--out", tmp_path)
    assert (status, "in 1 clusters" in printed, "To buy at 0.5: none" in printed) == (0, True, True)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"prices": "absent.csv"}, "absent.csv"),
        ({"members": "absent.csv"}, "absent.csv"),
        ({"config": "absent.toml"}, "absent.toml"),
        ({"start": "2031-01-01"}, "outside the prices"),
        ({"start": "2019-08-01"}, "Too little history"),
        ({"start": "2020-02-30"}, "--start cannot be"),
        ({"train": "38m"}, "Too little history"),
        ({"clusters": 26}, "--clusters 26 is more than"),
        ({"thresholds": "0.02,-0.04"}, "--thresholds cannot be"),
        ({"thresholds": "big"}, "--thresholds cannot be"),
        ({"thresholds": "nan"}, "--thresholds cannot be"),
        ({"model": "gpt"}, "choose one of tcn"),
        ({"market": "csi300", "books": "long_short"}, "short"),
        ({"cash": 0}, "--cash cannot be"),
    ],
    ids=str,
)
def test_bad_input_gets_one_line_and_leaves_the_earlier_run(finished, prices, change, words):
    before = (finished / "run.json").stat().st_mtime_ns
    status, printed = run_command("backtest", *options(**{"prices": prices, "out": finished} | change))
    assert status == 1
    assert words in printed
    assert printed.count("\n") == 1
    assert (finished / "run.json").stat().st_mtime_ns == before


def test_a_misspelt_key_in_the_config_is_named(tmp_path):
    (tmp_path / "c.toml").write_text("treshold = 0.06")
    status, printed = run_command("backtest", "--config", tmp_path / "c.toml")
    assert (status, "'treshold'" in printed) == (1, True)


def score_on_the_last_price(monkeypatch):
    monkeypatch.setattr(Universe, "observed_returns", lambda self: self.panel.last_adj_close[-1, self.columns])


def bar_the_eventual_losers(monkeypatch):
    def audit(grid, member):
        closes = pd.DataFrame(grid.values["adj_close"]).ffill().bfill()
        return member & (closes.iloc[-1] < closes.iloc[0]).to_numpy()

    monkeypatch.setattr(load, "audit", audit)


@pytest.mark.parametrize("plant", [score_on_the_last_price, bar_the_eventual_losers])
def test_verify_fails_on_a_planted_leak(plant, prices, tmp_path, monkeypatch):
    plant(monkeypatch)
    status, printed = run_command("backtest", *options(prices=prices, out=tmp_path / "run"), "--verify")
    assert (status, "--verify failed" in printed, (tmp_path / "run").exists()) == (1, True, False)


@pytest.mark.parametrize("market", ["sp500", "csi300"])
def test_changing_or_deleting_later_rows_changes_no_signal_order_or_return(market):
    cut, later = "2020-02-12", BARS["date"] > "2020-02-12"
    changed = BARS.copy()
    changed.loc[later, BARS.columns[2:]] *= np.random.default_rng(0).uniform(0.5, 2, (later.sum(), 1))

    def until_the_cut(bars):
        run = backtest(prices=bars, market=market, start="2020-01-01", hold="1w", **SHORT)
        return run.signals[run.signals["as_of"] <= cut], run.orders[run.orders["date"] <= cut], run.returns[:cut]

    real = until_the_cut(BARS)
    for other in (changed, BARS[~later]):
        for ours, theirs in zip(real, until_the_cut(other), strict=True):
            pd.testing.assert_frame_equal(ours.reset_index(drop=True), theirs.reset_index(drop=True))


def test_the_demo_is_labelled_as_simulated_on_every_page(tmp_path):
    assert run_command("demo", "--start=2020-12-01", "--thresholds=0.06", "--out", tmp_path)[0] == 0
    pages = [page.read_text(encoding="utf-8") for page in tmp_path.rglob("*.html")]
    assert ["Simulated" in page for page in pages] == [True, True]


def test_the_studies_load_scikit_learn_only_when_they_use_it():
    script = "import sys, clusterpick.reports.study_folder; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_help_loads_no_heavy_library():
    script = "import sys, atexit; from clusterpick.app.cli import main; atexit.register(lambda: print(*sys.modules))"
    shown = subprocess.run([sys.executable, "-c", f"{script}; main(['backtest', '--help'])"], capture_output=True)
    words = set(shown.stdout.decode(errors="replace").split())
    assert "typer" in words
    assert shown.returncode == 0
    assert not words & {"torch", "pandas", "numpy", "backtrader"}
    assert run_command("--version") == (0, version("clusterpick") + "\n")


@pytest.mark.parametrize(("market", "stocks", "index"), [("sp500", (470, 505), 1.010), ("csi300", (225, 270), 0.92)])
def test_the_papers_month_on_real_prices(shared, market, stocks, index):
    files = {"prices": shared / "data" / f"{market}.parquet", "members": shared / "data" / f"{market}_members.csv"}
    run = backtest(market=market, start="2018-06-01", end="2018-06-30", model="ward", frictionless=True, **files)
    assert stocks[0] < len(run.signals) < stocks[1]
    assert (1 + run.returns["equal_weight"]).prod() == pytest.approx(index, abs=0.01)

import json
import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import calinski_harabasz_score

from clusterpick.app import reproduce
from clusterpick.feeds import simulate_market
from clusterpick.reports import read_study, redraw_study
from clusterpick.reports.studies.published import PUBLISHED
from clusterpick.signals import Signal
from clusterpick.strategies import TradingSettings, run_backtest
from clusterpick.support import InputError
from tests.kit.command_line import run_command
from tests.kit.pages import without_scripts

# A network that has had one pass loses clusters, and says so.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SYMBOLS = pd.Index(["0001", "<b>X</b>", "=A1", "EW", "GOOG", "GOOGL", "NA", "S1", "S2", "S3", "S4", "S5"])
MARKET = replace(simulate_market(12, "2014-12-01", "2018-07-31", messy=False), symbols=SYMBOLS, sectors=None)
CLOSES = pd.DataFrame(MARKET.adj_close, MARKET.dates, SYMBOLS)
JUNE = CLOSES.loc["2018-06-29"] / CLOSES.loc["2018-05-31"]
QUICK = {"prices": MARKET, "market": "sp500", "epochs": 1, "threads": 1, "jobs": 1}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("reproduce")
    reproduce(**QUICK, seeds="0,1", index=CLOSES["S1"], out=out)
    return out


@pytest.fixture(scope="module")
def study(folder):
    return read_study(folder)


def labels_of(study, inputs="ratios", model="tcn-published", seed=0):
    rows = study.clusters.set_index(["inputs", "model", "seed"]).sort_index().loc[inputs, model, seed]
    return rows.set_index("symbol")["cluster"]


def test_published_numbers_are_the_papers(shared):
    text = (shared / "paper.txt").read_text()
    for market, paper in enumerate(PUBLISHED.values()):
        names = {"SC": "sc", "CH": "ch", "DB": "db", "To buy": "buy", "To sell": "sell", "Average": "average"}
        ours = {**paper.indicators, **paper.pools, "average": (paper.average,) * 5}
        for printed, name in names.items():
            assert tuple(map(float, re.findall(f"^{printed}\t(.*)", text, re.M)[market].split())) == ours[name]
        assert f"{paper.name}\t{paper.stocks}\t" in text


def test_each_result_stands_beside_its_published_number(study):
    indicators = study.indicators.set_index(["inputs", "model", "indicator"])
    assert indicators.loc[("ratios", "dec", "ch"), "published"] == 120.6435
    assert np.isnan(indicators.loc[("ratios", "dec", "own_ch"), "published"])
    seeds = study.fits.query("inputs == 'ratios' and model == 'dec'")["ch"]
    assert list(indicators.loc[("ratios", "dec", "ch"), ["mean", "min", "max"]]) == list(
        seeds.agg(["mean", "min", "max"])
    )
    assert study.pools.set_index(["inputs", "book", "threshold"]).loc[("ratios", "sell", 0.08), "published"] == 0.9899
    printed = study.claims.query("inputs == 'ratios'").set_index("claim")["published"].dropna()
    assert printed.to_dict() == {"sc": 2, "ch": 1, "db": 1, "buy_over_index": 5, "buy_over_sell": 5}


def test_the_variant_is_scored_on_rebased_prices_of_the_training_window(study):
    rebased = CLOSES["2015-01-01":"2018-02-28"] / CLOSES.loc["2014-12-31"]
    fits = study.fits.query("inputs == 'rebased'").set_index("model")
    assert set(fits["seed"]) == {0}
    for model in ("kmeans", "tcn-published"):
        assert fits.loc[model, "ch"] == pytest.approx(
            calinski_harabasz_score(rebased.T, labels_of(study, "rebased", model))
        )
    assert fits.loc["kmeans", "own_ch"] == pytest.approx(fits.loc["kmeans", "ch"])


def test_pools_match_a_calculation_by_hand_and_a_frictionless_backtest(study):
    labels, observed = labels_of(study, seed=1), CLOSES.loc["2018-05-31"] / CLOSES.loc["2018-02-28"] - 1
    score = observed - observed.groupby(labels).transform("mean")
    signal = Signal.from_returns(pd.Timestamp("2018-05-31"), SYMBOLS, labels.to_numpy(), observed.to_numpy())
    traded = (1 + run_backtest(MARKET, [signal], TradingSettings(frictionless=True), end="2018-06-30").returns).prod()
    rows = study.pool_returns.query("inputs == 'ratios' and seed == 1 and stocks > 0")
    assert len(rows) > 5
    for row in rows.itertuples():
        sign = 1 if row.book == "buy" else -1
        pool = JUNE[sign * score > row.threshold]
        assert (row.stocks, row.growth) == pytest.approx((len(pool), pool.mean()))
        assert row.growth == pytest.approx(traded[f"{row.book}_{row.threshold}"])
        every_pool = np.mean(list(combinations(JUNE, len(pool))), axis=1)
        assert row.p_value == pytest.approx((sign * (every_pool - pool.mean()) > -1e-12).mean(), abs=0.02)
    assert (study.equal_weight, study.index) == pytest.approx((JUNE.mean(), JUNE["S1"]))


def test_claims_count_ranks_and_thresholds(study):
    claims = study.claims.query("inputs == 'rebased'").set_index("claim")["min"]
    fits = study.fits.query("inputs == 'rebased'").set_index("model")[["sc", "db"]].round(9)
    assert claims["sc"] == 1 + (fits["sc"] > fits.loc["tcn-published", "sc"]).sum()
    assert claims["db"] == 1 + (fits["db"] < fits.loc["tcn-published", "db"]).sum()
    bought = study.pool_returns.query("inputs == 'rebased' and book == 'buy'")["growth"]
    assert claims["buy_over_equal_weight"] == (bought > JUNE.mean()).sum()


def test_figures_show_whole_clusters_and_the_stocks_that_the_paper_names(study):
    labels = labels_of(study)
    charts = study.lines.query("inputs == 'ratios'").groupby("chart")["symbol"].unique()
    for symbols in charts:
        assert set(symbols) == set(labels.index[labels == labels[symbols[0]]])
    assert any("GOOGL" in title for title in charts.index)
    closes = study.lines.query("inputs == ''").pivot(index="date", columns="symbol", values="price")
    assert np.array_equal(closes, CLOSES.loc["2015-01-01":"2018-06-29", closes.columns])


def test_the_page_states_each_departure_and_is_drawn_from_the_tables_alone(folder):
    page = (folder / "index.html").read_text()
    for text in (
        "Simulated data",
        "Fewer passes than the paper",
        "K is 4 here, and 150",
        "Table 3",
        "Variant: Table 5",
    ):
        assert text in page
    assert "<b>X" not in page
    charts = [json.loads(text) for text in re.findall(r'<script type="application/json">(.*?)</script>', page)]
    names = {line["name"] for chart in charts for line in chart["data"] if "name" in line}
    assert "&lt;b&gt;X&lt;/b&gt;" in names  # plotly would act on the tags
    (folder / "index.html").unlink()
    redraw_study(folder)
    assert (folder / "index.html").read_text() == page


def test_empty_pools_are_not_shown_as_a_return(tmp_path):
    study = reproduce(**QUICK | {"market": "csi300"}, clusters=12, rebased_seeds=0, out=tmp_path)
    assert study.pools["mean"].isna().all()
    page = (tmp_path / "index.html").read_text()
    assert all(text in page for text in ("Table 6", "empty pool", "needs --index", "Every stock is alone"))
    assert "Variant" not in without_scripts(page)


def test_the_command_prints_both_tables_and_its_config_repeats_it(tmp_path):
    prices = tmp_path / "prices.csv"
    simulate_market(6, "2014-12-01", "2018-06-30", messy=False).to_frame().to_csv(prices, index=False)
    first = ["--market", "sp500", "--prices", str(prices), "--epochs", "0", "--rebased-seeds", "0", "--threads", "1"]
    for out, words in {"first": first, "second": ["--config", str(tmp_path / "first" / "config.toml")]}.items():
        status, printed = run_command("reproduce", *words, "--jobs", 1, "--out", tmp_path / out)
        assert status == 0
        assert all(text in printed for text in ("6 stocks (the paper kept 478)", "1.0113", "Fewer passes"))
    assert (tmp_path / "first" / "index.html").read_text() == (tmp_path / "second" / "index.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"market": "other"}, "--market sp500"),
        ({"prices": MARKET.until("2018-06-27")}, "to 2018-06-27. Bring prices that cover them"),
        ({"prices": MARKET.take(slice(60, None))}, "The paper's windows run from 2015-01-01"),
        ({"prices": MARKET.take(slice(None), slice(2))}, "needs 3 eligible stocks"),
        ({"index": CLOSES["S1"][:"2018-06-28"]}, "--index has no close on 2018-06-29"),
        ({"clusters": 150}, "more than the 12 stocks"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(InputError, match=message):
        reproduce(**QUICK | options)

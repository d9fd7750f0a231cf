"""What a run says of itself: its verdict and its labels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from clusterpick.app import backtest, sweep
from clusterpick.feeds import load_panel, simulate_market
from clusterpick.models.catalogue import find_model
from clusterpick.reports import compare_runs, read_study, study_run, write_study
from clusterpick.reports.labels import unknown_worth_label
from clusterpick.reports.statistics.verdict import verdict
from clusterpick.signals import SignalSettings, make_signals
from clusterpick.strategies import TradingSettings, run_backtest
from tests.kit.runs import group_signals, study
from tests.kit.trading import GAP, NO_COSTS, market, picks

QUICK = {"model": "none", "train": "1m", "observe": "1m", "jobs": 1}


@pytest.mark.parametrize("options", [{}, {"fill": "close"}, {"frictionless": True}])
def test_a_copy_of_the_index_that_is_often_in_cash_has_no_edge(options):
    closes = 100 * 0.99 ** np.arange(61)
    opens = closes * np.random.default_rng(0).uniform(0.99, 1.02, 61)
    panel = market(dict.fromkeys("AB", closes), open=dict.fromkeys("AB", opens))
    signals = [picks(panel, row, *(("", "AB") if row % 6 else ("AB", ""))) for row in range(0, 60, 2)]
    rules = {} if "frictionless" in options else {"rules": NO_COSTS}
    run = study(panel, signals, thresholds=0.5, books="buy", max_weight=0.4, **rules, **options)
    assert run.summary["excess_return"][0] > 0.2
    np.testing.assert_allclose(run.periods["buy_0.5"], 0, atol=1e-12)
    assert run.summary["p_value"][0] == 1
    assert "while mostly in cash" in run.verdict
    assert "cannot be told from luck" in run.verdict
    assert "Mostly cash" in run.labels


@pytest.mark.parametrize("books", ["buy", "long_short"])
def test_interest_is_not_skill(books):
    panel = market(dict.fromkeys("AB", 100 * 0.99 ** np.arange(31)))
    run = study(panel, [picks(panel, row, sell="AB") for row in range(30)], thresholds=0.5, books=books, risk_free=0.05)
    assert run.summary["total_return"][0] > 0
    assert run.summary["p_value"][0] == 1
    assert "every book stayed in cash" in run.verdict


def test_a_book_of_one_stock_says_so():
    panel = market({"A": [10, 10, 11], "B": [10, 10, 10]})
    run = study(panel, [picks(panel, 0, "A", "B")], thresholds=0.5, books="buy")
    assert "while mostly in one stock" in run.verdict
    assert "buy_0.5" in run.labels["Mostly one stock"]


@pytest.mark.parametrize(("sessions", "periods"), [(1, 23), (4, 23), (5, 24)])
def test_a_stub_is_part_of_the_period_before(sessions, periods):
    panel = simulate_market(12, "2019-01-01", "2019-12-31", messy=False)
    signals = group_signals(panel)[:24]
    end = panel.dates[panel.dates.get_loc(signals[-1].as_of) + sessions]
    run = study(panel, signals, end=end, top=3, books="buy", frictionless=True)
    assert (run.summary["rebalances"][0], run.summary["periods"][0], len(run.periods)) == (24, periods, periods)
    assert run.verdict.startswith("Too few periods") == (periods < 24)
    assert run.periods["buy_top3"].sum() == pytest.approx(run.attribution["excess"].sum())
    assert f"by {abs(run.periods['buy_top3'].mean()):.2%}," in run.causes["sentence"][0]


@pytest.mark.parametrize("frictionless", [False, True])
def test_positions_of_unknown_worth_are_also_counted_at_nothing(frictionless):
    panel = market({"A": [10, 10, 12] + [GAP] * 3, "B": [10] * 6, "C": [10] * 6, "D": [10] * 6})
    finding = {"date": pd.NaT, "symbol": "A", "kind": "stopped", "severity": "doubtful", "detail": ""}
    panel = replace(panel, findings=pd.DataFrame([finding]))
    options = {"frictionless": True} if frictionless else {"rules": NO_COSTS}
    run = study(panel, [picks(panel, 0, "AB", "CD")], thresholds=0.5, books="buy,sell", **options)
    assert list(run.summary["return_at_nothing"]) == pytest.approx([-0.5, 0], abs=1e-3)
    assert run.summary["index_at_nothing"][0] == pytest.approx(-0.25)
    assert "and the index -25.00% and not +5.00%" in run.labels["Positions of unknown worth"]


@pytest.mark.parametrize(
    ("at_nothing", "words"),
    [
        ([0.9, 0.4], "buy_1 would have returned +40.00% and not +50.00%, and the index"),
        ([0.9, 0.5], "long_short_0, which was short, would have returned +90.00% and not +0.00%, and the index"),
        ([0.0, 0.5], "the index would have returned"),
    ],
)
def test_unknown_worth_quotes_a_loss_before_a_gain_and_no_book_that_it_spares(at_nothing, words):
    books = summary(("long_short", 0, 1), ("buy", 0, 1))
    books = books.assign(return_at_nothing=at_nothing, index_return=0.5, index_at_nothing=0.45)
    [label] = unknown_worth_label(["A"], books).values()
    assert label.endswith(f"At nothing, {words} +45.00% and not +50.00%.")


def test_a_wrong_bar_and_the_jump_back_count_once():
    bars = simulate_market(6, "2020-01-01", "2020-04-30", messy=False).wide().copy()
    bars.loc["2020-04-15", bars.columns[0]] *= 100
    run = backtest(prices=load_panel(bars), books="neutral", **QUICK)
    assert (run.audit["kind"] == "jump").sum() == 2
    assert list(run.doubtful["book"]) == ["neutral", "equal_weight"]


def test_every_route_gives_the_same_labels():
    bars = simulate_market(12, "2020-01-01", "2020-06-30", messy=False).to_frame()[["date", "symbol", "close"]]
    codes = {symbol: f"6000{number:02}.SH" for number, symbol in enumerate(bars["symbol"].unique())}
    bars["symbol"] = bars["symbol"].map(codes)
    bars.loc[(bars["symbol"] == "600003.SH") & (bars["date"] > "2020-05-10"), "close"] *= 3
    panel = load_panel(bars, sectors=pd.DataFrame({"symbol": codes.values(), "sector": list("XY") * 6}))
    signal, trading = {"model": "sectors", "train": "1m", "observe": "1m"}, {"market": "other", "top": 4}

    run = backtest(prices=panel, **signal, **trading, jobs=1)
    signals = make_signals(panel, settings=SignalSettings(**signal), jobs=1)
    by_steps = study_run(panel, signals, run_backtest(panel, signals, TradingSettings(**trading)))
    swept = sweep(prices=panel, **signal, **trading, jobs=1, grid={"direction": ["momentum", "reversal"]})
    names = {"Survivorship bias", "No adjusted closes", "Doubtful prices", "Hindsight", "A-shares without their rules"}
    assert set(run.labels) == names
    assert run.labels == by_steps.labels == swept.labels
    assert "600003.SH" in run.labels["Doubtful prices"]
    for shown in (repr(run), run._repr_html_(), repr(swept), swept._repr_html_()):
        assert all(name in shown for name in names)


def test_a_users_model_can_declare_its_hindsight():
    model = replace(find_model("ward"), name="oracle", hindsight=True)
    run = backtest(prices=simulate_market(12, "2020-01-01", "2020-04-30"), **QUICK | {"model": model}, books="buy")
    assert "oracle" in run.labels["Hindsight"]


@pytest.mark.parametrize(("days_early", "labelled"), [(0, False), (1, True), (21, True)])
def test_a_score_that_knows_the_future_is_labelled(days_early, labelled):
    panel = simulate_market(40, "2019-01-01", "2019-12-31", messy=False)
    score = panel.wide().pct_change(max(days_early, 1)).shift(-days_early)
    run = backtest(prices=panel, score=score, books="buy", **QUICK)
    assert ("Score may be misdated" in run.labels) == labelled


def test_runs_side_by_side_show_the_settings_that_differ(tmp_path):
    panel = simulate_market(12, "2020-01-01", "2020-06-30", messy=False)
    panel.wide().to_csv(tmp_path / "price.csv")
    common = {"prices": panel, "books": "buy", "top": 3, **QUICK}
    first, second = backtest(**common), backtest(**common, score=tmp_path / "price.csv", frictionless=True)
    both = compare_runs({"paper": first, "mine": second})
    assert both.settings.set_index("setting").T.to_dict("list") == {
        "frictionless": ["False", "True"],
        "score": ["return", "price.csv"],
    }
    last = both.growth[both.growth["book"] == "buy_top3"].groupby("run", sort=False)["growth"].last()
    assert list(last - 1) == pytest.approx(list(both.summary["total_return"]))
    assert {"Simulated data", "Frictionless (mine)"} <= set(both.labels)
    assert repr(both).startswith("Simulated data. ")
    assert f"mine: {second.verdict}" in repr(both)
    write_study(both, tmp_path / "both")
    assert read_study(tmp_path / "both").settings.equals(both.settings)


def summary(*books):
    """Each book is its kind, its excess return and its p-value. The index returned 50%."""
    table = pd.DataFrame(books, columns=["kind", "excess_return", "p_value"])
    excess, is_hedged = table["excess_return"], table["kind"] == "long_short"
    benchmark = np.where(is_hedged, 0, 0.5)
    return table.assign(
        book=table["kind"] + "_" + table.index.astype(str),
        benchmark=np.where(is_hedged, "cash", "index"),
        hoped_sign=np.where(table["kind"] == "sell", -1, 1),
        total_return=benchmark + excess,
        benchmark_return=benchmark,
        matched_return=benchmark,
        mean_excess=excess / 30,
        periods=30,
        mean_cash=0.0,
        exposure=1.0,
        largest_weight=0.1,
    )


@pytest.mark.parametrize(
    ("books", "words"),
    [
        (
            [("buy", -0.1, 0.9)],
            "lost to the equal-weight index (it returned +40.00% against +50.00% for the index), so",
        ),
        ([("buy", 0.1, 0.3), ("buy", -0.1, 1)], "1 of the 2 buy books beat the equal-weight index (the best, buy_0, "),
        (
            [("buy", 0.1, 0.3), ("sell", 0.1, 1)],
            "cannot be told from luck (smallest p = 0.30, allowing for the 2 books",
        ),
        ([("buy", 0.3, 0.2), ("tilt", 0.1, 0.01)], "the lead of tilt_1 is unlikely to be luck (p = 0.010"),
        ([("buy", -0.1, 0.9), ("sell", -0.2, 0.01)], "with no lead beyond luck, though the lag of sell_1 is unlikely"),
        ([("buy", -0.1, 0.04)], "no sign of an edge"),
        ([("sell", -0.2, 0.0001)], "sell_0 lagged the index, and the lag of sell_0 is unlikely to be luck"),
        ([("buy", 0.1, 0.5), ("long_short", 0.2, 0.5)], "long_short_1, returned +20.00% against +0.00% for cash"),
    ],
)
def test_the_verdict_is_one_plain_sentence(books, words):
    sentence = verdict(summary(*books), traded=True, frictionless=False)
    assert words in sentence
    assert sentence.endswith(".")
    assert ". " not in sentence


def test_good_picks_in_a_book_that_trailed_are_told_apart():
    books = summary(("buy", -0.2, 0.01)).assign(matched_return=0.1, mean_cash=0.8, exposure=0.2)
    sentence = verdict(books, traded=True, frictionless=False)
    assert "buy_0 lost to the equal-weight index" in sentence
    assert "though the lead of buy_0 over the index at its own exposure" in sentence


def test_books_that_beat_a_falling_index_in_cash_are_counted_in_the_verdict():
    books = summary(("buy", 0.2, 0.4), ("buy", 0.1, 1), ("buy", 0.1, 1), ("buy", -0.1, 1))
    books = books.assign(mean_cash=[0, 0.9, 1, 0.9], exposure=[1, 0.1, 0, 0.1])
    sentence = verdict(books, traded=True, frictionless=False)
    assert "3 of the 4 buy books beat the equal-weight index, 2 of them while mostly in cash (the best" in sentence

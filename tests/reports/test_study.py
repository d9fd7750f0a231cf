"""The summary, the verdict on luck, and what the books could not do."""

import math
import statistics
from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest

from clusterpick.feeds import simulate_market
from clusterpick.reports import Run, study_run
from clusterpick.reports.statistics.bootstrap import joint_bootstrap
from clusterpick.reports.studies.measure import measure
from clusterpick.strategies import TradingSettings, run_backtest
from clusterpick.support import InputError
from tests.kit.panels import with_another_future
from tests.kit.runs import group_signals, study
from tests.kit.trading import GAP, NO_COSTS, market, picks


@pytest.fixture(scope="module")
def trending():
    panel = simulate_market(60, "2018-01-01", "2019-06-30", effect=0.003)
    return panel, group_signals(panel)


@pytest.fixture(scope="module")
def planted(trending):
    return study(*trending, thresholds="0.02,0.05", books="buy,sell,long_short,tilt", market="sp500")


def test_the_summary_equals_figures_worked_out_by_hand(planted):
    returns, row = list(planted.returns["buy_0.05"]), planted.summary.set_index("book").loc["buy_0.05"]
    values = [math.prod(1 + day for day in returns[:count]) for count in range(len(returns) + 1)]
    assert row["total_return"] == pytest.approx(values[-1] - 1)
    assert row["annual_return"] == pytest.approx(values[-1] ** (252 / len(returns)) - 1)
    assert row["sharpe"] == pytest.approx(statistics.mean(returns) / statistics.stdev(returns) * 252**0.5)
    assert row["max_drawdown"] == pytest.approx(min(now / max(values[: at + 1]) for at, now in enumerate(values)) - 1)
    assert row["excess_return"] == pytest.approx(values[-1] - (1 + planted.returns["equal_weight"]).prod())
    assert (1 + planted.years["buy_0.05"]).prod() == pytest.approx(values[-1])


def test_a_planted_effect_is_found_in_every_book_and_lost_by_reversal(trending, planted):
    assert (planted.summary["p_value"] < 0.05).all()
    assert "unlikely to be luck" in planted.verdict
    assert (planted.nulls["random_beaten"] > 0.99).all()
    assert planted.horizons["low"][0] > 0
    sells = planted.summary[planted.summary["kind"] == "sell"]
    assert ((sells["mean_excess_low"] < sells["mean_excess"]) & (sells["mean_excess_high"] < 0)).all()

    backwards = study(*trending, thresholds="0.02,0.05", direction="reversal")
    assert (backwards.summary["p_value"] > 0.9).all()
    assert "each of the 2 buy books lost to the equal-weight index" in backwards.verdict


def test_about_one_market_in_twenty_without_an_effect_is_called_significant():
    settings, called = TradingSettings(thresholds="0.01,0.03", frictionless=True), 0
    for seed in range(100):
        panel = simulate_market(30, "2020-01-01", "2020-06-30", seed=seed, messy=False)
        signals = group_signals(panel, every=4)
        measured = measure(panel, signals, run_backtest(panel, signals, settings, jobs=1), settings)
        edges = measured.accounts.hoped_signs * measured.excess.to_numpy()
        called += joint_bootstrap(edges, seed=seed, draws=499).p_value.min() <= 0.05
    assert 1 <= called <= 10


def test_costs_and_idle_cash_do_not_make_a_sell_book_lag():
    rising = list(10 * 1.01 ** np.arange(31))
    panel = market({"A": rising, "B": rising})
    signals = [picks(panel, row, *(("AB", "") if row % 2 else ("A", "B"))) for row in range(30)]
    run = study(panel, signals, thresholds=0.5, books="sell", rules={"commission": 0.01})
    assert run.summary["excess_return"][0] < -0.3
    assert run.summary["mean_excess"][0] == pytest.approx(0, abs=1e-15)
    assert run.summary["p_value"][0] == 1


def test_long_short_is_tested_against_zero():
    panel = market({"A": [10, 12], "B": [10, 11]})
    run = study(panel, [picks(panel, 0, "A", "B")], thresholds=0.5, books="long_short,buy", frictionless=True)
    assert list(run.summary["mean_excess"]) == pytest.approx([0.10, 0.05])
    assert list(run.summary["excess_return"]) == pytest.approx([0.10, 0.05])


def test_at_the_break_even_cost_the_edge_is_gone(trending):
    options = {"thresholds": 0.05, "books": "buy"}
    free = study(*trending, rules=NO_COSTS, **options).summary.iloc[0]
    costly = study(*trending, rules=NO_COSTS | {"commission": free["break_even_cost"]}, **options).summary.iloc[0]
    assert abs(costly["mean_excess"]) < 0.06 * free["mean_excess"]
    assert costly["break_even_cost"] == pytest.approx(free["break_even_cost"], rel=0.06)


@pytest.mark.parametrize(("rebalances", "judged"), [(23, False), (24, True)])
def test_a_p_value_needs_24_rebalances_and_an_annual_return_a_year(trending, rebalances, judged):
    panel, signals = trending
    run = study(panel, signals[:rebalances], end=signals[rebalances].as_of, thresholds=0.02)
    assert (run.summary["p_value"].notna() == judged).all()
    assert run.verdict.startswith("Too few periods") != judged
    assert run.summary[["annual_return", "volatility", "sharpe"]].isna().all(axis=None)


@pytest.mark.parametrize(("name", "year"), [("sp500", 252), ("csi300", 243), ("other", 261)])
def test_each_market_has_its_own_year(trending, name, year):
    panel, signals = trending
    run = study(panel, signals[:1], thresholds=0.02, books="buy", market=name, frictionless=True)
    assert run.sessions_per_year == pytest.approx(year, abs=name == "other")
    assert run.summary["volatility"][0] == pytest.approx(run.returns["buy_0.02"].std() * year**0.5, rel=0.002)


def test_no_table_uses_prices_after_the_end(trending):
    (panel, signals), end = trending, pd.Timestamp("2018-05-15")
    known = [signal for signal in signals if signal.as_of < end]
    run, other = (study(each, known, end=end, thresholds=0.02) for each in (panel, with_another_future(panel, end)))
    for table in fields(Run):
        if table.type is pd.DataFrame:
            pd.testing.assert_frame_equal(getattr(run, table.name), getattr(other, table.name), obj=table.name)


def test_a_result_from_other_settings_is_refused(trending):
    panel, signals = trending
    result = run_backtest(panel, signals[-1:], TradingSettings(thresholds=0.02))
    with pytest.raises(InputError, match="not from these signals and settings"):
        study_run(panel, signals[-1:], result, TradingSettings(thresholds=0.04))


def test_cash_is_put_down_to_its_causes():
    panel = market({"A": [49] * 5, "B": [10, GAP, GAP, 10, 10]})
    run = study(panel, [picks(panel, 0, "AB"), picks(panel, 3)], thresholds=0.5, books="buy", cash=1000, rules=NO_COSTS)
    first, second = run.cash.drop(columns=["as_of", "book"]).to_dict("records")
    assert {cause: share for cause, share in first.items() if share} == {"no trading": 0.5, "lots and rounding": 0.01}
    assert {cause: share for cause, share in second.items() if share} == {"empty pool": 1}
    halted = run.unfilled.set_index("reason").loc["no trading"]
    assert (halted["tries"], halted["share"]) == (2, pytest.approx(500 / (990 + 990)))


def test_positions_whose_prices_stop_are_listed():
    closes = {"GONE": [10, 10] + [GAP] * 8, "HALTED": [10] * 8 + [GAP] * 2}
    panel = market(closes, member={"GONE": [True] * 2 + [False] * 8})
    run = study(panel, [picks(panel, 0, closes)], thresholds=0.5, books="buy", cash=1000, rules=NO_COSTS)
    assert run.stopped[["symbol", "fate", "shares", "value", "weight"]].to_numpy().tolist() == [
        ["GONE", "closed out", 50, 500, 0.5],
        ["HALTED", "still held", 50, 500, 0.5],
    ]


# Frictionless, A is trimmed to half of the account before it gains; otherwise after, at the next open.
@pytest.mark.parametrize(("frictionless", "later"), [(False, 100 * 2 / 1300), (True, 0.25 / 2)])
def test_a_doubtful_jump_is_listed_with_its_profit(frictionless, later):
    # A jumps by 60% on session 2, counts and splits on session 3, and gains 25% while that is in its score.
    closes = {"A": [10, 10, 16, 8, 8, 10, 10, 20], "B": [10] * 8, "C": [10] * 8}
    panel = market(closes, adj_close={"A": [5, 5, 8, 8, 8, 10, 10, 20]})
    finding = {"date": panel.dates[2], "symbol": "A", "kind": "jump", "severity": "doubtful", "detail": "+60%"}
    panel = replace(panel, findings=pd.DataFrame([finding, finding | {"symbol": "B", "severity": "note"}]))
    signals = [picks(panel, row, "AB", "C") for row in (0, 4, 6)]
    options = {"thresholds": 0.5, "cash": 1000, "rules": NO_COSTS, "frictionless": frictionless}
    signals = [replace(signal, observed_from=signal.as_of - pd.offsets.BDay(2)) for signal in signals]
    run = study(panel, signals, **options)
    effects = run.doubtful.set_index("book")
    assert list(effects.index) == ["buy_0.5", "equal_weight"]
    assert list(effects.loc["buy_0.5", ["profit", "effect", "later_effect"]]) == pytest.approx([300, 0.3, later])
    assert effects.loc["equal_weight", "effect"] == pytest.approx(0.2)

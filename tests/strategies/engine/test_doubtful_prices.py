"""Wrong prices, real crashes and stocks that stop, for books and the index alike."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from clusterpick.feeds import load_panel
from clusterpick.strategies import BasketBroker, PoolStrategy, holding_returns
from tests.kit.trading import GAP, NO_COSTS, frames, market, picks, run_cerebro, trade, tries


def ends(result):
    """What 1,000 became in the book and in the index."""
    return (1000 * (1 + result.returns).prod()).tolist()


def test_a_wrong_close_values_sizes_and_calls_nothing():
    panel = market({"A": [10] * 5, "B": [10, 10, 100, 10, 10]})
    result = trade(panel, picks(panel, 0, "A", "B"), picks(panel, 2, "A", "B"), book="long_short")
    assert result.daily["value"].tolist() == [1000] * 4
    assert len(result.orders) == 2


def test_a_wrong_bar_fills_nothing_and_a_wrong_open_gives_way_to_the_close():
    panel = market({"A": [10, 0.1, 10, 11], "B": [10, 10, 10, 11]}, open={"B": [10, 100, 10, 11]})
    result = trade(panel, picks(panel, 0, "AB"))
    assert tries(result) == [
        (1, "A", "buy", 50, 0, "unconfirmed price"),
        (1, "B", "buy", 50, 50, "filled"),
        (2, "A", "buy", 50, 50, "filled"),
    ]
    assert ends(result) == pytest.approx([1100, 1100])


def test_a_good_open_fills_whatever_the_day_then_brings():
    panel = market({"A": [10, 4, 4]}, open={"A": [10, 10, 4]})
    assert ends(trade(panel, picks(panel, 0, "A"))) == pytest.approx([400, 400])


@pytest.mark.parametrize("frictionless", [False, True])
@pytest.mark.parametrize("crash_on", [2, 3, 4])
def test_a_real_crash_counts_in_full_though_the_stock_is_dropped_around_it(crash_on, frictionless):
    panel = market({"A": np.where(np.arange(7) < crash_on, 10, 4), "B": [10] * 7})
    result = trade(panel, picks(panel, 0, "A"), picks(panel, 3, "B"), frictionless=frictionless)
    sold_before = frictionless and crash_on == 4
    assert ends(result) == pytest.approx([1000 if sold_before else 400] * 2)


@pytest.mark.parametrize(("symbol", "day"), [("PCG", "2019-01-14"), ("OXY", "2020-03-09"), ("AMD", "2016-04-22")])
def test_real_jumps_count_in_full(shared, symbol, day):
    panel = load_panel(pd.read_parquet(shared / "data/sp500.parquet", filters=[("symbol", "==", symbol)]))
    row = panel.dates.get_loc(day)
    panel = panel.take(slice(row - 3, row + 3))
    total = panel.adj_close[-1, 0] / panel.adj_close[1, 0] * panel.close[1, 0] / panel.open[1, 0]
    book, index = ends(trade(panel, picks(panel, 0, [symbol]), cash=1e6))
    assert abs(total - 1) > 0.35
    assert index == pytest.approx(1000 * total)
    assert book == pytest.approx(1000 * total, abs=25)  # OXY paid a dividend that day, which a book keeps as cash


def suspended(reopening):
    return market({"A": [10, 10, *[GAP] * 6, *reopening], "B": [10] * (8 + len(reopening))})


def test_a_close_out_frees_the_cash_and_is_put_right_on_reopening():
    panel = suspended([3, 3, 9])
    result = trade(panel, picks(panel, 0, "A"), picks(panel, 2, "B"), delist_after=3)
    assert result.actions[["kind", "shares", "cash"]].to_numpy().tolist() == [
        ["delisted", -100, 1000],
        ["reopened", 0, pytest.approx(-700)],
    ]
    assert (5, "B", "buy", 100, 100, "filled") in tries(result)
    assert ends(result) == pytest.approx([300, 300])
    assert holding_returns(panel, [picks(panel, 0, "A"), picks(panel, 2, "B")])[0].earned == pytest.approx([-0.7])


def test_a_short_that_was_closed_out_gains_from_the_fall():
    panel = suspended([8, 8])
    assert ends(trade(panel, picks(panel, 0, "B", "A"), book="long_short", delist_after=3))[0] == pytest.approx(1200)


def test_frictionless_leaves_a_suspended_stock_at_its_last_price():
    panel = suspended([3, 3])
    assert ends(trade(panel, picks(panel, 0, "A"), picks(panel, 2, "B"), frictionless=True)) == [1000, 1000]


def test_the_index_cannot_leave_an_a_share_at_its_lower_limit_either():
    panel = market({"600000.SH": [10, 10, GAP, GAP, 9, 8.1, 7.29, 7.3], "600001.SH": [10] * 8})
    result = trade(panel, picks(panel, 0, ["600000.SH"]), picks(panel, 2), market="csi300")
    assert ends(result) == pytest.approx([730, 730])


@pytest.mark.parametrize("frictionless", [False, True])
@pytest.mark.parametrize(("last", "after", "left"), [(10, -0.3, 700), (10, -1, 0), (2, -0.5, 100)])
def test_a_delisting_return_is_the_last_word(last, after, left, frictionless):
    panel = market({"A": [10, 10, last, GAP, GAP, GAP], "B": [10] * 6})
    returns = np.full((6, 2), np.nan)
    returns[2, 0] = after
    panel = replace(panel, delisting_return=returns)
    result = trade(panel, picks(panel, 0, "A"), picks(panel, 3, "B"), frictionless=frictionless)
    assert ends(result) == pytest.approx([left, left])
    assert result.actions[["date", "kind"]].to_numpy().tolist() == [[panel.dates[3], "delisted"]]


@pytest.mark.parametrize("basket_broker", [False, True])
def test_a_users_cerebro_is_spared_a_wrong_bar_and_a_copied_one(basket_broker):
    closes = {"A": [10, 10.1, 101, 10, 10.1, 10], "B": [10, 10.1, 10, 10, 0.1, 10]}
    panel = market(closes, volume={"A": GAP, "B": GAP})
    broker = BasketBroker(rules=NO_COSTS) if basket_broker else None
    signals = [picks(panel, 0, "A"), picks(panel, 2, "AB")]
    diary = run_cerebro(frames(panel), PoolStrategy, broker=broker, signals=signals).analyzers.diary
    assert list(diary.values.values()) == pytest.approx([1000] * 6, abs=12)
    assert [(day, size > 40) for day, symbol, size in diary.fills() if symbol == "B"] == [(8, True)]


@pytest.mark.parametrize("basket_broker", [False, True])
def test_a_users_cerebro_bears_the_fall_after_a_long_suspension(basket_broker):
    panel = market({"A": [10, 10, *[GAP] * 30, 3, 3, 3], "B": [10] * 35})
    broker = BasketBroker(rules=NO_COSTS) if basket_broker else None
    signals = [picks(panel, 0, "A"), picks(panel, 2)]
    diary = run_cerebro(frames(panel), PoolStrategy, broker=broker, signals=signals).analyzers.diary
    assert list(diary.values.values())[-4:] == pytest.approx([1000, 1000, 300, 300], abs=8)
    assert len(diary.fills()) == 2

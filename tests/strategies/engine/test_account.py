"""Corporate actions, silent stocks and shorts, on cases worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest

from clusterpick.feeds import simulate_market
from tests.kit.trading import GAP, market, picks, trade, tries


def actions(result):
    rows = result.actions[["symbol", "kind", "shares", "cash"]].itertuples(index=False)
    return [(symbol, kind, shares, round(cash, 6)) for symbol, kind, shares, cash in rows]


def test_a_change_in_the_factor_scales_the_position_and_pays_out_the_fraction():
    panel = market({"A": [30, 30, 20, 22]}, adj_close={"A": [20, 20, 20, 22]})
    result = trade(panel, picks(panel, 0, "A"), cash=990)
    assert actions(result) == [("A", "split", 16, 10)]  # 33 shares became 49.5
    assert result.daily["value"].tolist() == pytest.approx([990, 990, 49 * 22 + 10])


@pytest.mark.parametrize(("after", "shares"), [(20, 90), (180, 10)])
def test_single_precision_costs_a_split_no_share(after, shares):
    panel = market({"A": [60, 60, after]}, adj_close={"A": np.float32(17.3) * np.float32([1, 1, 1 - 1e-7])})
    result = trade(panel, picks(panel, 0, "A"), cash=1800)
    assert actions(result) == [("A", "split", shares - 30, 0)]


@pytest.mark.parametrize("decimals", [2, 3, 4])
def test_rounded_prices_are_not_taken_for_corporate_actions(decimals):
    clean = simulate_market(6, "2020-01-01", "2020-06-30", messy=False)
    factor = np.where(np.arange(len(clean.dates)) < 60, 0.3123, 0.3123 * 1.03)[:, None]
    panel = replace(
        clean,
        close=(clean.close / 4).round(decimals),
        open=clean.open / 4,
        adj_close=(clean.close / 4 * factor).round(decimals),
    )
    result = trade(panel, picks(panel, 0, list(panel.symbols)), cash=1e6)
    assert result.actions["date"].tolist() == [panel.dates[60]] * 6


def test_orders_sized_before_a_split_are_counted_in_the_new_shares():
    panel = market({"A": [40, 10, 10, 5], "B": [10] * 4}, adj_close={"A": 5})
    result = trade(panel, picks(panel, 0, "A"), picks(panel, 2, "B"))
    assert [row[1:5] for row in tries(result)] == [
        ("A", "buy", 100, 100),
        ("A", "sell", 200, 200),
        ("B", "buy", 100, 100),
    ]
    assert (result.returns == 0).all(axis=None)


def test_tables_give_real_shares_and_cash_also_while_the_stock_is_suspended():
    tables = {"split": {"A": [1, 1, 2, 1]}, "dividend": {"A": [0.7, 0.7, 0.5, 0]}, "adj_close": {"A": [9, 9, GAP, 9]}}
    panel = market({"A": [10, 10, GAP, 4.5]}, **tables)
    result = trade(panel, picks(panel, 0, "A"))
    assert actions(result) == [("A", "split", 100, 0), ("A", "dividend", 0, 100)]  # none for buying on an ex-date
    assert result.daily["value"].tolist() == [1000, 1000, 1000]


def test_a_short_owes_the_split_shares_and_the_dividend():
    panel = market({"A": [10] * 3, "B": [30, 30, 19]}, split={"B": [1, 1, 1.5]}, dividend={"B": [0, 0, 1]})
    result = trade(panel, picks(panel, 0, "A", "B"), book="long_short", cash=990)
    assert actions(result) == [("B", "split", -16, -9.5), ("B", "dividend", 0, -49.5)]
    assert result.daily["value"].tolist() == pytest.approx([990, 990])


def test_borrowing_is_charged_for_calendar_days():
    panel = market({"A": [10] * 3, "B": [10] * 3}, start="2021-03-04")
    result = trade(panel, picks(panel, 0, "A", "B"), book="long_short", borrow_rate=0.36)
    assert actions(result) == [("", "borrow", 0, -1), ("", "borrow", 0, -3)]
    assert result.daily["costs"].tolist() == pytest.approx([1, 3])


def test_a_margin_call_closes_the_book_until_the_next_rebalance():
    panel = market({"A": [10] * 7, "B": [10, 10, 13, 16, 17, 14, 14]})
    result = trade(panel, picks(panel, 0, "A", "B"), picks(panel, 5, "A", "B"), book="long_short")
    assert tries(result)[2:] == [
        (4, "A", "sell", 100, 100, "margin call"),  # 400 is under 30% of 1,600
        (4, "B", "buy", 100, 100, "margin call"),
        (6, "B", "sell", 21, 21, "filled"),
        (6, "A", "buy", 30, 30, "filled"),
    ]


@pytest.mark.parametrize("frictionless", [False, True])
def test_a_bust_book_loses_everything_and_stays_at_zero(frictionless):
    panel = market({"A": [10] * 6, "B": [10, 10, 34, 35, 30, 30]})
    signals = picks(panel, 0, "A", "B"), picks(panel, 4, "A", "B")
    result = trade(panel, *signals, book="long_short", frictionless=frictionless)
    assert result.returns["long_short_0.5"].tolist() == [0, 0, -1, 0, 0]
    assert actions(result) == [("A", "bust", -100, 1000), ("B", "bust", 100, -3500), ("", "write-off", 0, 1500)]
    assert len(result.orders) == 2
    assert np.isfinite(result.holdings["weight"]).all()


def test_a_book_that_goes_bust_in_closing_its_shorts_is_written_off_too():
    panel = market({"A": [10] * 5, "B": [10, 10, 14, 19, 26]})
    result = trade(panel, picks(panel, 0, "A", "B"), book="long_short")
    assert result.daily["value"].tolist() == [1000, 600, 100, 0]
    assert actions(result) == [("", "write-off", 0, 600)]


@pytest.mark.parametrize(
    ("name", "leaves", "closed"),
    [("sp500", 4, 8), ("sp500", 30, 30), ("sp500", 999, None), ("sp500", None, 18), ("csi300", 4, 253)],
)
def test_a_silent_stock_is_closed_out_only_once_it_is_out_of_the_index(name, leaves, closed):
    membership = {} if leaves is None else {"member": {"A": np.arange(260) < leaves}}
    panel = market({"A": [10, 10, 10, 12] + [GAP] * 256, "B": [10] * 260}, **membership)
    result = trade(panel, picks(panel, 0, "A"), market=name)
    assert (result.daily["value"][2:] == 1200).all()
    if closed is None:
        assert result.positions[["symbol", "price", "idle"]].to_numpy().tolist() == [["A", 12, 256]]
    else:
        assert actions(result) == [("A", "delisted", -100, 1200)]
        assert result.actions["date"].tolist() == [panel.dates[closed]]
        assert result.positions.empty


def test_a_close_out_pays_for_the_purchases_that_waited():
    panel = market({"A": [10, 10] + [GAP] * 7, "B": [10] * 9}, member={"A": False})
    result = trade(panel, picks(panel, 0, "A"), picks(panel, 1, "B"))
    assert tries(result)[-2:] == [(6, "A", "sell", 100, 0, "no trading"), (7, "B", "buy", 100, 100, "filled")]

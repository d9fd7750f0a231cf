"""Positions at Alpaca that change without an order: splits, takeovers, new tickers and trades by hand."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from clusterpick.app import (
    paper_rename,
    paper_status,
)
from clusterpick.support import ClusterpickError
from tests.kit.alpaca import FakeAlpaca
from tests.kit.alpaca_account import (
    FIRST,
    FIRST_BUYS,
    MONDAY,
    ONE,
    PANEL,
    SECOND,
    TUESDAY,
    assert_follows,
    at_alpaca,
    evening,
    held,
    run,
)
from tests.kit.paper import bars_of, panel_of
from tests.kit.vendors import with_event


@cache
def undisturbed(day):
    """The status of the same account on prices without any event."""
    with FakeAlpaca(PANEL) as alpaca, TemporaryDirectory() as folder:
        alpaca.close(FIRST)
        account = at_alpaca(Path(folder), alpaca)
        run(account, alpaca, FIRST)
        alpaca.session(MONDAY)
        evening(account, alpaca, day)
        return paper_status(account)


@pytest.mark.parametrize("tables", [True, False])
@pytest.mark.parametrize("event", [{"dividend": 1.5}, {"split": 1.057}, {"split": 10}, {"split": 0.25}])
def test_what_alpaca_leaves_out_is_neither_booked_nor_a_loss(account, alpaca, event, tables):
    alpaca.panel = panel_of(with_event(bars_of(), ONE, TUESDAY, **event), tables=tables)
    run(account, alpaca, FIRST)
    alpaca.session(MONDAY)
    evening(account, alpaca, TUESDAY)
    status, plain = assert_follows(account, alpaca), undisturbed(TUESDAY)
    lead = status.total_return - status.equal_weight_return
    assert lead == pytest.approx(plain.total_return - plain.equal_weight_return, abs=3e-4)
    assert status.not_paid == pytest.approx(plain.value - status.value, abs=30)
    for day in (SECOND, "2024-04-01"):
        evening(account, alpaca, day)
    assert_follows(account, alpaca)
    assert ONE not in held(account)


@pytest.mark.parametrize("late", [False, True])
def test_a_split_that_alpaca_applies_is_followed_for_the_users_shares_too(account, alpaca, late):
    alpaca.positions[ONE] = 7
    run(account, alpaca, FIRST)
    evening(account, alpaca, MONDAY)
    shares = held(account)[ONE]
    alpaca.panel = panel_of(with_event(bars_of(), ONE, TUESDAY, split=10))
    if late:
        evening(account, alpaca, TUESDAY)
        assert held(account)[ONE] == shares
    alpaca.positions[ONE] *= 10
    evening(account, alpaca, "2024-03-27")
    assert held(account)[ONE] == 10 * shares
    assert paper_status(account).value == pytest.approx(undisturbed("2024-03-27").value, abs=30)
    evening(account, alpaca, SECOND)
    alpaca.session("2024-04-01")
    assert alpaca.positions[ONE] == 70


@pytest.mark.parametrize("paid", [True, False])
def test_a_stock_that_was_taken_over_frees_its_share_of_the_account(account, alpaca, paid):
    bars = bars_of()
    run(account, alpaca, FIRST)
    evening(account, alpaca, MONDAY)
    worth = held(account)[ONE] * PANEL.wide("close").loc[MONDAY, ONE]
    alpaca.panel = panel_of(bars[(bars["symbol"] != ONE) | (bars["date"] <= MONDAY)])
    alpaca.assets[ONE] = {"status": "inactive", "tradable": False}
    if paid:
        alpaca.cash, alpaca.positions[ONE] = alpaca.cash + worth, 0
    for day in (TUESDAY, SECOND, "2024-04-01", "2024-04-05", "2024-04-08"):
        evening(account, alpaca, day)
    status = paper_status(account)
    assert ONE not in held(account)
    assert status.cash == pytest.approx(alpaca.cash, abs=0.005)
    assert status.not_paid == pytest.approx(0 if paid else worth, abs=0.005)
    assert status.cash < 0.03 * status.value
    assert abs(status.total_return) < 0.05
    assert [order["side"] for order in alpaca.orders if order["symbol"] == ONE] == ["buy"]


@pytest.mark.parametrize(("by_hand", "proceeds"), [(-20, 5000), (-20, 0), (20, 0)])
def test_accepting_alpacas_positions_books_no_cash_that_it_lacks(account, alpaca, by_hand, proceeds):
    run(account, alpaca, FIRST)
    evening(account, alpaca, MONDAY)
    alpaca.positions[ONE] += by_hand
    alpaca.cash += proceeds
    with pytest.raises(ClusterpickError, match="--accept-positions"):
        evening(account, alpaca, TUESDAY)
    before = paper_status(account)
    run(account, alpaca, TUESDAY, accept_positions=True)
    after, worth = paper_status(account), 20 * PANEL.wide("close").loc[TUESDAY, ONE]
    assert after.cash == pytest.approx(before.cash + (worth if proceeds else 0))
    assert after.total_return == pytest.approx(before.total_return)
    evening(account, alpaca, SECOND)
    alpaca.session("2024-04-01")
    assert alpaca.positions[ONE] == max(by_hand, 0)


def test_a_new_ticker_at_alpaca_is_not_taken_for_a_takeover(account, alpaca):
    run(account, alpaca, FIRST)
    evening(account, alpaca, MONDAY)
    bars = bars_of()
    bars.loc[(bars["symbol"] == ONE) & (bars["date"] > MONDAY), "symbol"] = "NEW"
    alpaca.panel, alpaca.positions["NEW"] = panel_of(bars), alpaca.positions.pop(ONE)
    with pytest.raises(ClusterpickError, match="paper rename"):
        evening(account, alpaca, TUESDAY)
    paper_rename(account, ONE, "NEW", prices=alpaca.panel)
    evening(account, alpaca, "2024-03-27")
    status = assert_follows(account, alpaca)
    assert status.not_paid == 0
    assert status.positions.set_index("symbol").loc["NEW", "price"] == PANEL.wide("close").loc["2024-03-27", ONE]


def test_the_users_own_holdings_and_orders_are_left_alone(tmp_path, alpaca, caplog):
    opposed = min(FIRST_BUYS - {ONE})
    alpaca.positions |= {"MINE": 3.5, ONE: 40, opposed: -5}
    account = at_alpaca(tmp_path, alpaca, cash=50_000)
    run(account, alpaca, FIRST)
    assert f"other side yourself: {opposed}" in caplog.text
    alpaca.session(MONDAY)
    alpaca.positions["MINE"] += 10
    alpaca.close(SECOND)
    own = alpaca.add_order("MINE", 2)
    run(account, alpaca, SECOND)
    assert own["status"] == "accepted"
    evening(account, alpaca, "2024-04-01")
    assert [alpaca.positions[symbol] for symbol in ("MINE", ONE, opposed)] == [15.5, 40, -5]

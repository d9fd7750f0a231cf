"""Sending orders to Alpaca, each exactly once, and booking their fills."""

import pytest
from alpaca.trading.enums import OrderStatus

from clusterpick.app import (
    paper_close,
    paper_deposit,
    paper_status,
    paper_withdraw,
)
from clusterpick.strategies.paper.brokers.alpaca import client as alpaca_client
from clusterpick.strategies.paper.brokers.alpaca.client import AlpacaClient
from clusterpick.strategies.paper.brokers.alpaca.statuses import ENDED, OPEN
from clusterpick.support import ClusterpickError, InputError
from tests.kit.alpaca import signed
from tests.kit.alpaca_account import (
    FIRST,
    FIRST_BUYS,
    FIRST_SELLS,
    MONDAY,
    ONE,
    PANEL,
    SECOND,
    SECOND_BUYS,
    SECOND_SELLS,
    TUESDAY,
    assert_follows,
    at_alpaca,
    at_broker,
    evening,
    held,
    pools,
    run,
)
from tests.kit.paper import SYMBOLS, dump, history


class Killed(BaseException):
    pass


def test_the_account_follows_alpacas_fills_to_the_cent(account, alpaca):
    assert set(run(account, alpaca, FIRST).orders["status"]) == {"accepted"}
    for day in PANEL.dates[(PANEL.dates > FIRST) & (PANEL.dates <= "2024-04-02")]:
        evening(account, alpaca, day)
        assert held(account) == at_broker(alpaca)
        assert paper_status(account).cash == pytest.approx(alpaca.cash, abs=0.005)
    status, result = paper_status(account), history(account, PANEL)[1]
    assert set(held(account)) == SECOND_BUYS
    assert 0 < status.cash < 0.02 * status.value
    assert status.orders.empty
    assert list(result.orders["filled"]) == [abs(signed(order)) for order in alpaca.orders]
    assert list(result.orders["price"]) == [float(order["filled_avg_price"]) for order in alpaca.orders]
    assert set(result.orders["date"].astype(str)) == {MONDAY, "2024-04-01"}


def test_a_share_class_is_sent_with_its_dot(tmp_path, alpaca):
    run(at_alpaca(tmp_path, alpaca, books="tilt", thresholds=1), alpaca, FIRST)
    assert [order["symbol"] for order in alpaca.orders] == SYMBOLS["sp500"]


def test_running_again_and_at_the_weekend_sends_nothing_twice(account, alpaca):
    for day in (FIRST, FIRST, "2024-03-23"):
        run(account, alpaca, day)
    assert alpaca.requests.count(("POST", "/orders")) == len(FIRST_BUYS)


@pytest.mark.parametrize("faults", [["504 after"], ["drop after"], ["hang after"], [None, 500], [429] * 5])
def test_a_lost_reply_or_a_rate_limit_gives_each_order_once(account, alpaca, monkeypatch, pauses, faults):
    if "hang after" in faults:
        monkeypatch.setattr(alpaca_client, "TIMEOUT_SECONDS", 1.0)
    alpaca.faults = list(faults)
    assert set(run(account, alpaca, FIRST).orders["status"]) == {"accepted"}
    assert sorted(order["symbol"] for order in alpaca.orders) == sorted(FIRST_BUYS)
    assert sum(pauses) > (60 if 429 in faults else 0)


def test_an_outage_stops_the_run_and_the_next_one_sends_the_rest(account, alpaca):
    alpaca.faults = [None, *["504 after"] * 4]
    with pytest.raises(ClusterpickError, match=r"no usable answer \(504\)"):
        run(account, alpaca, FIRST)
    assert len(alpaca.orders) == 2
    run(account, alpaca, FIRST)
    assert sorted(order["symbol"] for order in alpaca.orders) == sorted(FIRST_BUYS)


@pytest.mark.parametrize("sent", [False, True])
@pytest.mark.parametrize("same_evening", [False, True])
def test_a_kill_around_sending_loses_and_doubles_nothing(tmp_path, account, alpaca, monkeypatch, sent, same_evening):
    submit = AlpacaClient.submit

    def die(client, client_id, *order):
        assert any(client_id in row for row in dump(account))  # recorded first
        if sent:
            submit(client, client_id, *order)
        raise Killed

    with monkeypatch.context() as patch:
        patch.setattr(AlpacaClient, "submit", die)
        with pytest.raises(Killed):
            run(account, alpaca, FIRST)
    wanted = paper_status(account).orders.set_index("symbol")["shares"].to_dict()
    if same_evening:
        run(account, alpaca, FIRST)
    evening(account, alpaca, MONDAY)
    evening(account, alpaca, TUESDAY)
    assert held(account) == at_broker(alpaca) == wanted
    assert len(alpaca.orders) == len(wanted)


def test_client_ids_repeat_for_one_account_and_differ_between_two(tmp_path, account, alpaca):
    backup = (account / "account.sqlite").read_bytes()
    run(account, alpaca, FIRST)
    (account / "account.sqlite").write_bytes(backup)
    run(account, alpaca, FIRST)
    assert len(alpaca.orders) == len(FIRST_BUYS)
    run(at_alpaca(tmp_path / "second", alpaca, cash=20_000), alpaca, FIRST)
    assert len(alpaca.orders) == 2 * len(FIRST_BUYS)


def test_the_rest_of_a_partial_fill_is_sent_for_the_next_session(account, alpaca):
    wanted = run(account, alpaca, FIRST).orders.set_index("symbol")["shares"]
    alpaca.fill_share[ONE] = 0.4
    evening(account, alpaca, MONDAY)
    part = int(0.4 * wanted[ONE])
    assert held(account)[ONE] == part
    assert [(order["symbol"], signed(order)) for order in alpaca.live()] == [(ONE, wanted[ONE] - part)]
    alpaca.fill_share.clear()
    evening(account, alpaca, TUESDAY)
    assert held(account) == wanted.to_dict()
    tries = history(account, PANEL)[1].orders.query("symbol == @ONE")
    assert tries[["filled", "reason"]].values.tolist() == [[part, "expired"], [wanted[ONE] - part, "filled"]]


def test_an_order_still_open_after_its_session_is_cancelled_before_another_is_sent(account, alpaca):
    run(account, alpaca, FIRST)
    alpaca.fill_share[ONE] = 0.5
    alpaca.open(MONDAY)
    alpaca.close(MONDAY, expire=False)
    run(account, alpaca, MONDAY)
    assert [order["status"] for order in alpaca.orders if order["symbol"] == ONE] == ["canceled", "accepted"]
    assert held(account) == at_broker(alpaca)


def test_a_rejection_is_reported_and_tried_again_after_the_next_close(account, alpaca, caplog):
    alpaca.rejected = {ONE}
    assert run(account, alpaca, FIRST).orders.set_index("symbol").loc[ONE, "status"] == "rejected"
    assert f"rejected the order for {ONE}" in caplog.text
    alpaca.rejected.clear()
    run(account, alpaca, FIRST)
    assert len(alpaca.orders) == len(FIRST_BUYS) - 1
    evening(account, alpaca, MONDAY)
    evening(account, alpaca, TUESDAY)
    assert set(held(account)) == FIRST_BUYS


def test_the_proceeds_of_a_rejected_sale_are_not_spent(account, alpaca):
    run(account, alpaca, FIRST)
    alpaca.session(MONDAY)
    alpaca.rejected = {ONE}
    evening(account, alpaca, SECOND)
    evening(account, alpaca, "2024-04-01")
    status = paper_status(account)
    assert ONE in held(account)
    assert status.cash > -0.02 * status.value  # the gap to the open, where the sale was a fifth of the account or more


def test_orders_are_found_on_later_pages(account, alpaca):
    run(account, alpaca, FIRST)
    for _ in range(1100):
        alpaca.add_order("MINE", 1, status="canceled")
    alpaca.requests.clear()
    evening(account, alpaca, MONDAY)
    assert held(account) == at_broker(alpaca) != {}
    assert alpaca.requests.count(("GET", "/orders")) == 3
    assert ("GET", "/orders:by_client_order_id") not in alpaca.requests


@pytest.mark.parametrize("in_the_morning", [False, True])
def test_in_a_cash_account_purchases_wait_for_the_sales(account, alpaca, in_the_morning):
    run(account, alpaca, FIRST)
    alpaca.session(MONDAY)
    alpaca.leverage = 1
    evening(account, alpaca, SECOND)
    assert sum(signed(order) * 90 for order in alpaca.live() if order["side"] == "buy") < 5000
    alpaca.open("2024-04-01")
    if in_the_morning:
        run(account, alpaca, SECOND)
    alpaca.close("2024-04-01")
    run(account, alpaca, "2024-04-01")
    if not in_the_morning:
        evening(account, alpaca, "2024-04-02")
    status = paper_status(account)
    assert held(account) == at_broker(alpaca)
    assert set(held(account)) == SECOND_BUYS
    assert 0 < status.cash < 0.05 * status.value
    assert "rejected" not in set(history(account, PANEL)[1].orders["reason"])


@pytest.mark.parametrize("market_is_open", [False, True])
def test_long_to_short_takes_two_orders_and_the_second_follows_the_fill(tmp_path, alpaca, market_is_open):
    alpaca.leverage = 4
    account = at_alpaca(tmp_path, alpaca, books="long_short")
    run(account, alpaca, FIRST)
    alpaca.session(MONDAY)
    long, earlier = alpaca.positions[ONE], len(alpaca.orders)

    def sent():
        return [signed(order) for order in alpaca.orders[earlier:] if order["symbol"] == ONE]

    if market_is_open:
        alpaca.open("2024-04-01")
        run(account, alpaca, SECOND)
    else:
        evening(account, alpaca, SECOND)
        assert sent() == [-long]
        evening(account, alpaca, "2024-04-01")
    evening(account, alpaca, "2024-04-02")
    assert sent() == [-long, held(account)[ONE]]
    assert {symbol for symbol, shares in held(account).items() if shares < 0} == SECOND_SELLS
    assert held(account) == at_broker(alpaca)
    assert "rejected" not in set(history(account, PANEL)[1].orders["reason"])


@pytest.mark.parametrize("may_short", [True, False])
def test_what_cannot_be_traded_or_shorted_is_not_ordered(tmp_path, alpaca, may_short):
    alpaca.leverage, alpaca.shorting_enabled, hard = 4, may_short, min(FIRST_SELLS)
    alpaca.assets = {ONE: {"tradable": False}, hard: {"easy_to_borrow": False}}
    statuses = run(at_alpaca(tmp_path, alpaca, books="long_short"), alpaca, FIRST).orders.set_index("symbol")["status"]
    assert statuses[[ONE, hard]].tolist() == ["not tradable", "not shortable"]
    expected = (FIRST_BUYS | FIRST_SELLS if may_short else FIRST_BUYS) - {ONE, hard}
    assert {order["symbol"] for order in alpaca.orders} == expected


def test_every_status_of_alpaca_py_is_known():
    assert {status.value for status in OrderStatus} <= ENDED | OPEN


@pytest.mark.parametrize("status", ["calculated", "done_for_day", "suspended"])
def test_an_order_that_is_over_but_cannot_be_cancelled_does_not_stop_the_next_run(account, alpaca, status):
    run(account, alpaca, FIRST)
    alpaca.fill_share[ONE] = 0.5
    alpaca.open(MONDAY)
    alpaca.live()[0]["status"] = status
    alpaca.close(MONDAY)
    assert run(account, alpaca, MONDAY).orders[["symbol", "status"]].values.tolist() == [[ONE, "accepted"]]
    assert_follows(account, alpaca)


def test_a_deposit_needs_cash_at_alpaca(tmp_path, alpaca):
    account = at_alpaca(tmp_path, alpaca, cash=60_000)
    run(account, alpaca, FIRST)
    alpaca.open(MONDAY)
    with pytest.raises(InputError, match=r"only 40,000\.00"):
        paper_deposit(account, 40_001)
    assert paper_deposit(account, 40_000).value == 100_000


@pytest.mark.parametrize("reachable", [True, False])
def test_closing_cancels_tonights_purchases_and_sells_everything(account, alpaca, reachable):
    run(account, alpaca, FIRST)
    alpaca.session(MONDAY)
    evening(account, alpaca, SECOND)
    alpaca.outage = None if reachable else (503, "")
    paper_close(account)
    if not reachable:
        alpaca.outage = None
        run(account, alpaca, SECOND)
    assert {order["symbol"]: -signed(order) for order in alpaca.live()} == at_broker(alpaca)
    assert evening(account, alpaca, "2024-04-01").closed
    assert assert_follows(account, alpaca).positions.empty


def test_closing_during_a_session_also_sells_what_was_bought_that_morning(account, alpaca):
    run(account, alpaca, FIRST)
    alpaca.open(MONDAY)
    paper_close(account)
    assert at_broker(alpaca) == {}
    alpaca.close(MONDAY)
    assert run(account, alpaca, MONDAY).closed
    assert assert_follows(account, alpaca).positions.empty


def test_the_cash_for_orders_that_were_sent_cannot_be_withdrawn(account, alpaca):
    orders = run(account, alpaca, FIRST).orders
    free = 100_000 - orders["shares"] @ orders["price"]
    with pytest.raises(InputError, match=f"has {free:,.2f} in free cash"):
        paper_withdraw(account, free + 1)
    assert paper_withdraw(account, free).cash == pytest.approx(100_000 - free)


def test_after_missed_days_only_the_latest_signal_is_traded(account, alpaca):
    run(account, alpaca, FIRST)
    alpaca.session(MONDAY)
    earlier = len(alpaca.orders)
    evening(account, alpaca, "2024-04-09")
    symbols = [order["symbol"] for order in alpaca.orders[earlier:]]
    assert len(symbols) == len(set(symbols))
    evening(account, alpaca, "2024-04-10")
    assert set(held(account)) == pools("2024-04-05", SECOND)[0]
    assert {path.stem for path in (account / "order-lists").iterdir()} == {FIRST, "2024-04-09"}
    signals, result = history(account, PANEL)
    assert (len(signals), len(result.returns)) == (3, 12)


def test_nothing_is_sent_for_a_day_that_is_over(account, alpaca):
    alpaca.close(TUESDAY)
    with pytest.raises(ClusterpickError, match="last close was on 2024-03-26"):
        run(account, alpaca, FIRST)
    alpaca.close("2024-04-09")
    with pytest.raises(InputError, match="cannot trade the past"):
        run(account, alpaca, "2024-04-09")
    assert not alpaca.orders


def test_a_dry_run_only_reads(account, alpaca):
    run(account, alpaca, FIRST)
    alpaca.fill_share[ONE] = 0.5
    alpaca.open(MONDAY)
    alpaca.close(SECOND, expire=False)
    saved, alpaca.requests[:] = dump(account), []
    dry = run(account, alpaca, SECOND, dry_run=True).orders
    assert dump(account) == saved
    assert {method for method, _ in alpaca.requests} == {"GET"}
    assert set(dry.pop("status")) == {"would be sent"}
    assert dry.equals(run(account, alpaca, SECOND).orders.drop(columns="status"))


def test_the_account_starts_with_no_more_than_alpacas_cash(tmp_path, alpaca):
    account = at_alpaca(tmp_path, alpaca, cash=10_000_000)
    assert run(account, alpaca, FIRST).value == 100_000
    assert paper_status(account).total_return == 0


def test_orders_that_alpaca_has_forgotten_stop_the_run(account, alpaca):
    run(account, alpaca, FIRST)
    alpaca.orders.clear()
    with pytest.raises(ClusterpickError, match="no longer knows"):
        evening(account, alpaca, MONDAY)
    assert not alpaca.orders

"""The real alpaca-py client against a fake server on loopback."""

import traceback
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pytest
from alpaca.trading.enums import OrderStatus

from clusterpick.app import (
    paper_close,
    paper_deposit,
    paper_init,
    paper_rename,
    paper_run,
    paper_status,
    paper_withdraw,
)
from clusterpick.strategies.paper.brokers.alpaca import client as alpaca_client
from clusterpick.strategies.paper.brokers.alpaca.client import AlpacaClient
from clusterpick.strategies.paper.brokers.alpaca.statuses import ENDED, OPEN
from clusterpick.support import ClusterpickError, InputError
from tests.kit.alpaca import KEY, SECRET, FakeAlpaca, signed
from tests.kit.paper import SYMBOLS, bars_of, dump, history, new_account, panel_of
from tests.kit.vendors import with_event

FIRST, MONDAY, TUESDAY, SECOND = "2024-03-22", "2024-03-25", "2024-03-26", "2024-03-28"
PANEL = panel_of(bars_of())


class Killed(BaseException):
    pass


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    monkeypatch.setenv("APCA_API_KEY_ID", KEY)
    monkeypatch.setenv("APCA_API_SECRET_KEY", SECRET)
    monkeypatch.setattr(AlpacaClient, "pause", (slept := []).append)
    return slept


@pytest.fixture
def alpaca():
    with FakeAlpaca(PANEL) as server:
        server.close(FIRST)
        yield server


@pytest.fixture
def account(tmp_path, alpaca):
    return at_alpaca(tmp_path / "account", alpaca)


def at_alpaca(folder, alpaca, **options):
    return new_account(folder, **{"broker": "alpaca", "alpaca_url": alpaca.url, "cash": 100_000, **options})


def run(account, alpaca, day, **options):
    return paper_run(account, day, prices=alpaca.panel, **options)


def evening(account, alpaca, day, **options):
    alpaca.session(day)
    return run(account, alpaca, day, **options)


def held(account):
    return paper_status(account).positions.set_index("symbol")["shares"].to_dict()


def at_broker(alpaca):
    return {symbol: shares for symbol, shares in alpaca.positions.items() if shares}


def pools(day, before):
    """With one cluster and a threshold of 0, the stocks above and below the week's mean return."""
    closes = pd.DataFrame(PANEL.close, PANEL.dates, PANEL.symbols)
    returns = closes.loc[day] / closes.loc[before]
    return set(returns.index[returns > returns.mean()]), set(returns.index[returns < returns.mean()])


FIRST_BUYS, FIRST_SELLS = pools(FIRST, "2024-03-15")
SECOND_BUYS, SECOND_SELLS = pools(SECOND, FIRST)
ONE = min(FIRST_BUYS & SECOND_SELLS)  # bought at the first rebalance, and sold at the second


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


def assert_follows(account, alpaca):
    status = paper_status(account)
    assert held(account) == at_broker(alpaca)
    assert status.cash == pytest.approx(alpaca.cash, abs=0.005)
    return status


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


@pytest.mark.parametrize(
    "url",
    [
        "https://api.alpaca.markets",
        "http://paper-api.alpaca.markets",
        "https://paper-api.alpaca.markets.example.com",
        "https://paper-api.alpaca.markets@api.alpaca.markets",
        "http://127.0.0.1:80@api.alpaca.markets",
        "http://localhost.example.com",
        f"https://{KEY}:{SECRET}@paper-api.alpaca.markets",
        "",
    ],
)
def test_any_other_address_is_refused_when_the_account_is_opened(tmp_path, url):
    with pytest.raises(InputError, match="no real money") as refusal:
        paper_init(tmp_path, market="sp500", broker="alpaca", alpaca_url=url)
    assert SECRET not in str(refusal.value)
    assert not any(tmp_path.iterdir())


def test_a_redirect_is_not_followed(account, alpaca):
    with FakeAlpaca(PANEL) as elsewhere:
        alpaca.outage = 307, "", ("Location", f"{elsewhere.url}/v2/clock")
        with pytest.raises(ClusterpickError, match="redirect"):
            run(account, alpaca, FIRST)
        assert not elsewhere.requests


@pytest.mark.parametrize("outage", [(200, "<html>Sign in to the network</html>"), (200, {}), (200, "")])
def test_a_reply_that_makes_no_sense_is_a_plain_error(account, alpaca, outage):
    alpaca.outage = outage
    with pytest.raises(ClusterpickError, match="no usable answer"):
        run(account, alpaca, FIRST)


@pytest.mark.parametrize("secret", [SECRET + "-wrong", SECRET + "\nline", SECRET + "€", ""])
def test_no_key_is_in_an_error_a_log_or_a_file(tmp_path, account, alpaca, monkeypatch, caplog, secret):
    caplog.set_level("DEBUG")
    run(account, alpaca, FIRST)
    monkeypatch.setenv("APCA_API_SECRET_KEY", secret)
    with pytest.raises(ClusterpickError, match="keys") as failure:
        run(account, alpaca, FIRST)  # the fake repeats wrong keys in its reply
    texts = [*traceback.format_exception(failure.value), repr(failure.value), caplog.text]
    texts += [path.read_text(encoding="latin-1") for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(KEY in text or SECRET in text for text in texts)

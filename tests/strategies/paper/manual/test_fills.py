"""Recording, refusing and correcting the fills of a manual account."""

import shutil
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clusterpick.app import (
    paper_deposit,
    paper_fills,
    paper_init,
    paper_run,
    paper_set,
    paper_status,
)
from clusterpick.support import InputError
from tests.kit.command_line import run_command
from tests.kit.manual_account import (
    BOUGHT,
    CLOSES,
    FIRST,
    FRIDAY,
    MONDAY,
    OPTIONS,
    THURSDAY,
    WEDNESDAY,
    books,
    held,
    orders,
    reconcile,
    record,
    written,
)
from tests.kit.panels import PRICES
from tests.kit.paper import bars_of, dump, new_account, panel_of, table
from tests.kit.trading import market
from tests.kit.vendors import with_event


def test_nothing_is_booked_until_a_fill_is_recorded(account):
    day = paper_run(account, THURSDAY)
    assert (day.value, day.cash, len(day.fills)) == (1200, 1200, 0)
    assert day.orders.values.tolist() == [
        ["A", "buy", 109, 13, "to enter", "new pick; score +0.05; open since 2021-03-09"]
    ]


def test_a_partial_fill_gives_its_cost_its_profit_and_what_it_lost_to_the_built_in_broker(account):
    record(account, BOUGHT)
    day = paper_run(account, WEDNESDAY)
    assert (day.cash, day.value, day.profit) == pytest.approx((472, 1192, -8))
    assert day.fills[["ordered", "filled", "reason"]].values.tolist() == [[109, 60, "partly filled"]]
    assert pd.read_csv(day.order_list)[["shares", "held", "target", "date"]].values.tolist() == [
        [49, 60, 109, THURSDAY]
    ]
    record(account, f"{THURSDAY},A,sell,15,13,1")
    paper_run(account, THURSDAY)
    status = paper_status(account)
    cost = 728 * 45 / 60
    assert status.positions.iloc[0].tolist() == pytest.approx(["A", 45, 13, 585, 0, cost, 585 / 1251, 585 - cost])
    bought, sold = 60 * 12 * 1.0005, 15 * 13 * 0.9995  # at the open, with slippage, and then a commission of 0.05%
    assert status.extra_cost == pytest.approx(728 - bought * 1.0005 + sold * 0.9995 - 194)


@settings(max_examples=4)
@given(st.permutations(range(3)), st.lists(st.integers(0, 4), min_size=3, max_size=3))
def test_the_books_are_the_same_whenever_the_fills_are_recorded(tmp_path_factory, order, evenings):
    panel, days = market(CLOSES), [FIRST, WEDNESDAY, THURSDAY, FRIDAY, MONDAY]
    fills = [(WEDNESDAY, "A", "buy", 60, 12.1, 2), (FRIDAY, "A", "buy", 30, 14, 1), (MONDAY, "B", "buy", 5, 25, 0)]
    fills = pd.DataFrame(fills, columns=["date", "symbol", "side", "shares", "price", "fees"])
    account = tmp_path_factory.mktemp("account")
    paper_init(account, broker="manual", cash=1200, **OPTIONS)
    for evening, day in enumerate(days):
        paper_run(account, day, prices=panel)
        if day == THURSDAY:
            paper_deposit(account, 300)
        for row in order:
            if evenings[row] == evening:
                paper_fills(account, fills.iloc[[row]], prices=panel)
    assert table(account, "daily")["value"].tolist() == pytest.approx([1192, 1552, 1611, 1701])
    assert paper_status(account).total_return == pytest.approx(1252 / 1200 * 1701 / 1552 - 1)
    assert orders(account) == [["A", "sell", 90], ["B", "buy", 59]]  # Friday's 1,611 pays for 64


def test_an_edited_order_list_serves_as_the_fills_and_is_never_written_over(account):
    listed = paper_run(account, WEDNESDAY).order_list
    edited = pd.read_csv(listed).assign(shares=50, price=12.0, date=WEDNESDAY)
    edited.to_csv(listed, index=False)
    anew = paper_fills(account, listed).order_list
    assert pd.read_csv(listed).equals(edited)
    assert (anew.name, pd.read_csv(anew)["shares"].tolist()) == (f"{WEDNESDAY}-2.csv", [59])
    assert paper_run(account, WEDNESDAY).order_list == anew
    assert pd.read_csv(record(account, f"{WEDNESDAY},A,buy,59,12,0").order_list).empty


def test_nothing_is_recorded_if_the_new_order_list_cannot_be_written(account):
    paper_run(account, WEDNESDAY)
    shutil.rmtree(account / "order-lists")
    (account / "order-lists").touch()
    saved = dump(account)
    with pytest.raises((OSError, InputError)):
        record(account, BOUGHT)
    with pytest.raises((OSError, InputError)):
        reconcile(account, "A,60", cash=472)
    assert dump(account) == saved


def test_a_file_that_was_recorded_changes_nothing_and_a_longer_export_adds_only_its_new_rows(account):
    record(account, BOUGHT, f"{WEDNESDAY},A,buy,10,12,0", f"{WEDNESDAY},A,buy,10,12,0")
    paper_run(account, THURSDAY)
    saved = dump(account)
    status, printed = run_command("paper", "fills", account, account.with_name("fills.csv"))
    assert (status, dump(account)) == (0, saved)
    assert "nothing changed" in printed
    again = record(account, BOUGHT, *[f"{WEDNESDAY},A,buy,10,12,0"] * 3, name="export.csv")
    assert (len(again.added), again.repeated, held(account)) == (1, 3, {"A": 90})


@pytest.mark.parametrize("evening", [FIRST, THURSDAY])
@pytest.mark.parametrize(
    ("listed", "exported", "shares"),
    [(40, ["30,12,1", "10,12.02,1"], 40), (109, ["109,12.1,3"], 109), (60, ["60,12,1", "20,12.1,1"], 80)],
)
def test_an_export_of_trades_that_were_recorded_from_the_order_list_is_not_booked_twice(
    account, evening, listed, exported, shares
):
    record(account, f"{WEDNESDAY},A,buy,{listed},12,0")
    paper_run(account, evening)
    export = [f"{WEDNESDAY},A,buy,{row}" for row in exported]
    with pytest.raises(InputError, match=r"export.csv, row 2: another fill of A .* --replace"):
        record(account, *export, name="export.csv")
    record(account, *export, name="export.csv", replace=True)
    paper_run(account, THURSDAY)
    assert held(account) == {"A": shares}


@pytest.mark.parametrize("evening", [FIRST, THURSDAY])
def test_the_rest_of_an_order_may_come_in_another_file(account, evening):
    record(account, f"{WEDNESDAY},A,buy,50,12,0")
    paper_run(account, evening)
    record(account, f"{WEDNESDAY},A,buy,50,12.1,0", name="afternoon.csv")
    paper_run(account, THURSDAY)
    assert held(account) == {"A": 100}


def test_a_fill_that_a_statement_overrules_is_pointed_out(account, caplog):
    paper_run(account, WEDNESDAY)
    reconcile(account, "A,10", cash=1080)
    record(account, BOUGHT)
    assert held(account) == {"A": 10}
    assert f"The statement of {WEDNESDAY} still sets the positions" in caplog.text


def test_a_sale_of_a_suspended_stock_is_pointed_out_beside_the_purchases(account):
    panel = market(CLOSES | {"A": [10] * 6 + [11, 12, 13, 14, float("nan"), 16]})
    record(account, BOUGHT)
    (doubt,) = paper_run(account, MONDAY, prices=panel).doubts
    assert doubt.startswith(f"A on {MONDAY}: It did not trade")


def test_equal_fills_that_the_broker_numbered_differently_are_two(account):
    for number in (1, 2, 2):
        paper_fills(
            account, written(account, "date,symbol,side,shares,price,fees,id", [f"{BOUGHT},{number}"], f"{number}.csv")
        )
    assert len(table(account, "fills")) == 2


def test_a_mistake_is_corrected_and_its_file_cannot_bring_it_back(tmp_path, account):
    right = shutil.copytree(account, tmp_path / "right")
    record(right, BOUGHT)
    mistakes = (f"{WEDNESDAY},A,buy,90,12.1,2", f"{WEDNESDAY},B,buy,1,20,0")
    record(account, *mistakes)
    for each in (account, right):
        paper_run(each, FRIDAY)
    with pytest.raises(InputError, match=r"row 2: another fill of A .* --replace"):
        record(account, BOUGHT)
    assert record(account, BOUGHT, f"{WEDNESDAY},B,buy,0,,", replace=True).replaced == 2
    record(account, *mistakes)
    for ours, theirs in zip(books(account), books(right), strict=True):
        pd.testing.assert_frame_equal(ours, theirs)
    record(account, f"{WEDNESDAY},A,buy,5,12,0", add=True)
    assert held(account) == {"A": 65}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (f"{THURSDAY},B,sell,1,20,0", "holds 0 shares of B"),
        (f"{THURSDAY},A,sell,61,13,0", "holds 60 shares of A"),
        ("2021-03-13,A,buy,1,14,0", "market was shut"),
        ("2199-01-02,A,buy,1,14,0", "after today"),
        ("2021-04-01,A,buy,1,14,0", "prices end on 2021-03-16"),
        (f"{FIRST},A,buy,1,11,0", "only after 2021-03-09"),
        (f"{THURSDAY},A,buy,1,13.66,0", "over 5% away"),
        (f"{THURSDAY},A,buy,1,12.34,0", "over 5% away"),
        ("2021-03-17,A,buy,1,160,0", "away from its last close"),
        (f"{THURSDAY},A,buy,1.5,13,0", "whole number"),
        (f"{THURSDAY},A,buy,10,13,130", "fees of 130.00 are too high"),
        (f"{THURSDAY},C,buy,1,13,0", "no prices for C"),
        (",A,buy,1,13,0", "no date"),
    ],
)
def test_a_fill_that_cannot_be_names_its_row_and_nothing_is_recorded(account, row, message):
    saved = dump(account)
    with pytest.raises(InputError, match=f"fills.csv, row 3.*{message}"):
        record(account, BOUGHT, row)
    assert dump(account) == saved


def test_a_correction_that_leaves_a_later_sale_without_its_shares_is_refused(account):
    record(account, BOUGHT, f"{THURSDAY},A,sell,50,13,0")
    paper_run(account, FRIDAY)
    saved = dump(account)
    with pytest.raises(InputError, match="row 3: the account then holds 40 shares of A"):
        record(account, f"{WEDNESDAY},A,buy,40,12.1,2", name="right.csv", replace=True)
    assert dump(account) == saved


def test_a_fill_from_weeks_ago_gives_the_same_books_as_one_on_time(tmp_path):
    panel = panel_of(with_event(bars_of(last="2024-04-19"), "AAA", "2024-04-09", split=2, dividend=0.5))
    fill = f"2024-04-03,AAA,buy,100,{panel.wide('open').loc['2024-04-03', 'AAA']},1"
    on_time = new_account(tmp_path / "on time", broker="manual", cash=1e5)
    for day in ("2024-04-01", "2024-04-02"):
        paper_run(on_time, day, prices=panel)
    late = shutil.copytree(on_time, tmp_path / "late")
    record(on_time, fill, prices=panel)
    for each in (on_time, late):
        paper_run(each, "2024-04-19", prices=panel)
    assert table(late, "snapshots").set_index("session")["state"].isna()["2024-04-02"]
    record(late, fill, prices=panel)
    assert held(late) == {"AAA": 200}
    for ours, theirs in zip(books(late), books(on_time), strict=True):
        pd.testing.assert_frame_equal(ours, theirs)


def test_a_holiday_is_known_from_the_calendar_before_the_prices_reach_it(tmp_path):
    account, panel = new_account(tmp_path / "account", broker="manual"), panel_of(bars_of()).until("2024-03-28")
    paper_run(account, "2024-03-28", prices=panel)
    with pytest.raises(InputError, match="row 2: the market was shut on 2024-03-29"):
        record(account, "2024-03-29,AAA,buy,1,70,0", prices=panel)


def test_a_price_that_could_not_be_checked_is_questioned_by_the_run(account, caplog):
    record(account, f"{WEDNESDAY},A,buy,60,10,0", prices=market(CLOSES).until(FIRST))
    paper_run(account, WEDNESDAY)
    assert "row 2: the price 10 of A is over 5% away" in caplog.text


def test_a_chinese_brokers_export_is_read_as_it_is(tmp_path):
    account = new_account(tmp_path / "account", market="csi300", broker="manual", cash=1e5)
    panel = panel_of(bars_of("csi300"), "csi300")
    paper_run(account, "2024-03-25", prices=panel)
    price = panel.wide("open").loc["2024-03-25", "000001.SZ"]
    text = (
        f"成交日期,证券代码,证券名称,买卖标志,成交数量,成交价格,佣金,过户费\n20240325,1,甲,证券买入,200,{price},5,0.2\n"
    )
    (tmp_path / "export.csv").write_text(text, encoding="gbk")
    paper_fills(account, tmp_path / "export.csv", prices=panel)
    assert held(account) == {"000001.SZ": 200}
    assert paper_status(account).cash == pytest.approx(1e5 - 200 * price - 5.2)


@pytest.mark.parametrize("run_first", [True, False])
def test_a_correction_reaches_back_past_a_split_that_the_vendor_folded_into_its_closes(tmp_path, run_first):
    before = panel_of(bars_of(), tables=False)
    after = replace(before, **{name: getattr(before, name) / 4 for name in PRICES}, volume=before.volume * 4)
    account = new_account(tmp_path / "account", broker="manual", cash=1e5)
    symbol = paper_run(account, "2024-03-25", prices=before).orders["symbol"][0]
    paper_run(account, "2024-03-26", prices=before)
    price = before.wide("close").loc["2024-03-26", symbol]
    record(account, f"2024-03-26,{symbol},buy,100,{price},0", prices=before)
    if run_first:
        paper_run(account, "2024-03-27", prices=after)
    record(account, f"2024-03-26,{symbol},buy,90,{price},0", replace=True, prices=after)
    paper_run(account, "2024-03-28", prices=after)
    assert held(account) == {symbol: 360}
    assert table(account, "daily")["value"][1] == pytest.approx(1e5)


def test_other_brokers_take_no_fills_until_the_account_is_made_manual(account):
    paper_set(account, broker="builtin")
    paper_run(account, WEDNESDAY)
    bought = held(account)["A"]
    with pytest.raises(InputError, match="paper set --broker manual"):
        record(account, f"{THURSDAY},A,sell,10,13,0")
    paper_set(account, broker="manual")
    paper_run(account, THURSDAY)
    record(account, f"{THURSDAY},A,sell,10,13,0")
    assert held(account) == {"A": bought - 10}

"""Setting a manual account's positions and cash to a broker's statement."""

import pandas as pd
import pytest

from clusterpick.app import (
    paper_close,
    paper_deposit,
    paper_run,
    paper_set,
    paper_status,
)
from clusterpick.support import InputError
from tests.kit.manual_account import BOUGHT, FIRST, FRIDAY, THURSDAY, WEDNESDAY, held, orders, reconcile, record
from tests.kit.paper import dump, table


def test_an_account_starts_with_the_holdings_of_a_statement(unstarted):
    assert reconcile(unstarted, "B,40", cash=0).value == paper_status(unstarted).value == 800
    paper_deposit(unstarted, 100)
    assert paper_run(unstarted, FIRST).value == 900
    assert orders(unstarted) == [["B", "sell", 40], ["A", "buy", 81]]
    paper_run(unstarted, FRIDAY)
    status = paper_status(unstarted)
    assert (status.total_return, status.positions["cost"].item()) == pytest.approx((200 / 900, 800))


def test_the_cash_of_an_opening_statement_is_not_an_option(unstarted):
    reconcile(unstarted, "B,0", cash=500)
    with pytest.raises(InputError, match="cash of its statement"):
        paper_set(unstarted, cash=900)


def test_an_account_that_has_only_its_opening_holdings_cannot_be_called_closed(unstarted):
    reconcile(unstarted, "B,40", cash=0)
    with pytest.raises(InputError, match="paper run"):
        paper_close(unstarted)
    paper_run(unstarted, FIRST)
    assert not paper_close(unstarted).closed
    assert orders(unstarted) == [["B", "sell", 40]]


def test_a_statement_on_the_first_evening_is_no_gain_and_sizes_the_basket_again(account):
    done = reconcile(account, "A,10", "B,40", cash=200)
    assert (done.difference, done.counted_as) == (-90, "transfer")
    assert pd.read_csv(done.order_list)[["symbol", "shares"]].values.tolist() == [["B", 40], ["A", 90]]
    paper_run(account, WEDNESDAY)
    assert paper_status(account).total_return == pytest.approx(10 / 1110)


@pytest.mark.parametrize(("cash", "counted_as", "gain"), [(470, "profit", -10), (972, "transfer", -8)])
def test_a_small_difference_is_profit_and_a_large_one_is_money_moved(account, cash, counted_as, gain):
    record(account, BOUGHT)
    paper_run(account, WEDNESDAY)
    assert reconcile(account, "A,60", cash=cash).counted_as == counted_as
    assert paper_status(account).total_return == pytest.approx(gain / 1200)
    saved = dump(account)
    assert reconcile(account, "A,60", cash=cash).counted_as is None
    assert dump(account) == saved
    reconcile(account, "A,60", cash=cash, difference="profit")
    assert paper_status(account).profit == pytest.approx(cash + 720 - 1200)


def test_a_fill_that_a_statement_already_showed_is_not_counted_twice(account):
    record(account, BOUGHT)
    paper_run(account, THURSDAY)
    reconcile(account, "A,80", cash=211)
    assert orders(account) == [["A", "buy", 29]]
    record(account, f"{THURSDAY},A,buy,20,13,1")
    assert (held(account), paper_status(account).cash) == ({"A": 80}, pytest.approx(211))
    assert table(account, "actions").empty


@pytest.mark.parametrize(
    ("rows", "cash", "message"),
    [
        (["B,5"], 1, "no row for A"),
        (["A,60", "C,5"], 1, "row 3: there are no prices for C"),
        (["A,60.5"], 1, "row 2: 60.5 is not a whole number"),
        (["A,0"], -5, "Check --cash"),
        (["A,0"], float("nan"), "--cash cannot be"),
    ],
)
def test_a_statement_that_cannot_be_changes_nothing(account, rows, cash, message):
    record(account, BOUGHT)
    with pytest.raises(InputError, match="not been booked yet"):
        reconcile(account, "A,60", cash=472)
    paper_run(account, WEDNESDAY)
    saved = dump(account)
    with pytest.raises(InputError, match=message):
        reconcile(account, *rows, cash=cash)
    assert dump(account) == saved

"""Deposits, withdrawals, changed options, renamed tickers and closing; and that each is all or nothing."""

import shutil

import pandas as pd
import pytest

from clusterpick.app import (
    paper_close,
    paper_deposit,
    paper_fills,
    paper_reconcile,
    paper_rename,
    paper_run,
    paper_set,
    paper_status,
    paper_withdraw,
    report,
)
from clusterpick.reports import load_run
from clusterpick.signals import SignalSettings, make_signals
from clusterpick.strategies.paper.database import Database, open_database
from clusterpick.support import InputError
from tests.kit.command_line import run_command
from tests.kit.pages import read_page
from tests.kit.paper import assert_matches_backtest, bars_of, dump, history, new_account, panel_of, run_days, table
from tests.kit.vendors import FakeVendors

PANEL = panel_of(bars_of())


def invested_account(folder):
    bars_of().to_csv(folder / "prices.csv", index=False)
    account = new_account(folder / "account", prices=folder / "prices.csv", cash=100_000)
    paper_run(account, "2024-03-26")
    return account


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return invested_account(tmp_path_factory.mktemp("original"))


@pytest.fixture
def account(tmp_path, original):
    return shutil.copytree(original, tmp_path / "account")


def test_money_moved_is_neither_gain_nor_loss_and_the_next_rebalance_invests_it(account):
    before = paper_status(account)
    paper_deposit(account, 60_000)
    moved = paper_withdraw(account, 10_000)
    assert (moved.value, moved.deposited) == pytest.approx((before.value + 50_000, 50_000))
    assert (moved.total_return, moved.profit) == pytest.approx((before.total_return, before.profit))
    paper_run(account, "2024-04-02")
    status = paper_status(account)
    assert status.total_return == pytest.approx(before.value / 100_000 * status.value / moved.value - 1)
    assert status.cash < 0.02 * status.value


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["withdraw", 50_000], "cannot be withdrawn"),
        (["withdraw", 0], "above 0"),
        (["deposit", "nan"], "above 0"),
        (["set"], "Name an option"),
        (["set", "--cash", 5], "paper deposit"),
        (["set", "--start", "2024-04-01"], "cannot change"),
        (["set", "--broker", "alpaca"], "only between builtin and manual"),
        (["set", "--broker", "nobody"], "choose one of builtin, manual, alpaca"),
        (["set", "--thresholds", "0.1,0.2"], "one book at one threshold"),
        (["set", "--score", "nothing.csv"], "does not exist"),
        (["set", "--unset", "colour"], "no setting called 'colour'"),
        (["rename", "ZZZ", "AAA"], "no position"),
        (["run", "--accept-positions"], "is for Alpaca"),
    ],
)
def test_a_bad_change_is_refused(account, words, message):
    saved = dump(account)
    status, printed = run_command("paper", words[0], account, *words[1:])
    assert (status, dump(account)) == (1, saved)
    assert message in printed


def test_an_account_of_a_shares_cannot_be_given_a_us_market(tmp_path):
    bars = bars_of()
    codes = {symbol: f"6000{n:02}.SH" for n, symbol in enumerate(bars["symbol"].unique())}
    bars.replace({"symbol": codes}).to_csv(tmp_path / "prices.csv", index=False)
    account = new_account(tmp_path / "account", prices=tmp_path / "prices.csv", market="csi300")
    paper_run(account, "2024-03-26")
    saved = dump(account)
    with pytest.raises(InputError, match="has the US rules"):
        paper_set(account, market="sp500")
    assert dump(account) == saved


def test_the_proceeds_of_short_sales_cannot_be_withdrawn(tmp_path):
    account = new_account(tmp_path, books="long_short", cash=100_000)
    assert paper_run(account, "2024-03-26", prices=PANEL).cash > 90_000
    with pytest.raises(InputError, match="cannot be withdrawn"):
        paper_withdraw(account, 50_000)


def test_options_change_from_the_next_rebalance_and_the_account_says_when(tmp_path, account):
    unchanged = shutil.copytree(account, tmp_path / "unchanged")
    printed = run_command("paper", "set", account, "--top", 2, "--score", "volatility", "--hold", "2d")[1]
    assert "--top: default -> 2, from the next rebalance (2024-03-28)" in printed
    assert paper_status(account).book == "buy_0"
    assert paper_run(account, "2024-03-28").value == paper_run(unchanged, "2024-03-28").value
    paper_run(account, "2024-04-05")
    status = paper_status(account)
    assert status.book == "buy_top2"
    assert set(status.changes["option"]) == {"top", "thresholds", "score", "hold"}
    assert status.changes[["date", "since"]].astype(str).drop_duplicates().values.tolist() == [
        ["2024-03-26", "2024-03-28"]
    ]
    options = {"train": "4w", "observe": "1w", "hold": "2d", "model": "none", "score": "volatility"}
    expected = make_signals(PANEL, "2024-04-01", "2024-04-05", SignalSettings(**options))
    signals, result = history(account, PANEL)
    assert [signal.as_of for signal in signals[1:]] == [signal.as_of for signal in expected]
    for signal, target in zip(expected, result.targets["buy_top2"][1:], strict=True):
        assert set(target.symbols[target.weights > 0]) == set(signal.scores.index[:2])


def test_a_moved_price_file_applies_at_once_and_an_option_goes_back_to_its_default(tmp_path):
    account = invested_account(tmp_path)
    paper_set(account, prices=(tmp_path / "prices.csv").rename(tmp_path / "moved.csv"), max_weight=0.1)
    assert paper_run(account, "2024-03-27").marked == 1
    assert run_command("paper", "set", account, "--unset", "max-weight")[0] == 0
    paper_run(account, "2024-04-02")
    assert_matches_backtest(account, PANEL)


def test_closing_sells_everything_at_the_next_open_and_then_stops(account):
    held = paper_status(account).positions.set_index("symbol")["shares"]
    closing = paper_close(account)
    assert closing.orders.set_index("symbol")["shares"].to_dict() == held.to_dict()
    day = paper_run(account, "2024-04-10")
    proceeds = held @ PANEL.wide("open").loc["2024-03-27", held.index] * (1 - 0.0005) * (1 - 0.0005 - 0.00002)
    assert (str(day.session), day.closed, day.value) == ("2024-03-27", True, pytest.approx(closing.cash + proceeds))
    saved = dump(account)
    assert "is closed" in run_command("paper", "run", account)[1]
    assert run_command("paper", "close", account)[0] == 0
    assert run_command("paper", "deposit", account, 5)[0] == 1
    assert dump(account) == saved
    assert paper_withdraw(account, round(day.cash, 2)).total_return == pytest.approx(day.value / 100_000 - 1)


def test_the_report_opens_on_the_account_and_stays_right_after_changes(tmp_path, account):
    paper_deposit(account, 100_000)
    paper_set(account, top=2)
    paper_run(account, "2024-04-05")
    status = paper_status(account, tmp_path / "report")
    run, page = load_run(tmp_path / "report"), read_page(tmp_path / "report/index.html")
    assert run.summary["total_return"].item() == pytest.approx(status.total_return)
    assert run.profits["profit"].sum() == pytest.approx(status.profit)
    assert run.attribution["excess"].abs().max() < 0.05
    assert (run.weights["weight"] > 0).groupby(run.weights["as_of"]).sum().tolist() == [4, 2]
    for words in (f"{status.value:,.2f}", "The latest signal, of 2024-04-05", "no longer picked", "Changed options"):
        assert words in page
    assert str(tmp_path.parent) not in page
    assert "Changed options" in status.labels
    assert status.labels == run.labels
    assert run.verdict[:20] in read_page(tmp_path / "report/overview.html")
    (tmp_path / "report/index.html").unlink()
    report(tmp_path / "report")
    assert read_page(tmp_path / "report/index.html") == page


@pytest.mark.parametrize("way", ["whole history", "both histories", "from the day on"])
def test_a_renamed_ticker_keeps_its_position(tmp_path, account, way):
    unchanged, bars = shutil.copytree(account, tmp_path / "unchanged"), bars_of()
    old = paper_status(account).positions["symbol"][0]
    moved = bars[bars["symbol"] == old].assign(symbol="NEW")
    kept = bars[(bars["symbol"] != old) | ((bars["date"] < "2024-03-27") & (way != "whole history"))]
    prices = panel_of(pd.concat([kept, moved[moved["date"] >= "2024-03-27"] if way == "from the day on" else moved]))
    if way == "from the day on":
        with pytest.raises(InputError, match="not one stock"):
            paper_rename(account, old, min(set(PANEL.symbols) - set(paper_status(account).positions["symbol"])))
        paper_rename(account, old, "NEW", prices=prices)
    run_days(account, prices, "2024-03-27", "2024-04-02")
    paper_run(unchanged, "2024-04-02")
    pd.testing.assert_frame_equal(table(account, "daily"), table(unchanged, "daily"))
    assert table(account, "renames").values.tolist() == [["2024-03-26", old, "NEW"]]


def test_a_rename_that_the_market_lists_is_followed(tmp_path, monkeypatch):
    bars = bars_of()
    account = new_account(tmp_path / "account", store=tmp_path / "store", books="tilt", thresholds=1)
    FakeVendors(bars).install(monkeypatch).close("2024-03-25")
    paper_run(account)
    shares = paper_status(account).positions.set_index("symbol").loc["AAA", "shares"]
    vendors = FakeVendors(bars.replace({"symbol": {"AAA": "NEW"}})).install(monkeypatch)
    vendors.events = [("2024-03-26", "ticker_change", "AAA", "NEW")]
    vendors.close("2024-03-27")
    paper_run(account)
    assert paper_status(account).positions.set_index("symbol").loc["NEW", ["shares", "idle"]].tolist() == [shares, 0]


FILL = pd.DataFrame(
    {
        "date": ["2024-03-26"],
        "symbol": "AAA",
        "side": "buy",
        "shares": 1,
        "price": PANEL.wide("open")["AAA"]["2024-03-26"],
    }
)
CHANGES = {
    "fills": lambda account: paper_fills(account, FILL, prices=PANEL),
    "reconcile": lambda account: paper_reconcile(account, FILL[["symbol", "shares"]], 5000, prices=PANEL),
    "deposit": lambda account: paper_deposit(account, 5),
    "withdraw": lambda account: paper_withdraw(account, 5),
    "set": lambda account: paper_set(account, top=2, jobs=1),
    "close": paper_close,
    "rename": lambda account: paper_rename(account, "AAA", "NEW", prices=panel_of(bars_of().replace("AAA", "NEW"))),
}


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    account = new_account(tmp_path_factory.mktemp("manual"), broker="manual")
    paper_run(account, "2024-03-26", prices=PANEL)
    return account


@pytest.mark.parametrize("command", CHANGES)
def test_each_command_changes_the_books_in_one_commit_and_only_under_the_lock(tmp_path, manual, monkeypatch, command):
    """A kill leaves what was last committed, so that is compared after every statement."""
    account = shutil.copytree(manual, tmp_path / "account")
    with open_database(account), pytest.raises(Exception, match="Another run"):
        CHANGES[command](account)

    def committed():
        return tuple(row for row in dump(account) if "order_lists" not in row)

    def execute_and_look(database, statement, *values):
        cursor = execute(database, statement, *values)
        if (
            not statement.lstrip().startswith("SELECT")
            and (content := (account / "account.sqlite").read_bytes()) not in files
        ):
            files.add(content)
            seen.add(committed())
        return cursor

    before, execute, seen, files = committed(), Database.execute, set(), set()
    monkeypatch.setattr(Database, "execute", execute_and_look)
    CHANGES[command](account)
    assert seen - {before} == {committed()}

"""The built-in broker, day by day, against the backtest."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from clusterpick.app import paper_init, paper_run, paper_status
from clusterpick.feeds import DownloadError, calendar, load_panel, simulate_market, stored_panel
from clusterpick.strategies.paper import orders
from clusterpick.strategies.paper.account import PaperAccount
from clusterpick.strategies.paper.database import Database
from clusterpick.support import ClusterpickError
from clusterpick.support.tables import read_csv
from tests.kit.panels import PRICES, with_another_future
from tests.kit.paper import SYMBOLS, assert_matches_backtest, bars_of, dump, history, new_account, panel_of, run_days
from tests.kit.vendors import FakeVendors, with_event


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def panel():
    return panel_of(bars_of())


def thinned(bars, last):
    """The bars up to `last`, without those of three stocks on 28 March."""
    return bars[(bars["date"] <= last) & ((bars["date"] != "2024-03-28") | (bars["symbol"] < "F"))]


def eventful(market):
    """Every stock splits and pays a dividend while the account runs, and one is suspended over a rebalance."""
    bars = bars_of(market)
    for number, symbol in enumerate(SYMBOLS[market]):
        bars = with_event(bars, symbol, "2024-03-27", dividend=0.4)
        bars = with_event(bars, symbol, "2024-04-01" if number % 2 else "2024-04-03", split=2 if number % 4 else 1.5)
    return bars[~((bars["symbol"] == SYMBOLS[market][0]) & bars["date"].between("2024-04-08", "2024-04-09"))]


@pytest.mark.parametrize(
    ("market", "tables", "options"),
    [
        ("sp500", True, {"books": "long_short", "model": "ward", "clusters": 2, "refit": "2w"}),
        ("csi300", False, {"books": "tilt", "hold": "4d", "cash": 300_000}),
        ("sp500", False, {"frictionless": True, "direction": "reversal"}),
    ],
)
def test_day_by_day_gives_the_backtest(tmp_path, market, tables, options):
    panel = panel_of(eventful(market), market, tables=tables)
    account = new_account(tmp_path, market=market, **options)
    run_days(account, panel, "2024-03-21", "2024-04-10")
    expected = assert_matches_backtest(account, panel)
    assert expected.holdings["date"].nunique() >= 3
    assert set(expected.actions["kind"]) >= ({"adjustment"} if "frictionless" in options else {"split", "dividend"})


@pytest.mark.parametrize("days", [["2024-04-12"], ["2024-03-22", "2024-03-31", "2024-04-05", "2024-04-11"]])
def test_missed_days_are_replayed(tmp_path, days):
    panel, account = panel_of(eventful("sp500")), new_account(tmp_path)
    for day in days:
        paper_run(account, day, prices=panel)
    assert_matches_backtest(account, panel)
    assert {"2024-03-22", "2024-03-28", "2024-04-05"} <= {path.stem for path in (account / "order-lists").iterdir()}


def test_gaps_suspensions_and_delistings_give_the_backtest(tmp_path):
    panel = simulate_market(60, "2020-01-01", "2020-09-30", seed=3)
    account = new_account(tmp_path, market="other", start="2020-03-01", hold="1m", books="tilt", thresholds=0.03)
    for day in panel.dates[40::9]:
        paper_run(account, day, prices=panel.until(day))
    expected = assert_matches_backtest(account, panel)
    assert "delisted" in set(expected.actions["kind"])
    assert "no trading" in set(expected.orders["reason"])


@pytest.mark.parametrize("market", ["sp500", "csi300"])
def test_real_prices_give_the_backtest(shared, tmp_path, market):
    data = shared / "data"
    panel = load_panel(data / f"{market}.parquet", members=data / f"{market}_members.csv", market=market)
    paper_init(tmp_path, market=market, start="2018-05-01", model="ward", train="6m")
    for day in ("2018-04-30", "2018-05-02", "2018-05-31", "2018-06-01", "2018-06-04", "2018-06-30", "2018-07-06"):
        paper_run(tmp_path, day, prices=panel)
    assert len(assert_matches_backtest(tmp_path, panel).actions) > 10


def test_nothing_after_the_day_is_used(tmp_path, panel):
    for name, prices in {"known": panel.until("2024-03-28"), "other": with_another_future(panel, "2024-03-28")}.items():
        paper_run(new_account(tmp_path / name), "2024-03-28", prices=prices)
    known, other = ([row for row in dump(tmp_path / name) if '"account"' not in row] for name in ("known", "other"))
    assert known == other


def test_a_second_run_a_holiday_a_weekend_and_an_earlier_day_change_nothing(tmp_path, panel):
    account = new_account(tmp_path)
    first, saved = paper_run(account, "2024-03-28", prices=panel), dump(account)
    assert (first.marked, first.rebalanced) == (4, True)
    for day in ("2024-03-28", "2024-03-29", "2024-03-31", "2024-03-26"):
        again = paper_run(account, day, prices=panel)
        assert (again.marked, again.rebalanced, again.order_list) == (0, False, None)
        assert again.orders.equals(first.orders)
    assert dump(account) == saved


def test_a_kill_after_any_write_loses_and_doubles_nothing(tmp_path, panel, monkeypatch):
    account = new_account(tmp_path / "killed")
    paper_run(account, "2024-03-27", prices=panel)
    whole = shutil.copytree(account, tmp_path / "whole")
    paper_run(whole, "2024-04-01", prices=panel)
    writes = []

    def dying(write):
        def write_and_die(*arguments):
            write(*arguments)
            writes.append(write)
            if len(writes) == fatal:
                raise Killed

        return write_and_die

    for owner, name in ((Database, "add"), (PaperAccount, "save_state"), (orders, "write_csv")):
        monkeypatch.setattr(owner, name, dying(getattr(owner, name)))
    fatal = 0
    paper_run(shutil.copytree(account, tmp_path / "counted"), "2024-04-01", prices=panel)
    assert len(writes) > 10
    left_behind = []
    for fatal in range(1, len(writes) + 1):
        killed = shutil.copytree(account, tmp_path / f"killed at {fatal}")
        writes.clear()
        with pytest.raises(Killed):
            paper_run(killed, "2024-04-01", prices=panel)
        remains = dump(killed), {path.name: path.read_text() for path in (killed / "order-lists").iterdir()}
        if remains in left_behind:  # kills within one transaction leave the same files
            continue
        left_behind.append(remains)
        paper_run(killed, "2024-04-01", prices=panel)
        assert dump(killed) == dump(whole)
        assert (killed / "order-lists/2024-03-28.csv").read_text() == (whole / "order-lists/2024-03-28.csv").read_text()


def test_a_dry_run_shows_the_orders_and_changes_nothing(tmp_path, panel):
    account = new_account(tmp_path)
    paper_run(account, "2024-03-25", prices=panel)
    files = {path: path.read_bytes() for path in account.rglob("*") if path.is_file()}
    dry = paper_run(account, "2024-03-28", prices=panel, dry_run=True)
    assert {path: path.read_bytes() for path in account.rglob("*") if path.is_file()} == files
    assert len(dry.orders)
    assert dry.orders.equals(paper_run(account, "2024-03-28", prices=panel).orders)


def test_the_order_list_is_in_whole_lots_with_sales_first_and_is_what_the_broker_tries(tmp_path):
    panel, account = panel_of(bars_of("csi300"), "csi300"), new_account(tmp_path, market="csi300", cash=200_000)
    listed = read_csv(paper_run(account, "2024-03-29", prices=panel).order_list)
    held = paper_status(account).positions.set_index("symbol")["shares"]
    assert list(listed["side"]) == sorted(listed["side"], reverse=True)
    assert set(listed["side"]) == {"buy", "sell"}
    assert not (listed.loc[listed["symbol"] != "688001.SH", "shares"] % 100).any()
    assert list(listed["held"]) == list(held.reindex(listed["symbol"], fill_value=0))
    assert ((listed["target"] - listed["held"]).abs() == listed["shares"]).all()
    paper_run(account, "2024-04-01", prices=panel)
    tried = history(account, panel)[1].orders.query("date >= '2024-04-01' and reason != 'below one lot'")
    assert tried[["symbol", "side", "ordered"]].values.tolist() == listed[["symbol", "side", "shares"]].values.tolist()


def test_without_a_start_trading_begins_after_the_first_run(tmp_path, panel):
    account = new_account(tmp_path, start=None)
    assert paper_run(account, "2024-03-29", prices=panel).rebalanced
    paper_run(account, "2024-04-12", prices=panel)
    assert assert_matches_backtest(account, panel).returns.index[0] == pd.Timestamp("2024-04-01")


@pytest.mark.parametrize(
    ("market", "now", "session"),
    [
        ("sp500", "2024-03-26 20:10", "2024-03-25"),
        ("sp500", "2024-03-26 20:20", "2024-03-26"),
        ("sp500", "2024-03-27 03:00", "2024-03-26"),
        ("csi300", "2024-03-26 07:20", "2024-03-26"),
        ("other", "2024-03-26 23:00", "2024-03-25"),
    ],
)
def test_a_bar_is_used_only_once_its_session_has_closed(tmp_path, monkeypatch, panel, market, now, session):
    monkeypatch.setattr(calendar, "current_time", lambda: pd.Timestamp(now, tz="UTC"))
    account, prices = new_account(tmp_path, market=market), panel
    assert str(paper_run(account, prices=prices).session) == session
    with pytest.raises(ClusterpickError, match="no closing prices yet"):
        paper_run(account, pd.Timestamp(session) + pd.Timedelta(days=3 if market == "other" else 1), prices=prices)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda bars: bars[bars["date"] < "2024-03-28"], "lack the session of 2024-03-28"),
        (lambda bars: bars[bars["date"] != "2024-03-27"], "lack the session of 2024-03-27"),
        (lambda bars: thinned(bars, "2024-03-28"), "3 of the last session's 8 stocks have no price"),
        (lambda bars: bars[bars["symbol"] < "F"], "lack 3 of the account's 8 stocks"),
        (lambda bars: bars[bars["date"] > "2024-03-26"], "lack the session of 2024-03-26"),
    ],
)
def test_incomplete_prices_stop_the_run_until_they_are_complete(tmp_path, panel, damage, message):
    account = new_account(tmp_path)
    paper_run(account, "2024-03-26", prices=panel)
    saved = dump(account)
    with pytest.raises(ClusterpickError, match=message):
        paper_run(account, "2024-03-28", prices=panel_of(damage(bars_of())))
    assert dump(account) == saved
    assert paper_run(account, "2024-03-28", prices=panel).rebalanced


@pytest.mark.parametrize(("last", "accept_gaps"), [("2024-03-28", True), ("2024-04-01", False)])
def test_a_real_mass_suspension_goes_through_when_accepted_or_followed_by_later_prices(tmp_path, last, accept_gaps):
    account, prices = new_account(tmp_path), panel_of(thinned(bars_of(), last))
    assert paper_run(account, "2024-03-28", prices=prices, accept_gaps=accept_gaps).rebalanced


def test_too_little_history_leaves_the_start_open(tmp_path, panel):
    account = new_account(tmp_path, start=None)
    with pytest.raises(ClusterpickError, match="Too little history"):
        paper_run(account, "2024-01-10", prices=panel)
    assert str(paper_run(account, "2024-03-22", prices=panel).session) == "2024-03-22"


def test_a_held_stock_that_leaves_the_file_keeps_its_last_price(tmp_path, panel, caplog):
    account, bars = new_account(tmp_path), bars_of()
    paper_run(account, "2024-03-26", prices=panel)
    symbol, shares, price, *_ = paper_status(account).positions.iloc[0]
    without = panel_of(bars[bars["symbol"] != symbol])
    paper_run(account, "2024-04-01", prices=without)
    status = paper_status(account)
    assert status.positions.set_index("symbol").loc[symbol, ["shares", "price", "idle"]].tolist() == [shares, price, 3]
    assert [symbol, "sell", shares] in status.orders[["symbol", "side", "shares"]].values.tolist()
    assert symbol in caplog.text
    assert history(account, without)[1].returns.notna().all(axis=None)


def test_without_a_calendar_a_missing_weekday_is_a_holiday_only_once_later_prices_follow(tmp_path, panel):
    account = new_account(tmp_path, market="other")
    assert not run_days(account, panel, "2024-03-22", "2024-03-28").rebalanced  # Friday is still expected
    with pytest.raises(ClusterpickError, match="If 2024-03-29 was a holiday"):
        paper_run(account, "2024-03-29", prices=panel.until("2024-03-29"))
    assert run_days(account, panel, "2024-04-01", "2024-04-01").rebalanced
    run_days(account, panel, "2024-04-02", "2024-04-08")
    assert_matches_backtest(account, panel)


def test_a_marked_session_that_the_vendor_withdraws_stays_on_record(tmp_path, panel):
    account, bars = new_account(tmp_path, market="other"), bars_of()
    paper_run(account, "2024-03-26", prices=panel)
    withdrawn = panel_of(bars[bars["date"] != "2024-03-26"])
    paper_run(account, "2024-03-27", prices=withdrawn)
    values = history(account, withdrawn)[1].daily["value"]
    whole = new_account(tmp_path / "whole", market="other")
    paper_run(whole, "2024-03-27", prices=panel)
    assert list(values) == pytest.approx(list(history(whole, panel)[1].daily["value"]), abs=0.005)


def test_without_a_calendar_the_week_is_that_of_the_prices(tmp_path, panel):
    daily = replace(panel, dates=pd.date_range(end="2024-04-12", periods=len(panel.dates), unit="ns"))
    account = new_account(tmp_path, market="other")
    assert run_days(account, daily, "2024-03-23", "2024-03-31").rebalanced
    assert_matches_backtest(account, daily)


def test_what_happened_stays_when_prices_are_restated(tmp_path, panel):
    account = new_account(tmp_path)
    paper_run(account, "2024-04-03", prices=panel)
    signals, result = history(account, panel)
    noise = np.random.default_rng(0).uniform(0.98, 1.02, panel.close.shape)
    restated = replace(panel, **{name: getattr(panel, name) * noise for name in PRICES})
    paper_run(account, "2024-04-04", prices=restated)
    later_signals, later = history(account, restated)
    assert later.returns.iloc[:-1].equals(result.returns)
    assert later.orders.equals(result.orders)
    assert [list(signal.score) for signal in later_signals] == [list(signal.score) for signal in signals]


def test_a_vendor_that_divides_its_whole_past_by_a_split_shows_no_crash(tmp_path):
    before, account = panel_of(bars_of(), tables=False), new_account(tmp_path / "split")
    plain = new_account(tmp_path / "plain")
    after = replace(before, **{name: getattr(before, name) / 4 for name in PRICES}, volume=before.volume * 4)
    paper_run(account, "2024-03-26", prices=before)
    assert paper_run(account, "2024-03-27", prices=after).value == pytest.approx(
        paper_run(plain, "2024-03-27", prices=before).value, abs=0.005
    )
    split, unsplit = paper_status(account), paper_status(plain)
    assert list(split.positions["shares"]) == list(4 * unsplit.positions["shares"])
    assert split.equal_weight_return == pytest.approx(unsplit.equal_weight_return, abs=1e-12)


@pytest.mark.parametrize("tables", [True, False])
def test_a_split_on_a_bar_that_arrives_late_is_still_booked(tmp_path, panel, tables):
    account = new_account(tmp_path)
    paper_run(account, "2024-03-25", prices=panel)
    symbol, shares, *_ = paper_status(account).positions.iloc[0]
    bars = with_event(bars_of(), symbol, "2024-03-26", split=2)
    late = (bars["symbol"] == symbol) & (bars["date"] == "2024-03-26")
    paper_run(account, "2024-03-26", prices=panel_of(bars[~late], tables=tables).until("2024-03-26"))
    paper_run(account, "2024-03-27", prices=panel_of(bars, tables=tables))
    assert paper_status(account).positions.set_index("symbol").loc[symbol, "shares"] == 2 * shares


@pytest.mark.parametrize("market", ["sp500", "csi300"])
def test_the_store_is_updated_and_a_failed_download_stops_the_run(tmp_path, monkeypatch, market):
    symbols, bars = SYMBOLS[market][1:4], eventful(market)
    vendors = FakeVendors(bars[bars["symbol"].isin(symbols)]).install(monkeypatch)
    account = new_account(tmp_path / "account", market=market, store=tmp_path / "store", books="tilt")
    vendors.close("2024-03-26")
    paper_run(account)
    vendors.close("2024-04-03")
    saved, vendors.faults[symbols[1]] = dump(account), "html"
    with pytest.raises(DownloadError, match=symbols[1]):
        paper_run(account)
    assert dump(account) == saved
    vendors.faults.clear()
    assert str(paper_run(account).session) == "2024-04-03"
    stored = stored_panel(market, "2024-01-02", "2024-04-03", store=tmp_path / "store", offline=True)
    assert "split" in set(assert_matches_backtest(account, stored).actions["kind"])


def test_a_held_stock_that_leaves_the_members_file_is_still_downloaded_and_sold(tmp_path, monkeypatch):
    vendors, members = FakeVendors(bars_of()).install(monkeypatch), tmp_path / "members.csv"
    members.write_text("symbol\nAAA\nBBB\n")
    account = new_account(tmp_path, members=members, store=tmp_path / "store", books="tilt", thresholds=1)
    vendors.close("2024-03-25")
    paper_run(account)
    assert list(paper_status(account).positions["symbol"]) == ["AAA", "BBB"]
    members.write_text("symbol\nBBB\n")
    vendors.close("2024-04-01")
    paper_run(account)
    assert list(paper_status(account).positions["symbol"]) == ["BBB"]

import json
import multiprocessing
import os
import signal
import threading

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from clusterpick.feeds import DownloadError, fetch_prices, stored_panel
from clusterpick.feeds.download import update, vendor
from tests.kit.vendors import FakeVendors, invented_bars, with_event

SYMBOLS = {"sp500": [f"S{letter}" for letter in "ABCDEFGHIJ"], "csi300": [f"60000{digit}.SH" for digit in range(10)]}
FIRST = "2024-04-01"
both_markets = pytest.mark.parametrize("market", list(SYMBOLS))


class Case:
    def __init__(self, serve, store, market, stocks=3, change=lambda bars, symbols: bars):
        self.market, self.store, self.symbols = market, store, SYMBOLS[market][:stocks]
        self.bars = change(invented_bars(self.symbols, market, FIRST), self.symbols)
        self.vendors = serve(self.bars)

    def fetch(self, day=None):
        if day:
            self.vendors.close(day)
        self.vendors.asked.clear()
        return fetch_prices(self.market, FIRST, symbols=self.symbols, store=self.store)

    def panel(self, symbols=None, offline=True):
        members = pd.DataFrame({"symbol": symbols or self.symbols})
        return stored_panel(self.market, FIRST, "2024-12-31", store=self.store, offline=offline, members=members)

    def assert_stored(self, through="2024-06-28"):
        expected = self.bars[self.bars["date"] <= through].pivot(index="date", columns="symbol", values="close")
        np.testing.assert_array_equal(self.panel().close, expected)


@pytest.fixture
def case(serve, tmp_path):
    return lambda *arguments, **more: Case(serve, tmp_path, *arguments, **more)


@both_markets
def test_an_update_with_nothing_new_asks_for_nothing(case, market):
    run = case(market)
    run.fetch("2024-06-21")
    assert run.vendors.pauses == [0.5 if market == "sp500" else 1.0] * 4  # the probe, and three stocks
    run.fetch("2024-06-23")  # a Sunday
    assert run.vendors.asked == []


@both_markets
def test_a_split_between_two_updates_makes_no_crash_and_changes_no_earlier_row(case, market):
    run = case(market, change=lambda bars, symbols: with_event(bars, symbols[0], "2024-06-24", split=4))
    run.fetch("2024-06-20")
    before = run.panel()
    run.fetch("2024-06-28")
    after = run.panel()
    run.assert_stored()
    assert len(run.vendors.stocks_asked) == (3 if market == "sp500" else 6)  # no second, whole download
    assert after.until("2024-06-20").fingerprint == before.fingerprint
    assert after.split[after.dates.get_loc("2024-06-24")].tolist() == [4, 1, 1]
    assert np.abs(np.diff(np.log(after.adj_close), axis=0)).max() < 0.06


@pytest.mark.parametrize(("market", "now"), [("sp500", "19:00"), ("sp500", "20:05"), ("csi300", "06:00")])
def test_an_unfinished_day_is_not_stored_but_its_split_is_undone(case, market, now):
    run = case(market, change=lambda bars, symbols: with_event(bars, symbols[0], "2024-06-28", split=4))
    run.vendors.now = pd.Timestamp(f"2024-06-28 {now}", tz="UTC")
    run.fetch()
    run.assert_stored("2024-06-27")
    assert sum(pq.read_metadata(path).num_rows for path in run.store.rglob("bars/*")) == len(run.bars) - 3


@pytest.mark.parametrize(
    ("market", "fault"), [("sp500", "429"), ("sp500", "cut"), ("csi300", "429"), ("csi300", "drop"), ("csi300", "html")]
)
def test_one_bad_reply_is_named_and_the_rest_are_saved(case, market, fault):
    run = case(market, stocks=2)
    bad, good = run.symbols
    run.vendors.faults[bad] = fault
    with pytest.raises(DownloadError, match=f"Could not download {bad}:"):
        run.panel(offline=False)
    assert list(run.panel([good]).symbols) == [good]
    with pytest.raises(DownloadError, match=f"{bad}, and --offline forbids"):
        run.panel()
    run.vendors.faults.clear()
    run.fetch()
    assert set(run.vendors.stocks_asked) == {bad}
    run.assert_stored()


def test_a_passing_outage_is_waited_out(case):
    run = case("csi300", stocks=1)
    run.vendors.faults[run.symbols[0]] = ["drop", "429"]
    run.fetch()
    assert run.vendors.pauses == [1.0, 1.0, 2, 8]
    run.assert_stored()


@both_markets
def test_a_ban_after_three_of_ten_stops_the_run_and_a_rerun_fetches_seven(case, market):
    run = case(market, stocks=10)
    run.vendors.faults["*"] = lambda: "drop" if run.symbols[3] in run.vendors.asked else None
    with pytest.raises(DownloadError, match="down or has banned this address"):
        run.fetch()
    assert not set(run.vendors.asked) & set(run.symbols[6:])
    run.vendors.faults.clear()
    run.fetch()
    assert set(run.vendors.stocks_asked) == set(run.symbols[3:])
    run.assert_stored()


def test_three_bad_stocks_in_a_row_do_not_hold_up_the_rest(case):
    run = case("sp500", stocks=5)
    run.vendors.faults.update(dict.fromkeys(run.symbols[1:4], "503"))
    with pytest.raises(DownloadError, match="Could not download SB, SC, SD: an error page"):
        run.fetch()
    assert list(run.panel(["SA", "SE"]).symbols) == ["SA", "SE"]


def test_a_reply_that_never_ends_times_out(case, monkeypatch):
    run, released = case("csi300", stocks=1), threading.Event()
    monkeypatch.setattr(vendor, "DEADLINE_SECONDS", 0.01)
    run.vendors.faults["*"] = lambda: released.wait() and "drop"
    with pytest.raises(DownloadError, match="no answer"):
        run.fetch()
    released.set()


@pytest.mark.parametrize(("market", "stocks"), [("sp500", 1), ("csi300", 4)])
def test_an_outage_that_says_not_found_is_no_delisting(case, market, stocks):
    run = case(market, stocks=stocks)
    run.fetch("2024-06-27")
    run.vendors.faults["*"] = "404"
    with pytest.raises(DownloadError, match="down or has banned"):
        run.fetch("2024-06-28")
    run.vendors.faults.clear()
    run.fetch()
    run.assert_stored()


def test_an_empty_reply_for_a_listed_stock_is_a_failure_and_loses_nothing(case):
    run = case("sp500")
    run.fetch("2024-06-27")
    run.vendors.faults["SB"] = (
        200,
        json.dumps({"chart": {"result": [{"indicators": {"quote": [{}]}}], "error": None}}),
    )
    with pytest.raises(DownloadError, match="SB: no prices in the reply"):
        run.fetch("2024-06-28")
    assert run.panel(["SB"]).dates[[0, -1]].tolist() == [pd.Timestamp(FIRST), pd.Timestamp("2024-06-27")]


@both_markets
def test_restated_history_replaces_the_old_whole_but_never_with_less(case, serve, market):
    run = case(market, stocks=1)
    run.fetch("2024-06-20")
    restated = run.bars.assign(**run.bars[["open", "high", "low", "close"]].mul(0.9).round(2))
    run.vendors = serve(restated[20:])
    with pytest.raises(DownloadError, match="holds less than the store"):
        run.fetch()
    run.assert_stored("2024-06-20")
    run.bars, run.vendors = restated, serve(restated)
    run.fetch()
    run.assert_stored()


def test_a_last_day_with_null_prices_is_missing_said_so_and_asked_for_again(case, serve):
    run = case("sp500")
    blank = run.bars.copy()
    blank.loc[blank.index[-1], ["open", "high", "low", "close"]] = np.nan
    serve(blank)
    panel = run.panel(offline=False)
    assert panel.traded[-1].tolist() == [True, True, False]
    assert "No bar on 2024-06-28 for SC" in panel.findings.set_index("kind").loc["late", "detail"]
    run.vendors = serve(run.bars)
    run.fetch()
    assert run.vendors.stocks_asked == ["SC"]
    run.assert_stored()


def test_one_stock_without_a_bar_is_suspended_and_is_asked_for_again_after_an_hour(case):
    run = case("sp500", change=lambda bars, symbols: bars[:-1])
    run.fetch()
    run.fetch()
    assert run.vendors.asked == []
    run.vendors.now += pd.Timedelta(minutes=61)
    run.fetch()
    assert set(run.vendors.stocks_asked) == {run.symbols[-1]}


def test_a_suspended_stocks_whole_history_is_not_fetched_twice_in_a_day(case):
    run = case("csi300", change=lambda bars, symbols: bars[:-1])
    run.fetch()
    run.vendors.now += pd.Timedelta(hours=5)
    run.fetch()
    assert run.vendors.asked == []


@both_markets
def test_an_unpublished_session_costs_one_probe_and_the_panel_ends_a_session_earlier(case, market):
    run = case(market)
    run.fetch("2024-06-27")
    run.vendors.published, run.vendors.faults["quotes"] = "2024-06-27", "drop"
    for _ in range(2):
        assert run.fetch("2024-06-28").through == pd.Timestamp("2024-06-27")
        assert set(run.vendors.asked) - {"quotes"} == {"probe"}
    for offline in (True, False):
        panel = run.panel(offline=offline)
        assert panel.dates[-1] == pd.Timestamp("2024-06-27")
        assert "2024-06-28 yet" in panel.findings.set_index("kind").loc["unpublished", "detail"]
    run.vendors.published = None
    run.fetch()
    run.assert_stored()


def test_a_vendor_that_is_days_behind_stops_the_run(case):
    run = case("sp500")
    run.vendors.published = "2024-06-25"
    with pytest.raises(DownloadError, match="no prices for most of the stocks on 2024-06-27"):
        run.fetch()


def test_sinas_quotes_give_the_bars_of_its_histories_in_one_request_and_hours_sooner(case, tmp_path):
    def eventful(bars, symbols):
        bars = with_event(bars, symbols[0], "2024-06-26", dividend=0.7)
        bars = with_event(bars, symbols[1], "2024-06-27", split=1.3, dividend=0.2)
        return bars[(bars["symbol"] != symbols[2]) | ~bars["date"].isin(pd.date_range("2024-06-26", "2024-06-27"))]

    run = case("csi300", change=eventful)
    run.fetch("2024-06-24")
    for day in (25, 26, 27, 28):
        run.vendors.published = f"2024-06-{day - 1}"
        assert run.fetch(f"2024-06-{day}").through.day == day
        assert run.vendors.asked == ["quotes"]
    quoted = run.panel()
    run.store, run.vendors.published = tmp_path / "histories", None
    run.fetch()
    whole = run.panel()
    for name in ("open", "high", "low", "close", "volume", "split"):
        np.testing.assert_array_equal(getattr(quoted, name), getattr(whole, name))
    np.testing.assert_allclose(quoted.dividend, whole.dividend, atol=0.005)  # a quote's reference price is in cents
    np.testing.assert_allclose(quoted.adj_close, whole.adj_close, atol=0.01)
    assert (quoted.split.max(), quoted.dividend.max()) == (1.3, 0.7)


def test_a_first_download_before_sina_publishes_is_completed_from_its_quotes(case):
    run = case("csi300")
    run.vendors.published = "2024-06-27"
    run.fetch()
    run.assert_stored()
    run.fetch()
    assert run.vendors.asked == []


def test_a_quote_from_before_the_close_is_no_bar(case):
    run = case("csi300")
    run.fetch("2024-06-27")
    run.vendors.now = pd.Timestamp("2024-06-28 06:00Z")
    early = run.vendors._quotes([f"sh{symbol[:6]}" for symbol in run.symbols])
    run.vendors.published, run.vendors.faults["quotes"] = "2024-06-27", (200, early)
    assert run.fetch("2024-06-28").through == pd.Timestamp("2024-06-27")


def test_quoted_bars_give_way_to_the_history_after_a_month(case, monkeypatch):
    monkeypatch.setattr(update, "_QUOTES_TRUSTED_FOR", pd.Timedelta(days=2))
    run = case("csi300", stocks=1)
    run.fetch("2024-06-24")
    run.vendors.close("2024-06-25")
    fields = run.vendors._quotes(["sh600000"]).split(b",")
    fields[3] = fields[4]  # a wrong close
    run.vendors.faults["quotes"] = [(200, b",".join(fields))]
    run.fetch()
    assert run.panel().close[-1, 0] == float(fields[4])
    run.vendors.published = "2024-06-26"
    run.fetch("2024-06-27")
    run.assert_stored("2024-06-27")


def fetch_in_a_child(bars, store, *, die_at=None, start=None, asked=None):
    patch = pytest.MonkeyPatch()
    vendors = FakeVendors(bars).install(patch)
    if die_at:
        write, written = pq.ParquetWriter.write_table, []

        def write_and_die(writer, *arguments, **options):
            written.append(write(writer, *arguments, **options))
            if len(written) == die_at:
                os.kill(os.getpid(), signal.SIGKILL)

        patch.setattr(pq.ParquetWriter, "write_table", write_and_die)
    if start:
        start.wait()
    fetch_prices("sp500", FIRST, symbols=bars["symbol"].unique(), store=store)
    asked.put(vendors.stocks_asked)


def child(*arguments, **options):
    # A new interpreter finds the function under its importable name, not the one pytest gives this module.
    from tests.feeds.download import test_update

    process = multiprocessing.get_context("spawn").Process(
        target=test_update.fetch_in_a_child, args=arguments, kwargs=options
    )
    process.start()
    return process


def test_a_kill_in_mid_write_loses_nothing(case):
    run = case("sp500")
    run.fetch("2024-06-20")
    killed = child(run.bars, run.store, die_at=2)
    killed.join()
    assert killed.exitcode == -signal.SIGKILL
    assert list(run.store.rglob("*.tmp"))
    assert run.panel(["SB"]).dates[-1] == pd.Timestamp("2024-06-20")
    run.fetch("2024-06-28")
    assert run.vendors.stocks_asked == ["SB", "SC"]
    assert not list(run.store.rglob("*.tmp"))
    run.assert_stored()


def test_two_processes_share_the_store_and_ask_for_each_stock_once(case):
    run, spawn = case("sp500", stocks=6), multiprocessing.get_context("spawn")
    start, asked = spawn.Barrier(2), spawn.Queue()
    other = child(run.bars, run.store, start=start, asked=asked)
    start.wait(timeout=120)
    run.fetch()
    assert sorted(run.vendors.stocks_asked + asked.get(timeout=120)) == run.symbols
    other.join()
    run.assert_stored()

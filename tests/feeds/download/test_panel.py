import pandas as pd
import pytest
from exchange_calendars.exchange_calendar_xshg import XSHGExchangeCalendar

from clusterpick.feeds import DownloadError, fetch_prices, stored_index, stored_panel
from clusterpick.feeds.download.history import COLUMNS, total_return_factor
from clusterpick.feeds.download.store import Status, Store
from clusterpick.strategies import TradingSettings
from clusterpick.support import InputError
from tests.kit.vendors import invented_bars

NAMES = {"sp500": ["AAA", "BRK.B", "NA", "ZZZ"], "csi300": ["000001.SZ", "300750.SZ", "600519.SH", "601999.SH"]}
FIRST = "2024-04-01"
NAMES |= {"nasdaq100": NAMES["sp500"], "csi500": NAMES["csi300"]}
both_markets = pytest.mark.parametrize("market", ["sp500", "csi300"])


@pytest.fixture
def load(tmp_path):
    return lambda market, first=FIRST, last="2024-12-31", **more: stored_panel(
        market, first, last, store=str(tmp_path), **more
    )


def spells(market):
    """The second stock replaces the first on June 3. The last left on April 8, and the vendor has forgotten it."""
    starts, ends = ["2020-01-01", "2024-06-03", "2020-01-01", "2020-01-01"], ["2024-06-03", None, None, "2024-04-08"]
    return pd.DataFrame({"symbol": NAMES[market], "start": starts, "end": ends})


def index_vendors(serve, market, **more):
    return serve(invented_bars(NAMES[market][:3], market, FIRST), spells(market), **more)


def members_on(panel, day):
    return list(panel.symbols[panel.member[panel.dates.get_loc(day)]])


def details(panel, kind):
    return " ".join(panel.findings.loc[panel.findings["kind"] == kind, "detail"])


@both_markets
def test_dated_members_and_a_delisted_stock_that_is_not_asked_for_again(serve, load, tmp_path, market):
    vendors, (left, joined, stayed, delisted) = index_vendors(serve, market), NAMES[market]
    vendors.close("2024-06-27")
    panel = load(market)
    assert panel.dated_membership
    assert [members_on(panel, day) for day in ("2024-05-31", "2024-06-03")] == [[left, stayed], [joined, stayed]]
    assert delisted in details(panel, "delisted")
    assert details(panel, "unpriced")
    vendors.asked.clear()
    fetched = fetch_prices(market, FIRST, store=tmp_path)
    assert vendors.asked == []
    lost = 5 if market == "sp500" else 3  # China's exchanges were shut on April 4 and 5
    assert (fetched.unpriced_member_days, fetched.member_days) == (lost, lost + 2 * len(panel.dates))
    vendors.close("2024-06-28")
    assert len(load(market).dates) == len(panel.dates) + 1
    assert delisted not in vendors.asked


def test_a_stock_that_the_vendor_drops_keeps_its_history(serve, load):
    vendors = index_vendors(serve, "sp500")
    vendors.close("2024-06-20")
    load("sp500")
    vendors.faults["AAA"] = "404"
    vendors.close("2024-06-28")
    panel = load("sp500")
    assert panel.dates[panel.traded[:, 0]][[0, -1]].tolist() == [pd.Timestamp(FIRST), pd.Timestamp("2024-06-20")]
    assert "AAA" in details(panel, "delisted")


@both_markets
def test_without_a_dated_list_todays_members_are_used_and_it_says_so(serve, load, caplog, market):
    vendors = index_vendors(serve, market)
    vendors.faults["dated"] = "drop"
    panel = load(market)
    assert not panel.dated_membership
    assert members_on(panel, FIRST) == NAMES[market][1:3]
    assert "Only today's members are known" in details(panel, "survivorship")
    assert "Only today's members are known" in caplog.text


def test_copies_of_todays_list_carry_a_lagging_dated_list_forward(serve, load):
    vendors = index_vendors(serve, "sp500")
    vendors.close("2024-05-30")
    load("sp500")
    vendors.faults["dated"] = "503"
    for day in ("2024-06-05", "2024-06-06"):
        vendors.close(day)
        vendors.faults["today"] = (200, pd.DataFrame({"Symbol": ["BRK.B", "NA"]}).to_html())
        panel = load("sp500")
    assert [members_on(panel, day) for day in ("2024-06-04", "2024-06-05")] == [["AAA", "NA"], ["BRK.B", "NA"]]
    assert "The copy of 2024-05-30 is used" in details(panel, "list_failed")


@pytest.mark.parametrize("fault", ["html", (200, "symbol,name,opt-in,opt-out\nNA,,2020-01-01,\n")])
def test_a_damaged_or_cut_list_does_not_replace_a_good_one(serve, load, fault):
    vendors = index_vendors(serve, "sp500")
    vendors.close("2024-06-27")
    load("sp500")
    vendors.close("2024-06-28")
    vendors.faults["dated"] = fault
    assert members_on(load("sp500"), "2024-05-31") == ["AAA", "NA"]


@both_markets
def test_without_any_member_list_the_run_stops(serve, load, market):
    index_vendors(serve, market).faults.update(dated="404", today="html")
    with pytest.raises(DownloadError, match="give --members"):
        load(market)


def test_the_st_list_applies_from_the_day_it_was_fetched(serve, load):
    vendors = index_vendors(serve, "csi300", st=["600519.SH"])
    vendors.close("2024-06-20")
    load("csi300")
    vendors.st = ["600001.SH"]
    vendors.close("2024-06-25")
    panel = load("csi300")
    assert list(panel.symbols[panel.is_st.any(axis=0)]) == ["600519.SH"]
    assert list(panel.dates[panel.is_st.any(axis=1)].day) == [20, 21, 24]


def test_a_past_period_needs_no_update(serve, load):
    vendors = index_vendors(serve, "csi300")
    vendors.close("2024-05-10")
    load("csi300", last="2024-04-20")
    vendors.close("2024-06-28")
    vendors.asked.clear()
    assert load("csi300", last="2024-05-05").dates[-1] == pd.Timestamp("2024-04-30")
    assert vendors.asked == []


def test_offline_asks_for_nothing_and_says_where_the_store_ends(serve, load):
    vendors = index_vendors(serve, "sp500")
    with pytest.raises(DownloadError, match="--offline forbids"):
        load("sp500", offline=True)
    assert vendors.asked == []
    vendors.close("2024-06-20")
    online = load("sp500")
    vendors.close("2024-06-28")
    vendors.asked.clear()
    offline = load("sp500", offline=True)
    assert vendors.asked == []
    assert offline.fingerprint == online.fingerprint
    assert "2024-06-20" in details(offline, "ends_early")


def test_another_market_uses_the_stocks_that_were_fetched(serve, load, tmp_path):
    serve(invented_bars(["AAA", "SAP.DE", "VOD.L"], first=FIRST)).close("2024-06-29")
    with pytest.raises(InputError, match="or --prices"):
        load("other")
    with pytest.raises(DownloadError, match="does not know TYPO"):
        fetch_prices("other", FIRST, symbols=["aaa", "typo", "SAP.DE", "VOD.L"], store=tmp_path)
    assert list(load("other").symbols) == ["AAA", "SAP.DE", "VOD.L"]


def test_a_holding_gets_prices_without_becoming_a_member(serve, load):
    index_vendors(serve, "sp500")
    panel = load("sp500", members=pd.DataFrame({"symbol": ["AAA"]}), also=["NA", "ZZZ"])
    assert list(panel.symbols) == ["AAA", "NA"]
    assert members_on(panel, "2024-06-28") == ["AAA"]


def test_a_period_in_the_future_is_refused(serve, load):
    index_vendors(serve, "sp500")
    with pytest.raises(InputError, match="No session has closed"):
        load("sp500", first="2024-07-01")


@pytest.mark.parametrize(
    ("market", "title", "sector"), [("nasdaq100", "Nasdaq-100", "Sector N"), ("csi500", "CSI 500", "Banks")]
)
def test_the_index_and_the_sectors_come_with_the_prices(serve, load, tmp_path, market, title, sector):
    vendors = index_vendors(serve, market)
    panel, index = load(market), stored_index(market, tmp_path)
    assert (panel.market.title, index.name) == (title, title)
    assert members_on(panel, "2024-06-28") == NAMES[market][1:3]
    assert panel.sectors[NAMES[market][2]] == sector
    assert index.tolist() == vendors.bars[NAMES[market][0]]["close"].tolist()
    own = pd.DataFrame({"symbol": NAMES[market][2:3], "sector": "Mine"})
    assert load(market, sectors=own).sectors[NAMES[market][2]] == "Mine"


def test_a_run_goes_on_without_the_index_and_the_sectors(serve, load, tmp_path):
    index_vendors(serve, "csi300").faults.update(index="html", sectors="drop")
    panel = load("csi300")
    assert (panel.sectors, stored_index("csi300", tmp_path)) == (None, None)
    assert panel.findings.loc[panel.findings["kind"] == "list_failed", "severity"].tolist() == ["note", "note"]


def test_on_a_weekend_todays_list_outranks_a_stale_one(serve, load):
    vendors = index_vendors(serve, "sp500")
    vendors.faults["dated"] = (200, "symbol,name,opt-in,opt-out\nAAA,,2020-01-01,\nNA,,2020-01-01,\n")
    vendors.close("2024-06-30")
    panel = load("sp500")
    assert [members_on(panel, day) for day in ("2024-06-27", "2024-06-28")] == [["AAA", "NA"], ["BRK.B", "NA"]]


def test_a_spell_with_a_blank_start_counts_from_the_first_day(serve, load):
    members = spells("sp500")
    members.loc[0, "start"] = None
    serve(invented_bars(NAMES["sp500"][:3], first=FIRST), members)
    assert members_on(load("sp500"), FIRST) == ["AAA", "NA"]


def test_a_longer_list_under_each_days_tickers_gives_way_to_the_new_one(serve, load, tmp_path):
    vendors = index_vendors(serve, "sp500")
    old = pd.DataFrame({"symbol": ["NA", *(f"OLD{number}" for number in range(9))], "start": pd.Timestamp("2000")})
    old = old.assign(end=[pd.NaT, *[pd.Timestamp("2001")] * 9], fetched=pd.Timestamp("2024-06-28"))
    Store("sp500", tmp_path).save_copies("members-dated", old, pd.Timestamp("2024-06-28"))
    vendors.faults["dated"] = "404"
    assert members_on(load("sp500"), "2024-05-31") == ["NA"]
    vendors.faults.clear()
    assert members_on(load("sp500"), "2024-05-31") == ["AAA", "NA"]


def test_a_spin_off_that_was_stored_twice_over_is_read_once(serve, load, tmp_path):
    days = pd.bdate_range("2024-04-01", periods=3)
    history = pd.DataFrame(1.0, days, list(COLUMNS)).assign(split=[1, 1.25, 1], dividend=[0, 20.0, 0])
    history[["open", "high", "low", "close"]] = [[100.0] * 4, [83.2] * 4, [83.2] * 4]
    history["factor"] = total_return_factor(history)
    Store("other", tmp_path).save(Status("AAA", days[-1], days[-1].tz_localize("UTC"), days[-1]), history)
    serve(invented_bars(["AAA"]))
    panel = load("other", last=days[-1], offline=True)
    assert panel.adj_close[:, 0] / panel.adj_close[0, 0] == pytest.approx([1, 1.04, 1.04])
    assert panel.dividend.sum() == 0


def test_past_the_calendars_end_its_last_session_is_used_and_it_says_so(serve, load, monkeypatch):
    vendors = serve(invented_bars(["600000.SH"], "csi300", "2026-12-01", "2027-01-04"))
    monkeypatch.setattr(XSHGExchangeCalendar, "bound_max", classmethod(lambda _: pd.Timestamp("2026-12-31")))
    members = pd.DataFrame({"symbol": list(vendors.bars)})
    panel = load("csi300", "2026-12-01", "2027-01-05", members=members)
    assert panel.dates[-1] == pd.Timestamp("2026-12-31")
    assert "upgrade exchange-calendars" in details(panel, "calendar_ended")
    assert not details(load("csi300", "2026-12-01", "2026-12-31", members=members), "calendar_ended")


def test_a_shares_fetched_without_a_market_get_their_rules_and_stay_the_same_stocks(serve, load, tmp_path):
    vendors = serve(invented_bars(["600000.SH", "000002.SZ"], "csi300", FIRST))
    fetch_prices(None, FIRST, symbols=["600000", "sz000002"], store=tmp_path)
    saved = TradingSettings().for_prices(load(None)).model_dump(mode="json", exclude_none=True)
    again = TradingSettings(**saved)
    assert again.market_record.rules.t_plus_one
    assert list(load(again.market).symbols) == ["000002.SZ", "600000.SH"]
    assert "dated" not in vendors.asked


def test_another_calendar_knows_its_holidays(serve, load, tmp_path):
    vendors = serve(invented_bars(["VOD.L"], first=FIRST, last="2024-05-03"))
    fetch_prices("other", FIRST, symbols=["VOD.L"], store=tmp_path, calendar="XLON")
    vendors.close("2024-05-06")  # a bank holiday
    vendors.asked.clear()
    assert not details(load("other", calendar="XLON"), "ends_early")
    assert vendors.asked == []


@pytest.mark.parametrize("option", [{"adjusted": "no"}, {"columns": "close=PRC"}, {"volume_unit": "lots"}])
def test_options_for_price_files_are_refused(tmp_path, option):
    with pytest.raises(InputError, match="these are downloaded"):
        stored_panel("sp500", "2020-01-01", "2020-12-31", store=tmp_path, offline=True, **option)

import pandas as pd
import pytest

from clusterpick.feeds import DownloadError, fetch_prices, stored_panel
from clusterpick.support import InputError
from tests.kit.vendors import invented_bars

NAMES = {"sp500": ["AAA", "BRK.B", "NA", "ZZZ"], "csi300": ["000001.SZ", "300750.SZ", "600519.SH", "601999.SH"]}
FIRST = "2024-04-01"
both_markets = pytest.mark.parametrize("market", list(NAMES))


@pytest.fixture
def load(tmp_path):
    return lambda market, first=FIRST, last="2024-12-31", **more: stored_panel(
        market, first, last, store=tmp_path, **more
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


@pytest.mark.parametrize("fault", ["html", (200, "ticker,start_date,end_date\nNA,2020-01-01,\n")])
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

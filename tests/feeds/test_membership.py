import pandas as pd
import pytest

from clusterpick.feeds import load_panel
from clusterpick.feeds.load import with_lists
from clusterpick.support import InputError
from tests.kit.prices import details, found, make_bars, written

# Ten sessions: 2020-01-06 to 10 and 13 to 17.
BARS = make_bars(["000001.SZ", "600519.SH"], 10)


def days_in(panel):
    return ["".join("x" if day else "." for day in column) for column in panel.member.T]


@pytest.mark.parametrize(
    "text",
    [
        "symbol,start,end\n000001.SZ,2020-01-08,2020-01-14\n600519.SH,2020-01-13,\n",
        "Index members\n\nTicker;End Date;Start Date\n1;14.01.2020;08.01.2020\n;;\n600519;present;13.01.2020\n",
        "成分券代码,纳入日期,剔除日期\nsz000001,20200108,20200114\nsh600519,20200111,99991231\n",
        ",code,from,to\n0,1.0,1/8/2020,1/14/2020\n1,600519.0,1/13/2020\n",
        "000001,2020-01-08,2020-01-14\n600519,2020-01-13,\n",
        'date,tickers\n2020-01-08,1\n2020-01-13,"000001,600519"\n2020-01-14,600519\n',
        "trade_date,con_code,weight\n20200108,1,9\n20200113,1,5\n20200113,600519,5\n20200114,600519,9\n",
        "Enddt,Stkcd,Weight\n20200108,1,9\n20200108,600519,0\n20200113,1,5\n20200113,600519,5\n20200114,600519,9\n",
        "Stichtag,code\n2020-01-08,1\n2020-01-13,1\n2020-01-13,600519\n2020-01-14,600519\n",
        "EndDate,code\n2020-01-08,1\n2020-01-13,1\n2020-01-13,600519\n2020-01-14,600519\n",
        "date,code,in_csi300\n20200108,1,1\n20200108,600519,0\n20200113,600519,1\n20200114,1,0\n",
        "date,000001,600519\n2020-01-08,1,0\n2020-01-13,1,1\n2020-01-14,0,1\n",
        ",000001.SZ,600519.SH\n2020-01-08,1.0,\n2020-01-13,0.4,0.6\n2020-01-14,,1.0\n",
        "SZ000001\t2020-01-08\t2020-01-10\nSZ000001\t2020-01-11\t2020-01-14\nSH600519\t2020-01-13\t2099-12-31\n",
    ],
)
def test_a_member_from_start_until_before_end(text, tmp_path):
    panel = load_panel(BARS, members=written(tmp_path, text, encoding="gbk"))
    assert days_in(panel) == ["..xxxx....", ".....xxxxx"]
    assert panel.dated_membership
    assert not found(panel, "survivorship") + found(panel, "overlap")


def test_overlapping_and_recurring_spells():
    spells = [
        ("000001.SZ", None, "2020-01-09"),
        ("000001.SZ", "2020-01-07", "2020-01-10"),
        ("000001.SZ", "2020-01-16", None),
        ("600519.SH", "2020-01-06", "2020-01-07"),
        ("600519.SH", "2020-01-07", "2020-01-08"),
    ]
    panel = load_panel(BARS, members=pd.DataFrame(spells, columns=["symbol", "start", "end"]))
    assert days_in(panel) == ["xxxx....xx", "xx........"]
    assert found(panel, "overlap") == [("", "000001.SZ", "note")]


def test_one_day_out_of_a_daily_list_is_not_joined_over():
    flags = BARS[["date", "symbol"]].assign(member=BARS.index != 4)
    assert days_in(load_panel(BARS, members=flags)) == ["xx.xxxxxxx", "xxxxxxxxxx"]


def test_one_of_several_indices(tmp_path):
    members = written(tmp_path, "Indexcd,Stkcd\n000300,600519\n000905,000001\n")
    with pytest.raises(InputError, match=r"several indices.*--where 'Indexcd=000300'"):
        load_panel(BARS, members=members)
    assert days_in(load_panel(BARS, members=members, where="Indexcd=000300")) == ["..........", "xxxxxxxxxx"]


def test_a_funds_holdings_in_another_spelling(tmp_path):
    text = "Ticker,Asset Class,Weight (%)\nBRKB,Equity,60\nAAA,Equity,39\nUSD,Cash,1\n\nAn invented notice.\n"
    panel = load_panel(make_bars(["AAA.O", "BRK.B", "USD"]), members=written(tmp_path, text))
    assert list(panel.member[-1]) == [True, True, False]


def test_lists_beside_a_ready_panel():
    lists = {"members": pd.DataFrame({"symbol": ["600519"], "start": "2020-01-13", "end": None})}
    lists["sectors"] = pd.Series({"600519": "Drinks"})
    panel, expected = with_lists(load_panel(BARS), **lists), load_panel(BARS, **lists)
    assert (panel.fingerprint, panel.dated_membership) == (expected.fingerprint, True)
    pd.testing.assert_frame_equal(panel.findings, expected.findings)


def test_members_without_prices_are_counted(tmp_path):
    members = written(
        tmp_path, "symbol,start,end\n000001,2020-01-01,\n000002,2020-01-14,\n000004,2001-01-01,2002-01-01\n"
    )
    panel = load_panel(BARS.drop(index=[0, 2]), members=members)
    assert found(panel, "unpriced") == [("", "", "doubtful")]
    assert "6 member-days (42.9%)" in details(panel, "unpriced")
    assert "4: 000002.SZ." in details(panel, "unpriced")


@pytest.mark.parametrize(
    "text", ["600519\n", "Symbol,Date added\n600519,2001-08-27\n", "日期,成分券代码\n2024-01-02,600519\n"]
)
def test_todays_list_is_not_dated_membership(text, tmp_path):
    panel = load_panel(BARS, members=written(tmp_path, text))
    assert days_in(panel) == ["..........", "xxxxxxxxxx"]
    assert not panel.dated_membership
    assert found(panel, "survivorship")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("symbol,start,end\n600519,2020-02-01,2020-01-01\n", "row 2: 600519.SH leaves on 2020-01-01, before"),
        ("symbol,start,end\n600519,2020-01-01,\n1,2020-01-01,soon\n", "row 3: 'soon' is not a date"),
        ("symbol,start,end\n600519,01/02/2020,\n", "--date-order"),
        ("symbol,start,end\nAAPL,2020-01-01,\n", r"None of --members \(AAPL\)"),
        ("symbol,start,end\n,2020-01-01,\n", "no symbol"),
        ("symbol,start,gone\n600519,2020-01-01,2020-01-09\n", "dates under 'gone'"),
        ("symbol,date\n600519,2020-01-01\n1,2020-01-09\n", "one date for each stock"),
        ("date,symbol,action\n2020-01-02,1,add\n2020-01-02,600519,add\n2020-01-09,1,remove\n", "changes"),
        ("symbol,start,end\n", "no rows"),
    ],
)
def test_bad_members(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_panel(BARS, members=written(tmp_path, text))


@pytest.mark.parametrize(
    "text",
    [
        "symbol,sub_industry,sector\n000001.SZ,x,银行\n600519.SH,y,\n",
        "Sectors\n证券代码\t所属行业\n1\t 银行\n2\t房地产\n1\t银行\n",
    ],
)
def test_sectors(text, tmp_path):
    panel = load_panel(BARS, sectors=written(tmp_path, text, encoding="gbk"))
    assert panel.sectors.to_dict() == {"000001.SZ": "银行", "600519.SH": ""}


def test_sectors_from_a_series():
    assert list(load_panel(BARS, sectors=pd.Series({"600519": "Drinks"})).sectors) == ["", "Drinks"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("symbol,sector\n1,Banks\n1,Drinks\n", "row 3: 000001.SZ is in both"),
        ("symbol,colour\n1,red\n", "no sector column"),
        ("symbol,sector\nAAPL,Technology\n", "no sector for any stock"),
    ],
)
def test_bad_sectors(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_panel(BARS, sectors=written(tmp_path, text))

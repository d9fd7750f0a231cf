import pandas as pd
import pytest

from tests.kit.command_line import run_command
from tests.kit.prices import BARS, make_bars, written

# For each sample: bars, first symbol, first date, and its open, high, low, close and volume, as read off the file.
SAMPLES = {
    "us/yahoo_site_GDAXI.csv": (
        117,
        "GDAXI",
        "2005-01-03",
        4260.919922,
        4310.299805,
        4251.370117,
        4291.529785,
        75848400,
    ),
    "us/yfinance_multiindex_AAPL.csv": (117, "AAPL", "2018-01-02", 39.77618, 40.27642, 39.5658, 40.26707, 102223600),
    "us/yfinance_history_tz_AAPL.csv": (149, "AAPL", "2025-04-23", 205.1061, 207.0974, 201.92, 203.7121, 52929200),
    "us/nasdaq_HistoricalQuotes.csv": (22, "NASDAQ", "2020-09-24", 2977.79, 3069.3, 2965, 3019.79, 5529392),
    "us/investing_AAPL.csv": (119, "AAPL", "2024-07-15", 236.48, 237.23, 233.09, 234.4, 62_630_000),
    "us/investing_SP500.csv": (119, "SP500", "2024-07-15", 5638.16, 5666.94, 5614.75, 5631.22, float("nan")),
    "us/kaggle_long_dayfirst.csv": (119, "AAL", "2013-02-08", 15.07, 15.12, 14.63, 14.75, 8407500),
    "us/kaggle_long_by_date.csv": (119, "ADBE", "2016-01-04", 91.77, 92, 90.54, 91.97, 2966912),
    "china/akshare_600000.csv": (119, "600000.SH", "2026-01-16", 11.19, 11.27, 10.88, 11.04, 126811300),
    "china/tushare_600519.SH.csv": (119, "600519.SH", "2024-07-09", 1420, 1454.89, 1410.1, 1438.03, 3362071),
    "china/baostock_002450.SZ.csv": (117, "002450.SZ", "2010-07-16", 1.295208, 1.556839, 1.227757, 1.366067, 28287022),
    "china/netease_600005.csv": (15, "600005.SH", "2017-01-03", 3.41, 3.43, 3.37, 3.42, 23576136),
    "china/joinquant_600519.XSHG.csv": (119, "600519.SH", "2006-05-25", 27.15, 28.36, 22.99, 23.89, 32834632),
}


@pytest.fixture
def check(tmp_path):
    """Run the command, and return its exit status, what it printed and what it exported."""

    def run(prices, *options, export=tmp_path / "out" / "read.csv"):
        status, said = run_command("data", "check", "--prices", prices, "--export", export, *options)
        return status, said, pd.read_csv(export) if export.exists() else None

    return run


@pytest.mark.parametrize("name", SAMPLES)
def test_samples(name, shared, check):
    status, _, bars = check(shared / "samples" / name)
    assert status == 0
    assert list(bars.columns) == ["date", "symbol", *BARS]
    assert (len(bars), *bars.loc[0, ["symbol", "date"]]) == SAMPLES[name][:3]
    first = bars.loc[0, ["open", "high", "low", "close", "volume"]]
    assert tuple(first) == pytest.approx(SAMPLES[name][3:], rel=1e-6, nan_ok=True)


def test_sample_returns_match_the_vendors_own_daily_change(shared, check):
    path = shared / "samples/china/tushare_600519.SH.csv"
    stated = pd.read_csv(path)["pct_chg"][::-1].to_numpy()
    assert list(100 * check(path)[2]["adj_close"].pct_change()[1:]) == pytest.approx(stated[1:], abs=1e-4)


def test_sample_of_suspensions_has_no_bars(shared, check):
    status, said, bars = check(shared / "samples/china/baostock_suspended_600837.SH.csv")
    assert (status, len(bars)) == (0, 0)
    assert "suspension" in said


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("eastmoney_qfq_negative_600519.csv", "600519.SH has a negative price on 2001-08-27"),
        ("tdx_SH#600519.txt", "600519.SH has a negative price on 2001-08-27"),
        ("tdx_noheader_600837.csv", "no header"),
    ],
)
def test_refused_samples(name, cause, shared, check):
    status, said, bars = check(shared / "samples/china" / name)
    assert (status, bars) == (1, None)
    assert cause in said


def test_sample_without_a_header_reads_with_columns(shared, check):
    _, _, bars = check(shared / "samples/china/tdx_noheader_600837.csv", "--columns", "date,open,high,low,close,volume")
    assert list(bars.iloc[0]) == ["2020-09-01", "600837.SH", 14.81, 14.95, 14.7, 14.89, 14.89, 55165636]


def test_findings_are_printed_and_written(tmp_path, check):
    prices = written(tmp_path, "date,close\n2020-01-02,100\n2020-01-03,50\n")
    status, said, _ = check(prices, "--findings", tmp_path / "findings.csv")
    assert status == 0
    assert "jump AAA 2020-01-03: -50.0% in one bar, like an unadjusted 2-for-1 split" in said
    assert "jump" in set(pd.read_csv(tmp_path / "findings.csv")["kind"])


def test_symbols_stay_text_and_an_export_reads_back_the_same(tmp_path, check):
    make_bars(["=1+1", "../X", "<SCRIPT>"]).to_csv(tmp_path / "p.csv")
    _, _, bars = check(tmp_path / "p.csv")
    assert set(bars["symbol"]) == {"'=1+1", "../X", "<SCRIPT>"}
    pd.testing.assert_frame_equal(check(tmp_path / "out" / "read.csv", export=tmp_path / "again.csv")[2], bars)


def test_it_shows_what_each_column_was_taken_for(tmp_path, check):
    prices = written(tmp_path, "Tag,SERIES,Kurs,Notiz\n2020-01-02,EQ,10,x\n2020-01-02,N1,99,y\n")
    status, said, bars = check(prices, "--columns", "date=Tag,close=Kurs", "--where", "SERIES=EQ", "--adjusted", "yes")
    assert (status, list(bars["close"])) == (0, [10])
    assert "Tag as date, SERIES as series, Kurs as close; not used: Notiz" in " ".join(said.split())


def test_an_export_never_replaces_the_prices(tmp_path, check):
    prices = written(tmp_path, "date,close,remark\n2020-01-02,100,mine\n")
    for source in (prices, tmp_path):
        status, _, kept = check(source, export=prices)
        assert (status, kept.loc[0, "remark"]) == (1, "mine")

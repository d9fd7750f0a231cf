import datetime
import zipfile

import numpy as np
import pandas as pd
import pytest

from clusterpick.feeds import load_index, load_panel
from clusterpick.support import InputError
from tests.kit.prices import BARS, assert_reads_as, details, found, make_bars, written

YAHOO = dict(zip(BARS, ["Open", "High", "Low", "Close", "Adj Close", "Volume"], strict=True))
SAVERS = {
    "frame": lambda table, folder: table,
    "csv": lambda table, folder: table.to_csv(folder / "p.csv") or folder / "p.csv",
    "parquet": lambda table, folder: table.to_parquet(folder / "p.parquet") or folder / "p.parquet",
    "xlsx": lambda table, folder: table.to_excel(folder / "p.xlsx") or folder / "p.xlsx",
}
every_format = pytest.mark.parametrize("save", SAVERS.values(), ids=SAVERS)


def like_yfinance_download(bars):
    table = bars.rename(columns=YAHOO).pivot(index="date", columns="symbol").sort_index(axis=1)
    return table.rename_axis(index="Date", columns=["Price", "Ticker"]).set_axis(
        table.index.as_unit("s").rename("Date")
    )


@every_format
def test_long_table(save, tmp_path):
    bars = make_bars(["A", "NA", "TRUE"])
    assert_reads_as(save(bars.sample(frac=1, random_state=0), tmp_path), bars)


@every_format
@pytest.mark.parametrize("symbols", [["LOW", "DAY", "AMT", "C", "V", "AAPL"], ["600000.SH", "600519.SH"], ["AAPL"]])
def test_wide_closes(save, symbols, tmp_path):
    bars = make_bars(symbols)[["date", "symbol", "close"]].drop(index=3)
    wide = bars.pivot(index="date", columns="symbol", values="close").rename_axis(index=None, columns=None)
    panel = assert_reads_as(save(wide.rename(columns=lambda name: name.removesuffix(".SH")), tmp_path), bars)
    assert np.isnan(panel.open).all()
    assert panel.traded.sum() == len(bars)


@every_format
def test_stocks_down_the_side(save, tmp_path):
    bars = make_bars()[["date", "symbol", "close"]]
    table = bars.assign(date=bars["date"].astype(str)).pivot(index="symbol", columns="date", values="close")
    assert_reads_as(save(table, tmp_path), bars)


@every_format
@pytest.mark.parametrize("symbols", [["AAPL"], ["AAPL", "LOW", "MSFT"]])
@pytest.mark.parametrize("by_ticker", [False, True])
def test_yfinance_download(save, symbols, by_ticker, tmp_path):
    bars = make_bars(symbols)
    table = like_yfinance_download(bars)
    assert_reads_as(save(table.swaplevel(axis=1).sort_index(axis=1) if by_ticker else table, tmp_path), bars)


def test_a_failed_ticker_does_not_blank_the_others():
    bars = make_bars().assign(adj_close=lambda bars: bars["close"])
    table = like_yfinance_download(bars).drop(columns="Adj Close")
    for field in YAHOO.values():
        table[field, "GONE"] = np.nan
    assert "GONE" in details(assert_reads_as(table, bars), "no_bars")


@pytest.mark.parametrize("pattern", ["{field}_{symbol}", "{symbol}.{field}", "{symbol} {field}"])
def test_flattened_labels(pattern):
    bars = make_bars(["AAPL", "BRK.B", "LOW"])
    table = like_yfinance_download(bars)
    assert_reads_as(table.set_axis([pattern.format(field=f, symbol=s) for f, s in table.columns], axis=1), bars)


def test_frames_by_symbol_keep_their_own_days():
    bars = make_bars(["600519.SH", "AAPL"])
    zones = {"600519.SH": "Asia/Shanghai", "AAPL": "America/New_York"}
    frames = {
        symbol.replace(".SH", ".SS"): rows.set_index("date")[BARS].tz_localize(zones[symbol])
        for symbol, rows in bars.groupby("symbol")
    }
    assert_reads_as(frames, bars)
    assert_reads_as({symbol: frame.tz_convert("UTC") for symbol, frame in frames.items()}, bars)


def test_akshare_frame_has_close_before_high_and_volume_in_lots():
    frame = pd.DataFrame(
        [
            [datetime.date(2024, 5, 22), "000001", 11.5, 11.56, 11.7, 11.4, 2000, 2_310_000.0],
            [datetime.date(2024, 5, 23), "000001", 11.53, 11.4, 11.6, 11.3, 1500, 1_720_000.0],
        ],
        columns=["日期", "股票代码", "开盘", "收盘", "最高", "最低", "成交量", "成交额"],
    )
    expected = {"symbol": "000001.SZ", "close": [11.56, 11.4], "high": [11.7, 11.6], "volume": [200_000, 150_000]}
    assert_reads_as(frame, pd.DataFrame(expected))
    assert load_panel(frame, volume_unit="shares").volume[0, 0] == 2000


def test_categories_and_empty_columns_add_nothing():
    bars = make_bars(["A", "B", "GONE"]).astype({"symbol": "category"})
    bars = bars[bars["symbol"] != "GONE"].assign(open=None, is_st=None, remarks=lambda rows: [[1]] * len(rows))
    assert list(load_panel(bars.convert_dtypes()).symbols) == ["A", "B"]


@pytest.mark.parametrize("pattern", ["Adj. {}", "{}_hfq"])
def test_adjusted_bars_serve_only_without_raw_ones(pattern):
    bars = make_bars().assign(adj_close=lambda bars: bars["close"] / 2)
    halved = {pattern.format(field): bars[field] / 2 for field in BARS[:4]}
    assert_reads_as(bars.drop(columns="adj_close").assign(**halved), bars)
    assert_reads_as(bars[["date", "symbol"]].assign(**halved), bars[BARS[:4]] / 2)


def test_other_objects_are_refused():
    with pytest.raises(InputError, match="members should be a path or a pandas DataFrame, not list"):
        load_panel(make_bars(), members=["AAA"])


def test_the_callers_frame_is_left_alone():
    bars = make_bars()
    bars.loc[3, "close"] = 0
    before = bars.copy()
    load_panel(bars)
    pd.testing.assert_frame_equal(bars, before)


def test_folder_of_mixed_files(tmp_path):
    names = {
        "AAPL": "AAPL Historical Data.csv",
        "BRK.B": "us/brk_b_daily.TXT",
        "MSFT": "prices_MSFT_2020-01-01_2020-12-31.csv.gz",
        "NA": "NA.csv",
        "SAP.DE": "SAP.DE.csv",
        "600519.SH": "SH#600519.csv",
    }
    bars = make_bars([*names, "IBM"])
    (tmp_path / "us").mkdir()
    for symbol, rows in bars.groupby("symbol"):
        if symbol in names:
            rows.drop(columns="symbol").to_csv(tmp_path / names[symbol], index=False)
        else:
            (tmp_path / "symbol=IBM").mkdir()
            rows.drop(columns="symbol").to_parquet(tmp_path / "symbol=IBM" / "part-0.parquet")
    for name in ("README.txt", ".hidden.csv", "~$lock.xlsx", "chart.png"):
        written(tmp_path, "not prices", name)
    written(tmp_path, "date,close\n", "EMPTY.csv")
    panel = assert_reads_as(tmp_path, bars, members=written(tmp_path, "symbol\nAAPL\n", "members.csv"))
    assert "EMPTY.csv" in details(panel, "empty_file")


@pytest.mark.parametrize("odd_one", ["", "\n", "\r", "\nSource: invented\n", "\n,,,,,,\n\n"])
def test_files_parsed_together_keep_their_own_rows(odd_one, tmp_path):
    bars = make_bars(["A", "B", "C"]).drop(index=[0, 3, 4])
    for symbol, rows in bars.groupby("symbol"):
        text = rows.drop(columns="symbol").to_csv(index=False, lineterminator="\n")
        if symbol == "B":
            text = text[:200] + text[200:].replace("\n", "\r") if odd_one == "\r" else text.rstrip() + odd_one
        written(tmp_path, text, f"{symbol}.csv")
    assert_reads_as(tmp_path, bars)


def test_a_bad_file_in_a_folder_is_named_with_its_row(tmp_path):
    for symbol, close in (("A", "10.5"), ("B", "ten")):
        written(tmp_path, f"date,close\n2020-01-02,10.1\n2020-01-03,{close}\n", f"{symbol}.csv")
    with pytest.raises(InputError, match=r"B\.csv, row 3: 'ten' is not a number"):
        load_panel(tmp_path)


def test_one_wide_file_for_each_field(tmp_path):
    bars = make_bars()
    for field in BARS:
        bars.pivot(index="date", columns="symbol", values=field).to_csv(tmp_path / f"us_{field}.csv")
    assert_reads_as(tmp_path, bars)


def test_one_sheet_or_archived_file_for_each_stock(tmp_path):
    bars = make_bars()
    with pd.ExcelWriter(tmp_path / "p.xlsx") as book, zipfile.ZipFile(tmp_path / "p.zip", "w") as archive:
        pd.DataFrame({"About": ["Invented prices"]}).to_excel(book, sheet_name="Notes")
        for symbol, rows in bars.groupby("symbol"):
            rows.drop(columns="symbol").to_excel(book, sheet_name=symbol, startrow=2, startcol=1)
            archive.writestr(f"daily/{symbol}.csv", rows.drop(columns="symbol").to_csv())
    assert_reads_as(tmp_path / "p.xlsx", bars)
    assert_reads_as(tmp_path / "p.zip", bars)


@pytest.mark.parametrize(
    "text",
    [
        "Date  Close Adj Close\n2020-01-02   10.5  10.5\n2020-01-03   11.5  11.5\n",
        "sep=;\nDate;Close\n2020-01-02;10,5\n2020-01-03;11,5\n",
        "Date,Close,Volume\n,USD,shares\n2020-01-02,10.5,1\n2020-01-03,11.5\nTotal,22,1\n",
        'Date, Close, Name\n2020-01-02, "10.5", "Apple, Inc."\n2020-01-03, "11.5", "Apple, Inc."\n',
        "Date,Close (€),Name\n2020-01-02,10.5 €,Société\n2020-01-03,11.5 €,Société\n",
        "Date,Last,Close,Prev Close\n2020-01-02,1,10.5,\n2020-01-03,1,11.5,10.5\n2020-01-06,1,#N/A,11.5\n",
        "t,o,h,l,c,v\n1577941200000,10,12,9,10.5,5\n1578027600000,10,12,9,11.5,5\n",
        "Date,Time,Close\n20200102,160000,10.5\n20200103,160000,11.5\n",
    ],
)
def test_odd_but_clear_files(text, tmp_path):
    expected = pd.DataFrame(
        {"date": pd.to_datetime(["2020-01-02", "2020-01-03"]), "symbol": "AAA", "close": [10.5, 11.5]}
    )
    assert_reads_as(written(tmp_path, text, encoding="cp1252"), expected)


@pytest.mark.parametrize(
    ("text", "cause", "option", "close"),
    [
        ("date,close\n02/01/2020,10\n03/01/2020,9", "'02/01/2020' is ambiguous", "date-order dmy", 10),
        ("date,close\n01/02/2020,10\n01/03/2020,9", "row 2", "date-order mdy", 10),
        ("date,close\n20/01/02,10\n20/01/03,9", "ambiguous", "date-order ymd", 10),
        ("date;close\n2020-01-02;1,234\n", "'1,234'", "decimal comma", 1.234),
        ('date,close\n2020-01-02,"1,234"\n', "thousands", "decimal point", 1234),
        ("date;close\n2020-01-02;1.234\n", "thousands", "decimal comma", 1234),
        ("20200102,7,10\n20200103,7,9\n", "no header", "columns date,-,close", 10),
        ("Datum,Schluss\n2020-01-02,10\n", "no date column", "columns date,close", 10),
        ("date,close,close\n2020-01-02,7,10\n", "more than one close", "columns date,-,close", 10),
        ("date,close\n2020-01-02,7\n2020-01-02,10\n", "AAA has 2.*2020-01-02", "duplicates last", 10),
        ("date,close\n2020-01-02,7\n2020-01-02,10\n", "different rows", "duplicates first", 7),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(text, cause, option, close, tmp_path):
    path, (name, value) = written(tmp_path, text), option.split()
    with pytest.raises(InputError, match=f"{cause}.*--{name}"):
        load_panel(path)
    panel = load_panel(path, **{name.replace("-", "_"): value})
    assert (panel.dates[0], panel.close[0, 0]) == (pd.Timestamp("2020-01-02"), close)


def test_rows_that_repeat_exactly_count_once():
    bars = make_bars()
    assert found(assert_reads_as(pd.concat([bars, bars[:7]]), bars), "duplicates") == [("", "", "note")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("date,close\n", "no rows"),
        ("<html><body>Too many requests</body></html>", "no rows of prices"),
        ("date,open,high,low,volume\n2020-01-02,1,2,1,5\n", "no close column"),
        ("Date,Ouverture,Haut,Bas,Dernier,Volume\n2020-01-02,1,2,1,2,5\n", "no close column"),
        ("Date,Apertura,Alto,Bajo,Cierre\n2020-01-02,100,101,99,100.5\n", "no close column"),
        ("date,close\n2020-01-02,\n", "no prices"),
        ("date,close\n2020-01-02,10\n2020-02-30,11\n", "row 3: '2020-02-30' is not a date"),
        ("date,close\n2020-13-45,10\n2020-02-03,11\n", "row 2: '2020-13-45' is not a date"),
        ("date,close\n13/01/2020,10\n14/01/2020,10\n01/15/2020,11\n", "row 4: '01/15/2020' is not a date"),
        ("date,close\n2020-01-02,10\n,11\n", "row 3: there are prices but no date"),
        ("date,close\n0202-01-02,10\n", "cannot be a trading day"),
        ("date,close\n2020-01-02,inf\n", "not a number"),
        ("date;close\n2020-01-02;10,5\n2020-01-03;10,6\n2020-01-06;10.7\n", "row 4: '10.7' is not a number"),
        ("date,close,volume\n2020-01-02,999.5,7\n2020-01-03,1,000.5,7\n", "row 3 has more cells"),
        ("date,close,volume\n2020-01-02,10.5,7\n2020-01-03,1", "stops in the middle of row 3"),
        ('date,close,name\n2020-01-02,10.5,"A\n2020-01-03,11.5,A\n', "stray quote"),
        ("date,symbol,close\n2020-01-02,A,1\n2020-01-02,B,1\n2020-01-02,,1\n", "row 4 has no symbol"),
        ("date,AAA,AAA\n2020-01-02,1,2\n", "more than one column for AAA"),
        ("date,close,is_st\n2020-01-02,1,maybe\n", "neither yes nor no"),
        ("date,close\n" + "".join(f"2020-01-02 1{hour}:00,1{hour}\n" for hour in range(4)), "intraday"),
        ("date,close\n" + "".join(f"2020-{month:02}-01,10\n" for month in range(1, 13)), "Export daily prices"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_panel(written(tmp_path, text))


@pytest.mark.parametrize("name", ["p.parquet", "p.csv.gz", "p.csv.xz", "p.csv.bz2", "p.zip", "p.xlsx", "p.csv"])
def test_a_damaged_file_is_named(name, tmp_path):
    (tmp_path / name).write_bytes(b"PK\x03\x04" + bytes(range(256)))
    with pytest.raises(InputError, match=name):
        load_panel(tmp_path / name)


def test_missing_and_empty_paths(tmp_path):
    with pytest.raises(InputError, match="no file or folder"):
        load_panel(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="holds no CSV"):
        load_panel(tmp_path)


def test_index_by_market_or_by_name(tmp_path):
    path = written(tmp_path, "date,RSP,^GSPC,000300.SH\n2020-01-02,1,2,\n2020-01-03,3,4,5\n")
    assert load_index(path, "sp500").to_dict() == {pd.Timestamp("2020-01-02"): 2, pd.Timestamp("2020-01-03"): 4}
    assert load_index(path, "csi300").to_dict() == {pd.Timestamp("2020-01-03"): 5}
    assert load_index(path, "sp500", index_column="rsp").name == "RSP"
    assert load_index(written(tmp_path, "date,close\n2020-01-02,9\n", "000300.csv"), "csi300").name == "000300.SH"
    with pytest.raises(InputError, match=r"RSP.*--index-column"):
        load_index(path)

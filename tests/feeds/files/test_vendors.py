"""Invented rows under vendors' labels. AAA splits 2-for-1 on the 11th session, and BBB pays 2.00 on the 13th."""

import numpy as np
import pandas as pd
import pytest

from clusterpick.feeds import load_panel
from clusterpick.support import InputError
from tests.kit.prices import assert_reads_as, details, found, make_bars, written


def market():
    bars = make_bars(["AAA", "BBB", "CCC"], 24).drop(columns="adj_close")
    session, symbol = bars.groupby("symbol").cumcount(), bars["symbol"]
    bars["split"] = np.where((symbol == "AAA") & (session == 10), 2.0, 1.0)
    bars["dividend"] = np.where((symbol == "BBB") & (session == 12), 2.0, 0.0)
    bars["later_splits"] = np.where((symbol == "AAA") & (session < 10), 2.0, 1.0)
    cum_dividend = np.where((symbol == "BBB") & (session < 12), 1.04, 1.0)
    for field in ("open", "high", "low", "close"):
        bars[field] = (bars[field] * bars["later_splits"] * cum_dividend).round(2)
    last = bars.groupby("symbol")["close"].shift()
    bars["ret"] = (bars["close"] + bars["dividend"]) * bars["split"] / last - 1
    bars["retx"] = bars["close"] * bars["split"] / last - 1
    bars["total"] = 100 * (1 + bars["ret"].fillna(0)).groupby(symbol).cumprod()
    bars["factor"] = bars["total"] / bars["close"]
    return bars.assign(id=symbol.map({"AAA": 10001, "BBB": 10002, "CCC": 10003}), last=last)


M = market()
DAY = M["date"].dt.strftime("%Y%m%d")
CODE = M["symbol"].map({"AAA": 1, "BBB": 2, "CCC": 9})
KEYS = {"date": M["date"], "symbol": M["symbol"]}
SPLIT_ADJUSTED = M["close"] / M["later_splits"]
LAYOUTS = {
    "crsp": {
        "PERMNO": M["id"],
        "date": DAY,
        "TICKER": M["symbol"],
        "PRC": M["close"] * np.where(M.index % 7, 1, -1),
        "RET": M["ret"].round(6).astype(object).fillna("C"),
        "RETX": M["retx"],
        "DIVAMT": M["dividend"],
        "FACPR": M["split"] - 1,
        "CFACPR": M["later_splits"],
        "CFACSHR": M["later_splits"],
        "vwretd": M["open"] / 1e4,
        "NAMEENDT": "20301231",
    },
    "crsp factors": {
        "permno": M["id"],
        "date": DAY,
        "prc": M["close"],
        "cfacpr": M["later_splits"],
        "divamt": M["dividend"],
    },
    "ciz": {
        "PERMNO": M["id"],
        "DlyCalDt": M["date"],
        "DlyDelFlg": "N",
        "DlyPrc": M["close"],
        "DlyRet": M["ret"],
        "DlyClose": np.nan,
    },
    "csmar": {
        "Stkcd": CODE,
        "Trddt": M["date"],
        "Clsprc": M["close"],
        "Dretwd": M["ret"],
        "Adjprcnd": SPLIT_ADJUSTED,
        "Trdsta": 1,
    },
    "wind": {
        "S_INFO_WINDCODE": CODE.astype(str).str.zfill(6) + ".SZ",
        "TRADE_DT": DAY,
        "S_DQ_CLOSE": M["close"],
        "S_DQ_ADJCLOSE": M["total"],
        "CRNCY_CODE": "CNY",
        "OPDATE": M["date"] + pd.Timedelta(days=1),
    },
    "compustat": {
        "gvkey": M["id"],
        "iid": "01",
        "datadate": DAY,
        "prccd": M["close"],
        "ajexdi": M["later_splits"],
        "trfd": (M["factor"] * M["later_splits"]).where(M["symbol"] == "BBB"),
        "curcdd": "USD",
    },
    "bloomberg": {
        "Ticker": M["symbol"] + " UW Equity",
        "Dates": M["date"],
        "PX_LAST": M["close"],
        "DAY_TO_DAY_TOT_RETURN_GROSS_DVDS": (100 * M["ret"]).round(4),
    },
    "refinitiv": {
        "Instrument": M["symbol"] + ".O",
        "Date": M["date"],
        "TR.PriceClose": M["close"],
        "Daily Total Return": 100 * M["ret"],
    },
    "sharadar": {
        "ticker": M["symbol"],
        "date": M["date"],
        "close": SPLIT_ADJUSTED,
        "closeadj": M["total"],
        "closeunadj": M["close"],
        "lastupdated": M["date"] + pd.Timedelta(days=3),
    },
    "norgate": KEYS | {"Close": M["total"], "Unadjusted Close": M["close"], "Turnover": 1},
    "tiingo": KEYS
    | {
        "close": M["close"],
        "adjClose": M["total"],
        "adjVolume": M["volume"],
        "divCash": M["dividend"],
        "splitFactor": M["split"],
    },
    "tiingo raw": KEYS | {"close": M["close"], "divCash": M["dividend"], "splitFactor": M["split"]},
    "split-only adjusted close": KEYS
    | {"close": M["close"], "adj_close": SPLIT_ADJUSTED, "dividend": M["dividend"], "split": M["split"]},
    "ratios in words": KEYS | {"close": M["close"], "dividend": M["dividend"], "split": M["split"].map({2: "2:1"})},
    "old shares for new": KEYS | {"close": M["close"], "dividend": M["dividend"], "split": 1 / M["split"]},
    "cumulative splits": KEYS | {"close": M["close"], "dividend": M["dividend"], "split_factor": M["later_splits"]},
    "qlib": {
        "instrument": M["symbol"],
        "datetime": M["date"],
        "$close": M["total"] / 100,
        "$factor": M["factor"] / 100,
        "$change": M["ret"],
    },
    "akshare": {"日期": M["date"], "股票代码": M["symbol"], "收盘": M["close"], "涨跌幅": (100 * M["ret"]).round(4)},
    "log returns": KEYS | {"close": M["close"], "log_return": np.log1p(M["ret"])},
}


def assert_is_the_market(panel):
    total = panel.adj_close / panel.adj_close[0] * 100
    np.testing.assert_allclose(total.ravel(), M["total"], rtol=2e-5)
    np.testing.assert_allclose(panel.close.ravel(), M["close"])


@pytest.mark.parametrize("vendor", LAYOUTS)
def test_traded_closes_and_total_returns(vendor, tmp_path):
    frame = pd.DataFrame(LAYOUTS[vendor])
    frame.to_csv(tmp_path / "p.csv", index=False)
    for source in (frame, tmp_path / "p.csv"):
        panel = load_panel(source)
        assert_is_the_market(panel)
        assert not found(panel, "unadjusted")


def test_any_table_by_naming_its_columns(tmp_path):
    frame = pd.DataFrame({"Tag": DAY, "Papier": M["symbol"], "Kurs": M["close"], "Close": 1, "Rendite": M["ret"]})
    frame.to_csv(tmp_path / "p.csv", index=False)
    panel = load_panel(tmp_path / "p.csv", columns="date=Tag,symbol=papier,close=Kurs,return=Rendite")
    assert_is_the_market(panel)
    assert panel.read_as[0].endswith("Tag as date, Papier as symbol, Kurs as close, Rendite as return; not used: Close")
    assert_is_the_market(
        load_panel(frame, columns={"date": "Tag", "symbol": "Papier", "close": "Kurs", "return": "Rendite"})
    )


def test_returns_alone_compound():
    panel = load_panel(pd.DataFrame(KEYS | {"ret": M["ret"].fillna(0)}))
    np.testing.assert_allclose(panel.adj_close.ravel(), M["total"])


def test_tables_of_actions_beside_the_prices(tmp_path):
    M[["date", "symbol", "close"]].to_csv(tmp_path / "prices.csv", index=False)
    M.loc[M["split"] != 1, ["date", "symbol", "split"]].to_csv(tmp_path / "splits.csv", index=False)
    M.loc[M["dividend"] > 0, ["date", "symbol", "dividend"]].to_csv(tmp_path / "dividends.csv", index=False)
    assert_is_the_market(load_panel(tmp_path))


PLAIN = pd.DataFrame(KEYS | {"close": M["close"], "adj_close": M["total"]})
RAW = PLAIN.drop(columns="adj_close")
BONDS = PLAIN.assign(close=1000.0, adj_close=1000.0)


@pytest.mark.parametrize(
    ("frame", "named", "advice"),
    [
        (RAW.assign(px_adj_div=M["total"]), "px_adj_div", "--columns adj_close=px_adj_div"),
        (RAW.assign(cum_adj=M["factor"]), "cum_adj", "--columns factor=cum_adj"),
        (RAW.assign(stock_ret=M["ret"]), "stock_ret", "--columns return=stock_ret"),
        (PLAIN.assign(index_member_now=M["volume"] > 0), "index_member_now", "--columns skip=index_member_now"),
        (pd.concat([PLAIN.assign(SERIES="EQ"), BONDS[:5].assign(SERIES="N1")]), "SERIES", "--where SERIES=EQ"),
        (pd.concat([PLAIN.assign(ccy="USD"), BONDS[:5].assign(ccy="MXN")]), "ccy", "--where ccy=USD"),
        (pd.concat([PLAIN.assign(board="main"), BONDS.assign(board="odd")]), "board", "--where board=main"),
        (PLAIN.rename(columns={"symbol": "papier"}), "papier", "--columns symbol=papier"),
        (PLAIN.assign(trade_date=M["date"] + pd.Timedelta(days=7)), "trade_date", "--columns date=LABEL"),
    ],
)
def test_a_refusal_names_the_column_and_its_advice_gives_the_right_result(frame, named, advice):
    with pytest.raises(InputError, match=f"{named}.*{advice}"):
        load_panel(frame)
    option, value = advice.removeprefix("--").split()
    assert_is_the_market(load_panel(frame, **{option: value.replace("LABEL", "date")}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": "close=Kurs"}, "has no column 'Kurs'"),
        ({"columns": "date,close=close"}, "not both"),
        ({"columns": "kurs=close"}, "does not know 'kurs'"),
        ({"where": "SERIES=EQ"}, "has no column 'SERIES'"),
        ({"where": "symbol=ZZZ"}, "No row"),
        ({"where": "close>5"}, "LABEL=VALUE"),
        ({"adjusted": "no"}, "no split, dividend or factor"),
    ],
)
def test_an_option_that_cannot_be_used_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        load_panel(RAW, **options)


@pytest.mark.parametrize("where", ["shrcd=10,11", "SHRCD=10|11", "shrcd!=73", {"shrcd": [10, 11]}])
def test_where_keeps_rows_and_their_numbers(where, tmp_path):
    text = "date,symbol,shrcd,close\n2020-01-02,A,73.0,x\n2020-01-02,B,10.0,2\n2020-01-02,C,11.0,{}\n"
    assert list(load_panel(written(tmp_path, text.format(3)), where=where).symbols) == ["B", "C"]
    with pytest.raises(InputError, match="row 4: 'y'"):
        load_panel(written(tmp_path, text.format("y")), where=where)


def test_a_later_days_return_is_not_taken_for_the_days():
    with pytest.raises(InputError, match=r"'return' seldom equals.*skip=return"):
        load_panel(RAW.assign(**{"return": M.groupby("symbol")["ret"].shift(-1)}))


@pytest.mark.parametrize(
    "rows",
    [
        "PRC,RET,DLRET\n1,20200102,10,C,\n1,20200103,11,0.1,-0.3\n",
        "PRC,RET,DLRET\n1,20200102,10,C,\n1,20200103,11,0.1,S\n1,20200106,,,-0.3\n",
        "PRC,RET,DLRET\n1,20200102,10,C,-0.3\n1,20200103,11,0.1,-0.3\n",
        "DlyPrc,DlyRet,DlyDelFlg\n1,20200102,10,,N\n1,20200103,11,0.1,N\n1,20200106,7.7,-0.3,Y\n",
    ],
)
def test_a_delisting_return_lies_on_the_last_bar(rows, tmp_path):
    panel = load_panel(written(tmp_path, f"PERMNO,date,{rows}2,20200106,5,,\n2,20200103,5,,\n"))
    np.testing.assert_array_equal(panel.delisting_return[:, 0], [np.nan, -0.3, np.nan])
    np.testing.assert_allclose(panel.adj_close[:, 0], [10, 11, np.nan])


def renamed_and_reused():
    """10001 changes from OLD to NEW on 2020-01-20, and 10003 then takes the ticker that 10002 had until it stopped."""
    late = M["date"] >= "2020-01-20"
    rows = M.assign(symbol=np.where(M["id"] == 10001, np.where(late, "NEW", "OLD"), "X"))
    rows = rows[np.where(late, M["id"] != 10002, M["id"] != 10003)]
    return rows[["date", "symbol", "close", "id"]].rename(columns={"id": "permno"})


def test_a_permanent_id_outranks_the_ticker():
    panel = load_panel(renamed_and_reused())
    assert dict(zip(panel.symbols, panel.traded.sum(0), strict=True)) == {"NEW": 24, "X": 14, "X-10002": 10}
    assert "OLD is in NEW" in details(panel, "identity")


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("permno,start,ending\n10001,20200106,20200108\n10002,20200106,20200109\n", [2, 0, 3]),
        ("symbol,start,end\nOLD,20200106,20200120\nX,20200113,20200122\n", [10, 2, 5]),
        ("permno,ticker,start,end\n10002,,20200106,20200109\n10003,Y,20200120,20200121\n", [0, 1, 3]),
    ],
)
def test_members_by_id_or_by_the_ticker_of_the_time(text, days, tmp_path):
    panel = load_panel(renamed_and_reused(), members=written(tmp_path, text))
    assert list(panel.member.sum(0)) == days


def test_an_id_under_an_unknown_label_is_refused_only_if_it_disagrees_with_the_tickers():
    assert_is_the_market(load_panel(PLAIN.assign(stock_key_id=M["id"], row_id=M.index)))
    frame = renamed_and_reused().rename(columns={"permno": "ID"})
    with pytest.raises(InputError, match="permanent_id=ID"):
        load_panel(frame)
    assert list(load_panel(frame, columns="permanent_id=ID").symbols) == ["NEW", "X", "X-10002"]


def test_a_row_of_currencies_under_the_symbols(tmp_path):
    text = "Date,AAA,BBB\nCurrency,USD,{}\n2020-01-02,10,20\n"
    assert list(load_panel(written(tmp_path, text.format("USD"))).symbols) == ["AAA", "BBB"]
    with pytest.raises(InputError, match="Currency is JPY, USD"):
        load_panel(written(tmp_path, text.format("JPY")))


def test_an_isin_joins_a_rename_and_may_itself_change():
    late = M["date"] >= "2020-01-20"
    isin = M["symbol"] + np.where(late & (M["symbol"] == "AAA"), "2", "1")
    symbol = M["symbol"].mask(~late & (M["symbol"] == "BBB"), "WAS")
    assert_is_the_market(load_panel(PLAIN.assign(symbol=symbol, ISIN=isin)))


def test_a_membership_flag_among_the_prices():
    panel = load_panel(PLAIN.assign(**{"Index Constituent": (M["symbol"] != "BBB") | (M["date"] < "2020-01-13")}))
    assert list(panel.member.sum(0)) == [24, 5, 24]
    assert panel.dated_membership


def test_an_index_is_not_a_stock(tmp_path):
    bars = make_bars(["AAA", "BBB", "BENCH", "^GSPC"])
    for symbol, rows in bars.groupby("symbol"):
        rows.drop(columns="symbol").to_csv(tmp_path / f"{symbol}.csv", index=False)
    assert list(load_panel(tmp_path, index=tmp_path / "BENCH.csv").symbols) == ["AAA", "BBB"]


@pytest.mark.parametrize(
    "header",
    [
        "AAA US Equity,,,BBB US Equity,\nDate,PX_LAST,,Date,PX_LAST",
        ",AAA,,,BBB\nDate,Close,,Date,Close",
        "Date,AAA,,Date,BBB",
        "Date,AAA,Unnamed: 2,Date.1,BBB",
        "AAA,,,BBB,",
        "AAA_date,AAA_close,,BBB_date,BBB_close",
    ],
)
def test_each_stock_keeps_its_own_dates(header, tmp_path):
    text = f"{header}\n2020-01-02,10.5,,2020-01-03,20.5\n2020-01-03,11.5,,2020-01-06,21.5\n2020-01-06,12.5,,,\n"
    panel = load_panel(written(tmp_path, text, "prices.csv"))
    assert list(panel.symbols) == ["AAA", "BBB"]
    np.testing.assert_array_equal(panel.close, [[10.5, np.nan], [11.5, 20.5], [12.5, 21.5]])


@pytest.mark.parametrize(
    "path",
    [
        "date={date:%Y-%m-%d}/part-0.parquet",
        "year={date:%Y}/month={date.month}/day={date.day}/0.feather",
        "{date:%Y/%m/%d}.csv",
        "eod_{date:%Y%m%d}.csv",
        "{symbol}/daily.csv",
        "us/{symbol}/history/{date:%Y}.csv",
        "{symbol}/ticks_resampled.csv",
        "{symbol}-{date:%Y%m}.csv",
        "ticker={symbol}/date={date:%Y%m%d}/a.csv",
    ],
)
def test_the_path_tells_what_the_table_lacks(path, tmp_path):
    bars = make_bars(sessions=4, start="2020-01-30")
    dropped = ["symbol"] * ("{symbol" in path) + ["date"] * ("%d" in path or "day=" in path)
    for name, rows in bars.groupby([path.format(**row) for row in bars.to_dict("records")]):
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        getattr(rows.drop(columns=dropped).reset_index(drop=True), f"to_{file.suffix[1:]}")(file)
    assert_reads_as(tmp_path, bars)


def test_a_delisted_stock_is_not_joined_to_the_next_holder_of_its_ticker(tmp_path):
    for name, day in (("BBB-202001", "2020-01-02"), ("BBB", "2020-06-01"), ("BBB_old", "2019-06-03")):
        written(tmp_path, f"date,close\n{day},10\n", f"{name}.csv")
    assert list(load_panel(tmp_path).symbols) == ["BBB", "BBB-202001", "BBB-OLD"]


@pytest.mark.parametrize("name", ["SOCIÉTÉ", "ÅÄÖ", "CAFÉ MÜLLER"])
def test_utf8_is_never_taken_for_gbk(name, tmp_path):
    text = "date,symbol,close\n" + "".join(f"2020-01-0{day},{name},10\n" for day in (2, 3, 6))
    assert list(load_panel(written(tmp_path, text)).symbols) == [name]

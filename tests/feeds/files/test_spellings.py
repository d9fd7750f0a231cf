"""Any table, written in any supported spelling, reads back the same."""

import csv
import gzip
import io
import tempfile
from pathlib import Path

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.kit.prices import BARS, assert_reads_as, make_bars

LABELS = [
    ["date", "symbol", *BARS],
    ["Date", "Ticker", "Open", "High", "Low", "Close", "Adj Close", "Volume"],
    ["TRADE_DATE", "TS_CODE", "OPEN", "HIGH", "LOW", "CLOSE", "ADJ_CLOSE", "VOL"],
    ["<DATE>", "<TICKER>", "Open Price", "High Price", "Low Price", "Close/Last", "Adj. Close", "Vol."],
    ["交易日期", "证券代码", "开盘价(元)", "最高价(元)", "最低价(元)", "收盘价(元)", "收盘价(后复权)", "成交量(股)"],
]
DATES = [
    *map(
        lambda pattern: lambda day: day.strftime(pattern),
        ["%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%b-%y", "%b %d, %Y", "%d%b%Y"],
    ),
    lambda day: f"{day.month}/{day.day}/{day:%y} 0:00",
    lambda day: f"{day:%A}, {day.day} {day:%B %Y}",
    lambda day: f"{day.year}年{day.month}月{day.day}日",
    lambda day: str(day.tz_localize("America/New_York")),
    lambda day: day.tz_localize("Asia/Shanghai").isoformat(),
    lambda day: f"{day.tz_localize('Asia/Shanghai').tz_convert('UTC'):%Y-%m-%dT%H:%M:%S.000Z}",
    lambda day: f"{day:%m/%d/%Y} 4:00:00 PM",
    lambda day: str((day - pd.Timestamp("1899-12-30")).days),
    lambda day: str(day.value // 10**9),
    lambda day: str(day.value // 10**6),
]
NUMBERS = [
    lambda value, places: f"{value:.{places}f}",
    lambda value, places: f"{value:.10e}",
    lambda value, places: f"{value:,.{places}f}",
    lambda value, places: f"{'$' * bool(places)}{value:,.{places}f}",
    lambda value, places: f"{value:.{places}f}".replace(".", ","),
    lambda value, places: f"{value:,.{places}f}".translate(str.maketrans(",.", ".,")),
    lambda value, places: f"{value:,.{places}f}".translate(str.maketrans(",.", "\xa0,")),
    lambda value, places: f"{value:.2f}" if places else f"{value / 1000:.3f}K",
]
SYMBOLS = [
    {"BRK.B": "BRK-B", "NA": "NA", "TRUE": "true", "LOW": "LOW", "SAP.DE": "sap.de", "DD-OLD": "DD-OLD"},
    {"000001.SZ": "1", "002450.SZ": "2450", "600519.SH": "600519"},
    {"000001.SZ": "sz.000001", "300750.SZ": "300750.XSHE", "600519.SH": "'600519"},
]
TITLES = [[], [["Daily prices, as exported"], []], [["Exported", "2021-03-04"], ["Rows", "60"], []]]


@st.composite
def spelled_tables(draw):
    def pick(options):
        return draw(st.sampled_from(options))

    symbols = pick(SYMBOLS)
    start = draw(st.dates(pd.Timestamp("1990-01-01").date(), pd.Timestamp("2030-01-01").date()))
    bars = make_bars(symbols, 25, draw(st.integers(0, 99)), start, pick([3, 50, 1000, 250_000]))
    date, number, labels = pick(DATES), pick(NUMBERS), pick(LABELS)
    rows = [
        [date(day), symbols[symbol], *(number(price, 2) for price in prices), number(volume, 0)]
        for day, symbol, *prices, volume in bars.itertuples(index=False)
    ]
    order = draw(st.permutations(range(len(labels))))
    rows = [[row[at] for at in order] for row in [labels, *rows[:: pick([1, -1])]]]
    if pick([False, True]):
        rows = [[at - 1 if at else "", *row] for at, row in enumerate(rows)]
    if pick([False, True]):
        rows = [[*row, ""] for row in rows]
    rows.insert(draw(st.integers(1, len(rows))), pick([[], [""] * len(rows[0]), rows[0]]))
    text = io.StringIO()
    dialect = {"delimiter": pick(",;\t|"), "lineterminator": pick(["\n", "\r\n", "\r"])}
    writer = csv.writer(text, quoting=pick([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), **dialect)
    writer.writerows([*pick(TITLES), *rows, *pick([[], [["Source: invented"]]])])
    return bars, text.getvalue().encode(pick(["utf-8", "utf-8-sig", "utf-16", "gb18030"]))


@settings(max_examples=150)
@given(spelled_tables(), st.booleans())
def test_any_spelling_reads_back_the_same(table, packed):
    bars, data = table
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "prices.csv.gz" if packed else "prices.csv")
        path.write_bytes(gzip.compress(data) if packed else data)
        assert_reads_as(path, bars)

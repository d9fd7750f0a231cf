import pytest
from hypothesis import given
from hypothesis import strategies as st

from clusterpick.feeds import normalise_symbol
from clusterpick.feeds.symbols import symbol_in_name

SPELLINGS = {
    "BRK.B": ["BRK-B", "brk.b", "BRK/B", " BRK B ", "NYSE:BRK.B", "brk-b.us", "BRK/B US Equity"],
    "600519.SH": ["600519", "sh600519", "sh.600519", "SH#600519", "600519.SS", "600519.XSHG", "'600519", "600519.0"],
    "000001.SZ": ["000001", '="000001"', "SZSE.000001", "000001.XSHE", "０００００１"],
    "000300.SH": ["sh000300"],
    **{
        sound: [sound]
        for sound in ("DD-OLD", "SAP.DE", "VOLV-B.ST", "NA", "TRUE", "^GSPC", "7203", "0700.HK", "005930")
    },
}


@pytest.mark.parametrize("symbol", SPELLINGS)
def test_one_spelling(symbol):
    assert {normalise_symbol(text) for text in SPELLINGS[symbol]} == {symbol}


def test_lost_zeros_come_back_in_china():
    codes = ["1", "2450.0", "858.SZ", "300750", "688981", "830799"]
    expected = ["000001.SZ", "002450.SZ", "000858.SZ", "300750.SZ", "688981.SH", "830799.BJ"]
    assert [normalise_symbol(code, "csi300") for code in codes] == expected


@given(
    st.from_regex(r"[A-Za-z]{1,5}([-./ ][A-Za-z]{1,3})?|(s[hz])?[0-9]{1,6}", fullmatch=True),
    st.sampled_from(["csi300", "other"]),
)
def test_spelling_twice_changes_nothing(text, market):
    once = normalise_symbol(text, market)
    assert normalise_symbol(once, market) == once


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("aapl", "AAPL"),
        ("AAPL (1)", "AAPL"),
        ("HistoricalData_AAPL_20200101", "AAPL"),
        ("vendor_BF_B", "BF.B"),
        ("AAPL-history-2020-01-01", "AAPL"),
        ("aapl_us_d", "AAPL"),
        ("dd-old", "DD-OLD"),
        ("D", "D"),
        ("D_daily", "D"),
        ("vendor_C", "C"),
        ("daily_A", "A"),
        ("2002", "2002"),
        ("贵州茅台600519_qfq", "600519.SH"),
        ("000660.KS", "000660.KS"),
    ],
)
def test_symbol_in_a_file_name(name, symbol):
    assert normalise_symbol(symbol_in_name(name)) == symbol

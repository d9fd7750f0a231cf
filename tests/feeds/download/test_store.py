import numpy as np
import pandas as pd
import pytest

from clusterpick.feeds import fetch_prices
from clusterpick.feeds.download import store as store_module
from clusterpick.feeds.download.history import COLUMNS
from clusterpick.feeds.download.store import Status, Store
from clusterpick.support import InputError
from tests.kit.vendors import invented_bars

DAYS = pd.bdate_range("2010-01-01", periods=2500)


def save(store, symbol, offset=0):
    history = pd.DataFrame(1.0, index=DAYS, columns=list(COLUMNS)).assign(close=np.arange(2500.0) + offset, factor=2.0)
    store.save(Status(symbol, DAYS[-1], DAYS[-1].tz_localize("UTC"), DAYS[-1]), history)


def test_no_symbol_escapes_the_store_or_shares_a_file(tmp_path):
    store = Store("other", tmp_path / "store")
    symbols = [
        "../x",
        "..\\x",
        "/x",
        "CON",
        "con",
        "NUL.txt",
        "aB",
        "Ab",
        "A.B",
        "A-B",
        "<script>",
        "=1+1",
        "",
        "X" * 999,
    ]
    for number, symbol in enumerate(symbols):
        save(store, symbol, number)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {path.parent for path in files} == {tmp_path / "store/other/bars"}
    assert len({path.name.lower() for path in files}) == len(symbols)
    assert not {path.name.split(".")[0].upper() for path in files} & {"CON", "NUL"}
    assert [store.history(symbol)["close"].iloc[0] for symbol in symbols] == list(range(len(symbols)))
    assert store.symbols() == sorted(symbols)


@pytest.mark.parametrize("symbol", ["../x", "<script>", "=1+1", "A?x=1", "A B C"])
def test_text_that_is_no_symbol_reaches_neither_vendor_nor_disk(serve, tmp_path, symbol):
    vendors = serve(invented_bars(["AAA"]))
    with pytest.raises(InputError, match="a symbol looks like"):
        fetch_prices("sp500", "2024-01-01", symbols=["AAA", symbol], store=tmp_path)
    assert vendors.asked == list(tmp_path.iterdir()) == []


def test_too_many_symbols_are_refused_before_any_request(tmp_path):
    with pytest.raises(InputError, match="the limit is 20,000"):
        fetch_prices("sp500", "2024-01-01", symbols=[f"S{number}" for number in range(20_001)], store=tmp_path)


@pytest.mark.parametrize(("first", "last"), [(0, 2499), (1023, 1024), (1024, 2047), (2048, 2048), (5, 5)])
def test_a_window_holds_exactly_its_days(tmp_path, first, last):
    store = Store("other", tmp_path)
    save(store, "A")
    save(store, "B", 10_000)
    bars = store.bars(["A", "B"], DAYS[first], DAYS[last])
    closes = np.arange(first, last + 1)
    assert bars["adj_close"].tolist() == [*(2 * closes), *(2 * closes + 20_000)]
    assert bars["symbol"].tolist() == ["A"] * len(closes) + ["B"] * len(closes)


@pytest.mark.parametrize("damage", [lambda data: data[:-50], lambda data: data[:999] + b"damage" + data[1005:]])
def test_a_damaged_file_is_named(tmp_path, damage):
    store = Store("other", tmp_path)
    save(store, "A")
    store.path("A").write_bytes(damage(store.path("A").read_bytes()))
    with pytest.raises(InputError, match=r"A-\w+\.parquet is damaged"):
        store.bars(["A"], DAYS[0], DAYS[-1])


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(store_module, "FORMAT_VERSION", 2)
        save(Store("other", tmp_path), "A")
    with pytest.raises(InputError, match="newer clusterpick"):
        Store("other", tmp_path).status("A")

import pandas as pd
import pytest

from clusterpick.app.cli import main
from clusterpick.app.commands.backtest import backtest
from clusterpick.feeds.load import build_panel
from tests.kit.vendors import FakeVendors, invented_bars, with_event

SYMBOLS = {"sp500": ["AAA", "BRK.B", "CCC", "DDD"], "csi300": ["000001.SZ", "300750.SZ", "600000.SH", "600519.SH"]}


def run(*words):
    with pytest.raises(SystemExit) as stop:
        main([str(word) for word in words])
    return stop.value.code


@pytest.mark.parametrize("market", list(SYMBOLS))
def test_fetch_update_and_backtest_give_the_returns_of_the_vendors_prices(monkeypatch, tmp_path, capsys, market):
    symbols = SYMBOLS[market]
    bars = invented_bars(symbols, market)
    for symbol in symbols:
        bars = with_event(with_event(bars, symbol, "2024-05-15", dividend=0.4), symbol, "2024-06-12", split=2)
    vendors = FakeVendors(bars).install(monkeypatch)
    store = ["--market", market, "--store", tmp_path / "store"]
    vendors.close("2024-05-31")
    assert run("data", "fetch", *store, "--since", "2024-01-01") == 0
    assert "Up to date through 2024-05-31: 4 stocks" in capsys.readouterr().out

    vendors.close("2024-06-28")
    options = {"start": "2024-05-01", "train": "2m", "observe": "1m", "model": "none", "thresholds": "0", "jobs": 1}
    options["market"] = market
    downloaded = backtest(store=tmp_path / "store", **options)
    factors = pd.concat([vendors.bars[symbol]["factor"] for symbol in symbols]).to_numpy()
    direct = backtest(prices=build_panel(bars.assign(adj_close=bars["close"] * factors)), **options)
    assert len(downloaded.orders) > 0
    assert len(downloaded.published) == len(downloaded.returns) + 1
    assert (downloaded.stocks["sector"] != "").all()
    pd.testing.assert_frame_equal(downloaded.returns, direct.returns, atol=1e-9)
    assert downloaded.returns.index[-1] == pd.Timestamp("2024-06-28")

    vendors.asked.clear()
    assert run("data", "fetch", *store, "--since", "2024-01-01") == 0
    assert vendors.asked == []


def test_where_picks_the_members_to_fetch_and_is_never_passed_over(monkeypatch, tmp_path, capsys):
    vendors = FakeVendors(invented_bars(["AAA", "BBB"])).install(monkeypatch)
    (tmp_path / "members.csv").write_text("symbol,list,start,end\nAAA,big,01/02/2024,\nBBB,small,01/02/2024,\n")
    fetch = ["data", "fetch", "--market", "sp500", "--store", tmp_path, "--since", "2024-01-01"]
    members = ["--members", tmp_path / "members.csv", "--date-order", "dmy"]
    assert run(*fetch, *members, "--where", "lisst=big") != 0
    assert "has no column 'lisst'" in capsys.readouterr().err
    assert run(*fetch, "--where", "list=big") != 0
    assert run(*fetch, *members, "--where", "list=big") == 0
    assert {"AAA", "BBB"} & set(vendors.stocks_asked) == {"AAA"}


def test_a_refused_stock_is_named_the_status_is_not_zero_and_a_rerun_resumes(monkeypatch, tmp_path, capsys):
    vendors = FakeVendors(invented_bars(["AAA", "BRK.B"])).install(monkeypatch)
    fetch = ["data", "fetch", "--market", "sp500", "--store", tmp_path, "--since", "2024-01-01", "aaa,brk-b"]
    vendors.faults["AAA"] = "429"
    assert run(*fetch) == 1
    assert "Could not download AAA: refused (HTTP 429)" in capsys.readouterr().err
    vendors.faults.clear()
    vendors.asked.clear()
    assert run(*fetch) == 0
    assert vendors.stocks_asked == ["AAA"]

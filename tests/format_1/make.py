"""How the files in stored/ were made. They are never made again: later releases must open them as they are.

It runs in a checkout of release 0.1.0, on invented prices and fake vendors:

    python -c "import runpy; runpy.run_path('THIS_FILE')" FOLDER
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from clusterpick.app import backtest, compare, paper_init, paper_run, paper_status, pools, sweep
from clusterpick.feeds.download.panel import fetch_prices, stored_panel
from tests.kit.alpaca import KEY, SECRET, FakeAlpaca
from tests.kit.vendors import FakeVendors, invented_bars, with_event

OUT = Path(sys.argv[1]).resolve()
US = ["AAA", "BBB", "BRK.B", "DDD", "EEE", "FFF", "GGG", "NA"]
CHINA = ["000001.SZ", "000002.SZ", "300750.SZ", "600000.SH", "600519.SH", "688001.SH"]
WINDOWS = {"train": "4w", "observe": "1w", "jobs": 1}
STUDY = {"market": "sp500", "offline": True, "clusters": 2, **WINDOWS}
PERIOD = {"start": "2024-03-25", "end": "2024-05-31", "hold": "2w"}
ACCOUNT = {"start": "2024-03-25", "hold": "1w", "model": "none", "thresholds": 0.0, "cash": 100_000, **WINDOWS}
LAST_RUN, NEXT_RUN = "2024-04-12", "2024-04-15"


def download(market, symbols, patch):
    bars = invented_bars(symbols, market, "2024-01-02", "2024-05-31")
    bars = with_event(with_event(bars, symbols[0], "2024-04-03", dividend=0.4), symbols[1], "2024-04-09", split=2)
    FakeVendors(bars).install(patch)
    fetch_prices(market, "2024-01-02")
    panel = stored_panel(market, "2024-01-02", "2024-05-31", offline=True)
    sums = panel.to_frame().groupby("symbol", observed=True).sum(numeric_only=True)
    return panel, sums[["open", "high", "low", "close", "adj_close", "volume"]].to_dict("index")


def standing(account):
    status = paper_status(account)
    figures = {name: getattr(status, name) for name in ("book", "value", "cash", "total_return", "equal_weight_return")}
    return figures | {name: getattr(status, name).to_dict("list") for name in ("positions", "orders")}


def make_account(name, panel, alpaca=None, **options):
    """Stop with orders pending, and note where 0.1.0 stands then and one session later."""
    account = OUT / name
    paper_init(account, **ACCOUNT, **options)
    for day in panel.dates[(panel.dates >= "2024-03-22") & (panel.dates <= LAST_RUN)]:
        if alpaca:
            alpaca.session(day)
        paper_run(account, day, prices=panel.until(day))
    expected = {"stored": standing(account)}
    if alpaca:
        server = {"cash": alpaca.cash, "positions": alpaca.positions, "orders": alpaca.orders}
        (OUT / "alpaca_server.json").write_text(json.dumps(server) + "\n")
        alpaca.session(NEXT_RUN)
    later = shutil.copytree(account, Path(tempfile.mkdtemp(), name))
    paper_run(later, NEXT_RUN, prices=panel.until(NEXT_RUN))
    return expected | {"next": standing(later)}


with pytest.MonkeyPatch.context() as patch:
    home = Path(tempfile.mkdtemp())
    os.environ.update(XDG_DATA_HOME=str(home), APCA_API_KEY_ID=KEY, APCA_API_SECRET_KEY=SECRET)
    china, china_sums = download("csi300", CHINA, patch)
    us, us_sums = download("sp500", US, patch)
    shutil.copytree(home / "clusterpick" / "store", OUT / "store")
    books = {"thresholds": "0,0.01", "books": "buy,sell,long_short,tilt"}
    backtest(**STUDY, **PERIOD, **books, model="ward", out=OUT / "backtest")
    pools(**STUDY, as_of="2024-05-31", model="ward", thresholds="0,0.01", out=OUT / "pools")
    grid = {"model": ["ward", "none"], "direction": ["momentum", "reversal"]}
    sweep(**STUDY, **PERIOD, thresholds=0.0, grid=grid, out=OUT / "sweep")
    compare(**STUDY, as_of="2024-03-01", models="ward,kmeans", out=OUT / "compare")
    expected = {"store": {"sp500": us_sums, "csi300": china_sums}}
    expected["account"] = make_account("account", us, market="sp500", offline=True, books="long_short")
    expected["china_account"] = make_account("china_account", china, market="csi300", offline=True)
    expected["unnamed_market_account"] = make_account("unnamed_market_account", china)
    with FakeAlpaca(us) as alpaca:
        options = {"market": "sp500", "offline": True, "broker": "alpaca", "alpaca_url": alpaca.url}
        expected["alpaca_account"] = make_account("alpaca_account", us, alpaca, **options)

(OUT / "expected.json").write_text(json.dumps(expected) + "\n")
for unwanted in [*OUT.rglob("*.html"), *OUT.rglob("*.lock")]:  # pages are large, and are drawn from the tables
    unwanted.unlink()

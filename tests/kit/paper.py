"""Small markets for paper accounts, and what it means for one to agree with the backtest."""

import sqlite3
from contextlib import closing

import pandas as pd

from clusterpick.app import paper_init, paper_run
from clusterpick.app.commands.paper.opening import opened
from clusterpick.feeds import build_panel
from clusterpick.signals import make_signals, signals_to_frame
from clusterpick.strategies import run_backtest
from clusterpick.strategies.paper.history import read_history
from tests.kit.vendors import invented_bars

SYMBOLS = {
    "sp500": ["AAA", "BBB", "BRK.B", "DDD", "EEE", "FFF", "GGG", "HHH"],
    "csi300": ["000001.SZ", "000002.SZ", "300750.SZ", "600000.SH", "600036.SH", "600519.SH", "601318.SH", "688001.SH"],
}
# Rebalances at the closes of 22 March, 28 March (the 29th is Good Friday in the US) and 5 April.
OPTIONS = {"start": "2024-03-25", "train": "4w", "observe": "1w", "hold": "1w", "model": "none", "thresholds": 0.0}


def bars_of(market="sp500", last="2024-04-12"):
    return invented_bars(SYMBOLS[market], market, "2024-01-02", last)


def panel_of(bars, market="sp500", *, tables=True):
    """With `tables` the splits and dividends are listed. Without, only the adjusted close shows them."""
    before = bars.groupby("symbol")["close"].shift()
    steps = (before / (before / bars["split"] - bars["dividend"])).fillna(1.0)
    bars = bars.assign(adj_close=bars["close"] * steps.groupby(bars["symbol"]).cumprod())
    return build_panel(bars if tables else bars.drop(columns=["split", "dividend"]), market=market)


def new_account(folder, **options):
    paper_init(folder, **{"market": "sp500", **OPTIONS, **options})
    return folder


def run_days(account, panel, first, last, **options):
    """A run for each session, on the prices as they were that evening."""
    for day in panel.dates[(panel.dates >= first) & (panel.dates <= last)]:
        done = paper_run(account, day, prices=panel.until(day), **options)
    return done


def dump(account):
    with closing(sqlite3.connect(account / "account.sqlite")) as connection:
        return list(connection.iterdump())


def table(account, name):
    with closing(sqlite3.connect(account / "account.sqlite")) as connection:
        return pd.read_sql(f"SELECT * FROM {name}", connection)


def history(account, panel):
    """The recorded signals and result."""
    with opened(account, copy=True) as it:
        return read_history(it.account, lambda *_: panel)[1:]


def assert_matches_backtest(account, panel):
    """The same signals, orders, holdings, actions and values, far inside a cent. Returns the backtest's result."""
    with opened(account, copy=True) as it:
        settings = it.settings.trading
    recorded, result = history(account, panel)
    end = result.returns.index[-1]
    signals = make_signals(panel, settings.start, end, settings)
    expected = run_backtest(panel, signals, settings, end=end)
    pd.testing.assert_frame_equal(signals_to_frame(recorded), signals_to_frame(signals), check_dtype=False)
    pd.testing.assert_frame_equal(result.returns, expected.returns, rtol=0, atol=1e-11, check_freq=False)
    for name in ("orders", "holdings", "actions", "daily", "positions", "weights"):
        pair = [getattr(each, name) for each in (result, expected)]
        if name == "actions":  # a session's actions come in no fixed order
            pair = [table.sort_values(["date", "symbol", "kind"], ignore_index=True) for table in pair]
        pd.testing.assert_frame_equal(*pair, check_dtype=False, rtol=0, atol=1e-4, obj=name)
    return expected

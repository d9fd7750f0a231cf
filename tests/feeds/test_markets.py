"""The market's record: which one applies, and one of a user's own from the prices through to the pages."""

import tomllib

import backtrader as bt
import numpy as np
import pandas as pd
import pytest

from clusterpick.app import backtest, paper_init
from clusterpick.feeds import (
    Board,
    DownloadError,
    Market,
    TradingRules,
    Vendor,
    add_feeds,
    find_market,
    load_panel,
    stored_panel,
)
from clusterpick.feeds.markets.settings import MarketSettings
from clusterpick.reports import load_run
from clusterpick.signals import SignalSettings, make_signals
from clusterpick.strategies import BasketBroker, PoolStrategy, TradingSettings, run_backtest
from clusterpick.strategies.engine.rules import MarketRules
from clusterpick.support import InputError
from clusterpick.support.workers import run_jobs
from tests.kit.command_line import run_command
from tests.kit.vendors import invented_bars

A_SHARES = [f"60000{digit}.SH" for digit in range(6)]
LEARN = {"model": "none", "train": "2m", "observe": "1m"}
QUICK = {**LEARN, "start": "2024-05-01", "thresholds": 0.01, "books": "buy", "jobs": 1}
LONDON = Market(
    name="london",
    title="London <main>",
    calendar="XLON",
    sessions_per_year=253,
    rules=TradingRules(commission=0, buy_tax={"2000-01-01": 0.005}, boards=[Board(name="All", least_order=50, lot=50)]),
)


def bars_of(symbols, market):
    return invented_bars(symbols, market).drop(columns=["split", "dividend"])


def with_vendor(bars):
    by_symbol = {symbol: own.set_index("date").drop(columns="symbol") for symbol, own in bars.groupby("symbol")}
    vendor = Vendor(
        name="Desk", bars=lambda symbol, since: by_symbol[symbol][since:], sure_symbol="A.L", pause_seconds=0
    )
    return LONDON.changed(vendor=vendor)


@pytest.mark.parametrize(
    ("typed", "symbols", "expected"),
    [
        (None, ["AAPL", "MSFT"], "other"),
        (None, ["600519.SH", "sz000001", "300750"], "csi300"),
        (None, ["600519.SH", "830799.BJ", "SPY"], "csi300"),
        (None, ["600519.SH", "AAPL", "MSFT"], "other"),
        ("other", A_SHARES, "other"),
        ("csi500", A_SHARES, "csi500"),
    ],
)
def test_the_market_that_applies(typed, symbols, expected):
    settings = MarketSettings(market=typed).for_prices(symbols)
    assert settings.market == expected
    assert settings.lacks_a_share_rules(symbols) == (expected == "other" and symbols[0] != "AAPL")


def test_a_panel_remembers_its_market_and_a_typed_one_outranks_it():
    panel = load_panel(bars_of(["AAA", "BBB"], "sp500"), market="nasdaq100")
    assert MarketSettings().for_prices(panel.until("2024-03-01")).market == "nasdaq100"
    assert MarketSettings(market="other").for_prices(panel).market == "other"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"market": "sp500"}, "A-shares, such as 600000.SH.*--market csi300"),
        ({"market": "ftse"}, "choose one of sp500"),
        ({"market": "csi300", "calendar": "XLON"}, "--calendar is for the market other"),
        ({"calendar": "London"}, "choose one of .*XLON"),
    ],
)
def test_a_market_that_cannot_be_meant_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        MarketSettings(**options).for_prices(A_SHARES)


def test_a_shares_get_their_rules_by_every_route():
    panel = load_panel(bars_of(A_SHARES, "csi300"))
    signals = make_signals(panel, "2024-05-01", settings=SignalSettings(**LEARN), jobs=1)
    trading = {"thresholds": 0.01, "books": "buy", "cash": 1e6}

    def final_value(market):
        return run_backtest(panel, signals, TradingSettings(market=market, **trading)).daily["value"].iloc[-1]

    def in_cerebro(broker):
        cerebro = bt.Cerebro(stdstats=False)
        cerebro.setbroker(broker)
        add_feeds(cerebro, panel)
        cerebro.addstrategy(PoolStrategy, threshold=0.01, signals=signals)
        cerebro.run()
        return cerebro

    right = final_value("csi300")
    assert final_value(None) == right != final_value("other")
    assert backtest(prices=panel, cash=1e6, **QUICK).daily["value"].iloc[-1] == right
    for broker in (BasketBroker(panel, cash=1e6), BasketBroker(cash=1e6)):
        assert in_cerebro(broker).broker.getvalue() == pytest.approx(right)
    stock_broker = in_cerebro(bt.brokers.BackBroker(cash=1e6)).broker
    held = [position.size for position in stock_broker.positions.values() if position.size]
    assert {size % 100 for size in held} == {0}


def test_a_paper_account_stores_the_market_of_its_prices(tmp_path):
    bars_of(A_SHARES, "csi300").to_csv(tmp_path / "prices.csv", index=False)
    assert paper_init(tmp_path / "account", prices=tmp_path / "prices.csv", **LEARN).market == "csi300"


def test_members_apply_to_a_panel():
    panel, members = load_panel(bars_of(list("ABCDEF"), "sp500")), pd.DataFrame({"symbol": list("ABCD")})
    assert set(backtest(prices=panel, members=members, **QUICK).signals["symbol"]) == set("ABCD")


def test_beijing_stocks_have_their_own_lots_and_limit():
    rules, symbols = MarketRules.of(TradingSettings(market="csi300")), pd.Index(["830799.BJ", "920002.BJ", "600083.SH"])
    assert rules.lots(symbols).floor(np.array([99.0, 157.0, 157.0])).tolist() == [0, 157, 100]
    day, reference, is_st = pd.Timestamp("2024-06-03").toordinal(), np.full(3, 10.0), np.zeros(3, bool)
    lowest, highest = rules.limit_prices(day, reference, rules.boards_of(symbols), is_st, age=np.array([1, 0, 9]))
    np.testing.assert_array_equal([lowest, highest], [[7, np.nan, 9], [13, np.nan, 11]])


def test_a_market_of_ones_own_runs_from_its_vendor_to_the_pages(tmp_path):
    symbols = [f"{letter}.L" for letter in "ABCDEF"]
    market, members = with_vendor(bars_of(symbols, LONDON)), tmp_path / "members.csv"
    pd.DataFrame({"symbol": symbols}).to_csv(members, index=False)
    out = tmp_path / "run"
    run = backtest(market=market, members=members, store=tmp_path / "store", end="2024-06-28", out=out, **QUICK)

    bought = run.orders[(run.orders["side"] == "buy") & (run.orders["filled"] > 0)]
    assert set(bought["filled"] % 50) == {0}
    np.testing.assert_allclose(bought["fees"], 0.005 * bought["filled"] * bought["price"])
    assert pd.Timestamp("2024-05-06") not in run.returns.index  # a bank holiday
    assert run.sessions_per_year == 253
    assert "London &lt;main&gt;" in (out / "index.html").read_text(encoding="utf-8")

    saved = load_run(out).settings.market
    assert saved == market.changed(vendor=market.vendor.model_copy(update={"bars": None}))
    assert tomllib.loads((out / "config.toml").read_text(encoding="utf-8"))["market"]["name"] == "london"
    status, _ = run_command("backtest", "--config", out / "config.toml", "--out", tmp_path / "again", "--jobs", 1)
    assert status == 0
    pd.testing.assert_frame_equal(load_run(tmp_path / "again").returns, load_run(out).returns)
    with pytest.raises(DownloadError, match="Desk was a Python function"):
        stored_panel(saved, "2024-01-02", "2024-06-28", store=tmp_path / "empty", members=members)


def test_a_market_reaches_worker_processes():
    settings = TradingSettings(market=with_vendor(bars_of(["A.L"], LONDON)))
    for rules in run_jobs(MarketRules.of, [settings] * 2, total=2, label="Rules", workers=2):
        assert rules.lots(pd.Index(["A.L"])).step.tolist() == [50]


def test_an_account_keeps_a_market_but_refuses_one_with_a_function(tmp_path):
    assert paper_init(tmp_path / "plain", market=LONDON, **LEARN).market == LONDON
    with pytest.raises(InputError, match="london cannot be stored, because its vendor Desk"):
        paper_init(tmp_path / "account", market=with_vendor(bars_of(["A.L"], LONDON)), **LEARN)
    assert not (tmp_path / "account").exists()


def test_a_built_in_market_is_saved_by_its_name():
    assert MarketSettings(market=find_market("sp500")).model_dump()["market"] == "sp500"

"""Whole runs against ledgers, other backtesters and invariants."""

import subprocess
import sys
from dataclasses import replace

import backtrader
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clusterpick.feeds import load_panel, simulate_market
from clusterpick.signals import SignalSettings, make_signals, select_pools, target_weights
from clusterpick.strategies import (
    BasketBroker,
    PoolStrategy,
    TradingSettings,
    backtest,
    holding_returns,
    portfolio_returns,
    run_backtest,
    run_book,
)
from clusterpick.strategies.engine.tape import Tape
from clusterpick.support import InputError
from tests.kit.ledger import adjustments, replay, replay_book
from tests.kit.trading import GAP, NO_COSTS, frames, market, picks, random_signals, run_cerebro, trade, tries

BOOKS = "buy,sell,long_short,tilt"


@pytest.fixture(scope="module")
def panel():
    return simulate_market(30, "2020-01-01", "2020-12-31", seed=3)


def assert_books_balance(panel, result, cash):
    for book, daily in result.daily.groupby("book"):
        ledger, shares = replay_book(panel, result, book, cash)
        np.testing.assert_allclose(daily[["cash", "value"]], ledger, rtol=1e-10, atol=1e-5)
        np.testing.assert_allclose(cash * (1 + result.returns[book]).cumprod(), ledger["value"], rtol=1e-9, atol=1e-5)
        assert shares == dict(result.positions.query("book == @book")[["symbol", "shares"]].to_numpy())
        if "long_short" not in book:
            taken_back = result.actions.query("book == @book and cash < 0")["cash"].sum()
            assert daily["cash"].min() > taken_back - 1e-6
            assert not daily["short"].any()


@st.composite
def rough_markets(draw):
    """Few stocks with wild prices, thin volume, halts, splits, dividends and exits from the index."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    symbols, days = ["000001.SZ", "300001.SZ", "600001.SH", "600002.SH", "688001.SH"], 30
    wildness = draw(st.sampled_from([0.02, 0.1, 0.4]))
    tables = {name: {} for name in ("close", "open", "adj_close", "volume", "member")}
    for symbol in symbols:
        adjusted = rng.uniform(1, 50) * np.exp(rng.normal(0, wildness, days).cumsum())
        adjusted[rng.integers(1, days) :][: rng.integers(0, 12)] = GAP
        close = adjusted / rng.choice([1, 1.013, 1.5, 0.1], days, p=[0.85, 0.1, 0.03, 0.02]).cumprod()
        opens = np.where(rng.random(days) < 0.1, GAP, close * np.exp(rng.normal(0, wildness, days)))
        columns = (
            close,
            opens,
            adjusted,
            rng.choice([0, 2500, 1e9], days, p=[0.05, 0.15, 0.8]),
            np.arange(days) < rng.integers(60),
        )
        for table, column in zip(tables.values(), columns, strict=True):
            table[symbol] = column
    return market(**tables)


@settings(max_examples=25)
@given(rough_markets(), st.sampled_from(["other", "csi300"]), st.sampled_from([300, 2e4, 1e6]), st.integers(1, 9))
def test_cash_and_shares_are_conserved_on_rough_markets(panel, name, cash, every):
    options = TradingSettings(
        market=name, cash=cash, thresholds=0.01, books="buy,long_short", rules={"shorting": True, "delist_after": 3}
    )
    result = run_backtest(panel, random_signals(panel, every), options)
    assert_books_balance(panel, result, cash)
    orders = result.orders
    assert np.isfinite(result.returns).all(axis=None)
    assert (result.returns >= -1).all(axis=None)
    assert ((orders["ordered"] > 0) & (orders["filled"] <= orders["ordered"]) & (orders["price"] > 0)).all()
    assert ((orders["filled"] == orders["ordered"]) == orders["reason"].isin(["filled", "margin call"])).all()
    assert not orders.duplicated(["book", "date", "symbol"]).any()
    volume = panel.volume[panel.dates.get_indexer(orders["date"]), panel.symbols.get_indexer(orders["symbol"])]
    assert (orders["filled"] <= 0.1 * volume).all()


@settings(max_examples=15)
@given(rough_markets(), st.sampled_from(["other", "csi300"]), st.integers(3, 15))
def test_quiet_stretches_equal_one_session_at_a_time(panel, name, every):
    options = TradingSettings(market=name, cash=2e4, thresholds=0.01, books="long_short", rules={"shorting": True})
    signals, broker = random_signals(panel, every), BasketBroker(panel, options)
    run_book(broker, panel.dates, signals=signals, book="long_short", threshold=0.01)
    result, records = run_backtest(panel, signals, options), broker.records("long_short_0.01")
    for table in ("orders", "actions", "holdings", "daily"):
        pd.testing.assert_frame_equal(getattr(records, table), getattr(result, table), rtol=1e-9)


@settings(max_examples=10)
@given(rough_markets(), st.sampled_from(["buy", "long_short"]), st.integers(1, 9))
def test_the_stock_broker_is_never_left_with_nan_or_a_fill_in_a_halt(panel, book, every):
    feeds, signals = frames(panel, keep_gaps=True), random_signals(panel, every)
    diary = run_cerebro(feeds, PoolStrategy, cash=1e5, signals=signals, book=book, threshold=0.01).analyzers.diary
    assert np.isfinite(list(diary.values.values())).all()
    for order in (order for order in diary.orders if order.executed.size):
        volumes = feeds[order.data._name]["volume"][: backtrader.num2date(order.executed.dt)]
        assert volumes.iloc[-1] > 0 or not volumes.any()


def test_the_corporate_actions_are_those_that_the_prices_imply(panel):
    options = TradingSettings(thresholds=0.03, books="long_short", rules={"borrow_rate": 0, "delist_after": 999})
    result = run_backtest(panel, random_signals(panel), options)
    implied = adjustments(panel, result.orders)
    ledger, _ = replay(panel, result.orders, implied, options.cash, result.returns.index)
    assert len(implied) == len(result.actions) > 20
    np.testing.assert_allclose(result.daily["value"], ledger["value"], atol=0.005, rtol=0)


def test_the_ledger_agrees_through_chinas_crash_of_2015(shared):
    data = shared / "data"
    bars = pd.read_parquet(
        data / "csi300.parquet",
        filters=[("date", ">=", pd.Timestamp("2015-04-30")), ("date", "<", pd.Timestamp("2015-11-01"))],
    )
    panel = load_panel(bars, members=data / "csi300_members.csv", market="csi300")
    options = TradingSettings(market="csi300", thresholds=0.06, books="buy,tilt")
    result = run_backtest(panel, random_signals(panel, 11), options)
    assert_books_balance(panel, result, options.cash)
    orders = result.orders
    assert {"limit up", "limit down", "no trading"} <= set(orders["reason"])
    assert not (orders.query("side == 'buy'")["filled"] % 100).any()
    fills = orders.query("filled > 0")
    rows, stocks = panel.dates.get_indexer(fills["date"]), panel.symbols.get_indexer(fills["symbol"])
    gap = (panel.open * panel.adj_close / panel.close)[rows, stocks] / panel.last_adj_close[rows - 1, stocks] - 1
    assert (np.where(fills["side"] == "buy", gap, -gap) < 0.1).all()


def test_the_stock_broker_agrees_on_the_same_quantities(panel):
    panel = replace(panel, close=panel.adj_close, open=panel.open * panel.adj_close / panel.close).take(slice(100))
    rules = NO_COSTS | {"commission": 0.001, "delist_after": 999}
    result = run_backtest(panel, random_signals(panel), TradingSettings(thresholds=0.03, books="buy", rules=rules))
    fills = dict(list(result.orders.query("filled > 0").groupby("date")))
    following = dict(zip(panel.dates, panel.dates[1:], strict=False))

    class Repeat(backtrader.Strategy):
        def prenext(self):
            self.next()

        def next(self):
            for fill in fills.get(following.get(pd.Timestamp(self.datetime.date())), result.orders[:0]).itertuples():
                getattr(self, fill.side)(fill.symbol, size=fill.filled)

    broker = backtrader.brokers.BackBroker(checksubmit=False)
    broker.setcommission(0.001)
    tables = {name: table for name, table in frames(panel).items() if len(table)}
    values = run_cerebro(tables, Repeat, broker=broker, cash=1e7).analyzers.diary.values
    np.testing.assert_allclose(result.daily["value"], list(values.values())[1:], rtol=1e-12)


@pytest.mark.parametrize("direction", ["momentum", "reversal"])
def test_frictionless_returns_equal_those_of_bt(panel, direction):
    bt = pytest.importorskip("bt")
    signals = random_signals(panel)
    options = TradingSettings(thresholds=0.06, books=BOOKS, frictionless=True, direction=direction)
    result = run_backtest(panel, signals, options)
    prices = pd.DataFrame(panel.adj_close, panel.dates, panel.symbols).ffill().bfill().dropna(axis=1)
    for book in ("buy", "long_short") if direction == "momentum" else ("sell", "tilt"):
        rows = {
            signal.as_of: pd.Series(target_weights(select_pools(signal.score, 0.06, direction), book), signal.symbols)
            for signal in signals
        }
        weights = pd.DataFrame(rows).T.reindex(columns=prices.columns).fillna(0.0)
        strategy = bt.Strategy(book, [bt.algos.WeighTarget(weights), bt.algos.Rebalance()])
        theirs = bt.Backtest(strategy, prices, integer_positions=False, progress_bar=False)
        theirs.run()
        expected = theirs.strategy.prices.pct_change()[result.returns.index]
        np.testing.assert_allclose(result.returns[f"{book}_0.06"], expected, atol=1e-11)


def test_frictionless_is_the_papers_accounting_even_through_rounding_noise(panel):
    panel = replace(panel, adj_close=panel.adj_close.round(2))
    signal = random_signals(panel)[0]
    result = run_backtest(panel, [signal], TradingSettings(thresholds=0.06, frictionless=True))
    prices = pd.DataFrame(panel.adj_close, columns=panel.symbols).ffill()[signal.symbols]
    growth = (prices.iloc[-1] / prices.iloc[0]).to_numpy()
    expected = [growth[signal.score > 0.06].mean(), growth[signal.score < -0.06].mean(), growth.mean()]
    assert (1 + result.returns).prod().tolist() == pytest.approx(expected, rel=1e-12)
    assert set(result.orders["date"]) == {signal.as_of}


def test_a_frictionless_book_earns_what_its_stocks_earned(panel):
    signals = random_signals(panel)
    periods = holding_returns(panel, signals, frictionless=True)
    weights = [target_weights(select_pools(signal.score, 0.1), "tilt") for signal in signals]
    result = run_backtest(panel, signals, TradingSettings(thresholds=0.1, books="tilt", frictionless=True))
    np.testing.assert_allclose(result.returns["tilt_0.1"], portfolio_returns(periods, weights), atol=1e-13)


def test_the_index_enters_at_the_open_and_keeps_its_old_stocks_until_then():
    panel = market({"A": [9, 12, 12, 16], "B": [19, 20, GAP, 27]}, open={"A": [9, 10, 12, 15], "B": [19, 20, GAP, 25]})
    result = trade(panel, picks(panel, 0, "AB"), picks(panel, 2, "B"))
    assert (1 + result.returns["equal_weight"]).cumprod().tolist() == pytest.approx([1.1, 1.1, 1.375 * 1.08])


def test_an_empty_pool_and_a_month_without_stocks_hold_cash():
    panel = market({"A": [10, 10, 11, 11, 12]})
    result = trade(panel, picks(panel, 0, sell="A"), picks(panel, 2))
    assert result.returns.to_numpy().T.tolist() == [[0, 0, 0, 0], [0, pytest.approx(0.1), 0, 0]]
    assert tries(result) == []
    assert result.holdings["weight"].tolist() == [1, 1]


def history_until(panel, cut, frictionless):
    signals = make_signals(panel, "2020-05-01", settings=SignalSettings(model="ward", train="2m", observe="1m"), jobs=1)
    options = TradingSettings(market="sp500", thresholds=0.02, books="buy,long_short", frictionless=frictionless)
    result = run_backtest(panel, signals, options)
    tables = (result.returns.reset_index(), result.orders, result.actions, result.holdings, result.daily)
    return [table[table["date"] <= cut].reset_index(drop=True) for table in tables]


def assert_causal(panel, cut, frictionless=False):
    later = (panel.dates > cut)[:, None]
    noise = np.where(later, np.random.default_rng(0).uniform(0.5, 2, (4, *panel.close.shape)), 1)
    names = ("open", "close", "adj_close", "volume")
    changed = replace(
        panel,
        **{name: getattr(panel, name) * factor for name, factor in zip(names, noise, strict=True)},
        member=panel.member ^ later,
    )
    expected = history_until(panel, cut, frictionless)
    for other in (changed, panel.until(cut)):
        for table, same in zip(history_until(other, cut, frictionless), expected, strict=True):
            pd.testing.assert_frame_equal(table, same, rtol=1e-12)


@pytest.mark.parametrize(("cut", "frictionless"), [("2020-07-01", False), ("2020-08-31", False), ("2020-08-14", True)])
def test_later_data_changes_no_order_or_return(panel, cut, frictionless):
    assert_causal(panel.until("2020-09-30"), cut, frictionless)


def test_a_planted_leak_fails_that_check(panel, monkeypatch):
    monkeypatch.setattr(
        Tape, "opening", lambda tape, row, stocks: tape.price[min(row + 1, len(tape.price) - 1)][stocks]
    )
    with pytest.raises(AssertionError):
        assert_causal(panel.until("2020-09-30"), "2020-07-01")


def test_books_on_workers_equal_books_in_one_process(panel, monkeypatch):
    signals, options = random_signals(panel), TradingSettings(thresholds=0.06)
    alone = run_backtest(panel, signals, options)
    monkeypatch.setattr(backtest, "_BASKETS_WORTH_WORKERS", 0)
    pd.testing.assert_frame_equal(run_backtest(panel, signals, options, jobs=2).orders, alone.orders)


def test_signals_that_do_not_fit_the_prices_are_refused():
    panel = market({"A": [10] * 9})
    signal = picks(panel, 0, "A")
    for signals, message in [
        ([], "No signal"),
        ([picks(panel, 8, "A")], "No signal"),
        ([signal, signal], "Two signals"),
        ([picks(panel, 0, "B")], "no prices for B"),
        ([replace(signal, as_of=pd.Timestamp("2021-03-06"))], "not a session"),
    ]:
        with pytest.raises(InputError, match=message):
            run_backtest(panel, signals)


def test_trading_imports_no_heavy_library():
    heavy = {"torch", "sklearn", "scipy", "quantstats"}
    code = f"import sys; from clusterpick.strategies import *; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"

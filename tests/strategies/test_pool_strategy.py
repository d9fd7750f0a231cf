"""The plugin on a user's own Cerebro."""

from collections import deque
from dataclasses import replace

import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import AgglomerativeClustering

from clusterpick.feeds import PanelFeed, simulate_market
from clusterpick.signals import SignalSettings, make_signals, signals_to_frame
from clusterpick.strategies import BasketBroker, PoolStrategy, TradingSettings, run_backtest
from clusterpick.support import InputError
from tests.kit.trading import GAP, frames, market, picks, random_signals, run_cerebro

WINDOWS = {"train": "1m", "observe": "2w", "clusters": 2}
MODES = [{}, {"runonce": False}, {"preload": False}, {"exactbars": 1}]


class LiveFeed(bt.feed.DataBase):
    """Replays history, goes live on `live_from`, and keeps Cerebro waiting `lag` polls for each live bar."""

    params = (("live_from", None), ("lag", 0))

    def islive(self):
        return True

    def start(self):
        super().start()
        self.bars, self.waited = deque(self.p.dataname.itertuples()), 0
        self.put_notification(self.DELAYED)

    def _load(self):
        if not self.bars:
            return False
        if self.bars[0].Index >= pd.Timestamp(self.p.live_from):
            self.put_notification(self.LIVE)
            newest = max(feed.datetime[-1 if feed is self else 0] for feed in self._env.datas if len(feed) > 1)
            if self.p.lag and (newest < bt.date2num(self.bars[0].Index)):
                return None
            if not self.p.lag and any(len(feed.bars) > len(self.bars) for feed in self._env.datas):
                return None
        bar = self.bars.popleft()
        self.lines.datetime[0] = bt.date2num(bar.Index)
        for name in ("open", "high", "low", "close", "volume"):
            getattr(self.lines, name)[0] = getattr(bar, name)
        return True


@pytest.fixture(scope="module")
def panel():
    """Total-return bars with a late listing, a halt, a feed that ends, and Good Friday at the end of March."""
    panel = simulate_market(8, "2018-01-02", "2018-05-15", seed=1, messy=False)
    has_bar = np.ones(panel.close.shape, bool)
    has_bar[:30, 1] = has_bar[60:66, 2] = has_bar[70:, 0] = False
    rows = np.flatnonzero(panel.dates != "2018-03-30")
    holidays = ~panel.dates.isin(pd.to_datetime(["2018-01-15", "2018-02-19"]))[rows]
    rows = rows[holidays]
    bars = {
        name: np.where(has_bar, getattr(panel, name), GAP)[rows]
        for name in ("open", "high", "low", "close", "adj_close", "volume")
    }
    flags = {name: getattr(panel, name)[rows] for name in ("is_st", "member", "barred")}
    return replace(panel, dates=panel.dates[rows], dated_membership=False, **bars, **flags)


def assert_same_signals(strategy, expected):
    pd.testing.assert_frame_equal(signals_to_frame(strategy.traded_signals), signals_to_frame(expected))


def on_stock_broker(panel, *signals, keep_gaps=False, broker=None, **parameters):
    feeds = frames(panel, keep_gaps=keep_gaps)
    return run_cerebro(feeds, PoolStrategy, broker=broker, signals=signals, **parameters).analyzers.diary


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("keep_gaps", [False, True])
def test_it_learns_the_signals_of_make_signals_and_trades_as_the_backtest_does(panel, mode, keep_gaps):
    options = WINDOWS | {"model": "ward", "refit": "2m"}
    signals = make_signals(panel, settings=SignalSettings(**options), jobs=1)
    strategy = run_cerebro(
        frames(panel, keep_gaps=keep_gaps),
        PoolStrategy,
        broker=BasketBroker(market="sp500"),
        cash=1e6,
        cerebro=bt.Cerebro(stdstats=False, **mode),
        threshold=0.005,
        **options,
    )
    assert_same_signals(strategy, signals)
    result = run_backtest(panel, signals, TradingSettings(market="sp500", thresholds=0.005, books="buy", cash=1e6))
    values = pd.Series(strategy.analyzers.diary.values)
    np.testing.assert_allclose(values[result.returns.index], result.daily["value"], rtol=1e-12)
    assert len(strategy.analyzers.diary.fills()) == (result.orders["filled"] > 0).sum() > 5


@pytest.mark.parametrize("score", ["return", lambda known: known.wide().iloc[-1]], ids=["built-in", "function"])
@pytest.mark.parametrize(("changed_from", "same"), [("2018-04-02", True), ("2018-03-29", False)])
def test_preloaded_bars_after_a_signals_close_do_not_change_it(panel, score, changed_from, same):
    def first_signal(tables):
        options = WINDOWS | {"model": "ward", "start": "2018-04-01", "score": score, "top": 2}
        return run_cerebro(tables, PoolStrategy, **options).traded_signals[0].to_frame()

    changed = frames(panel)
    for number, table in enumerate(changed.values()):
        table.loc[changed_from:, ["open", "high", "low", "close"]] *= 1 + 0.02 * number
    assert first_signal(changed).equals(first_signal(frames(panel))) == same


def test_an_unknown_holiday_delays_the_orders_but_not_the_signal(panel):
    options = WINDOWS | {"model": "none", "start": "2018-04-01", "threshold": 0}
    strategy = run_cerebro(frames(panel), PoolStrategy, cash=1e6, cerebro=bt.Cerebro(preload=False), **options)
    assert [f"{signal.as_of:%m-%d}" for signal in strategy.traded_signals] == ["03-29", "04-30"]
    assert strategy.analyzers.diary.fills()[0][0] == 3


@pytest.mark.parametrize("zone", [None, "Asia/Shanghai", "America/New_York"])
def test_unnamed_feeds_in_any_time_zone_and_a_scikit_learn_model(panel, zone):
    options = WINDOWS | {"model": AgglomerativeClustering(2), "hold": "7d"}
    feeds = [bt.feeds.PandasData(dataname=frame.tz_localize(zone)) for frame in frames(panel).values()]
    strategy = run_cerebro(feeds, PoolStrategy, start="2018-03-06", **options)
    renamed = replace(panel, symbols=pd.Index([f"feed{number:05}" for number in range(8)]))
    assert_same_signals(strategy, make_signals(renamed, "2018-03-06", settings=SignalSettings(**options), jobs=1))


@pytest.mark.parametrize("broker", [bt.brokers.BackBroker, BasketBroker])
def test_live_feeds_get_no_order_during_the_warm_up_and_may_arrive_one_by_one(broker):
    panel = simulate_market(6, "2018-01-01", "2018-05-10", messy=False)
    tables = frames(panel).items()
    feeds = [LiveFeed(dataname=frame, name=name, live_from="2018-04-10", lag=name < "SIM2") for name, frame in tables]
    options = WINDOWS | {"model": "ward", "refit": "3m"}
    strategy = run_cerebro(feeds, PoolStrategy, broker=broker(), cash=1e6, threshold=0, **options)
    assert_same_signals(strategy, make_signals(panel, settings=SignalSettings(**options), jobs=1)[1:])
    assert {day for day, *_ in strategy.analyzers.diary.fills()} == {11, 1}


def test_ready_signals_may_be_a_table_and_may_start_late():
    panel = market({"A": [10] * 6, "B": [10] * 6})
    table = signals_to_frame([picks(panel, 0, "A"), picks(panel, 1, "B"), picks(panel, 4, "A")])
    diary = run_cerebro(frames(panel), PoolStrategy, signals=table, start="2021-03-04").analyzers.diary
    assert diary.fills() == [(4, "B", 99), (8, "B", -99), (8, "A", 99)]


def test_a_rotation_on_the_stock_broker_loses_no_order():
    panel = market({"A": [10] * 4, "Z": [10] * 4})
    diary = on_stock_broker(panel, picks(panel, 0, "Z"), picks(panel, 1, "A"))
    assert diary.fills() == [(2, "Z", 99), (3, "Z", -99), (3, "A", 99)]


def test_a_rejected_order_is_sized_again():
    panel = market({"A": [10, 11, 11, 11]})
    diary = on_stock_broker(panel, picks(panel, 0, "A"))
    assert [order.status for order in diary.orders].count(bt.Order.Margin) == 1
    assert diary.fills() == [(3, "A", 90)]


@pytest.mark.parametrize(("close", "volume", "keep_gaps"), [(GAP, GAP, False), (GAP, GAP, True), (10, 0, True)])
@pytest.mark.parametrize("halted_from", [1, 2])
def test_a_halt_is_not_traded_through_and_the_purchase_follows_the_sale(close, volume, keep_gaps, halted_from):
    halt = [halted_from < row < 5 for row in range(8)]
    closes = np.where(halt, close, [10] * 5 + [8] * 3)
    panel = market({"A": closes, "B": [10] * 8}, volume={"A": np.where(halt, volume, 1e6)})
    diary = on_stock_broker(panel, picks(panel, 0, "A"), picks(panel, 2, "B"), keep_gaps=keep_gaps)
    assert diary.fills() == [(2, "A", 99), (8, "A", -99), (9, "B", 79)]
    assert list(diary.values.values()) == [1000] * 5 + [802] * 3


def test_a_missing_open_and_zeros_for_volume_fill_at_the_close():
    panel = market({"A": [10, 9, 9]}, open={"A": GAP}, high={"A": GAP}, low={"A": GAP}, volume={"A": 0})
    broker = bt.brokers.BackBroker()
    broker.set_slippage_perc(0.01)
    diary = on_stock_broker(panel, picks(panel, 0, "A"), broker=broker)
    assert diary.orders[-1].executed.price == 9
    assert list(diary.values.values()) == [1000] * 3


def test_a_feed_that_ends_is_closed_out_and_a_late_one_is_never_read_early():
    panel = market({"A": [10, 10, 12] + [GAP] * 20, "B": [GAP] * 3 + [10] * 19 + [99], "C": [1] * 23})
    with pytest.warns(UserWarning, match="B has no price yet"):
        diary = on_stock_broker(panel, picks(panel, 0, "AB"), picks(panel, 4, "B"))
    assert [fill[1:] for fill in diary.fills()] == [("A", 50), ("B", 48), ("A", -50), ("B", 60)]


def test_going_from_long_to_short_takes_two_orders():
    panel = market({"A": [10] * 6, "B": [10] * 6})
    diary = on_stock_broker(panel, picks(panel, 0, "A", "B"), picks(panel, 2, "B", "A"), book="long_short")
    assert diary.fills()[2:] == [(4, "A", -99), (4, "B", 100), (5, "A", -100), (5, "B", 99)]


def test_the_stock_broker_reaches_every_target_on_a_messy_market():
    panel = simulate_market(25, "2020-01-01", "2020-06-30", seed=2)
    feeds = [PanelFeed(dataname=panel, name=name) for name in panel.symbols]
    broker, signals = bt.brokers.BackBroker(), random_signals(panel)[:-1]
    broker.setcommission(0.001)
    strategy = run_cerebro(feeds, PoolStrategy, broker=broker, cash=1e6, signals=signals, threshold=0.03)
    held = {feed._name for feed in feeds if broker.getposition(feed).size}
    assert held == set(signals[-1].symbols[signals[-1].score > 0.03])
    assert 0 < broker.getcash() < 0.03 * broker.getvalue()
    assert len(strategy.traded_signals) == len(signals)
    assert "next" not in vars(broker)


def test_a_grid_of_thresholds_runs_through_optstrategy(panel):
    cerebro = bt.Cerebro(stdstats=False, maxcpus=1)
    cerebro.setbroker(BasketBroker(panel))
    cerebro.adddata(PanelFeed(dataname=panel, name="SIM7"))
    cerebro.addanalyzer(bt.analyzers.Returns)
    cerebro.optstrategy(PoolStrategy, signals=[random_signals(panel)], threshold=[0.02, 0.1, 0.02])
    first, second, third = (run.analyzers.returns.get_analysis()["rtot"] for (run,) in cerebro.run())
    assert first == third != second


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"treshold": 0.1}, "treshold"),
        ({"threshold": -1}, "threshold"),
        ({"train": "long"}, "train"),
        ({"signals": [], "train": "1m"}, "ready signals"),
        ({"signals": ["2018-01-31"]}, "make_signals"),
        ({"start": "2018-02-01", "model": "ward"}, "Too little history"),
        ({"start": "2017-02-01"}, "no history"),
    ],
)
def test_bad_parameters_are_refused(panel, parameters, message):
    with pytest.raises(InputError, match=message):
        run_cerebro(frames(panel.take(slice(30), np.array([3, 4]))), PoolStrategy, **parameters)


def test_feeds_that_are_not_one_bar_a_day_are_refused():
    frame = frames(market({"A": [10] * 9}))["A"]
    for table in (frame[::-1], frame.set_axis(pd.date_range("2021-03-01", periods=9, freq="8h"))):
        with pytest.raises(InputError, match="one bar a day"):
            run_cerebro({"A": table}, PoolStrategy, train="5d", observe="1d", model="none")


def test_it_says_so_when_the_history_never_suffices():
    with pytest.warns(UserWarning, match="never traded"):
        run_cerebro(frames(market({"A": [10] * 9})), PoolStrategy)

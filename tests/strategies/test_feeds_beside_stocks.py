"""Feeds as users have them: benchmarks, slower bars, and stamps at any hour."""

import backtrader as bt
import pandas as pd
import pytest

from clusterpick.feeds import simulate_market
from clusterpick.strategies import BasketBroker, PoolStrategy
from clusterpick.support import InputError
from tests.kit.trading import GAP, frames, market, picks, run_cerebro

TABLES = frames(simulate_market(7, "2018-01-01", "2018-05-10", messy=False))
INDEX = TABLES.pop("SIM6")
BROKERS = [bt.brokers.BackBroker, BasketBroker]


def new_cerebro(broker, stamp=lambda _, table: table, **options):
    cerebro = bt.Cerebro(stdstats=False, **options)
    cerebro.setbroker(broker(cash=1e6))
    for number, (name, table) in enumerate(TABLES.items()):
        cerebro.adddata(bt.feeds.PandasData(dataname=stamp(number, table)), name=name)
    return cerebro


def outcome(cerebro, **parameters):
    cerebro.addstrategy(PoolStrategy, train="1m", observe="2w", hold="2w", model="none", threshold=0, **parameters)
    [strategy] = cerebro.run()
    return [list(signal.symbols) for signal in strategy.traded_signals], round(cerebro.broker.getvalue(), 4)


@pytest.fixture(scope="module")
def plain():
    outcomes = {broker: outcome(new_cerebro(broker)) for broker in BROKERS}
    assert all(len(signals) > 3 and value != 1e6 for signals, value in outcomes.values())
    return outcomes


@pytest.mark.parametrize("broker", BROKERS)
@pytest.mark.parametrize("how", ["observer", "analyzer", "exclude"])
def test_a_benchmark_is_not_a_stock(plain, broker, how):
    cerebro = new_cerebro(broker)
    feed = cerebro.adddata(bt.feeds.PandasData(dataname=INDEX), name="SPY")
    if how == "observer":
        cerebro.addobserver(bt.observers.Benchmark, data=feed)
    if how == "analyzer":
        cerebro.addanalyzer(bt.analyzers.TimeReturn, data=feed)
    assert outcome(cerebro, exclude="spy" if how == "exclude" else None) == plain[broker]


def test_a_name_to_exclude_must_be_a_feeds():
    with pytest.raises(InputError, match="exclude has SPY"):
        outcome(new_cerebro(BasketBroker), exclude=["SPY"])


@pytest.mark.parametrize("broker", BROKERS)
def test_slower_feeds_are_left_alone(plain, broker):
    cerebro = new_cerebro(broker)
    cerebro.resampledata(cerebro.datas[0], timeframe=bt.TimeFrame.Weeks, name="SIM0")
    months = INDEX.resample("MS").last()
    cerebro.adddata(bt.feeds.PandasData(dataname=months, timeframe=bt.TimeFrame.Months))
    assert outcome(cerebro) == plain[broker]


@pytest.mark.parametrize("broker", BROKERS)
@pytest.mark.parametrize("preload", [True, False])
def test_feeds_may_be_stamped_at_any_hour_and_in_any_zone(plain, broker, preload):
    def stamp(number, table):
        if number % 3 == 0:
            return table.tz_localize("America/New_York")
        return table.shift(freq=pd.Timedelta(hours=16 * (number % 3 - 1)))

    assert outcome(new_cerebro(broker, stamp, preload=preload)) == plain[broker]


def test_feeds_whose_days_overlap_are_refused():
    def stamp(number, table):
        return table.tz_localize("Asia/Shanghai") if number else table.shift(freq="20h")

    with pytest.raises(InputError, match="same time zone"):
        outcome(new_cerebro(BasketBroker, stamp))


def test_the_stock_broker_can_fill_at_the_close_and_never_at_one_from_before_a_halt():
    panel = market({"A": [10, GAP, GAP, 9, 8], "B": [10, 9.5, 7, 7, 7]}, open={"A": 6, "B": 6})
    diary = run_cerebro(frames(panel), PoolStrategy, signals=[picks(panel, 0, "AB")], fill="close").analyzers.diary
    filled = {order.data._name: order.executed.price for order in diary.orders if order.status == order.Completed}
    assert filled == {"A": 9, "B": 9.5}

"""Users' own strategies on the basket broker."""

import backtrader as bt
import pytest

from clusterpick.feeds import PanelFeed, simulate_market
from clusterpick.strategies import BasketBroker, PoolStrategy
from clusterpick.support import InputError
from tests.kit.trading import GAP, NO_COSTS, frames, market, random_signals, run_cerebro

MAIN = "600000.SH"


class Script(bt.Strategy):
    """Calls `steps[session number]` with itself."""

    params = (("steps", {}),)

    def prenext(self):
        self.next()

    def next(self):
        self.p.steps.get(len(self) - 1, lambda _: None)(self)


def play(panel, steps, *, cash=1000, rules=None, **options):
    feeds = [PanelFeed(dataname=panel, name=name) for name in panel.symbols]
    broker = BasketBroker(rules=NO_COSTS | (rules or {}), **options)
    return run_cerebro(feeds, Script, broker=broker, cash=cash, steps=steps).analyzers.diary


def outcomes(diary):
    last = {order.ref: order for order in diary.orders}
    return [(order.getstatusname(), order.executed.size, order.info.get("reason")) for order in last.values()]


def test_orders_trades_and_values_equal_the_stock_brokers():
    panel = simulate_market(2, "2020-01-01", "2020-02-10", messy=False)
    steps = {
        0: lambda s: s.order_target_percent(s.data0, 0.5),
        2: lambda s: s.sell(s.data1, size=30),
        4: lambda s: s.buy(s.data0, size=5, exectype=bt.Order.Limit, price=s.data0.close[0] * 0.995),
        8: lambda s: s.buy(s.data1, size=50, exectype=bt.Order.Stop, price=s.data1.close[0] * 1.005),
        20: lambda s: s.order_target_size(s.data0, 7),
        25: lambda s: (s.close(s.data0), s.close(s.data1)),
    }
    stock = bt.brokers.BackBroker()
    stock.setcommission(0.001)
    seen = []
    for broker in (stock, BasketBroker(rules=NO_COSTS | {"commission": 0.001})):
        diary = run_cerebro(frames(panel), Script, broker=broker, cash=1e5, steps=steps).analyzers.diary
        orders = [
            (o.status, o.executed.size, o.executed.price, o.executed.value, o.executed.comm, o.executed.pnl)
            for o in diary.orders
        ]
        trades = [(trade.status, trade.size, trade.pnlcomm) for trade in diary.trades]
        seen.append([*diary.values.values(), *(number for row in sorted(orders) + sorted(trades) for number in row)])
        assert len(diary.fills()) == 7
    assert seen[1] == pytest.approx(seen[0])


def test_a_purchase_may_be_placed_before_the_sale_that_pays_for_it():
    steps = {0: lambda s: s.buy("B", size=100), 1: lambda s: (s.buy("A", size=100), s.close("B"))}
    assert play(market({"A": [10] * 3, "B": [10] * 3}), steps).fills() == [(2, "B", 100), (3, "B", -100), (3, "A", 100)]


def test_a_share_rules_apply_to_ordinary_orders():
    steps = {
        0: lambda s: (s.buy(size=250), s.buy(size=50), s.sell(size=200, exectype=bt.Order.Close)),
        2: lambda s: (s.sell(size=100), s.buy(size=900)),
    }
    diary = play(market({MAIN: [10] * 5}), steps, cash=5000, market="csi300")
    assert diary.fills() == [(2, MAIN, 200), (3, MAIN, -200)]
    assert outcomes(diary)[1:] == [
        ("Rejected", 0, "below one lot"),
        ("Completed", -200, "filled"),
        ("Rejected", 0, "no shorting"),
        ("Margin", 500, "cash"),
    ]
    assert "T+1" in set(diary.strategy.broker.records().orders["reason"])


def test_orders_share_the_days_volume_and_wait_through_a_halt():
    panel = market({"A": [10, 10, GAP, 10], "B": [10] * 4}, volume={"A": 500})
    diary = play(panel, {0: lambda s: (s.buy("A", size=30), s.buy("A", size=30))})
    assert diary.fills() == [(2, "A", 30), (4, "A", 30)]
    assert [order.executed.size for order in diary.orders if order.status == order.Partial] == [20]


def test_orders_can_be_cancelled_and_can_expire():
    panel = market({"A": [10, 10, 10, 5]})
    steps = {
        0: lambda s: (s.cancel(s.buy(size=1)), s.buy(size=1, exectype=bt.Order.Limit, price=6, valid=bt.Order.DAY)),
    }
    assert [outcome[:2] for outcome in outcomes(play(panel, steps))] == [("Canceled", 0), ("Expired", 0)]


def test_positions_open_orders_and_trades_go_through_a_split():
    panel = market({"A": [30, 30, 20, 22, 26]}, adj_close={"A": [20, 20, 20, 22, 26]})
    steps = {0: lambda s: s.buy(size=33), 1: lambda s: s.sell(size=33, exectype=bt.Order.Limit, price=36)}
    diary = play(panel, steps)
    assert diary.fills() == [(2, "A", 33), (5, "A", -49)]
    assert diary.trades[-1].isclosed
    assert diary.trades[-1].pnl == pytest.approx(diary.strategy.broker.getvalue() - 1000) == 49 * 26 + 10 - 990


@pytest.mark.parametrize("frictionless", [False, True])
def test_the_usual_analyzers_and_observers_see_a_baskets_fills(frictionless):
    panel = simulate_market(12, "2020-01-01", "2020-06-30", seed=4)
    signals = random_signals(panel)
    signals[-1].score[:] = 0
    cerebro = bt.Cerebro()
    for analyzer in (bt.analyzers.TradeAnalyzer, bt.analyzers.PyFolio, bt.analyzers.DrawDown):
        cerebro.addanalyzer(analyzer)
    feeds = [PanelFeed(dataname=panel, name=name) for name in panel.symbols]
    broker = BasketBroker(panel, frictionless=frictionless)
    strategy = run_cerebro(feeds, PoolStrategy, broker=broker, cash=1e6, cerebro=cerebro, signals=signals, threshold=0)
    trades = strategy.analyzers.tradeanalyzer.get_analysis()
    assert len(broker.records().actions) > 2
    assert trades.total.open == 0
    assert trades.pnl.net.total == pytest.approx(broker.getvalue() - 1e6)


def test_what_the_broker_cannot_do_is_refused():
    panel = market({"A": [10] * 3, "B": [GAP, GAP, 10]})
    for step, message in [
        (lambda s: s.buy_bracket(size=1, price=9, stopprice=8, limitprice=11), "Market, Close, Limit and Stop"),
        (lambda s: s.sell(size=1, exectype=bt.Order.StopTrail, trailamount=1), "Market, Close, Limit and Stop"),
        (lambda s: s.buy("B", size=1), "a bar of its stock"),
        (lambda s: s.broker.setcommission(0.001), "rules"),
    ]:
        with pytest.raises(InputError, match=message):
            play(panel, {0: step})

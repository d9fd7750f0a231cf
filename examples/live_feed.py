"""PoolStrategy on live-style feeds: a warm-up on history, with no orders, and then bars that arrive one by one."""

from collections import deque

import backtrader as bt
import pandas as pd

from clusterpick.feeds import simulate_market
from clusterpick.strategies import PoolStrategy

LIVE_FROM = pd.Timestamp("2020-02-12")


class ReplayedLiveFeed(bt.feed.DataBase):
    """Stands in for a broker's feed, which says DELAYED while it sends history and LIVE once it has caught up."""

    def islive(self) -> bool:
        return True  # turns preloading off

    def start(self) -> None:
        super().start()
        self.arrivals = deque(self.p.dataname.itertuples())

    def _load(self) -> bool:
        if not self.arrivals:
            return False  # a real feed returns None until its next bar is ready
        bar = self.arrivals.popleft()
        self.put_notification(self.LIVE if bar.date >= LIVE_FROM else self.DELAYED)
        self.lines.datetime[0] = bt.date2num(bar.date)
        for name in ("open", "high", "low", "close", "volume"):
            getattr(self.lines, name)[0] = getattr(bar, name)
        return True


class ChattyPools(PoolStrategy):
    def notify_order(self, order: bt.Order) -> None:
        if order.status == order.Completed:
            print(self.datetime.date(), order.data._name, f"{order.executed.size:+} at {order.executed.price:.2f}")


cerebro = bt.Cerebro(stdstats=False)
for symbol, bars in simulate_market(18, "2019-01-01", "2020-03-10", messy=False).to_frame().groupby("symbol"):
    cerebro.adddata(ReplayedLiveFeed(dataname=bars), name=symbol)
cerebro.broker.setcash(100_000)
cerebro.addstrategy(ChattyPools, threshold=0.06, train="6m", model="ward", clusters=3)
print(f"Live from {LIVE_FROM:%Y-%m-%d}")
cerebro.run()
print(f"Value: {cerebro.broker.getvalue():,.0f}")

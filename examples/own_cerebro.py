"""PoolStrategy on your own Cerebro: stock feeds, the stock broker and your analyzers."""

import backtrader as bt

from clusterpick.feeds import add_feeds, simulate_market
from clusterpick.signals import SignalSettings, make_signals
from clusterpick.strategies import BasketBroker, PoolStrategy

panel = simulate_market(24, "2019-01-01", "2020-03-31")
learning = {"train": "6m", "model": "ward", "clusters": 4}


def report(title: str, cerebro: bt.Cerebro) -> None:
    cerebro.broker.setcash(1_000_000)
    cerebro.addanalyzer(bt.analyzers.DrawDown)
    (strategy,) = cerebro.run()
    drawdown = strategy.analyzers.drawdown.get_analysis().max.drawdown
    print(f"{title}: ends at {cerebro.broker.getvalue():,.0f}, worst drawdown {drawdown:.1f}%")


# It learns from the feeds' own history. The stock broker knows nothing of splits, so it gets total-return prices.
cerebro = bt.Cerebro()
for symbol, bars in panel.to_frame().set_index("date").groupby("symbol"):
    adjusted = bars[["open", "high", "low", "close"]].mul(bars["adj_close"] / bars["close"], axis=0)
    cerebro.adddata(bt.feeds.PandasData(dataname=adjusted), name=symbol)
cerebro.broker.setcommission(0.001)
cerebro.addstrategy(PoolStrategy, threshold=0.06, **learning)
report("Learning, on the stock broker", cerebro)

# Or it trades signals made beforehand, here on array feeds and under a market's rules.
cerebro = bt.Cerebro()
cerebro.setbroker(BasketBroker(panel, market="sp500"))
add_feeds(cerebro, panel)
cerebro.addstrategy(
    PoolStrategy, threshold=0.06, signals=make_signals(panel, settings=SignalSettings(**learning), jobs=1)
)
report("Ready signals, on the basket broker", cerebro)

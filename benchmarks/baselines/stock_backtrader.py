"""One book in Backtrader as it comes: a ``PandasData`` feed for each stock, and the stock broker."""

import backtrader as bt
import pandas as pd

from clusterpick.feeds import Panel


class Rebalance(bt.Strategy):
    params = (("weights", None),)

    def start(self) -> None:
        self.targets = {day.date(): row for day, row in self.p.weights.iterrows()}

    def prenext(self) -> None:
        self.next()

    def next(self) -> None:
        today = self.datetime.date()
        if today in self.targets:
            weights, value = self.targets[today], self.broker.getvalue()
            trading = [feed for feed in self.datas if len(feed) and feed.datetime.date() == today]
            changes = {feed: 0.99 * weights[feed._name] - self.broker.getvalue([feed]) / value for feed in trading}
            for feed in sorted(trading, key=changes.get):  # sales first
                self.order_target_percent(feed, 0.99 * weights[feed._name])


def total_return_bars(panel: Panel) -> dict[str, pd.DataFrame]:
    """Each stock's bars, as ``PandasData`` takes them."""
    factor = panel.adj_close / panel.close
    columns = {name: getattr(panel, name) * factor for name in ("open", "high", "low")}
    columns |= {"close": panel.adj_close, "volume": panel.volume}
    tables = {
        symbol: pd.DataFrame({name: values[:, stock] for name, values in columns.items()}, panel.dates).dropna(
            subset="close"
        )
        for stock, symbol in enumerate(panel.symbols)
    }
    return {symbol: table for symbol, table in tables.items() if len(table)}


def stock_cerebro(bars: dict[str, pd.DataFrame], cash: float = 1e7, commission: float = 0.001) -> bt.Cerebro:
    cerebro = bt.Cerebro()
    for symbol, table in bars.items():
        cerebro.adddata(bt.feeds.PandasData(dataname=table), name=symbol)
    cerebro.broker.setcash(cash)
    cerebro.broker.setcommission(commission)
    return cerebro


def stock_backtrader_book(bars: dict[str, pd.DataFrame], weights: pd.DataFrame) -> pd.Series:
    """Daily returns of holding `weights`, which has a row for each signal's date and a column for each stock."""
    cerebro = stock_cerebro(bars)
    cerebro.addstrategy(Rebalance, weights=weights)
    cerebro.addanalyzer(bt.analyzers.TimeReturn)
    return pd.Series(cerebro.run()[0].analyzers.timereturn.get_analysis())

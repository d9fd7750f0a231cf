"""Small markets and signals written out by hand."""

import backtrader as bt
import numpy as np
import pandas as pd

from clusterpick.feeds import Panel
from clusterpick.signals import Signal
from clusterpick.strategies import TradingSettings, run_backtest

NO_COSTS = {"commission": 0, "min_commission": 0, "slippage": 0, "sell_tax": 0, "transfer_fee": 0, "borrow_rate": 0}
GAP = np.nan


def market(close, *, start="2021-03-01", **tables):
    """A panel from lists by symbol. Opens and adjusted closes default to the closes; `member` makes it dated."""
    symbols = sorted(close)
    closes = np.array([close[symbol] for symbol in symbols], float).T

    def table(name, usual):
        values = np.array(np.broadcast_to(usual, closes.shape))
        for symbol, column in tables.get(name, {}).items():
            values[:, symbols.index(symbol)] = column
        return values

    opens = table("open", closes)
    return Panel(
        pd.bdate_range(start, periods=len(closes)).as_unit("ns"),
        pd.Index(symbols),
        open=opens,
        high=table("high", np.fmax(opens, closes)),
        low=table("low", np.fmin(opens, closes)),
        close=closes,
        adj_close=table("adj_close", closes),
        volume=table("volume", np.where(np.isnan(closes), np.nan, 1e9)),
        is_st=table("is_st", False),
        member=table("member", True),
        barred=table("barred", False),
        split=table("split", 1.0) if "split" in tables else None,
        dividend=table("dividend", 0.0) if "dividend" in tables else None,
        dated_membership="member" in tables,
    )


def picks(panel, row, buy=(), sell=()):
    """A signal at session `row` whose pools, at any threshold below 1, are `buy` and `sell`."""
    symbols = pd.Index(sorted([*buy, *sell]), dtype=str)
    score, zeros = np.array([1.0 if symbol in buy else -1.0 for symbol in symbols]), np.zeros(len(symbols), int)
    return Signal(panel.dates[row], symbols, zeros, score, zeros * 0.0, score, zeros + 1)


def random_signals(panel, every=21, seed=0):
    """Random scores for the members that trade, at every so many sessions."""
    rng, signals = np.random.default_rng(seed), []
    for row in range(0, len(panel.dates) - 1, every):
        symbols = panel.symbols[panel.traded[row] & panel.member[row]]
        scores = rng.normal(0, 0.1, len(symbols))
        signals.append(Signal.from_returns(panel.dates[row], symbols, np.zeros(len(symbols), int), scores))
    return signals


def trade(panel, *signals, book="buy", cash=1000, costs=False, market="other", frictionless=False, **rules):
    """One book, without costs unless `costs` or `rules` bring them."""
    rules = rules if costs else NO_COSTS | rules
    options = {"market": market, "cash": cash, "frictionless": frictionless, "rules": rules}
    return run_backtest(panel, signals, TradingSettings(thresholds=0.5, books=book, **options))


def tries(result):
    """The orders as (session number, symbol, side, ordered, filled, reason)."""
    orders = result.orders.assign(date=result.returns.index.get_indexer(result.orders["date"]) + 1)
    return list(orders[["date", "symbol", "side", "ordered", "filled", "reason"]].itertuples(index=False, name=None))


def frames(panel, *, keep_gaps=False):
    """Each stock's total-return bars, as `PandasData` takes them."""
    factor = panel.adj_close / panel.close
    bars = {name: getattr(panel, name) * factor for name in ("open", "high", "low")}
    bars |= {"close": panel.adj_close, "volume": panel.volume}
    tables = {
        symbol: pd.DataFrame({name: values[:, stock] for name, values in bars.items()}, panel.dates)
        for stock, symbol in enumerate(panel.symbols)
    }
    return {symbol: table if keep_gaps else table.dropna(subset="close") for symbol, table in tables.items()}


class Diary(bt.Analyzer):
    """The value at each close, and every order and trade notified."""

    def start(self):
        self.values, self.orders, self.trades = {}, [], []

    def next(self):
        self.values[pd.Timestamp(self.strategy.datetime.date())] = self.strategy.broker.getvalue()

    def notify_order(self, order):
        self.orders.append(order)

    def notify_trade(self, trade):
        self.trades.append(trade)

    def fills(self):
        """(day of the month, symbol, shares) for each completed order."""
        done = [order for order in self.orders if order.status == order.Completed]
        return [(bt.num2date(order.executed.dt).day, order.data._name, order.executed.size) for order in done]


def run_cerebro(feeds, strategy, *, broker=None, cash=1000, cerebro=None, **parameters):
    """Run `strategy` on a list of feeds or on frames by name, and return it with its `analyzers.diary`."""
    cerebro = cerebro or bt.Cerebro(stdstats=False)
    if broker is not None:
        cerebro.setbroker(broker)
    cerebro.broker.setcash(cash)
    if isinstance(feeds, dict):
        feeds = [bt.feeds.PandasData(dataname=frame, name=name) for name, frame in feeds.items()]
    for feed in feeds:
        cerebro.adddata(feed)
    cerebro.addstrategy(strategy, **parameters)
    cerebro.addanalyzer(Diary)
    return cerebro.run()[0]

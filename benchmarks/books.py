"""One book from ready signals against other backtesters, and the plugin's cost on a user's own Cerebro."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import backtrader as bt
import numpy as np
import pandas as pd

from benchmarks.baselines.array_backtesters import bt_book
from benchmarks.baselines.stock_backtrader import stock_backtrader_book, stock_cerebro, total_return_bars
from benchmarks.harness import Ratio, best_in_turns, best_of
from benchmarks.processes import run_process
from clusterpick.feeds import Panel, simulate_market
from clusterpick.signals import Signal, SignalSettings, make_signals, select_pools, target_weights
from clusterpick.strategies import PoolStrategy, TradingSettings, run_backtest

THRESHOLD = 0.1  # without clusters, this puts about a sixth of the stocks in the pool
WINDOWS = {"model": "none", "train": "3m"}


def five_years(stocks: int) -> tuple[Panel, list[Signal]]:
    """A simulated market from its first signal on, and 60 monthly signals."""
    panel = simulate_market(stocks, "2015-06-01", "2020-12-31", seed=11)
    signals = make_signals(panel, "2016-01-01", settings=SignalSettings(**WINDOWS), jobs=1)
    return panel.take(slice(panel.dates.get_loc(signals[0].as_of), None)), signals


def weight_table(panel: Panel, signals: Sequence[Signal], threshold: float = THRESHOLD) -> pd.DataFrame:
    """The buy book's weights: a row for each signal, and a column for each stock."""
    rows = {
        signal.as_of: pd.Series(target_weights(select_pools(signal.score, threshold), "buy"), signal.symbols)
        for signal in signals
    }
    return pd.DataFrame(rows).T.reindex(columns=panel.symbols).fillna(0.0)


@cache
def stock_backtrader_seconds() -> float:
    """For one book of 480 stocks over five years."""
    panel, signals = five_years(480)
    weights, bars = weight_table(panel, signals), total_return_bars(panel)
    return best_of(lambda: stock_backtrader_book(bars, weights), 1)


def vectorbt_seconds(python: Path, closes: pd.DataFrame, weights: pd.DataFrame) -> float:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("closes", "weights")]
        for table, file in zip((closes, weights), files, strict=True):
            table.to_parquet(file)
        return float(run_process(python, "-m", "benchmarks.baselines.array_backtesters", *files).printed.split()[-1])


def one_book(vectorbt_python: Path | None) -> list[Ratio]:
    panel, signals = five_years(480)
    # A-share rules are the fullest set. A copy of the panel has nothing cached from the run before.
    settings = TradingSettings(market="csi300", thresholds=(THRESHOLD,), books=("buy",))
    ours = best_of(lambda: run_backtest(replace(panel), signals, settings), 10)
    weights = weight_table(panel, signals)
    closes = pd.DataFrame(panel.adj_close, panel.dates, panel.symbols).ffill().bfill()
    baselines = [
        ("stock Backtrader", stock_backtrader_seconds(), 300),
        ("bt", best_of(lambda: bt_book(closes, weights)), 10),
    ]
    if vectorbt_python:
        baselines.append(("a warm vectorbt", vectorbt_seconds(vectorbt_python, closes, weights), 2))
    work, note = "One book, 480 stocks, 5 years, all rules on", "ours includes the index and every table"
    return [Ratio(work, name, ours, seconds, target, note) for name, seconds, target in baselines]


def daily_book() -> list[Ratio]:
    """Fifty of 300 stocks, by a score that drifts, chosen anew on each of 1,700 sessions."""
    panel, rng = simulate_market(300, "2014-01-01", "2020-07-08", seed=1), np.random.default_rng(0)
    drift, signals = rng.normal(size=len(panel.symbols)), []
    for row, day in enumerate(panel.dates[:-1]):
        stocks = np.flatnonzero(panel.traded[row])
        drift = 0.98 * drift + 0.2 * rng.normal(size=len(drift))
        is_best = drift[stocks] >= np.sort(drift[stocks])[-50]
        signals.append(Signal.from_returns(day, panel.symbols[stocks], np.zeros(len(stocks), np.int64), 1.0 * is_best))
    settings = TradingSettings(market="csi300", thresholds=(THRESHOLD,), books=("buy",))
    ours = best_of(lambda: run_backtest(replace(panel), signals, settings))
    weights = weight_table(panel, signals)
    closes = pd.DataFrame(panel.adj_close, panel.dates, panel.symbols).ffill().bfill()
    work = "One book of 50 stocks, 1,700 daily baskets, all rules on"
    return [Ratio(work, "bt", ours, best_of(lambda: bt_book(closes, weights), 1), 2)]


def own_cerebro() -> list[Ratio]:
    panel, signals = five_years(60)
    bars = total_return_bars(panel)

    def run(strategy: type, **parameters: object) -> None:
        cerebro = stock_cerebro(bars)
        cerebro.addstrategy(strategy, **parameters)
        cerebro.run()

    pools = partial(run, PoolStrategy, threshold=THRESHOLD)
    works = [partial(run, bt.Strategy), partial(pools, signals=signals), partial(pools, **WINDOWS)]
    empty, ready, learning = best_in_turns(works, 5)
    return [
        Ratio(f"PoolStrategy on 60 stock feeds, 5 years, {form}", "an empty strategy", seconds, empty, 1 / 1.15)
        for form, seconds in (("ready signals", ready), ("learning, fits aside", learning))
    ]


def measure(vectorbt_python: Path | None) -> list[Ratio]:
    return one_book(vectorbt_python) + daily_book() + own_cerebro()

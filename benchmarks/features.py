"""Every feature through each interface, at three sizes. Each cell is a process of its own."""

import math
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd

from benchmarks.harness import best_of
from benchmarks.markets import simulated_files
from benchmarks.processes import Cost, run_command, run_process

SIZES = (50, 500, 5000)
PATIENCE = 30  # seconds, for a cell of Python
MODELS = ("tcn", "ward", "kmeans", "spectral", "kshape", "dec")
AS_OF, FIVE_YEARS = "2020-11-30", "2016-01-01"
PYTHON_FEATURES = {
    "reading": "Read and audit 8.5 years",
    **{model: f"Fit `{model}`" for model in MODELS},
    "tcn-published": "One pass of `tcn-published`",
    "signals": "60 signals, fits aside",
    "books": "Ten books, 5 years",
    "statistics": "Statistics of those books",
    "table": "`backtest` of a daily table as the score, buffered top 10%",
    "function": "`backtest` of a function as the score, `neutral`",
    "weighted": "`backtest` with weighted peers, baskets not cached",
    "pages": "The run folder and pages of ten books",
    "paper": "A paper day",
}
CEREBRO_FEATURES = {
    "stock": "A quarter, stock feeds and broker",
    "ours": "A quarter, our feeds and broker, buffered top 10% in tranches",
}


def measure_features(sizes: tuple[int, ...] = SIZES) -> pd.DataFrame:
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for stocks in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            for interface, feature, cost in _measure_size(Path(scratch), stocks):
                shown = f"{cost.seconds:.2f} s, {cost.gigabytes:.1f} GB"
                shown = shown if math.isfinite(cost.seconds) else f"over {PATIENCE} s"
                cells.setdefault((interface, feature), {})[f"{stocks:,} stocks"] = shown
                print(stocks, interface, feature, shown, file=sys.stderr)
    return pd.DataFrame.from_dict(cells, "index").rename_axis(["Interface", "Feature"]).reset_index()


def _measure_size(folder: Path, stocks: int) -> Iterator[tuple[str, str, Cost]]:
    data = simulated_files(folder, stocks)
    cached = {**data, "cache": folder / "fits"}
    run = {**cached, "start": FIVE_YEARS, "refit": "12m", "out": folder / "run"}
    run_command("paper", "init", folder / "account", **cached, start="2020-12-01")
    small = {"as_of": AS_OF, "cash": 30_000}
    commands = {
        "`--help`": lambda: run_command("--help"),
        "`data check`": lambda: run_command("data", "check", **data),
        "`pools`": lambda: run_command("pools", **cached, as_of=AS_OF, out=folder / "pools"),
        "`pools --cash 30000`, fit cached": lambda: run_command("pools", **cached, **small, out=folder / "pools"),
        "`peers`, every stock": lambda: run_command("peers", **cached, as_of=AS_OF, out=folder / "peers"),
        "`backtest`, 5 years, 5 fits": lambda: run_command("backtest", **run),
        "The same, fits cached": lambda: run_command("backtest", **run),
        "`report`": lambda: run_command("report", folder / "run"),
        "`paper run`, a rebalance, fit cached": lambda: run_command("paper", "run", folder / "account", as_of=AS_OF),
        "`paper run`, the next day": lambda: run_command("paper", "run", folder / "account", as_of="2020-12-01"),
        "`paper deposit`": lambda: run_command("paper", "deposit", folder / "account", 5000),
    }
    yield from (("Command line", feature, command()) for feature, command in commands.items())
    yield (
        "Python",
        "Import `PoolStrategy`",
        run_process(sys.executable, "-c", "from clusterpick.strategies import PoolStrategy"),
    )
    for interface, features in (("Python", PYTHON_FEATURES), ("Own Cerebro", CEREBRO_FEATURES)):
        for name, feature in features.items():
            cost = run_process(sys.executable, "-m", __name__, name, folder, patience=PATIENCE)
            yield interface, feature, Cost(float(cost.printed.split()[-1]), cost.gigabytes, "")


def _prepare(name: str, folder: Path) -> Callable[[], object]:
    """The call to time. Its inputs are made first, so they count towards memory but not time."""
    from clusterpick import app, feeds, reports, signals, strategies

    files = {"prices": folder / "prices.parquet", "members": folder / "members.csv"}
    if name == "reading":
        return lambda: feeds.load_panel(**files)
    if name == "paper":
        app.paper_run(folder / "account", "2020-12-02")
        return lambda: app.paper_run(folder / "account", "2020-12-03")
    panel = feeds.load_panel(**files)
    if name in (*MODELS, "tcn-published"):
        return _prepare_fit(panel, name)
    if ideas := _idea(panel, name):
        return lambda: app.backtest(prices=panel, start=FIVE_YEARS, refit="12m", cache=folder / "fits", **ideas)
    settings, trading = signals.SignalSettings(refit="12m"), strategies.TradingSettings()

    def make_signals() -> list:
        return signals.make_signals(panel, FIVE_YEARS, None, settings, cache=signals.open_cache(folder / "fits"))

    made = make_signals()
    if name == "signals":
        return make_signals
    if name in CEREBRO_FEATURES:
        return _prepare_cerebro(panel, made[-3:], stock=name == "stock")
    if name == "books":
        return lambda: strategies.run_backtest(panel, made, trading)
    result = strategies.run_backtest(panel, made, trading)
    if name == "statistics":
        return lambda: reports.study_run(panel, made, result, trading)
    run = reports.study_run(panel, made, result, trading)
    return lambda: reports.write_run(run, folder / "pages", config="")


def _idea(panel, name: str) -> dict[str, object] | None:
    """The options of one of the backtests from Python, or None for any other feature."""
    if name == "table":
        return {"score": panel.wide().pct_change(21), "buffer": 2}
    if name == "function":
        return {"score": lambda known: known.wide().tail(252).max() / known.wide().iloc[-1], "books": "neutral"}
    return {"peers": "weighted", "books": "buy"} if name == "weighted" else None


def _prepare_fit(panel, model: str) -> Callable[[], object]:
    from clusterpick.feeds import simulate_market
    from clusterpick.models import TCNDeepClustering
    from clusterpick.signals import SignalSettings, signal_as_of
    from clusterpick.signals.clustering.inputs import model_inputs

    if model == "tcn-published":
        series = model_inputs(panel.take(slice(-796, None)), model)
        TCNDeepClustering(2, architecture="published", epochs=1, max_iter=0).fit(series[:8])
        return lambda: TCNDeepClustering(2, architecture="published", epochs=1, max_iter=0).fit(series)
    signal_as_of(simulate_market(12), AS_OF, SignalSettings(model=model, train="3m"))  # loads the libraries
    return lambda: signal_as_of(panel, AS_OF, SignalSettings(model=model))


def _prepare_cerebro(panel, signals: list, *, stock: bool) -> Callable[[], object]:
    import backtrader as bt

    from benchmarks.baselines.stock_backtrader import stock_cerebro, total_return_bars
    from clusterpick.feeds import ClockFeed
    from clusterpick.strategies import BasketBroker, PoolStrategy

    panel = panel.take(slice(panel.dates.get_loc(signals[0].as_of), None))
    if stock:
        cerebro = stock_cerebro(total_return_bars(panel))
    else:
        cerebro = bt.Cerebro(stdstats=False)
        cerebro.adddata(ClockFeed(dataname=panel.dates))
        cerebro.setbroker(BasketBroker(panel))
    portfolio = {} if stock else {"top": "10%", "buffer": 2, "tranches": 3}
    cerebro.addstrategy(PoolStrategy, signals=signals, **portfolio)
    return cerebro.run


if __name__ == "__main__":
    print(best_of(_prepare(sys.argv[1], Path(sys.argv[2])), 1))
